"""An answer claims no more than is known."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cloudprovider.errors import FailedPreconditionError, UnavailableError
from providers.gce.compute.client import Compute
from providers.gce.emulator import Fault
from providers.gce.scaling import sender
from tests.support.programs import eventually
from tests.support.rig import rigged

LARGE = {"name": "web", "size": 1500, "paginated": True}


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [
        ({"kind": "status", "status": 403}, FailedPreconditionError, "iam-role"),
        ({"kind": "status", "status": 429}, UnavailableError, "try again"),
        ({"kind": "drop"}, UnavailableError, "outcome is unknown"),
    ],
)
def test_a_deletion_that_is_taken_in_part_says_so(fault, error, text):
    with rigged([LARGE]) as rig:
        rig.emulator.add_fault(Fault(method="deleteInstances", skip=1, **fault))
        with pytest.raises(error, match="1000 of the 1500 deletions had been accepted") as caught:
            rig.delete("web", *rig.ids("web"))
        assert text in str(caught.value)
        assert "nothing was changed" not in str(caught.value)
        assert rig.size("web") == rig.emulator.target_size("web") == 500


def test_in_a_batch_that_is_taken_in_part_each_caller_gets_its_own_outcome(monkeypatch):
    monkeypatch.setattr(sender, "MOST_PER_CALL", 2)
    with rigged([{"name": "web", "size": 4}]) as rig, ThreadPoolExecutor(4) as pool:
        rig.emulator.add_fault(Fault("status", "deleteInstances", skip=1, status=403))
        rig.emulator.add_fault(Fault("hang", "get", times=1, seconds=1))  # So that they gather.
        calls = {each: pool.submit(rig.delete, "web", each) for each in rig.ids("web")}
        eventually(lambda: all(call.done() for call in calls.values()))
        accepted = {each.rpartition("/")[2] for each, call in calls.items() if not call.exception()}
        assert accepted == {each.name for each in rig.emulator.deletions} != set()


@pytest.mark.parametrize("empty_lists", [1, 100])
@pytest.mark.parametrize("earlier", [0, 3])
def test_a_short_list_does_not_show_that_a_vm_is_gone(earlier, empty_lists, monkeypatch):
    with rigged([{"name": "web", "size": 3 + earlier}]) as rig:
        rig.delete("web", *rig.ids("web")[:earlier])
        rig.run(4)
        (vm, *_), empty, real = rig.ids("web"), [()] * empty_lists, Compute.list_members
        monkeypatch.setattr(
            Compute, "list_members", lambda *it: empty.pop() if empty else real(*it)
        )
        if empty_lists == 1:
            rig.delete("web", vm)
        else:
            with pytest.raises(UnavailableError, match="fewer members than the MIG's size"):
                rig.delete("web", vm)
        assert len(rig.emulator.deletions) == earlier + (empty_lists == 1)
