"""The reason that the audit trail infers for each change."""

import pytest

from cloudprovider.cluster.proof import Request
from cloudprovider.model import Instance, InstanceState
from cloudprovider.rpc import reasons
from tests.support.pools import STOCK_OUT
from tests.support.replacing import World, group, pod


def why_ordered(world):
    world.enforces_minimums = False
    world.run(60)
    return reasons.of_increase(world.plan, "web-a", is_from_autoscaler=True)


def test_an_increase_is_for_a_floor_a_replacement_or_else_for_pods():
    assert why_ordered(World(group("web-a"))) == "for pods waiting"
    assert why_ordered(World(group("web-a"), min=1)).startswith("for a floor: pool ci")
    assert why_ordered(World(group("web-a", low=1))) == "for a floor: the configured min"
    for low in (0, 1):
        world = World(group("web-a", low=low))
        world.add("web-a", pod(2), is_requested=True)
        assert why_ordered(world) == "for a replacement: by_hand"


def test_a_replaced_vm_is_deleted_with_its_reason():
    world = World(group("web-a"))
    (old,) = world.add("web-a", pod(2), is_requested=True)
    world.run(400, lambda: world.deleted)
    assert reasons.of_deletion(None, Request("a", False, True), old.mark) == "as replaced: by_hand"


@pytest.mark.parametrize(
    ("state", "failure", "why"),
    [
        (InstanceState.RUNNING, None, "as unregistered"),
        (InstanceState.CREATING, STOCK_OUT, "as never created"),
    ],
)
def test_a_vm_without_a_node_is_unregistered_or_was_never_created(state, failure, why):
    vm = Instance("a", "a", state, failure)
    assert reasons.of_deletion(vm, Request("a", True, True), None) == why
