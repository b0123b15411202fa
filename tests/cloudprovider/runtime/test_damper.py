from cloudprovider.runtime.damper import Damper
from tests.support.clock import FakeClock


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
