"""Spot VMs that are taken away, and flex-start VMs that wait and run out."""

import logging

import pytest

from cloudprovider.model import FailureCause, InstanceState
from providers.gce.capacity.preemptions import LIST_EVERY, LOSSES_COUNT_FOR
from providers.gce.provider import findings_of, metrics_of
from tests.support.rig import rigged

SPOT = {"name": "spot", "spot": True, "size": 3, "base_instance_name": "vm-#"}
FLEX = {"name": "flex", "machine_type": "g2-standard-4", "flex_start": True}
NO_OPERATIONS = ["compute.zoneOperations.list"]


def metric(rig, name):
    samples = (sample for each in metrics_of(rig.provider.status()) for sample in each.samples)
    (value,) = (each.value for each in samples if each.name == f"migscaler_{name}")
    return value


@pytest.mark.parametrize(
    ("denied", "place"), [([], {"region": "us-central1"}), (NO_OPERATIONS, {})]
)
def test_preemptions_are_counted_and_lower_the_rank_while_they_go_on(caplog, denied, place):
    caplog.set_level(logging.INFO)
    with rigged([SPOT | place], boot_time=30, delete_time=10, denied_permissions=denied) as rig:
        for count in (1, 2):
            assert not rig.group("spot").supply.risk
            rig.emulator.preempt_member("spot", "vm-2")
            rig.run(15, step=5)
            assert rig.group("spot").preemptions == count
            rig.run(2 * LIST_EVERY, step=40)

        assert metric(rig, "group_preemptions_total") == caplog.text.count("spot: vm-2") == 2
        assert rig.group("spot").supply.risk == "2 of its VMs were preempted in 30 minutes"
        rig.run(LOSSES_COUNT_FOR, step=600)
        assert (rig.group("spot").supply.risk, rig.group("spot").preemptions) == ("", 2)


def test_only_a_preemption_counts_even_one_too_quick_to_see_and_a_restart_keeps_the_risk():
    with rigged([SPOT, {"name": "neighbour", "spot": True, "size": 1}]) as rig:
        rig.emulator.stop_member("spot", "vm-1")
        rig.emulator.resize("spot", 4)
        for name in ("vm-2", "vm-3"):
            rig.emulator.preempt_member("spot", name)
        rig.run(LIST_EVERY + 10, step=10)
        assert [rig.group(name).preemptions for name in ("spot", "neighbour")] == [2, 0]

        rig.restart()
        rig.run(10, step=5)
        assert (rig.group("spot").preemptions, bool(rig.group("spot").supply.risk)) == (0, True)


@pytest.mark.parametrize(
    ("keys", "look", "seconds"),
    [
        ({}, "no_status", 10),
        ({}, "terminated", 10),
        ({}, "silent", 200),
        ({"on_failure": "DO_NOTHING"}, "no_status", 80),
    ],
)
def test_a_preempted_member_that_does_not_come_back_is_a_stock_out(keys, look, seconds):
    migs = [SPOT | keys | {"creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"}]
    entries = [{"mig": "spot", "min": 3, "max": 5}]
    with rigged(migs, entries, behaviour={"preempted_member": look}) as rig:
        rig.emulator.preempt_member("spot", "vm-1")
        rig.run(seconds, step=10)

        ((lost, failure),) = rig.failures("spot").items()
        assert failure.cause is FailureCause.STOCK_OUT
        assert rig.ids("spot", InstanceState.CREATING) == [lost]
        rig.delete("spot", lost)
        assert [each.name for each in rig.emulator.deletions] == ["vm-1"]


@pytest.mark.parametrize("denied", [[], NO_OPERATIONS])
def test_a_spot_vm_that_was_stopped_by_hand_is_not_given_up(denied):
    with rigged([SPOT | {"on_failure": "DO_NOTHING"}], denied_permissions=denied) as rig:
        rig.emulator.stop_member("spot", "vm-1")
        rig.run(900, step=100)
        assert not rig.failures("spot")


def test_an_old_error_on_a_vm_that_is_being_preempted_is_no_failure():
    migs = [SPOT | {"size": 0, "creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"}]
    with rigged(migs, delete_time=30, behaviour={"errors_linger": True}) as rig:
        rig.emulator.resize("spot", 1)
        rig.emulator.update_mig("spot", creation_error=None)
        rig.emulator.preempt_member("spot", "vm-1")
        rig.run(10, step=5)
        assert (len(rig.ids("spot", InstanceState.CREATING)), rig.failures("spot")) == (1, {})


def test_queued_members_are_on_their_way_show_their_wait_and_go_latest_first():
    with rigged([FLEX | {"queue_time": "1h"}]) as rig:
        starts = {}
        for _ in range(4):
            rig.increase("flex", 1)
            rig.run(5, step=5)
            starts[rig.emulator.members("flex")[-1].name] = rig.clock.now()
            rig.run(200, step=100)

        group = rig.group("flex")
        assert {each.name: each.waiting_since for each in group.instances} == starts
        assert (len(rig.ids("flex", InstanceState.CREATING)), rig.failures("flex")) == (4, {})
        assert group.notes == ("4 queued for capacity since 2026-01-01T00:00:05Z",)
        assert (metric(rig, "group_queued_seconds"), bool(group.supply.risk)) == (815, True)

        first, second, *later = starts
        rig.decrease("flex", 2)
        rig.delete("flex", f"gce://demo/us-central1-a/{first}")
        assert {each.name for each in rig.emulator.deletions} == {first, *later}
        rig.run(3600, step=600)
        (instance,) = rig.group("flex").instances
        assert (instance.name, instance.state) == (second, InstanceState.RUNNING)
        assert (instance.waiting_since, rig.group("flex").notes) == (None, ())


@pytest.mark.parametrize(("lowers", "size"), [(True, 0), (False, 1)])
def test_a_vm_at_its_run_limit_leaves_without_a_failure(caplog, lowers, size):
    caplog.set_level(logging.INFO)
    migs = [FLEX | {"size": 2, "max_run_duration": "10m", "queue_time": "1h"}]
    with rigged(migs, delete_time=20, behaviour={"run_limit_lowers_size": lowers}) as rig:
        unneeded, expired = rig.ids("flex")
        rig.delete("flex", unneeded)
        rig.run(600, step=100)
        assert rig.ids("flex", InstanceState.DELETING) == [expired]
        rig.run(30, step=10)

        group = rig.group("flex")
        assert (group.target_size, len(group.instances), group.preemptions) == (size, size, 0)
        assert (rig.owns(expired), rig.failures("flex")) == (False, {})
        lines = [each.message for each in caplog.records if "run limit" in each.message]
        assert [expired.rpartition("/")[2] in line for line in lines] == [True]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "15 minutes by default"),
        ({"max_node_provision_time": "30m"}, "30 minutes,"),
        ({"max_node_provision_time": "2h"}, None),
    ],
)
def test_check_warns_of_a_provision_time_too_short_for_the_queue(options, words):
    with rigged([FLEX], [{"mig": "flex", "max": 2, "options": options}]) as rig:
        texts = [each.text for each in findings_of(rig.provider.status())]

    assert [words in text for text in texts if "gives up" in text] == [True] * bool(words)
    assert "its price is an estimate" in texts
