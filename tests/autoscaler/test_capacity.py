"""What the real autoscaler buys, given quotas, reservations, preemptions and the queue."""

import pytest

from tests.autoscaler.test_nodes import NODES, VIEW, in_zones, start_autoscaler

STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"
ALL = {"name_regex": "[^c].*|cheap", "max": 10}
N2 = {"machine_type": "n2-standard-4"}
MOST_OF_A_NODE = {"cpu": "3"}


def place(scene, count, *flags):
    """The group of each pod's node. The pods all wait when the autoscaler starts."""
    pods = [f"pod-{number}" for number in range(count)]
    for pod in pods:
        scene.add_pod(pod, MOST_OF_A_NODE)
    start_autoscaler(scene, *flags)
    return sorted(scene.node_of(pod).partition("-")[0] for pod in pods)


@pytest.mark.parametrize("balances", [False, True])
def test_a_quota_for_two_fails_no_creation_and_the_rest_go_to_another_family(scene, balances):
    migs = [*in_zones("n2", "abc", **N2), {"name": "other", "machine_type": "c2-standard-4"}]
    quotas = [{"metric": "N2_CPUS", "limit": 24, "used": 16}]
    scene.serve(migs, [ALL], view=VIEW, sections={}, quotas=quotas, behaviour={"usage_lag": 30})

    groups = place(scene, 5, f"--balance-similar-node-groups={balances}")

    assert groups == ["n2", "n2", "other", "other", "other"]
    assert sum(scene.sizes("n2-a", "n2-b", "n2-c", "other")) == 5
    assert not scene.emulator.failed_creations


@pytest.mark.parametrize(("pods", "expander"), [(2, "price"), (6, "grpc"), (6, "price")])
def test_reserved_places_are_filled_before_a_cheaper_machine_and_no_further(scene, pods, expander):
    migs = [{"name": "paid", **N2}, {"name": "cheap", "machine_type": "e2-standard-4"}]
    sections = {} if expander == "grpc" else None
    scene.serve(migs, [ALL], sections=sections, reservations=[{"name": "r", "count": 2, **N2}])

    assert place(scene, pods) == ["cheap"] * (pods - 2) + ["paid"] * 2
    assert scene.sizes("paid", "cheap") == [2, pods - 2]


def test_a_group_stops_at_the_places_of_the_reservation_that_it_names(scene):
    migs = [
        {"name": "paid", "reservation": "r", **N2},
        {"name": "other", "machine_type": "c2-standard-4"},
    ]
    reservations = [{"name": "r", "count": 2, "specific": True, **N2}]
    scene.serve(migs, [ALL], sections={}, reservations=reservations)

    assert place(scene, 3) == ["other", "paid", "paid"]
    assert not scene.emulator.failed_creations


def test_the_pod_of_a_preempted_vm_that_cannot_come_back_moves_on(scene):
    migs = [{"name": "spot", "spot": True, **N2}, {"name": "steady", **N2}]
    scene.serve(migs, [ALL], view=VIEW, sections={}, node={"outlives_vm": True})
    assert place(scene, 1) == ["spot"]
    lost = scene.node_of("pod-0")
    scene.pass_loops(2)

    scene.emulator.update_mig("spot", creation_error=STOCK_OUT)
    scene.emulator.preempt_member("spot", lost)
    # Until its Node is tainted, the scheduler would put the next pod there.
    scene.until(lambda: "unreachable" in str(scene.cluster.request("GET", f"{NODES}/{lost}")))
    scene.remove_pod("pod-0")
    scene.add_pod("again", MOST_OF_A_NODE)
    scene.deployment.logged(f"{lost} was preempted")
    start_autoscaler(scene)  # Spares the two minutes for which it keeps a group's members.

    assert scene.node_of("again").startswith("steady-")
    scene.until(lambda: scene.sizes("spot", "steady") == [0, 1])


def test_a_flex_start_group_waits_for_its_vm_and_grows_again_after_the_run_limit(scene):
    flex = {"name": "flex", "machine_type": "g2-standard-4", "flex_start": True, "queued": True}
    scene.serve([flex], [ALL], view=VIEW, sections={})
    # They ask for no GPU, since the autoscaler lets such pods wait for 30 s.
    spec = {"tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
    scene.add_pod("first", MOST_OF_A_NODE, **spec)
    start_autoscaler(scene)
    scene.until(lambda: "1 queued for capacity" in scene.client.groups()["flex"].debug)
    scene.pass_loops(4)
    scene.emulator.update_mig("flex", queued=False)
    first = scene.node_of("first")

    scene.emulator.end_run("flex", first)
    scene.until(lambda: scene.client.size("flex") == 0)
    scene.remove_pod("first")
    scene.add_pod("second", MOST_OF_A_NODE, **spec)

    assert scene.node_of("second") != first
    assert [each.method for each in scene.emulator.changes] == ["createInstances"] * 2
