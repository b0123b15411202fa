"""What the autoscaler hears of a group, for each mix of the things that bound it."""

from dataclasses import replace

import pytest

from cloudprovider.fleet import Fleet
from cloudprovider.model import CreationFailure, Instance, InstanceState
from cloudprovider.planner.facts import FloorRequest
from tests.support.plans import heard, plan_of
from tests.support.signals import group

HOLD = "it cannot shrink"
PASSED_OVER = "passed over for now: its last new machine failed with QUOTA_EXCEEDED"
DRY_RUN = "dry run: its size is its minimum"


def held_by_signal(size):
    return f"minimum {size} held by a signal"


def not_counted(count):
    return f"{count} more are not counted, since they cannot be removed"


def reported(
    low=2, high=10, running=4, failed=0, unlisted=0, signal=0, hold=False, dry_run=False, stuck=0
):
    """Deleting the first `stuck` of the failed instances has been refused three times."""
    failure = CreationFailure("QUOTA_EXCEEDED", "")
    broken = [Instance(f"f{n}", f"f{n}", InstanceState.CREATING, failure) for n in range(failed)]
    web = group("web", *map(str, range(running)), low=low, high=high)
    fleet = Fleet(dry_run=dry_run)
    fleet.put(
        replace(
            web,
            instances=(*web.instances, *broken),
            target_size=running + failed + unlisted,
            hold=HOLD if hold else "",
            notes=("its own",),
        )
    )
    if signal:
        fleet.set_requests([FloorRequest("web", signal, "a signal")])
    for _ in range(3 if stuck else 0):
        fleet.note_refusal("web", [each.id for each in broken[:stuck]])
    fleet.mark_ready()
    return heard(plan_of(fleet).groups["web"])


@pytest.mark.parametrize(
    ("given", "minimum", "maximum", "size"),
    [
        ({}, 2, 10, 4),
        ({"running": 12}, 2, 10, 12),
        ({"signal": 1}, 2, 10, 4),
        ({"signal": 5}, 5, 10, 4),
        ({"signal": 50}, 10, 10, 4),
        ({"hold": True}, 4, 10, 4),
        ({"hold": True, "running": 1}, 2, 10, 1),
        ({"hold": True, "failed": 3}, 4, 10, 7),
        ({"hold": True, "running": 12}, 12, 12, 12),
        ({"hold": True, "running": 9, "failed": 3}, 9, 12, 12),
        ({"hold": True, "signal": 3}, 4, 10, 4),
        ({"hold": True, "signal": 6}, 6, 10, 4),
        ({"hold": True, "running": 9, "failed": 3, "signal": 50}, 12, 12, 12),
        ({"dry_run": True}, 4, 10, 4),
        ({"dry_run": True, "failed": 3}, 7, 10, 7),
        ({"dry_run": True, "signal": 6}, 6, 10, 4),
        ({"dry_run": True, "running": 12, "signal": 50}, 12, 12, 12),
        ({"failed": 3, "stuck": 3}, 2, 7, 4),
        ({"failed": 3, "stuck": 1}, 2, 9, 6),
        ({"failed": 3, "stuck": 3, "unlisted": 2}, 2, 5, 4),
        ({"failed": 3, "stuck": 3, "low": 9}, 9, 9, 4),
        ({"failed": 3, "stuck": 3, "signal": 9}, 7, 7, 4),
        ({"failed": 3, "stuck": 1, "unlisted": 1, "hold": True}, 4, 8, 6),
        ({"failed": 3, "stuck": 3, "running": 9, "hold": True}, 9, 9, 9),
        ({"failed": 3, "stuck": 1, "dry_run": True}, 6, 9, 6),
    ],
    ids=str,
)
def test_the_numbers(given, minimum, maximum, size):
    web = reported(**given)
    assert (web.min_size, web.max_size, web.target_size) == (minimum, maximum, size)


@pytest.mark.parametrize(
    ("given", "notes"),
    [
        ({"signal": 2}, ["its own"]),
        ({"signal": 50}, [held_by_signal(10), "its own"]),
        ({"hold": True, "signal": 3}, ["its own", HOLD]),
        ({"hold": True, "running": 0}, ["its own", HOLD]),
        ({"dry_run": True, "signal": 3}, [held_by_signal(3), "its own", DRY_RUN]),
        (
            {"failed": 2, "stuck": 2, "hold": True, "signal": 9, "dry_run": True},
            [held_by_signal(8), "its own", PASSED_OVER, not_counted(2), HOLD, DRY_RUN],
        ),
    ],
    ids=str,
)
def test_the_notes(given, notes):
    assert list(reported(**given).notes) == notes
