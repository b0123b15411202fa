"""Groups that cannot be read must not spend the calls that the others need."""

import pytest

from providers.gce.emulator import Fault
from providers.gce.groups.listing import POLL
from tests.support.rig import rigged

MANY = [{"name": f"m{n}", "size": 2} for n in range(100)]
FORBIDDEN = {"status": 403, "reason": "forbidden"}


def calls_in(rig, seconds, method):
    before = rig.emulator.calls[method]
    rig.run(seconds)
    return rig.emulator.calls[method] - before


@pytest.mark.parametrize("method", ["instanceTemplates.get", "listManagedInstances"])
def test_many_failing_groups_take_turns_and_recover_together(method):
    with rigged(MANY, before=lambda it: it.add_fault(Fault("status", method, **FORBIDDEN))) as rig:
        rig.run(POLL)
        assert 100 <= calls_in(rig, 60, method) <= 120
        rig.emulator.clear_faults()
        rig.run(3)
        assert [group.notes for group in rig.fleet.groups()] == [()] * 100


def test_one_failed_read_does_not_wait_behind_groups_that_keep_failing():
    def break_others(emulator):
        for mig in MANY[1:]:
            emulator.add_fault(Fault("status", "listManagedInstances", mig=mig["name"]))

    with rigged(MANY, before=break_others) as rig:
        rig.run(2 * POLL)
        rig.emulator.add_fault(Fault("status", "listManagedInstances", mig="m0", times=3))
        rig.emulator.resize("m0", 1)
        rig.run(3 * POLL)
        assert len(rig.ids("m0")) == 1


def test_named_migs_that_are_refused_are_not_asked_for_at_every_poll():
    entries = [f"0:1:projects/demo/zones/us-central1-a/instanceGroups/m{n}" for n in range(10)]
    with rigged(MANY[:10], entries) as rig:
        rig.emulator.add_fault(Fault("status", **FORBIDDEN))
        rig.run(POLL)
        assert calls_in(rig, 60, "get") == 20
        rig.emulator.clear_faults()
        rig.emulator.resize("m0", 1)
        rig.run(POLL)
        assert rig.size("m0") == 1
