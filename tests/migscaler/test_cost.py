"""`migscaler cost`, against the emulator and a real kube-apiserver."""

import json

import pytest

from providers.gce.emulator import Fault
from tests.support.cluster import cluster
from tests.support.commands import in_process
from tests.support.fleets import emulator_for, provider_id
from tests.support.nodes import node_json
from tests.support.server import Deployment

GPU = "nvidia.com/gpu"
N2 = {"machine_type": "n2-standard-4"}


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    migs = [
        {"name": "web", "size": 4},
        {"name": "gpu", "size": 1, "gpu_type": "nvidia-tesla-t4", "machine_type": "n1-standard-4"},
        {"name": "ci-spot", "size": 2, "spot": True, **N2},
        {"name": "ci-steady", "size": 1, **N2},
        {"name": "held", "size": 3, "region": "us-central1"},
    ]
    entries = [
        {"mig": "web", "min": 1, "max": 9, "price": 1},
        {"mig": "gpu", "min": 3, "max": 9, "price": 8},
        {"name_prefix": "ci-", "max": 9, "pool": "ci"},
        {"mig": "projects/demo/regions/us-central1/instanceGroupManagers/held", "max": 9},
    ]
    with emulator_for(migs) as emulator:
        yield Deployment(tmp_path, emulator, entries, pools={"ci": {"min": 1}})


def report(deployment, *flags):
    result = in_process("cost", "--config", deployment.file, "-o", "json", *flags)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    return found | {key: {e["name"]: e for e in found[key]} for key in ("groups", "pools")}


def test_without_a_cluster_it_says_so_and_shows_the_rest(deployment):
    found = report(deployment)
    groups, pool = found["groups"], found["pools"]["ci"]
    spot, steady = groups["ci-spot"]["hourly"] / 2, groups["ci-steady"]["hourly"]
    assert (pool["vms"], pool["hourly"]) == (3, pytest.approx(2 * spot + steady))
    assert pool["saved_by_spot"] == pytest.approx(2 * (steady - spot))
    assert pool["held_by_floors"] == pytest.approx(spot)
    # A floor holds no VM that is not there, and a group that cannot shrink has no floor for that.
    assert [groups[name]["held_by_floors"] for name in ("web", "gpu", "held")] == [1, 8, 0]
    assert found["total"]["hourly"] == pytest.approx(12 + pool["hourly"] + groups["held"]["hourly"])
    assert {each["unrequested"] for each in (found["total"], pool, groups["web"])} == {None}

    text = in_process("cost", "--config", deployment.file).stdout
    rows = [line.split() for line in text.splitlines()]
    assert text.startswith(f"11 VMs at {found['total']['hourly']:.2f} USD an hour")
    assert ["web", "us-central1-a", "-", "4", "4.0000", "?", "1.0000", "0.0000", "?"] in rows
    assert text.endswith(
        "is not known: there are no credentials outside a cluster; give --kubeconfig.\n"
    )


def test_it_reads_an_old_template_and_says_what_it_could_not_read(deployment):
    emulator = deployment.emulator
    before = report(deployment)["groups"]["ci-spot"]
    emulator.update_mig("ci-spot", machine_type="n2-standard-16", spot=False)
    after = report(deployment)["groups"]["ci-spot"]
    assert (after["hourly"], after["saved_by_spot"]) == (before["hourly"], before["saved_by_spot"])

    refusal = {"kind": "status", "status": 404, "mig": "ci-spot", "method": "instanceTemplates.get"}
    emulator.add_fault(Fault(**refusal, skip=1))
    emulator.add_fault(Fault("status", status=403, mig="web", method="listManagedInstances"))
    guess, left_out, _ = report(deployment)["caveats"]
    assert guess.startswith("The price of 2 VMs in demo/us-central1-a/ci-spot is a guess")
    assert left_out.startswith("demo/us-central1-a/web is left out")


