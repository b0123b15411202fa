"""A change that has been accepted, and that no read shows yet, is never forgotten."""

import contextlib

import pytest

from cloudprovider.errors import FailedPreconditionError, ProviderError, UnavailableError
from cloudprovider.planner.facts import Pool
from providers.gce.emulator import Fault
from providers.gce.groups.changes import LAG
from tests.support.rig import rigged

ENTRIES = [{"mig": "web", "min": 3, "max": 10}]
SLOW = {"operation_time": 20, "boot_time": 600}
SLOW["behaviour"] = {"visibility": "done", "members_lag": False, "refuse_overlapping": False}
FORBIDDEN = Fault("status", "operations.list", status=403, reason="forbidden")


def with_a_booting_member(rig):
    """That keeps the MIG unstable, so `isStable` says nothing of any other change."""
    rig.increase("web", 1)
    rig.run(20 + LAG + 10, step=5)


@pytest.fixture(params=["another replica", "a restart"])
def handed_over(request):
    """Given a rig, returns a function that gives the rig which takes the calls from then on."""

    def prepare(rig):
        if request.param == "a restart":
            return lambda: rig.restart() or rig
        other = rig.replica()
        return lambda: other

    return prepare


@pytest.mark.parametrize("visibility", ["done", "after"])
def test_an_increase_waits_for_anothers(web, handed_over, visibility):
    with rigged(
        [web], ENTRIES, **SLOW | {"behaviour": {"visibility": visibility, "lag": 10}}
    ) as rig:
        with_a_booting_member(rig)
        take_over = handed_over(rig)
        rig.increase("web", 6)
        rig = take_over()
        for _ in range(9):  # Until well after it has shown.
            with pytest.raises((UnavailableError, FailedPreconditionError)):
                rig.increase("web", 3)
            rig.run(2)
        rig.run(20, step=5)
        rig.increase("web", 1)
        assert [each.size_after for each in rig.emulator.changes] == [3, 9, 10]


def test_a_deletion_waits_for_anothers(handed_over):
    with rigged([{"name": "web", "size": 5}], ENTRIES, **SLOW) as rig:
        with_a_booting_member(rig)
        take_over, vms = handed_over(rig), rig.ids("web")
        rig.delete("web", *vms[:2])
        with pytest.raises(UnavailableError, match="earlier change"):
            take_over().delete("web", vms[2])
        assert len(rig.emulator.deletions) == 2


def test_a_deletion_waits_while_the_members_are_plainly_behind_anothers(handed_over):
    """The increase hides the deletion from the size, and the list lags for longer than LAG."""
    behaviour = {"visibility": "after", "members_lag": True, "lag": 10}
    times = {"operation_time": 1, "boot_time": 600}
    with rigged([{"name": "web", "size": 5}], ENTRIES, behaviour=behaviour, **times) as rig:
        with_a_booting_member(rig)
        take_over, vms = handed_over(rig), rig.ids("web")
        rig.delete("web", *vms[:2])
        rig.increase("web", 4)
        rig = take_over()
        rig.clock.sleep(1 + LAG)
        with pytest.raises((UnavailableError, FailedPreconditionError)):
            rig.delete("web", vms[2])
        assert len(rig.emulator.deletions) == 2


def test_what_anothers_change_cannot_endanger_does_not_wait(handed_over):
    with rigged([{"name": "web", "size": 5}], **SLOW) as rig:
        with_a_booting_member(rig)
        take_over, vms = handed_over(rig), rig.ids("web")
        rig.delete("web", vms[0])
        rig = take_over()
        rig.delete("web", vms[1])  # Its min is 0.
        rig.increase("web", 1)
        assert rig.emulator.target_size("web") == 5


def test_the_wait_ends_as_soon_as_the_size_shows_the_change(web):
    with rigged([web], ENTRIES, **SLOW) as rig:
        with_a_booting_member(rig)
        other = rig.replica()
        rig.increase("web", 2)
        other.run(20, step=5)
        began = rig.clock.monotonic()
        other.increase("web", 1)
        assert (rig.clock.monotonic(), rig.emulator.target_size("web")) == (began, 6)


