"""`decide` says which bound set each limit, and its limits make sense whatever it is handed."""

from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.planner.limits import Ceiling, Floor, Hold, Source, decide

MIN, MAX = Floor(2, "min", Source.CONFIGURATION), Ceiling(10, "max", Source.CONFIGURATION)
SIZES = st.integers(0, 20)
SOURCES = st.sampled_from([each for each in Source if each is not Source.CONFIGURATION])
BOUNDS = st.lists(
    st.builds(Floor, SIZES, st.just(""), SOURCES)
    | st.builds(Ceiling, SIZES, st.just(""), SOURCES)
    | st.builds(Hold, SIZES, st.just(""), SOURCES)
)


def test_why_the_minimum_is_five():
    morning, queue = Floor(5, "cron", Source.SIGNAL), Floor(4, "etcd", Source.SIGNAL)
    hold = Hold(3, "stale", Source.PROVIDER)
    limits = decide(3, [queue, morning, hold, MAX, MIN])
    assert (limits.minimum, limits.minimum_set_by, limits.maximum_set_by) == (5, morning, MAX)
    assert limits.bounds == (MIN, MAX, hold, morning, queue)
    assert limits.minimum_without(Source.SIGNAL) == 3


def test_a_hold_above_the_maximum_sets_both_limits():
    hold = Hold(12, "stale", Source.PROVIDER)
    limits = decide(12, [MIN, MAX, hold])
    assert (limits.minimum_set_by, limits.maximum_set_by) == (hold, hold)


@given(SIZES, BOUNDS)
def test_the_configured_minimum_stands_and_no_minimum_passes_the_maximum(size, bounds):
    limits = decide(size, [*bounds, MIN, MAX])
    assert MIN.size <= limits.minimum <= limits.maximum <= max(MAX.size, size)
