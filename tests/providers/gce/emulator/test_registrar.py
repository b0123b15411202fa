"""Nodes follow VMs, against a real kube-apiserver."""

import re

import pytest

from providers.gce.emulator import NodeRegistrar
from tests.support.cluster import cluster
from tests.support.programs import eventually


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("registrar")) as plane:
        yield plane


def nodes(plane):
    return {n["metadata"]["name"]: n for n in plane.request("GET", "/api/v1/nodes")["items"]}


def await_nodes(plane, names):
    eventually(lambda: nodes(plane).keys() == set(names))
    return nodes(plane)


def names(rig, mig="web"):
    return [member.name for member in rig.emulator.members(mig)]


def test_a_node_describes_its_machine_and_group(start, plane):
    node = {"labels": {"pool": "ml"}, "taints": ["ml=yes:NoSchedule"], "resources": {"a.io/nic": 2}}
    rig = start({"size": 1, "machine_type": "g2-standard-4", "threads_per_core": 1, "node": node})
    (name,) = names(rig)

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        found = await_nodes(plane, [name])[name]

    assert found["spec"] == {
        "providerID": f"gce://demo/us-central1-a/{name}",
        "taints": [{"key": "ml", "value": "yes", "effect": "NoSchedule"}],
    }
    labels, status = found["metadata"]["labels"], found["status"]
    assert (labels["pool"], labels["cloud.google.com/gke-accelerator"]) == ("ml", "nvidia-l4")
    assert [status["allocatable"][k] for k in ("cpu", "nvidia.com/gpu", "a.io/nic")] == list("212")
    assert 15.6 < int(status["capacity"]["memory"].removesuffix("Ki")) / 2**20 < 15.7
    assert {c["type"] for c in status["conditions"] if c["status"] == "True"} == {"Ready"}
    assert not nodes(plane)


def test_a_node_comes_after_the_boot_and_goes_with_the_vm(start, plane):
    rig = start(boot_time=10, delete_time=20)
    first, second = rig.emulator.members("web")
    rig.create("late")
    rig.clock.sleep(9)

    with NodeRegistrar(rig.emulator, plane.kubeconfig, "k3s://{name}"):
        await_nodes(plane, [first.name, second.name])
        rig.delete(first)
        rig.clock.sleep(1)
        found = await_nodes(plane, [first.name, second.name, "late"])
        rig.clock.sleep(19)
        await_nodes(plane, [second.name, "late"])

    assert found["late"]["spec"]["providerID"] == "k3s://late"


def test_a_foreign_node_with_a_vms_name_is_left_alone(start, plane):
    rig = start()
    taken, free = names(rig)
    spec = {"providerID": f"gce://demo/us-central1-a/{taken}"}
    plane.request("POST", "/api/v1/nodes", {"metadata": {"name": taken}, "spec": spec})

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        await_nodes(plane, [taken, free])

    assert nodes(plane).keys() == {taken}
    plane.request("DELETE", f"/api/v1/nodes/{taken}")


def test_a_refused_node_stops_no_other(start, plane, caplog):
    rig = start({"node": {"labels": {"not a key": ""}}}, migs=[{"name": "good", "size": 1}])

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        await_nodes(plane, names(rig, "good"))

    assert "was refused" in caplog.text


def test_changes_made_while_the_api_server_is_away_catch_up(start, plane, caplog):
    rig = start()
    doomed, kept = names(rig)

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        await_nodes(plane, [doomed, kept])
        plane.stop_api_server()
        rig.emulator.delete_member("web", doomed)
        rig.create("new")
        eventually(lambda: "will keep trying" in caplog.text)
        plane.start_api_server()

        assert await_nodes(plane, [kept, "new"])


def await_node(plane, name, holds=bool):
    return eventually(lambda: (node := nodes(plane).get(name)) and holds(node) and node)


def ready(node):
    return next(each for each in node["status"]["conditions"] if each["type"] == "Ready")["status"]


def taints(node):
    return {each["key"].rpartition("/")[2] for each in node["spec"].get("taints", [])}


