import pytest

from providers.gce.compute.errors import ComputeError
from providers.gce.compute.retry import RateLimiter
from tests.support.clock import FakeClock
from tests.support.rig import rigged


def test_no_minute_holds_more_than_the_budget():
    clock = FakeClock()
    limiter, times = RateLimiter(50, clock), []
    for number in range(500):
        limiter.acquire(float("inf"), for_change=number % 3 == 0)
        times.append(clock.monotonic())
        clock.sleep(0.125)
    assert min(late - early for early, late in zip(times, times[50:], strict=False)) >= 60
    assert times[-1] < 13 * 60


def test_a_call_that_cannot_be_afforded_in_time_fails_at_once():
    clock = FakeClock()
    limiter = RateLimiter(30, clock)
    for _ in range(30):
        limiter.acquire(5, for_change=True)
    with pytest.raises(ComputeError, match=r"raise gce\.calls_per_minute"):
        limiter.acquire(5, for_change=True)
    assert clock.monotonic() == 0


def test_a_change_goes_through_when_reads_have_spent_their_share():
    with rigged(
        [{"name": f"m{n:02}", "size": 1} for n in range(20)], gce={"calls_per_minute": 30}
    ) as rig:
        assert rig.compute.calls_delayed > 0
        rig.increase("m00", 1)
        assert rig.emulator.target_size("m00") == 2