def test_unrequested_is_what_pods_leave_of_each_nodes_fullest_resource(deployment, tmp_path):
    web = deployment.emulator.members("web")
    (gpu,) = deployment.emulator.members("gpu")
    with cluster(tmp_path) as plane:

        def add_pod(name, node, requests, phase=None):
            resources = {"limits": requests}
            containers = [{"name": "a", "image": "a", "resources": resources}]
            pod = {"metadata": {"name": name}, "spec": {"nodeName": node, "containers": containers}}
            plane.request("POST", path := "/api/v1/namespaces/default/pods", pod)
            if phase:
                plane.request("PATCH", f"{path}/{name}/status", {"status": {"phase": phase}})

        size = {"cpu": "4", "memory": "8Gi"}
        nodes = [
            node_json(web[0].name, provider_id(web[0]), size=size),
            node_json(web[1].name, f"k3s://{web[1].name}", size=size),
            node_json(web[2].name, provider_id(web[2]), size=size),
            node_json(gpu.name, provider_id(gpu), size=size | {GPU: "4"}),
            node_json("control-plane", size=size),
        ]
        for each in nodes:
            plane.request("POST", "/api/v1/nodes", each)
        add_pod("a", web[0].name, {"cpu": "1", "memory": "1Gi"})
        add_pod("b", web[0].name, {"cpu": "2"})
        add_pod("c", web[1].name, {"cpu": "1", "memory": "4Gi"})
        add_pod("done", web[1].name, {"cpu": "3"}, "Succeeded")
        add_pod("too-large", web[2].name, {"cpu": "9"})
        add_pod("train", gpu.name, {"cpu": "4", GPU: "1"})
        add_pod("pending", "", {"cpu": "1"})
        add_pod("not-ours", "control-plane", {"cpu": "1"})

        found = report(deployment, "--kubeconfig", plane.kubeconfig)
    assert found["groups"]["web"]["unrequested"] == 0.25 + 0.5 + 0 + 1
    assert found["groups"]["gpu"]["unrequested"] == 6
    assert found["pools"]["ci"]["unrequested"] == found["pools"]["ci"]["hourly"]
    assert found["caveats"] == ["No Node was found for 7 VMs, counted as unrequested"]


def test_it_names_the_best_machines_for_each_groups_pods(deployment, tmp_path):
    (vm,) = deployment.emulator.members("ci-steady")
    with cluster(tmp_path) as plane:
        size = {"cpu": "4", "memory": "15Gi"}
        plane.request("POST", "/api/v1/nodes", node_json(vm.name, provider_id(vm), size=size))

        def add_pod(name, cpu, owner, **container):
            container |= {"name": "a", "image": "a", "resources": {"requests": {"cpu": cpu}}}
            owners = [{"apiVersion": "apps/v1", "kind": owner, "name": "a", "uid": owner}]
            spec = {"nodeName": vm.name, "containers": [container]}
            pod = {"metadata": {"name": name, "ownerReferences": owners}, "spec": spec}
            plane.request("POST", "/api/v1/namespaces/default/pods", pod)
            found = report(deployment, "--kubeconfig", plane.kubeconfig)
            return found, found["groups"]["ci-steady"]["best_machines"]

        assert add_pod("agent", "600m", "DaemonSet")[1] == {}
        assert add_pod("a", "1", "ReplicaSet")[1] == {"e2-highcpu-2": 1}
        found, machines = add_pod("b", "500m", "Job", ports=[{"containerPort": 1, "hostPort": 1}])
        text = in_process(
            "cost", "--config", deployment.file, "--kubeconfig", plane.kubeconfig
        ).stdout
    assert machines == {"e2-highcpu-4": 1}
    without_nodes = found["groups"]["ci-spot"]["hourly"]
    assert found["pools"]["ci"]["on_best_machines"] == pytest.approx(0.1044 + without_nodes, 0.001)
    assert ["ci-steady", "us-central1-a", "1", "e2-highcpu-4"] in map(str.split, text.splitlines())