def test_a_node_is_initialized_then_ready_then_gets_its_gpu(start, plane):
    times = {"uninitialized_time": 5, "not_ready_time": 14, "gpu_driver_time": "1m"}
    rig = start(
        {"size": 1, "machine_type": "g2-standard-4", "node": {"gpu_label": False}}, node=times
    )
    (old,) = names(rig)
    rig.create("new")

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        first = await_nodes(plane, [old, "new"])
        rig.clock.sleep(13)
        initialized = await_node(plane, "new", lambda node: "providerID" in node["spec"])
        rig.clock.sleep(60)
        without_gpu = await_node(plane, "new", lambda node: not taints(node))
        rig.clock.sleep(1)
        done = await_node(plane, "new", lambda node: "nvidia.com/gpu" in node["status"]["capacity"])

    assert (ready(first[old]), taints(first[old])) == ("True", set())
    assert (ready(first["new"]), taints(first["new"])) == ("False", {"not-ready", "uninitialized"})
    assert "providerID" not in first["new"]["spec"]
    assert "topology.kubernetes.io/zone" not in first["new"]["metadata"]["labels"]
    assert (ready(initialized), taints(initialized)) == ("False", {"not-ready"})
    assert initialized["spec"]["providerID"] == "gce://demo/us-central1-a/new"
    assert initialized["metadata"]["labels"]["topology.kubernetes.io/zone"] == "us-central1-a"
    assert ready(without_gpu) == "True"
    assert "nvidia.com/gpu" not in without_gpu["status"]["allocatable"]
    assert done["status"]["allocatable"] == first[old]["status"]["allocatable"]
    assert len(done["status"]["conditions"]) == 5
    assert "cloud.google.com/gke-accelerator" not in done["metadata"]["labels"]


GCE_ID = "gce://demo/us-central1-a/vm-1"


@pytest.mark.parametrize(
    ("keys", "name", "provider_id", "instance_type"),
    [
        ({"hostname": "zonal"}, "vm-1.us-central1-a.c.demo.internal", GCE_ID, "e2-standard-2"),
        ({"hostname": "global"}, "vm-1.c.demo.internal", GCE_ID, "e2-standard-2"),
        ({"provider_id": ""}, "vm-1", "", "e2-standard-2"),
        ({"cloud_controller": "none"}, "vm-1", "", None),
        ({"cloud_controller": "k3s"}, "vm-1", "k3s://{}", "k3s"),
        ({"cloud_controller": "k3s", "with_node_id": True}, "vm-1-[0-9a-f]{8}", "k3s://{}", "k3s"),
        (
            {"cloud_controller": "rke2", "hostname": "global"},
            "vm-1.c.demo.internal",
            "rke2://{}",
            "rke2",
        ),
        (
            {"cloud_controller": "none", "provider_id": "gce:///{zone}/{name}"},
            "vm-1",
            "gce:///us-central1-a/vm-1",
            None,
        ),
    ],
)
def test_each_distribution_spells_its_own_way(start, plane, keys, name, provider_id, instance_type):
    rig = start({"size": 1, "base_instance_name": "vm-#", "node": keys}, node={"beta_labels": True})

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        ((found, node),) = eventually(lambda: nodes(plane)).items()

    labels = node["metadata"]["labels"]
    assert re.fullmatch(name, found)
    assert node["spec"].get("providerID", "") == provider_id.format(found)
    assert (labels["kubernetes.io/hostname"], labels["beta.kubernetes.io/os"]) == (found, "linux")
    assert labels.get("node.kubernetes.io/instance-type") == instance_type
    assert labels.get("beta.kubernetes.io/instance-type") == instance_type
    zone = "us-central1-a" if instance_type == "e2-standard-2" else None
    assert labels.get("topology.kubernetes.io/zone") == zone
    assert labels.get("failure-domain.beta.kubernetes.io/zone") == zone
    assert not nodes(plane)


def test_a_vm_keeps_the_node_that_it_was_made_with(start, plane):
    rig = start({"size": 1, "node": {"labels": {"v": "1"}}})
    (old,) = names(rig)
    node = {"labels": {"v": "2"}, "resources": {"memory": "7Gi"}, "allocatable": {"cpu": "3500m"}}
    rig.emulator.update_mig("web", machine_type="e2-standard-4", node=node)
    rig.create("new")

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        found = await_nodes(plane, [old, "new"])

    assert [found[name]["metadata"]["labels"]["v"] for name in (old, "new")] == ["1", "2"]
    assert found[old]["status"]["allocatable"]["cpu"] == "2"
    capacity, allocatable = (found["new"]["status"][key] for key in ("capacity", "allocatable"))
    assert (capacity["cpu"], capacity["memory"]) == ("4", "7Gi")
    assert (allocatable["cpu"], allocatable["memory"]) == ("3500m", "7Gi")


