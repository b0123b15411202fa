"""`decide` says which bound set each limit, and its limits make sense whatever it is handed."""

from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.fleet import Fleet
from cloudprovider.limits import Ceiling, Floor, Hold, Source, decide
from tests.support.signals import group

MIN, MAX = Floor(2, "min", Source.CONFIGURATION), Ceiling(10, "max", Source.CONFIGURATION)
SIZES = st.integers(0, 20)
SOURCES = st.sampled_from([each for each in Source if each is not Source.CONFIGURATION])
BOUNDS = st.lists(
    st.builds(Floor, SIZES, st.just(""), SOURCES)
    | st.builds(Ceiling, SIZES, st.just(""), SOURCES)
    | st.builds(Hold, st.just(""), SOURCES, SIZES)
)


def test_why_the_minimum_is_five():
    morning, queue, hold = Floor(5, "cron"), Floor(4, "etcd"), Hold("stale", Source.PROVIDER)
    limits = decide(3, [queue, morning, hold, MAX, MIN])
    assert (limits.minimum, limits.minimum_set_by, limits.maximum_set_by) == (5, morning, MAX)
    assert [(step.bound, step.minimum) for step in limits.steps] == [
        (MIN, 2),
        (MAX, 2),
        (hold, 3),
        (morning, 5),
        (queue, 5),
    ]


def test_a_hold_above_the_maximum_sets_both_limits():
    hold = Hold("stale", Source.PROVIDER)
    limits = decide(12, [MIN, MAX, hold])
    assert (limits.minimum_set_by, limits.maximum_set_by) == (hold, hold)


@given(SIZES, BOUNDS)
def test_the_configured_minimum_stands_and_no_minimum_passes_the_maximum(size, bounds):
    limits = decide(size, [*bounds, MIN, MAX])
    assert MIN.size <= limits.minimum <= limits.maximum <= max(MAX.size, size)


def test_each_owner_replaces_only_its_own_bounds():
    fleet, quota = Fleet(), Ceiling(6, "a quota", Source.PROVIDER)
    fleet.put(group("web", high=10))
    fleet.set_bounds("web", "quotas", [quota])
    fleet.set_bounds("web", "signals", [Floor(8, "cron")])
    assert fleet.get("web").notes == ("minimum 6 held by cron", "a quota")
    assert [(g.min_size, g.max_size) for g in fleet.groups_before_signals()] == [(0, 6)]
    fleet.set_bounds("web", "quotas", [])
    limits = fleet.status().groups["web"].limits
    assert (limits.minimum, limits.maximum, limits.minimum_set_by.reason) == (8, 10, "cron")
