"""Only VMs that were named are deleted, and never below min."""

import pytest

from cloudprovider.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from cloudprovider.model import InstanceState
from providers.gce.emulator import Fault
from providers.gce.scaling.operations import DELETION_ATTEMPTS
from tests.support.fleets import AT_ONCE, provider_id
from tests.support.rig import rigged

WEB = {"name": "web", "size": 4}
STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"


def deleted(rig):
    return [(each.name, each.cause) for each in rig.emulator.deletions]


def name(node):
    return node.rpartition("/")[2]


def test_it_shows_at_once_and_never_wavers(slow):
    with rigged([WEB], **slow) as rig:
        victim = rig.ids("web")[1]
        rig.delete("web", victim)
        assert rig.ids("web", InstanceState.DELETING) == [victim]
        for _ in range(70):
            assert (rig.size("web"), victim in rig.ids("web")) == (3, False)
            rig.run(1)
        assert deleted(rig) == [(name(victim), "named")]
        assert not rig.owns(victim)


def test_min_counts_deletions_that_reads_do_not_show_yet(slow):
    with rigged([WEB], [{"mig": "web", "min": 2, "max": 9}], **slow) as rig:
        first, second, third, _ = rig.ids("web")
        rig.delete("web", first)
        with pytest.raises(
            FailedPreconditionError, match="leave 1 working VMs, below its min of 2"
        ):
            rig.delete("web", second, third)
        assert len(deleted(rig)) == 1


def test_min_counts_a_deletion_whose_outcome_is_unknown():
    entries = [{"mig": "web", "min": 3, "max": 9}]
    behaviour = {"visibility": "done", "refuse_overlapping": False}
    with rigged([WEB], entries, operation_time=20, behaviour=behaviour) as rig:
        first, second, *_ = rig.ids("web")
        rig.emulator.add_fault(Fault("drop", "deleteInstances", applied=True))
        with pytest.raises(UnavailableError, match="outcome is unknown"):
            rig.delete("web", first)
        rig.emulator.clear_faults()
        with pytest.raises(UnavailableError):
            rig.delete("web", second)
        rig.delete("web", first)  # As the autoscaler does after a timeout.
        rig.run(60)
        assert deleted(rig) == [(name(first), "named")]


def test_members_without_a_vm_go_even_below_min_and_do_not_prop_it_up():
    with rigged(
        [{"name": "web", "size": 1, "creation_error": STOCK_OUT}],
        [{"mig": "web", "min": 1, "max": 9}],
    ) as rig:
        rig.increase("web", 2)
        rig.run(6)
        with pytest.raises(FailedPreconditionError):
            rig.delete("web", *rig.ids("web"))
        rig.reconfigure([{"mig": "web", "min": 3, "max": 9}])
        failed = list(rig.failures("web"))
        rig.delete("web", *failed)
        rig.run(6)
        assert rig.size("web") == rig.emulator.target_size("web") == 1
        assert [rig.owns(each) for each in failed] == [True, True]


def test_a_booting_vm_does_not_stand_in_for_a_running_one():
    with rigged(
        [{"name": "web", "size": 1}], [{"mig": "web", "min": 1, "max": 9}], boot_time=20
    ) as rig:
        (old,) = rig.ids("web")
        rig.increase("web", 1)
        rig.run(15)
        with pytest.raises(FailedPreconditionError, match="leave 0 working VMs"):
            rig.delete("web", old)
        rig.run(5)
        rig.delete("web", old)


def test_deleting_what_is_gone_or_going_succeeds_without_a_call(slow):
    with rigged([WEB], [{"mig": "web", "min": 3, "max": 9}], **slow) as rig:
        victim = rig.ids("web")[0]
        for _ in range(3):
            rig.delete("web", victim, victim)
            rig.run(20)
        rig.restart()
        rig.delete("web", victim)
        assert rig.emulator.calls["deleteInstances"] == 1


