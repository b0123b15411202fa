"""Nodes follow VMs, against a real kube-apiserver."""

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
