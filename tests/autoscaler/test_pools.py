"""What a pool ends up with. The autoscaler has the flags that `autoscaler-flags` prints."""

import pytest

from tests.autoscaler.test_nodes import (
    MOST_OF_A_NODE,
    PODS,
    VIEW,
    bought,
    in_zones,
    names,
    place_pods,
    start_autoscaler,
)

STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"
ALWAYS = {"timezone": "UTC", "start": "0 0 1 1 *", "end": "59 23 31 12 *"}
SPOT_AND_STEADY = [
    {"name_prefix": "spot-", "max": 10, "pool": "ci"},
    {"name_prefix": "steady-", "max": 10, "pool": "ci", "priority": -1},
]
ZONES = ("spot-a", "spot-b", "spot-c")


def serve(scene, migs, entries=SPOT_AND_STEADY, **pool):
    scene.serve(
        migs, entries, view=VIEW, sections={"pools": {"ci": pool}}, node={"not_ready_time": 2}
    )


def autoscalers_status(scene):
    path = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
    return scene.cluster.request("GET", path)["data"]["status"]


def keep_running(scene, count, evictable=True, requests=MOST_OF_A_NODE):
    """Stands in for a ReplicaSet. Returns what makes a pod again once it has been evicted."""
    annotation = {"cluster-autoscaler.kubernetes.io/safe-to-evict": str(evictable).lower()}

    def reconcile():
        for name in {f"pod-{number}" for number in range(count)} - names(scene, PODS):
            scene.add_pod(name, requests, annotation, terminationGracePeriodSeconds=0)
        return True

    reconcile()
    return reconcile


@pytest.mark.parametrize("pods", [9, 20])
def test_balanced_pods_under_a_max_of_five_get_five_vms_in_three_zones(scene, pods):
    serve(scene, in_zones("spot", "abc", spot=True), max=5)
    keep_running(scene, pods)
    start_autoscaler(scene, "--balance-similar-node-groups")
    scene.until(lambda: bought(scene) >= 5)
    scene.pass_loops(8)
    assert (sorted(scene.sizes(*ZONES)), bought(scene)) == ([1, 2, 2], 5)
    assert "Backoff" not in autoscalers_status(scene)
    assert scene.deployment.log.count("audit:") == scene.deployment.log.count('outcome="OK"')


def test_one_group_can_use_the_whole_budget(scene):
    serve(scene, in_zones("spot", "abc", spot=True), max=5)
    for number in range(7):
        selector = {"topology.kubernetes.io/zone": "us-central1-b"}
        scene.add_pod(f"pod-{number}", MOST_OF_A_NODE, nodeSelector=selector)
    start_autoscaler(scene, "--balance-similar-node-groups")
    scene.until(lambda: bought(scene) >= 5)
    scene.pass_loops(5)
    assert scene.sizes(*ZONES) == [0, 5, 0]


@pytest.mark.parametrize("holder", ["pool", "entry"])
def test_a_floor_of_six_with_one_zone_out_of_stock_ends_at_six(scene, holder):
    a, b, c = in_zones("spot", "abc", spot=True)
    migs = [a, b, c | {"creation_error": STOCK_OUT}]
    if holder == "pool":
        serve(scene, migs, min=6)
    else:
        signal = {"type": "cron", "metadata": {**ALWAYS, "desiredReplicas": 6}}
        serve(scene, migs, [{"name_prefix": "spot-", "max": 10, "signals": [signal]}])
    start_autoscaler(scene)
    scene.until(lambda: scene.sizes(*ZONES) == [3, 3, 0])
    scene.pass_loops(10)
    assert (scene.sizes(*ZONES), len(scene.emulator.vms())) == ([3, 3, 0], 7)


@pytest.mark.parametrize("view", [VIEW, None], ids=["view", "no view"])
def test_a_floor_leaves_a_group_whose_vms_never_join(scene, view):
    migs = [{"name": "spot-a", "node": {"joins": False}}, {"name": "steady-a"}]
    scene.serve(migs, SPOT_AND_STEADY, view=view, sections={"pools": {"ci": {"min": 2}}})
    start_autoscaler(scene, "--max-node-provision-time=15s")
    scene.until(lambda: scene.sizes("steady-a") == [2])
    # Without the view, the proof that they have no Node may be lacking. They are then kept.
    kept = 'migscaler_group_withheld{group="demo/us-central1-a/spot-a"} 2'
    scene.until(
        lambda: (
            scene.sizes("spot-a") == [0]
            or (view is None and kept in scene.deployment.get("/metrics").text)
        )
    )
    scene.pass_loops(15)
    assert (scene.sizes("steady-a"), bought(scene)) == ([2], 4)
    assert "which has no Node. Read that VM's serial console" in scene.deployment.log


