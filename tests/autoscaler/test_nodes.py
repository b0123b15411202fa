"""What the cluster ends up with when its nodes are not quite what was predicted.

The server sees the cluster, and the autoscaler has the flags that `autoscaler-flags` prints.
"""

from tests.support.fleets import REGION
from tests.support.programs import eventually

NODES = "/api/v1/nodes"
PODS = "/api/v1/namespaces/default/pods"
ZONE_LABEL = "topology.kubernetes.io/zone"

VIEW = {"label_nodes": True, "delete_stale_nodes": True}
REAL_NODE = {"not_ready_time": 3, "beta_labels": True, "gpu_label": False}
MOST_OF_A_NODE = {"cpu": "1500m"}


def serve(scene, migs, entry=None, **node):
    entries = [{"name_regex": "web.*|gpu", "max": 10, **(entry or {})}]
    scene.serve(migs, entries, view=VIEW, node=REAL_NODE | node)
    eventually(lambda: len(node_names(scene)) == len(scene.emulator.vms()))
    for name in node_names(scene):
        scene.age_node(name)


def start_autoscaler(scene, *flags):
    scene.start_autoscaler(*scene.printed_flags(), *flags)


def in_zones(name, letters, **keys):
    """Empty zonal groups that share a template."""
    return [
        {"name": f"{name}-{each}", "zone": f"{REGION}-{each}", "template": name, **keys}
        for each in letters
    ]


def names(scene, path):
    return {each["metadata"]["name"] for each in scene.cluster.request("GET", path)["items"]}


def node_names(scene):
    return names(scene, NODES)


def bought(scene):
    return sum(max(each.size_after - each.size_before, 0) for each in scene.emulator.changes)


def deleted(scene):
    return [each.name for each in scene.emulator.deletions]


def place_pods(scene, count):
    """Each needs a node to itself, and all are pending when the autoscaler starts to balance."""
    pods = [f"pod-{number}" for number in range(count)]
    for pod in pods:
        scene.add_pod(pod, MOST_OF_A_NODE)
    start_autoscaler(scene, "--balance-similar-node-groups")
    for pod in pods:
        scene.node_of(pod)


def test_k3s_nodes_with_a_node_id_are_kept_while_busy_and_drained_once_unneeded(scene):
    k3s = {"cloud_controller": "k3s", "with_node_id": True, "outlives_vm": True}
    serve(scene, [{"name": "web", "size": 2}], **k3s)
    leaving, staying = sorted(name for name in node_names(scene) if name.startswith("web-"))
    scene.add_pod("leaving", MOST_OF_A_NODE, nodeName=leaving)
    scene.add_pod("staying", MOST_OF_A_NODE, nodeName=staying)
    # No kubelet confirms that a pod has ended, so only one with no grace period can be evicted.
    scene.add_pod("small", {"cpu": "100m"}, nodeName=leaving, terminationGracePeriodSeconds=0)
    evictable = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
    scene.cluster.request("PATCH", f"{PODS}/small", {"metadata": {"annotations": evictable}})

    start_autoscaler(scene, "--max-node-provision-time=3s")
    scene.pass_loops(12)
    assert (deleted(scene), bought(scene)) == ([], 0)

    scene.remove_pod("leaving")
    assert scene.until(lambda: deleted(scene)) == [leaving.rpartition("-")[0]]
    assert names(scene, PODS) == {"staying"}

    scene.until(lambda: leaving not in node_names(scene))
    scene.pass_loops(3)
    assert staying in node_names(scene)
    assert (scene.sizes("web"), bought(scene)) == ([1], 0)


def test_one_gpu_pod_buys_one_vm_although_the_driver_is_late_and_the_label_is_missing(scene):
    serve(scene, [{"name": "gpu", "machine_type": "g2-standard-4"}], gpu_driver_time=14)
    scene.add_pod("one", {"nvidia.com/gpu": "1"})

    start_autoscaler(scene)

    assert scene.node_of("one").startswith("gpu-")
    assert (bought(scene), deleted(scene)) == (1, [])


def test_a_group_with_a_node_is_balanced_with_its_empty_siblings(scene):
    first, *others = in_zones("web", "abc")
    serve(scene, [first | {"size": 1}, *others])

    place_pods(scene, 9)

    assert (scene.sizes("web-a", "web-b", "web-c"), bought(scene)) == ([3, 3, 3], 8)


def test_spot_and_on_demand_groups_are_not_balanced_together(scene):
    serve(scene, [*in_zones("web-spot", "ab", spot=True), *in_zones("web", "ab")])

    place_pods(scene, 4)

    assert scene.sizes("web-spot-a", "web-spot-b", "web-a", "web-b") == [2, 2, 0, 0]


def test_a_wrongly_declared_label_buys_at_most_two_vms_and_is_named_in_a_warning(scene):
    entry = {"template": {"labels": {"pool": "gpu"}}}
    serve(scene, [{"name": "web"}], entry, labels={"pool": "gpus"})
    scene.add_pod("one", MOST_OF_A_NODE, nodeSelector={"pool": "gpu"})

    start_autoscaler(scene)
    # The mistake must not be made again once the useless nodes have gone.
    scene.until(lambda: bought(scene) > 2 or (deleted(scene) and scene.sizes("web") == [0]))
    scene.pass_loops(10)

    assert bought(scene) <= 2
    (warning,) = (line for line in scene.deployment.log.splitlines() if "pool=gpus" in line)
    assert "WARNING" in warning
    assert "pool=gpu is declared" in warning


def test_a_label_that_only_real_nodes_show_wakes_an_empty_sibling_also_after_restarts(scene):
    def add_pod(zone):
        selector = {"disk": "fast", ZONE_LABEL: f"{REGION}-{zone}"}
        scene.add_pod(zone, MOST_OF_A_NODE, nodeSelector=selector)

    first, *others = in_zones("web", "abc", node={"labels": {"disk": "fast"}})
    serve(scene, [first | {"size": 1}, *others])
    add_pod("b")
    start_autoscaler(scene)
    assert scene.node_of("b").startswith("web-b-")

    scene.remove_pod("b")
    scene.until(lambda: not any(name.startswith("web-") for name in node_names(scene)))
    scene.start_server()
    add_pod("c")
    start_autoscaler(scene)

    assert scene.node_of("c").startswith("web-c-")
    assert (scene.sizes("web-a", "web-b", "web-c"), bought(scene)) == ([0, 0, 1], 2)
