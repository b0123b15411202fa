"""No running VM is deleted without proof, and a refusal stalls nothing else.

Each runs with the view of the cluster, and with only what the autoscaler's calls show.
"""

import pytest

from tests.support.fleets import provider_id
from tests.support.nodes import node_json
from tests.support.programs import eventually
from tests.support.server import migscaler

NODES = "/api/v1/nodes"
WEB = [{"name_prefix": "web-", "max": 9}]
MOST_OF_A_NODE = {"cpu": "1500m"}
IMPATIENT = ("--max-node-provision-time=8s", "--scale-down-unready-time=3s")


@pytest.fixture(params=[{}, None], ids=["view", "calls"])
def view(request):
    return request.param


def nodes(scene, part="web-"):
    names = (each["metadata"]["name"] for each in scene.cluster.request("GET", NODES)["items"])
    return sorted(name for name in names if part in name)


def occupy(scene, count, part="web-"):
    """Put a pod on each Node, and return their names, which are also the pods'."""
    eventually(lambda: len(nodes(scene, part)) == count)
    for name in nodes(scene, part):
        scene.add_pod(name, MOST_OF_A_NODE, nodeName=name)
    return nodes(scene, part)


def deleted(scene):
    return [each.name for each in scene.emulator.deletions]


def deletions_asked(scene):
    return scene.deployment.log.count("audit: NodeGroupDeleteNodes")


@pytest.mark.parametrize("pattern", ["k8s-{name}", "ip-{address}"])
def test_renamed_nodes_are_kept_while_busy_and_scale_like_any_other(scene, view, pattern):
    node = {"name": pattern, "cloud_controller": "k3s"}
    scene.serve([{"name": "web-a", "size": 2, "node": node}], WEB, view=view)
    leaving, _ = occupy(scene, 2, pattern[:3])
    scene.start_autoscaler(*IMPATIENT)
    scene.pass_loops(15)
    assert deleted(scene) == []

    scene.add_pod("new", MOST_OF_A_NODE)
    new = scene.node_of("new")
    scene.remove_pod(leaving)
    scene.until(lambda: leaving not in nodes(scene, pattern[:3]))
    scene.pass_loops(10)
    assert (len(deleted(scene)), scene.sizes("web-a")) == (1, [2])
    assert new in nodes(scene, pattern[:3])


def test_renamed_nodes_are_kept_when_no_address_can_be_read(scene, view):
    migs = [{"name": "web-a", "size": 2, "node": {"name": "k8s-{name}", "cloud_controller": "k3s"}}]
    scene.serve(migs, WEB, view=view, denied_permissions=["compute.instances.get"])
    occupy(scene, 2)
    scene.start_autoscaler(*IMPATIENT)
    scene.pass_loops(20)
    assert (deleted(scene), deletions_asked(scene)) == ([], 1)
    assert "compute.instances.get" in scene.deployment.log


def test_another_clusters_group_is_left_alone_and_stalls_nothing(scene, view):
    lost = {"labels": {"pool": "lost"}}
    migs = [
        {"name": "web-a"},
        {"name": "web-lost", "node": {"joins": False}, "machine_type": "e2-standard-4"},
        {"name": "web-staging", "size": 3, "node": {"joins": False}, "spot": True},
    ]
    scene.serve(migs, [{"mig": "web-lost", "max": 1, "template": lost}, *WEB], view=view)
    scene.start_autoscaler(*IMPATIENT, "--expander=price")
    scene.pass_loops(12)

    scene.add_pod("one", MOST_OF_A_NODE)
    assert scene.node_of("one").startswith("web-a-")
    scene.add_pod("lost", MOST_OF_A_NODE, nodeSelector={"pool": "lost"})
    (never_joined,) = scene.until(lambda: scene.emulator.members("web-lost"))

    assert scene.until(lambda: deleted(scene)) == [never_joined.name]
    assert scene.sizes("web-a", "web-staging") == [1, 3]
    assert scene.deployment.log.count("web-staging: is left alone") == 1
    assert migscaler("check", "--config", scene.deployment.file).returncode == 1


@pytest.mark.parametrize("controller", ["gce", "k3s"])
def test_a_recreated_vm_outlives_its_dead_node(scene, view, controller):
    node = {"with_node_id": True, "outlives_vm": True, "cloud_controller": controller}
    scene.serve([{"name": "web-a", "size": 1, "node": node}], WEB, view=view)
    (dead,) = occupy(scene, 1)
    scene.start_autoscaler("--scale-down-unready-time=10s")
    scene.pass_loops(3)

    scene.emulator.configure(boot_time=7)  # As in the world, it spans a listing of the MIGs.
    scene.emulator.recreate_member("web-a", scene.emulator.members("web-a")[0].name)
    scene.remove_pod(dead)
    scene.add_pod("busy", MOST_OF_A_NODE, nodeName=scene.until(lambda: new_node(scene, dead)))
    scene.pass_loops(25)

    assert (deleted(scene), deletions_asked(scene), scene.sizes("web-a")) == ([], 0, [1])
    if view is None:
        scene.cluster.request("DELETE", f"{NODES}/{dead}")
    scene.until(lambda: dead not in nodes(scene))
    scene.remove_pod("busy")
    scene.until(lambda: deleted(scene))


def new_node(scene, old):
    return next((name for name in nodes(scene) if name != old), None)


def test_a_node_without_an_id_that_is_away_for_a_while_keeps_its_vm(scene, view):
    scene.serve([{"name": "web-a", "size": 1, "node": {"provider_id": ""}}], WEB, view=view)
    (name,) = occupy(scene, 1)
    scene.start_autoscaler(*IMPATIENT)
    scene.pass_loops(12)

    scene.cluster.request("DELETE", f"{NODES}/{name}")
    scene.pass_loops(15)
    assert deleted(scene) == []

    scene.cluster.request(
        "POST", NODES, node_json(name, provider_id(scene.emulator.members("web-a")[0]))
    )
    scene.until(lambda: scene.client.size("web-a") == 1)
    assert deleted(scene) == []
