"""An increase is applied once, shows at once, and never passes max."""

import pytest

from cloudprovider.errors import FailedPreconditionError, UnavailableError
from cloudprovider.model import InstanceState
from providers.gce.compute.credentials import Access
from providers.gce.emulator import Fault
from providers.gce.groups.changes import UNKNOWN_LAG
from tests.support.rig import rigged

CREATING = InstanceState.CREATING


def sizes_over(rig, seconds):
    seen = set()
    for _ in range(seconds):
        rig.run(1)
        seen.add((rig.size("web"), len(rig.group("web").instances)))
    return seen


def test_it_shows_at_once_and_never_wavers(web, method, slow):
    with rigged([web], **slow) as rig:
        rig.increase("web", 3)
        assert rig.clock.monotonic() < 1
        assert (rig.size("web"), len(rig.ids("web", CREATING))) == (5, 3)
        assert sizes_over(rig, 70) == {(5, 5)}
        assert len(rig.ids("web")) == 5
        assert [(each.method, each.size_after) for each in rig.emulator.changes] == [(method, 5)]


def test_it_adds_to_an_outside_change_that_no_poll_has_seen(web):
    with rigged([web]) as rig:
        rig.emulator.resize("web", 6)
        rig.increase("web", 1)
        assert rig.size("web") == rig.emulator.target_size("web") == 7
        assert rig.emulator.deletions == []


def test_max_counts_what_reads_do_not_show_yet(web, slow):
    with rigged([web], **slow) as rig:
        rig.increase("web", 7)
        with pytest.raises(FailedPreconditionError, match="11, above its max of 10"):
            rig.increase("web", 2)
        assert rig.emulator.target_size("web") == 9


def test_named_increases_overlap(slow):
    slow["behaviour"] = slow["behaviour"] | {"refuse_overlapping": False}
    with rigged([{"name": "web"}], **slow) as rig:
        rig.increase("web", 1)
        rig.increase("web", 2)
        assert sizes_over(rig, 60) == {(3, 3)}


def test_a_resize_waits_for_the_change_before_it():
    web = {"name": "web", "size": 3, "update_type": "PROACTIVE"}
    with rigged([web], operation_time=20, behaviour={"visibility": "done"}) as rig:
        rig.increase("web", 3)
        for too_early in (
            lambda: rig.increase("web", 1),
            lambda: rig.delete("web", rig.ids("web")[0]),
        ):
            with pytest.raises(UnavailableError, match="earlier change"):
                too_early()
        rig.run(20)
        rig.increase("web", 1)
        assert [each.size for each in rig.emulator.changes] == [6, 7]


def test_a_resize_waits_for_a_change_that_only_is_stable_reveals():
    web = {"name": "web", "size": 3, "update_type": "PROACTIVE"}
    with rigged([web], operation_time=20, behaviour={"visibility": "done"}) as rig:
        rig.emulator.add_fault(Fault("status", "operations.list", status=403, reason="forbidden"))
        rig.increase("web", 3)
        rig.restart()
        with pytest.raises(UnavailableError, match="earlier change"):
            rig.increase("web", 1)
        rig.run(20)
        rig.increase("web", 1)
        assert (rig.emulator.target_size("web"), rig.emulator.deletions) == (7, [])


@pytest.mark.parametrize("repeat", ["first", "conflict", "noop"])
@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("kind", ["status", "drop", "truncate", "garbage", "empty"])
def test_a_spoiled_reply_is_retried_and_applied_once(web, method, kind, applied, repeat):
    with rigged([web], behaviour={"repeated_request": repeat}) as rig:
        rig.emulator.add_fault(Fault(kind, method, times=2, applied=applied))
        rig.increase("web", 2)
        assert rig.emulator.calls[method] == 3
        assert len(rig.emulator.changes) == 1
        assert rig.size("web") == rig.emulator.target_size("web") == 4