def test_one_of_two_changes_showing_does_not_end_the_wait():
    with rigged([{"name": "web", "size": 2}], ENTRIES, **SLOW) as rig:
        with_a_booting_member(rig)
        other = rig.replica()
        rig.increase("web", 1)
        rig.clock.sleep(15)
        rig.increase("web", 6)
        other.run(6, step=3)
        with pytest.raises(UnavailableError, match="earlier change"):
            other.increase("web", 1)


def test_an_operation_is_found_behind_many_newer_ones_and_then_remembered():
    migs = [{"name": "web", "size": 2}, {"name": "busy"}]
    with rigged(migs, ENTRIES, **SLOW) as rig:
        with_a_booting_member(rig)
        rig.increase("web", 7)
        other = rig.replica()
        for count in (250, 800):
            for number in range(count):
                rig.emulator.resize("busy", number % 2)
            with pytest.raises(UnavailableError, match="earlier change"):
                other.provider.increase(other.group("web").id, 1, rig.clock.monotonic() + 0.7)


def test_a_group_that_leaves_the_configuration_keeps_its_ledger(web):
    with rigged([web], ENTRIES, before=lambda it: it.add_fault(FORBIDDEN), **SLOW) as rig:
        with_a_booting_member(rig)
        rig.increase("web", 6)
        rig.reconfigure([])
        rig.run(3)
        assert (rig.names(), rig.provider.status().groups) == ([], [])
        rig.reconfigure(ENTRIES)
        assert rig.size("web") == 9
        with pytest.raises(FailedPreconditionError, match="above its max"):
            rig.increase("web", 2)


def test_a_409_after_a_429_may_be_about_our_own_request(web, method):
    settings = SLOW | {"behaviour": {"visibility": "done", "repeated_request": "conflict"}}
    with rigged([web], ENTRIES, before=lambda it: it.add_fault(FORBIDDEN), **settings) as rig:
        with_a_booting_member(rig)
        rig.emulator.add_fault(Fault("status", method, status=429, applied=True, times=1))
        with pytest.raises(UnavailableError, match="outcome is unknown"):
            rig.increase("web", 6)
        assert rig.size("web") == rig.emulator.target_size("web") == 9


@pytest.mark.parametrize("downtime", [0, 60])
@pytest.mark.parametrize("kind", ["operation_error", "skip"])
def test_a_deletion_that_fails_after_a_restart_is_logged_once(kind, downtime, caplog):
    with rigged([{"name": "web", "size": 5}], ENTRIES, **SLOW) as rig:
        rig.emulator.add_fault(Fault(kind, "deleteInstances"))
        rig.delete("web", rig.ids("web")[0])
        rig.clock.sleep(downtime)
        rig.restart()
        rig.run(120, step=5)
        (line,) = [record for record in caplog.records if "failed after it was" in record.message]
        assert line.levelname == "ERROR"
        assert "gcloud compute operations describe operation-" in line.message


def test_our_own_failed_deletion_is_not_taken_for_anothers(caplog):
    with rigged([{"name": "web", "size": 5}], ENTRIES, **SLOW) as rig:
        rig.emulator.add_fault(Fault("operation_error", "deleteInstances", times=1))
        rig.delete("web", rig.ids("web")[0])
        rig.run(120, step=5)
        assert caplog.text.count("failed after it was accepted") == 1


def test_without_the_permission_it_says_so_once_and_scales_as_before(web, caplog):
    with rigged([web], before=lambda it: it.add_fault(FORBIDDEN)) as rig:
        for _ in range(3):
            rig.increase("web", 1)
            rig.run(60, step=10)
        assert (rig.size("web"), rig.emulator.calls["operations.list"]) == (5, 1)
        assert caplog.text.count("cannot list operations") == 1