def test_what_others_write_to_a_node_is_kept(start, plane):
    node = {"not_ready_time": 9, "uninitialized_time": 9, "labels": {"pool": "a"}}
    rig = start({"size": 0, "node": node})
    rig.create("new")
    labels = {"theirs": "1", "pool": "b", "topology.kubernetes.io/zone": "mine"}

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        before = await_node(plane, "new")["spec"]["taints"]
        patch = {
            "metadata": {"labels": labels, "annotations": {"note": "2"}},
            "spec": {"taints": [*before, {"key": "theirs", "effect": "NoSchedule"}]},
        }
        plane.request("PATCH", "/api/v1/nodes/new", patch)
        rig.clock.sleep(9)
        found = await_node(plane, "new", lambda node: "not-ready" not in taints(node))

    assert labels.items() <= found["metadata"]["labels"].items()
    assert (found["metadata"]["annotations"]["note"], taints(found)) == ("2", {"theirs"})


def test_a_node_can_outlive_its_vm_and_stays_deleted(start, plane):
    rig = start({"size": 3}, node={"outlives_vm": True})
    deleted, stopped, abandoned = names(rig)

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        await_nodes(plane, [deleted, stopped, abandoned])
        rig.emulator.abandon_member("web", abandoned)
        rig.emulator.delete_member("web", deleted)
        rig.emulator.stop_member("web", stopped)
        stale = [await_node(plane, name, taints) for name in (deleted, stopped)]
        plane.request("DELETE", f"/api/v1/nodes/{deleted}")
        rig.create("new")
        found = await_nodes(plane, [stopped, abandoned, "new"])

    assert [(ready(node), taints(node)) for node in stale] == [("Unknown", {"unreachable"})] * 2
    assert ready(found[abandoned]) == "True"
    assert not nodes(plane)


def test_a_node_that_is_deleted_while_it_starts_stays_deleted(start, plane):
    rig = start({"size": 0, "node": {"not_ready_time": 9}})
    rig.create("deleted", "kept")

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        await_nodes(plane, ["deleted", "kept"])
        plane.request("DELETE", "/api/v1/nodes/deleted")
        rig.clock.sleep(9)
        await_node(plane, "kept", lambda node: not taints(node))

        assert nodes(plane).keys() == {"kept"}


@pytest.mark.parametrize("text", [None, "", "token: [s3cret", "clusters: []\ncontexts: []", "- 1"])
def test_a_bad_kubeconfig_is_named_and_not_quoted(start, tmp_path, text):
    path = tmp_path / "config"
    if text is not None:
        path.write_text(text)

    with pytest.raises(ValueError, match="kubeconfig") as raised:
        NodeRegistrar(start().emulator, path)

    assert str(raised.value).startswith(str(path))
    assert "s3cret" not in str(raised.value)
    assert raised.value.__context__ is None


def test_an_unknown_placeholder_in_the_provider_id_is_refused(start, tmp_path):
    with pytest.raises(ValueError, match="provider_id"):
        NodeRegistrar(start().emulator, tmp_path / "config", "k3s://{host}")


def test_a_node_may_be_renamed_and_has_its_vms_address_and_a_csi_node(start, plane, caplog):
    rig = start({"size": 1, "node": {"name": "ip-{address}", "cloud_controller": "k3s"}})
    rig.emulator.add_mig({"name": "elsewhere", "size": 1, "node": {"joins": False}})
    vm = rig.send("GET", f"zones/us-central1-a/instances/{names(rig)[0]}").json()
    address = vm["networkInterfaces"][0]["networkIP"]
    name = f"ip-{address.replace('.', '-')}"

    with NodeRegistrar(rig.emulator, plane.kubeconfig):
        found = await_nodes(plane, [name])[name]
        assert plane.request("GET", f"/apis/storage.k8s.io/v1/csinodes/{name}")["kind"] == "CSINode"

    assert found["status"]["addresses"] == [{"type": "InternalIP", "address": address}]
    assert found["metadata"]["annotations"]["k3s.io/internal-ip"] == address
    assert not caplog.text
