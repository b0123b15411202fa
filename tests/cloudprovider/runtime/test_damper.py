from cloudprovider.runtime.damper import Damper, doubled
from tests.support.clock import FakeClock


def test_a_wait_doubles_up_to_the_longest_however_often():
    waits = [doubled(1.5, times, 10) for times in (0, 1, 2, 3, 5000, 10**30)]
    assert waits == [1.5, 3, 6, 10, 10, 10]


def test_repeats_come_less_and_less_often_and_hold_up_nothing_else():
    clock, times = FakeClock(), []
    damper = Damper(10, 40, clock)
    while clock.monotonic() < 160:
        if damper.is_due("write"):
            damper.note("write")
            times.append(clock.monotonic())
        assert damper.is_due("another")
        clock.sleep(1)
    assert times == [0, 10, 30, 70, 110, 150]
    clock.sleep(80)
    assert damper.note("write") == 0