def test_a_list_that_fails_does_not_cost_the_change(web):
    with rigged([web]) as rig:
        rig.emulator.add_fault(Fault("status", "operations.list"))
        rig.increase("web", 1)
        assert rig.emulator.target_size("web") == 3


def test_a_call_that_has_no_time_left_to_list_operations_changes_nothing():
    with rigged([{"name": "web"}]) as rig:
        with pytest.raises(UnavailableError, match="too little time"):
            rig.provider.increase(rig.group("web").id, 1, rig.clock.monotonic() + 0.09)
        assert not rig.emulator.changes


def test_a_pools_max_counts_what_another_replica_has_just_added_to_a_sibling():
    migs, pools = [{"name": "a"}, {"name": "b"}], [Pool("ci", max=5)]
    entries = [{"name_regex": ".*", "max": 5, "pool": "ci"}]
    slow = {"behaviour": {"visibility": "done"}, "operation_time": 20}
    with rigged(migs, entries, pools=pools, **slow) as rig:
        other = rig.replica()
        rig.increase("a", 3)
        with pytest.raises(UnavailableError, match="pool ci: an earlier change"):
            other.increase("b", 3)
        other.run(60, step=10)
        with pytest.raises(FailedPreconditionError, match="above its max of 5"):
            other.increase("b", 3)
        other.increase("b", 2)


def test_a_sibling_that_cannot_be_read_does_not_stop_its_pool():
    migs, pools = [{"name": "a", "size": 3}, {"name": "b"}], [Pool("ci", max=5)]
    with rigged(migs, [{"name_regex": ".*", "max": 5, "pool": "ci"}], pools=pools) as rig:
        rig.emulator.add_fault(Fault("status", mig="a", status=503))
        rig.increase("b", 2)
        with pytest.raises(FailedPreconditionError, match="above its max of 5"):
            rig.increase("b", 1)


def test_an_unlisted_increase_does_not_hide_an_unlisted_deletion_from_a_new_server():
    behaviour = {"visibility": "after", "members_lag": True, "lag": 14}
    times = {"operation_time": 1, "boot_time": 600, "delete_time": 40}
    migs, entries = [{"name": "web", "size": 4}], [{"mig": "web", "min": 3, "max": 9}]
    with rigged(migs, entries, behaviour=behaviour, **times) as rig:
        first, second, *_ = rig.ids("web")
        with_a_booting_member(rig)
        rig.run(60, step=10)
        rig.delete("web", first)
        rig.increase("web", 1)
        rig.run(24, step=24)  # The size shows both by now, and the members neither.
        rig.restart()
        with pytest.raises(UnavailableError):
            rig.delete("web", second)
        assert len(rig.emulator.deletions) == 1


def test_a_change_that_ends_between_two_reads_is_not_taken_for_shown(monkeypatch):
    behaviour = {"visibility": "done", "stable_before_shown": True}
    entries = [{"mig": "web", "max": 4}]
    with rigged(
        [{"name": "web", "size": 2}], entries, operation_time=1, behaviour=behaviour
    ) as rig:
        other, list_operations = rig.replica(), rig.compute.list_operations
        rig.increase("web", 2)
        monkeypatch.setattr(
            rig.compute, "list_operations", lambda *e: rig.clock.sleep(1) or list_operations(*e)
        )
        with pytest.raises(FailedPreconditionError, match="above its max"):
            other.increase("web", 2)


def test_a_large_pool_counts_a_change_to_a_mig_that_reads_as_stable():
    migs = [{"name": f"web-{number}"} for number in range(31)]
    entries = [{"name_prefix": "web-", "max": 4, "pool": "all"}]
    settings = SLOW | {"behaviour": {"visibility": "done", "stable_before_shown": True}}
    with rigged(migs, entries, pools=[Pool("all", max=4)], **settings) as rig:
        other = rig.replica()
        rig.increase("web-0", 4)
        with contextlib.suppress(ProviderError):
            other.increase("web-1", 1)
        assert rig.emulator.target_size("web-1") == 0
