"""Windows across midnight and the changes of the clocks."""

from datetime import UTC, datetime, timedelta

import pytest

from cloudprovider.runtime.windows import Window, is_open, surprise_in
from tests.support.clock import FakeClock
from tests.support.signals import bench_for, trigger

# New York skips 02:00 to 03:00 at 07:00 UTC, and repeats 01:00 to 02:00 from 06:00 UTC.
SPRING, AUTUMN = "2026-03-08", "2026-11-01"


def edges(day, start, end, hours=12):
    """The state at midnight UTC, then each UTC time at which it changes."""
    window = Window("America/New_York", start, end)
    midnight = datetime.fromisoformat(day).replace(tzinfo=UTC)
    times = [midnight + timedelta(minutes=5 * step) for step in range(12 * hours)]
    states = [is_open(window, time) for time in times]
    changes = [
        f"{t:%H:%M}" for t, a, b in zip(times[1:], states, states[1:], strict=False) if a != b
    ]
    return " ".join(["open" if states[0] else "shut", *changes])


@pytest.mark.parametrize(
    ("day", "start", "end", "expected"),
    [
        ("2026-01-15", "0 22 * * *", "0 2 * * *", "shut 03:00 07:00"),
        ("2026-01-15", "0 18 * * *", "30 0 * * *", "open 05:30"),
        ("2026-01-17", "0 18 * * FRI", "0 6 * * MON", "open"),
        ("2026-01-17", "0 1 * * MON-FRI", "0 5 * * MON-FRI", "shut"),
        ("2026-01-15", "0 1,3 * * *", "0 5 * * *", "shut 06:00 10:00"),
        (SPRING, "0 1 * * *", "0 5 * * *", "shut 06:00 09:00"),
        (SPRING, "30 2 * * *", "0 5 * * *", "shut 07:00 09:00"),
        (SPRING, "0 1 * * *", "30 2 * * *", "shut 06:00 07:00"),
        (SPRING, "10 2 * * *", "40 2 * * *", "shut"),
        (AUTUMN, "0 0 * * *", "0 5 * * *", "shut 04:00 10:00"),
        (AUTUMN, "30 1 * * *", "0 5 * * *", "shut 05:30 10:00"),
        (AUTUMN, "0 0 * * *", "30 1 * * *", "shut 04:00 05:30"),
        (AUTUMN, "10 1 * * *", "40 1 * * *", "shut 05:10 05:40"),
    ],
)
def test_a_window_opens_and_closes_once(day, start, end, expected):
    assert edges(day, start, end) == expected


def test_an_hourly_window_also_comes_in_the_repeated_hour():
    assert edges(AUTUMN, "0 * * * *", "30 * * * *", hours=8).endswith("06:00 06:30 07:00 07:30")


def test_a_server_started_inside_a_window_holds_it_until_the_cooldown_after_its_end():
    keys = {"timezone": "Asia/Kolkata", "start": "0 22 * * *", "end": "0 6 * * *"}
    with bench_for(FakeClock(datetime(2026, 1, 1, 0, 29, 30, tzinfo=UTC))) as bench:
        bench.follow(trigger("cron", {**keys, "desiredReplicas": 4}, cooldown="5m"))
        assert bench.minimum() == 4
        assert "from '0 22 * * *' to '0 6 * * *', Asia/Kolkata" in bench.note()
        bench.advance(30)
        bench.until(lambda: bench.status.requested == 0)
        bench.advance(299)
        assert bench.minimum() == 4
        bench.advance(1)
        assert bench.minimum() == 0
        bench.advance(16 * 3600 - 300)
        bench.reaches(4)


MONDAY = datetime(2026, 1, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("start", "end", "hour", "days"),
    [
        ("0 0 * * 1-5", "0 0 * * 2-6", 0, "Mon Tue Wed Thu Fri"),
        ("0 0 * * 1-5", "0 0 * * 2-6", 23, "Mon Tue Wed Thu Fri"),
        ("0 9 * * SAT,SUN", "0 9 * * SUN,MON", 12, "Sat Sun"),
        ("0 8 * * 1", "0 8,18 * * 1", 12, "Mon"),
        ("0 8-18 * * *", "0 18 * * *", 20, ""),
        ("0 8 * * *", "0 18 * * 1-5", 20, "Sat Sun"),
    ],
)
def test_starts_and_ends_that_coincide_or_do_not_alternate(start, end, hour, days):
    times = [MONDAY + timedelta(days=day, hours=hour) for day in range(7)]
    assert [f"{t:%a}" for t in times if is_open(Window("UTC", start, end), t)] == days.split()


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("0 8 * * 1-5", "0 18 * * 1-5", ""),
        ("0 0 * * 1-5", "0 0 * * 2-6", ""),
        ("0 8 * * *", "0 18 * * 1-5", "open from Sat 2026-01-10 08:00, when KEDA's would be shut"),
        ("0 8 * * 1-5", "0 18 * * *", "shut from Fri 2026-01-09 18:00, when KEDA's would be open"),
        ("0 8 * * 1", "0 8 * * MON", "never closes"),
    ],
)
def test_a_window_that_would_surprise_is_described(start, end, expected):
    found = surprise_in(Window("UTC", start, end), MONDAY)
    assert expected in found
    assert bool(found) == bool(expected)
