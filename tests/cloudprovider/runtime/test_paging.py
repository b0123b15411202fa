import pytest

from cloudprovider.runtime.replies import MIB, Paging, RequestError
from tests.support.clock import FakeClock


@pytest.mark.parametrize(
    ("cycle", "size", "seconds", "pages", "problem"),
    [
        (3, 0, 0, 4, "repeats a page token"),
        (5000, 0, 0, 1000, "over 1000 pages"),
        (5000, MIB, 0, 9, "over 8 MiB"),
        (5000, 0, 100, 3, "over 300s"),
    ],
)
def test_a_listing_stops_at_its_first_limit(cycle, size, seconds, pages, problem):
    clock = FakeClock()
    paging = Paging(clock, 8 * MIB)
    for page in range(1, pages):
        clock.sleep(seconds)
        paging.check(str(page % cycle), size)
    clock.sleep(seconds)
    with pytest.raises(RequestError, match=problem):
        paging.check(str(pages % cycle), size)
