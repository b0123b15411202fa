"""What the front remembers of the autoscaler's present loop."""

import pytest

from cloudprovider.rpc import codec
from cloudprovider.rpc.front.reads import Table
from tests.support.replacing import World, group


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_an_increase_counts_as_listed_for_the_whole_loop(is_withdrawn):
    """Otherwise it would be taken for one by hand, and granted although its offer has gone."""
    world, table = World(group("web-a", high=2)), Table()
    world.loop()
    table.ready = True
    table.put(codec.encode_group(world.plan.groups["web-a"]))
    table.begin_loop()
    table.listing()
    if is_withdrawn:
        table.remove("web-a")
    assert [table.was_listed("web-a", count) for count in (2, 3)] == [True, False]
    table.begin_loop()
    assert not table.was_listed("web-a", 1)