@pytest.mark.parametrize(
    ("status", "reason"), [(403, "rateLimitExceeded"), (429, None), (400, "resourceNotReady")]
)
def test_throttling_is_retried_and_is_known_to_have_changed_nothing(web, method, status, reason):
    with rigged([web]) as rig:
        rig.emulator.add_fault(Fault("status", method, status=status, reason=reason))
        with pytest.raises(UnavailableError, match="nothing was changed"):
            rig.increase("web", 8)
        assert rig.emulator.calls[method] > 1
        assert rig.clock.monotonic() <= 4.5
        rig.emulator.clear_faults()
        rig.increase("web", 8)
        assert rig.size("web") == 10


def test_a_missing_permission_is_not_retried_and_names_the_cure(web, method):
    with rigged([web]) as rig:
        rig.emulator.add_fault(Fault("status", method, status=403, reason="forbidden"))
        with pytest.raises(FailedPreconditionError, match=r"iam-role\.yaml"):
            rig.increase("web", 1)
        assert (rig.emulator.calls[method], rig.size("web")) == (1, 2)


@pytest.mark.parametrize("applied", [True, False])
def test_an_unknown_outcome_is_settled_by_reading(web, method, applied):
    with rigged([web], operation_time=20, behaviour={"visibility": "done"}) as rig:
        rig.emulator.add_fault(Fault("drop", method, applied=applied))
        with pytest.raises(UnavailableError, match="outcome is unknown"):
            rig.increase("web", 6)
        sent = rig.emulator.calls[method]
        rig.emulator.clear_faults()
        rig.run(6)  # By the autoscaler's next loop it shows if, and only if, it is coming.
        assert rig.size("web") == (8 if applied else 2)
        with pytest.raises(FailedPreconditionError if applied else UnavailableError):
            rig.increase("web", 6)  # Both together would pass max.
        rig.run(UNKNOWN_LAG + 10)
        assert rig.emulator.calls[method] == sent
        assert rig.size("web") == rig.emulator.target_size("web") == (8 if applied else 2)
        rig.increase("web", 2)


def test_a_resize_is_not_resent_over_someone_elses_change(monkeypatch):
    with rigged([{"name": "web", "size": 2, "update_type": "PROACTIVE"}]) as rig:
        rig.emulator.add_fault(Fault("status", "resize", status=429, times=1))
        monkeypatch.setattr(rig.clock, "sleep", lambda _: rig.emulator.resize("web", 8))
        with pytest.raises(UnavailableError, match="someone else"):
            rig.increase("web", 1)
        assert (rig.emulator.target_size("web"), rig.emulator.deletions) == (8, [])


@pytest.mark.parametrize("clear_by", ["delete", "decrease"])
def test_a_late_failure_shows_as_failed_instances_until_cleared(
    web, method, slow, clear_by, caplog
):
    with rigged([web], [{"mig": "web", "min": 4, "max": 9}], **slow) as rig:
        rig.emulator.add_fault(Fault("operation_error", method, reason="QUOTA_EXCEEDED"))
        rig.increase("web", 2)
        assert sizes_over(rig, 60) == {(4, 4)}
        failures = rig.failures("web")
        assert [(f.code, f.out_of_resources) for f in failures.values()] == [
            ("QUOTA_EXCEEDED", True)
        ] * 2
        assert caplog.text.count("failed after it was accepted") == 1
        rig.delete("web", *failures) if clear_by == "delete" else rig.decrease("web", 2)
        assert (rig.size("web"), rig.failures("web")) == (2, {})
        assert all(map(rig.owns, failures))  # The autoscaler asks about them once more.
        assert rig.emulator.calls["deleteInstances"] == 0


def test_an_operation_that_cannot_be_read_is_settled_by_its_members(web, slow):
    with rigged([web], **slow) as rig:
        rig.emulator.add_fault(Fault("status", "operations.get", status=403, reason="forbidden"))
        rig.increase("web", 1)
        assert sizes_over(rig, 90) == {(3, 3)}
        assert rig.failures("web") == {}