def test_a_vm_from_before_a_renaming_is_still_a_member():
    with rigged([WEB]) as rig:
        rig.emulator.update_mig("web", base_instance_name="other")
        victim = rig.ids("web")[0]
        for _ in range(2):
            rig.delete("web", victim)
            rig.run(6)
        assert deleted(rig) == [(name(victim), "named")]


@pytest.mark.parametrize(
    "stranger",
    [
        lambda rig: rig.ids("web-2")[0],
        lambda rig: rig.ids("web")[1].replace("us-central1-a", "us-central1-b"),
        lambda rig: rig.ids("web")[1].replace("demo", "other"),
        lambda rig: "gce://demo/us-central1-a/control-plane-1",
        lambda rig: "gce://demo/us-central1-a/web-gpu-x7k2",
        lambda rig: "aws:///us-east-1a/i-0abc",
    ],
    ids=["same prefix", "zone", "project", "no group", "unmanaged group", "cloud"],
)
def test_one_stranger_refuses_the_whole_call(stranger):
    with rigged([WEB, {"name": "web-2", "size": 1}]) as rig:
        with pytest.raises(InvalidArgumentError, match="is not a node of demo/us-central1-a/web,"):
            rig.delete("web", rig.ids("web")[0], stranger(rig))
        assert deleted(rig) == []


@pytest.mark.parametrize("kind", ["operation_error", "skip"])
def test_a_late_failure_is_logged_and_retried(kind, slow, caplog):
    with rigged([WEB], **slow) as rig:
        rig.emulator.add_fault(Fault(kind, "deleteInstances", times=1))
        victim = rig.ids("web")[0]
        rig.delete("web", victim)
        for _ in range(100):
            assert rig.size("web") == 3
            rig.run(1)
        assert deleted(rig) == [(name(victim), "named")]
        assert [r.levelname for r in caplog.records if name(victim) in r.message] == ["ERROR"]


@pytest.mark.parametrize("kind", ["operation_error", "skip"])
def test_retries_are_bounded_and_then_the_truth_shows(kind, caplog):
    with rigged([WEB], operation_time=1) as rig:
        rig.emulator.add_fault(Fault(kind, "deleteInstances"))
        rig.delete("web", rig.ids("web")[0])
        rig.run(120)
        assert rig.emulator.calls["deleteInstances"] == DELETION_ATTEMPTS
        assert (rig.size("web"), len(rig.ids("web"))) == (4, 4)
        assert "giving up" in caplog.records[-1].message
        assert "gcloud compute instance-groups managed delete-instances web" in caplog.text


def test_a_retry_obeys_min_too():
    with rigged([WEB], [{"mig": "web", "min": 3, "max": 9}], operation_time=2) as rig:
        rig.emulator.add_fault(Fault("operation_error", "deleteInstances", times=1))
        first, second, *_ = rig.ids("web")
        rig.delete("web", first)
        rig.emulator.delete_member("web", name(second))
        rig.run(60)
        assert deleted(rig) == [(name(second), "outside")]


def test_a_deletion_is_not_retried_long_after_it_was_asked_for():
    with rigged([WEB], operation_time=2) as rig:
        rig.emulator.add_fault(Fault("operation_error", "deleteInstances", times=1))
        rig.delete("web", rig.ids("web")[0])
        rig.emulator.add_fault(Fault("status", status=503))
        rig.run(400, step=20)
        rig.emulator.clear_faults()
        rig.run(30)
        assert (deleted(rig), rig.size("web")) == ([], 4)


@pytest.mark.parametrize("state", [{"creation_error": STOCK_OUT}, {"queued": True}])
def test_a_decrease_cancels_only_capacity_without_a_vm(state):
    with rigged([{**WEB, **state}]) as rig:
        rig.increase("web", 2)
        with pytest.raises(FailedPreconditionError, match="only 2 of its 6 have no VM"):
            rig.decrease("web", 3)
        rig.decrease("web", 2)
        assert rig.size("web") == rig.emulator.target_size("web") == 4
        assert [each.had_vm for each in rig.emulator.deletions] == [False, False]
        assert rig.emulator.calls["resize"] == 0


