"""Increases that the autoscaler's listing had room for, held against the pool."""

import pytest

from cloudprovider.errors import FailedPreconditionError
from cloudprovider.pools.admission import Admission
from tests.support.pools import Bench, group


class Cloud(Bench):
    def increase(self, group_id, count, deadline):
        self.add(group_id, count)

    def ask(self, name, count):
        admission = Admission(self, self.fleet, self.pools, self.clock)
        deadline = self.clock.monotonic() + 5
        return admission.increase(self.fleet.get(name), count, deadline, was_listed=True)


def test_a_split_scale_up_leaves_the_room_for_another_groups_min():
    cloud = Cloud(group("a"), group("b", cpus=4), group("c", cpus=8, low=2), max=5)
    assert cloud.maximums() == [3, 3, 5]
    assert [cloud.ask("a", 2), cloud.ask("b", 2), cloud.ask("c", 2)] == [2, 1, 2]


def test_mins_that_add_up_to_more_than_the_max_still_fill_it():
    cloud = Cloud(group("a", low=3), group("b", low=3), max=5)
    assert [cloud.ask("a", 3), cloud.ask("b", 3)] == [3, 2]


def test_a_min_that_a_full_pool_cannot_hold_is_refused_so_that_the_autoscaler_stops_asking():
    cloud = Cloud(group("a", 5), group("b", low=2), max=5)
    assert cloud.maximums() == [5, 2]
    with pytest.raises(FailedPreconditionError, match="above its max of 5"):
        cloud.ask("b", 2)