@pytest.mark.parametrize("form", ["operation", "http"])
def test_a_refusal_of_names_falls_back_to_resize(form):
    with rigged([{"name": "web"}]) as rig:
        fault = {"status": 412, "reason": "conditionNotMet"}
        kind, fault = (
            ("status", fault)
            if form == "http"
            else ("operation_error", {"reason": "CONDITION_NOT_MET"})
        )
        rig.emulator.add_fault(Fault(kind, "createInstances", **fault))
        rig.increase("web", 1)
        rig.increase("web", 1)
        assert [each.size for each in rig.emulator.changes] == [1, 2]
        assert rig.emulator.calls["createInstances"] == 1
        rig.emulator.clear_faults()
        rig.run(900, step=300)
        rig.increase("web", 1)
        assert rig.emulator.changes[-1].method == "createInstances"


@pytest.mark.parametrize("precondition", ["strict", "narrow"])
@pytest.mark.parametrize(
    ("mig", "expected"),
    [
        ({}, "createInstances"),
        ({"region": "us-central1", "redistribution": "NONE"}, "createInstances"),
        ({"region": "us-central1"}, "resize"),
        ({"region": "us-central1", "zones": ["us-central1-a"]}, "resize"),
        ({"update_type": "PROACTIVE"}, "resize"),
        ({"autoscaler": True}, "resize"),
        ({"base_instance_name": "vm-###"}, "resize"),
        ({"standby_mode": "SCALE_OUT_POOL", "suspended": 1}, "resize"),
    ],
)
def test_names_are_used_where_the_mig_allows(mig, expected, precondition):
    with rigged([{"name": "web", **mig}], behaviour={"create_precondition": precondition}) as rig:
        rig.increase("web", 1)
        assert [each.method for each in rig.emulator.changes] == [expected]
        assert rig.emulator.calls["createInstances"] == (expected == "createInstances")


def test_an_increase_that_no_mig_could_hold_is_refused_before_it_is_planned(web):
    with rigged([web], [{"mig": "web", "max": 10**7}]) as rig:
        with pytest.raises(FailedPreconditionError, match="no MIG holds over 4000"):
            rig.increase("web", 3_000_000)
        assert rig.emulator.calls["resize"] == 0


def test_a_long_base_name_still_makes_valid_names():
    with rigged([{"name": "web", "base_instance_name": "x" * 58}]) as rig:
        rig.increase("web", 1)
        assert [len(member.name) for member in rig.emulator.members("web")] == [63]


def test_an_attached_autoscalers_refusal_names_the_cure():
    with rigged([{"name": "web", "region": "us-central1", "autoscaler": True}]) as rig:
        with pytest.raises(FailedPreconditionError, match="stop-autoscaling web"):
            rig.increase("web", 1)
        assert rig.size("web") == 0


def test_a_token_that_comes_too_late_is_not_used_for_a_change(monkeypatch):
    with rigged([{"name": "web"}]) as rig:
        renewals = iter([0, 0, 0])  # The three reads have a token; the change waits for one.
        monkeypatch.setattr(Access, "renew", lambda *_: rig.clock.sleep(next(renewals, 15)))
        with pytest.raises(UnavailableError, match="nothing was changed"):
            rig.increase("web", 1)
        assert rig.emulator.calls["createInstances"] == 0


def test_a_dry_run_checks_and_logs_each_change_and_makes_none(web, method, caplog):
    caplog.set_level("INFO")
    with rigged([web], dry_run=True) as rig:
        assert rig.group("web").min_size == 2
        rig.increase("web", 1)
        rig.delete("web", rig.ids("web")[0])
        with pytest.raises(FailedPreconditionError):
            rig.increase("web", 9)
        assert f"would call {method}" in caplog.text
        assert "would call deleteInstances" in caplog.text
        assert (rig.emulator.changes, rig.size("web")) == ([], 2)