def test_a_decrease_sees_a_vm_that_came_since_the_last_poll():
    with rigged([{"name": "web"}], boot_time=2) as rig:
        rig.increase("web", 1)
        rig.clock.sleep(1.5)
        with pytest.raises(FailedPreconditionError):
            rig.decrease("web", 1)


def test_a_decrease_is_not_resent_once_its_member_has_got_a_vm(monkeypatch):
    with rigged([{"name": "web", "queued": True}], behaviour=AT_ONCE) as rig:
        rig.increase("web", 1)
        rig.emulator.add_fault(Fault("status", "deleteInstances", status=429, times=1))
        monkeypatch.setattr(
            rig.clock, "sleep", lambda _: rig.emulator.update_mig("web", queued=False)
        )
        with pytest.raises(UnavailableError, match="has just got its VM"):
            rig.decrease("web", 1)
        assert deleted(rig) == []


def test_a_stand_in_for_a_vm_that_exists_is_not_mistaken_for_one_that_is_gone():
    with rigged([{"name": "web", "update_type": "PROACTIVE"}]) as rig:
        rig.increase("web", 1)
        with pytest.raises(FailedPreconditionError, match="now has a name of its own"):
            rig.delete("web", *rig.ids("web", InstanceState.CREATING))


def test_a_retried_decrease_spares_a_member_that_has_got_its_vm(caplog):
    entries = [{"mig": "web", "min": 1, "max": 9}]
    with rigged([{"name": "web", "queued": True}], entries, operation_time=2) as rig:
        rig.increase("web", 1)
        rig.run(5)
        rig.emulator.add_fault(Fault("operation_error", "deleteInstances", times=1))
        rig.decrease("web", 1)
        rig.emulator.update_mig("web", queued=False)
        rig.run(60)
        assert (deleted(rig), rig.size("web")) == ([], 1)
        assert "delete-instances" not in caplog.text


@pytest.mark.parametrize("linger", [True, False])
def test_waiting_and_recovered_members_report_no_failure(linger):
    migs = [{"name": "queue", "queued": True}, {"name": "web", "creation_error": STOCK_OUT}]
    with rigged(migs, boot_time=20, behaviour={"errors_linger": linger}) as rig:
        rig.increase("queue", 1)
        rig.increase("web", 1)
        rig.run(30)
        assert (len(rig.failures("queue")), len(rig.failures("web"))) == (0, 1)
        rig.emulator.update_mig("web", creation_error=None)
        rig.run(20)
        assert (len(rig.ids("web")), rig.failures("web")) == (1, {})


@pytest.mark.parametrize("omitted", [True, False])
def test_standby_members_are_neither_counted_nor_deleted(omitted):
    mig = {"name": "web", "size": 2, "stopped": 1, "suspended": 1}
    with rigged([mig], behaviour={"omit_target_status": omitted}) as rig:
        assert (rig.size("web"), len(rig.group("web").instances)) == (2, 2)
        parked = next(provider_id(m) for m in rig.emulator.members("web") if m.standby)
        with pytest.raises(FailedPreconditionError, match="standby pool"):
            rig.delete("web", parked)
        rig.increase("web", 1)
        assert rig.size("web") == 3


@pytest.mark.parametrize(
    ("pattern", "project", "expected"),
    [
        ("k3s://{name}", "demo", "k3s://{}"),
        (
            "rke2://{name}.{zone}.c.{project}.internal",
            "demo",
            "rke2://{}.us-central1-a.c.demo.internal",
        ),
        (
            "gce://{project}/{zone}/{name}",
            "example.com:acme",
            "gce://example.com:acme/us-central1-a/{}",
        ),
    ],
)
def test_provider_ids_work_in_both_directions(pattern, project, expected):
    with rigged([WEB], gce={"provider_id": pattern, "project": project}, project=project) as rig:
        victim = rig.emulator.members("web")[0].name
        assert expected.format(victim) in rig.ids("web")
        rig.delete("web", expected.format(victim))
        rig.increase("web", 1)
        assert deleted(rig) == [(victim, "named")]