def test_a_floor_makes_up_for_a_cordoned_node_and_then_settles(scene):
    serve(scene, [{"name": "spot-a", "size": 2}], min=2)
    start_autoscaler(scene)
    cordoned = scene.emulator.members("spot-a")[0].name
    scene.until(lambda: cordoned in names(scene, "/api/v1/nodes"))
    scene.cluster.request("PATCH", f"/api/v1/nodes/{cordoned}", {"spec": {"unschedulable": True}})
    scene.until(lambda: bought(scene))
    scene.pass_loops(45)
    assert len([e for e in scene.emulator.members("spot-a") if e.name != cordoned]) == 2
    assert bought(scene) <= 2


def test_one_small_pod_gets_the_cheaper_machine_although_it_is_larger_and_no_gpu(scene):
    types = {"dear": "n2-standard-2", "cheap": "e2-standard-8", "gpu": "g2-standard-4"}
    prices = {"dear": 0.12, "cheap": 0.08, "gpu": 0.01}
    migs = [{"name": name, "machine_type": each} for name, each in types.items()]
    serve(scene, migs, [{"mig": name, "max": 3, "price": each} for name, each in prices.items()])
    scene.add_pod("one", {"cpu": "100m"})
    start_autoscaler(scene)
    assert scene.node_of("one").startswith("cheap-")
    assert bought(scene) == 1


def test_six_balanced_pods_go_to_spot_in_two_zones(scene):
    serve(scene, [*in_zones("spot", "ab", spot=True), *in_zones("steady", "c")], max=40)
    place_pods(scene, 6)
    assert scene.sizes("spot-a", "spot-b", "steady-c") == [3, 3, 0]


def test_a_stock_out_is_met_once_for_all_the_groups_that_share_it(scene):
    out = [{"name": f"spot-{n}", "spot": True, "creation_error": STOCK_OUT} for n in range(3)]
    serve(scene, [*out, {"name": "steady-a"}])
    scene.add_pod("one", MOST_OF_A_NODE)
    start_autoscaler(scene)
    assert scene.node_of("one").startswith("steady-")
    assert bought(scene) == 2


def test_after_a_roll_to_a_smaller_machine_a_pod_that_needs_the_old_one_buys_no_useless_vm(scene):
    migs = [{"name": name, "machine_type": "e2-standard-8"} for name in ("spot-a", "steady-a")]
    serve(scene, migs)
    scene.add_pod("first", {"cpu": "6"})
    start_autoscaler(scene)
    scene.age_node(scene.node_of("first"))
    scene.emulator.update_mig("spot-a", machine_type="e2-standard-4", template="smaller")
    scene.deployment.logged("its instance template is now smaller")
    scene.add_pod("second", {"cpu": "6"})
    assert scene.node_of("second").startswith("steady-")
    assert bought(scene) == 2
    assert "spot-a: is not grown for some pods" in scene.deployment.log


def fall_back(scene, evictable=True):
    """Two pods each fill an on-demand node completely, and then spot returns."""
    migs = [{"name": "spot-a", "spot": True, "creation_error": STOCK_OUT}, {"name": "steady-a"}]
    serve(scene, migs, max=4, move_back="10s")
    reconcile = keep_running(scene, 2, evictable, {"cpu": "2"})
    start_autoscaler(scene, "--initial-node-group-backoff-duration=5s")
    assert [scene.node_of(f"pod-{n}")[:6] for n in range(2)] == ["steady"] * 2
    scene.emulator.update_mig("spot-a", creation_error=None)
    return reconcile


@pytest.mark.parametrize("is_restarted", [False, True])
def test_two_pods_that_fell_back_end_on_spot_with_no_vm_to_spare(scene, is_restarted):
    reconcile = fall_back(scene)
    before = bought(scene)
    if is_restarted:
        scene.until(lambda: any(vm.name.startswith("spot") for vm in scene.emulator.vms()))
        scene.restart_server()
    scene.until(lambda: reconcile() and scene.sizes("spot-a", "steady-a") == [2, 0])
    scene.until(lambda: reconcile() and len(scene.emulator.vms()) == 3)
    assert [scene.node_of(f"pod-{n}")[:4] for n in range(2)] == ["spot"] * 2
    scene.pass_loops(15)
    assert (scene.sizes("spot-a", "steady-a"), bought(scene) - before) == ([2, 0], 2)


def test_nothing_is_bought_for_pods_that_cannot_move(scene):
    fall_back(scene, evictable=False)
    before = bought(scene)
    scene.pass_loops(30)
    assert bought(scene) == before
    assert [scene.node_of(f"pod-{n}")[:6] for n in range(2)] == ["steady"] * 2
    assert scene.sizes("steady-a") == [2]


def test_a_pool_of_unequal_machines_stops_at_its_cpus(scene):
    migs = [{"name": "spot-a", "machine_type": "e2-standard-8"}, {"name": "steady-a"}]
    serve(scene, migs, max_cpus=20)
    for number in range(20):
        scene.add_pod(f"pod-{number}", MOST_OF_A_NODE)
    start_autoscaler(scene)

    scene.until(lambda: scene.sizes("spot-a", "steady-a") == [2, 2])
    scene.pass_loops(6)
    assert bought(scene) == 4
