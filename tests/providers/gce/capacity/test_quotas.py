"""A group's maximum follows what its quotas still allow."""

import logging
import random

import pytest
import yaml
from google.cloud import compute_v1

from cloudprovider.errors import FailedPreconditionError
from cloudprovider.fleet import Fleet
from cloudprovider.model import InstanceState
from cloudprovider.runtime.workers import Workers
from providers.gce.capacity.accounts import HELD_FOR
from providers.gce.capacity.readings import READ_EVERY
from providers.gce.capacity.supply import TRIAL_EVERY, TRIAL_LASTS
from providers.gce.compute import translate
from providers.gce.emulator import Fault
from providers.gce.provider import GceProvider, findings_of, metrics_of
from tests.support.fleets import AT_ONCE
from tests.support.programs import ROOT, eventually
from tests.support.rig import rigged

N2 = {"machine_type": "n2-standard-4"}
ZONAL = [{"name": zone, "zone": f"us-central1-{zone}", **N2} for zone in "abc"]
ROOM_FOR_TWO = [{"metric": "N2_CPUS", "limit": 24, "used": 16}]
NEW_PERMISSIONS = ["compute.projects.get", "compute.regions.get", "compute.reservations.list"]
READS = ("regions.get", "projects.get", "reservations.aggregatedList")
MINUTE = READ_EVERY + 10


def rooms(rig, *names):
    return [rig.group(name).max_size - rig.size(name) for name in names or rig.names()]


def warnings(rig):
    return [str(each) for each in findings_of(rig.provider.status()) if each.level != "ok"]


def fail_and_clear(rig, name):
    """As the autoscaler does. Returns the failure."""
    rig.increase(name, 1)
    rig.run(10, step=5)
    ((member, failure),) = rig.failures(name).items()
    rig.delete(name, member)
    rig.run(10, step=5)
    return failure


@pytest.mark.parametrize(
    "behaviour",
    [{}, {"usage_lag": 50}, {"visibility": "after", "members_lag": True, "usage_lag": 20}],
)
def test_groups_share_a_quota_and_our_changes_count_once(behaviour):
    migs = [*ZONAL, {"name": "other", "machine_type": "n2d-standard-4"}]
    with rigged(
        migs, quotas=ROOM_FOR_TWO, behaviour=behaviour, boot_time=80, delete_time=20
    ) as rig:
        assert rooms(rig) == [2, 2, 2, 10]
        assert "quota N2_CPUS in us-central1 has 16 of 24 used" in rig.group("a").notes

        rig.increase("a", 1)
        for _ in range(9):
            assert rooms(rig) == [1, 1, 1, 10]
            rig.run(21, step=21)

        rig.increase("b", 1)
        assert rooms(rig) == [0, 0, 0, 10]
        rig.delete("a", *rig.ids("a"))
        rig.run(10, step=5)
        assert rooms(rig, "c") == [0]
        rig.run(20, step=5)
        for _ in range(7):
            assert rooms(rig, "c") == [1]
            rig.run(21, step=21)
        assert not rig.emulator.failed_creations


@pytest.mark.parametrize(
    ("keys", "quotas", "room"),
    [
        ({"machine_type": "custom-2-4096"}, {"CPUS": 5}, 2),
        (
            {"machine_type": "n1-standard-2", "gpu_type": "nvidia-tesla-t4"},
            {"NVIDIA_T4_GPUS": 3},
            3,
        ),
        ({"machine_type": "a2-highgpu-2g"}, {"NVIDIA_A100_GPUS": 4, "CPUS_ALL_REGIONS": 0}, 2),
        ({"machine_type": "g2-standard-4"}, {"GPUS_ALL_REGIONS": 1}, 1),
        ({"machine_type": "c4-standard-4"}, {"CPUS_ALL_REGIONS": 32, "CPUS": 0}, 8),
        (N2 | {"threads_per_core": 1}, {"N2_CPUS": 8}, 2),
        (N2 | {"spot": True}, {"N2_CPUS": 8}, 2),
        (N2 | {"spot": True}, {"N2_CPUS": 8, "PREEMPTIBLE_CPUS": 12}, 3),
        (N2 | {"spot": True, "local_ssds": 2}, {"PREEMPTIBLE_LOCAL_SSD_GB": 800}, 1),
        ({"machine_type": "a3-highgpu-8g", "spot": True}, {"PREEMPTIBLE_NVIDIA_H100_GPUS": 16}, 2),
        (N2, {"DISKS_TOTAL_GB": 350, "SSD_TOTAL_GB": 0}, 3),
        ({"disk_type": "pd-balanced"}, {"SSD_TOTAL_GB": 250}, 2),
        ({"external_ip": True}, {"IN_USE_ADDRESSES": 4}, 4),
        ({"region": "us-central1", "redistribution": "NONE"}, {"INSTANCES": 5}, 5),
    ],
)
def test_the_cap_is_exactly_what_can_be_made(keys, quotas, room):
    quotas = [{"metric": metric, "limit": limit} for metric, limit in quotas.items()]
    with rigged([{"name": "web", **keys}], quotas=quotas) as rig:
        assert rooms(rig) == [room]

        with pytest.raises(FailedPreconditionError, match=f"has room for {room} more"):
            rig.increase("web", room + 1)
        rig.provider.increase(rig.group("web").id, room + 1, rig.clock.monotonic() + 5)

        assert rig.emulator.failed_creations == {"QUOTA_EXCEEDED": 1}


@pytest.mark.parametrize(
    ("keys", "metric", "behaviour"),
    [
        ({}, "CPUS", {"e2_quota": "E2_CPUS"}),
        ({}, "E2_CPUS", {}),
        ({"machine_type": "g2-standard-4"}, "NVIDIA_L4_GPUS", {"l4_quota": "GPUS_PER_GPU_FAMILY"}),
    ],
)
def test_a_metric_that_may_not_apply_only_lowers_the_rank(keys, metric, behaviour):
    quotas = [{"metric": metric, "limit": 0}]
    behaviour = {"e2_quota": "CPUS"} | behaviour
    with rigged([{"name": "web", **keys}], quotas=quotas, behaviour=behaviour) as rig:
        assert rooms(rig) == [10]
        assert metric in rig.group("web").supply.risk

        rig.increase("web", 1)
        rig.run(2 * MINUTE, step=20)

        assert (rooms(rig), rig.group("web").supply.risk) == ([9], "")


@pytest.mark.parametrize("metric", ["CPUS", "E2_CPUS"])
def test_running_vms_show_which_metric_applies(metric):
    quotas = [{"metric": metric, "limit": 6}]
    with rigged([{"name": "web", "size": 1}], quotas=quotas, behaviour={"e2_quota": metric}) as rig:
        assert rooms(rig) == [2]


@pytest.mark.parametrize("has_details", [True, False])
def test_an_error_holds_back_every_group_on_a_metric_that_cannot_be_read(has_details):
    sizes = {"a": 8, "b": 8, "small": 2}
    migs = [{"name": name, "machine_type": f"c4-standard-{cpus}"} for name, cpus in sizes.items()]
    migs[1] |= {"zone": "us-central1-b", "size": 1}
    quotas = [{"metric": "CPUS_PER_VM_FAMILY", "family": "C4", "limit": 12}]
    migs.append({"name": "unrelated", "machine_type": "n4-standard-8"})
    with rigged(migs, quotas=quotas, behaviour={"quota_error_details": has_details}) as rig:
        failure = fail_and_clear(rig, "a")

        assert (failure.out_of_resources, failure.cause) == (True, "quota")
        assert rooms(rig) == [0, 0, 3, 10]
        assert (
            "quota CPUS_PER_VM_FAMILY for C4 in us-central1 was exceeded (limit 12)"
            in rig.group("b").notes
        )
        rig.delete("b", *rig.ids("b"))
        rig.run(10, step=5)
        assert rooms(rig, "a") == [1]
        rig.run(HELD_FOR, step=60)
        assert rooms(rig) == [10] * 4


@pytest.mark.parametrize(
    ("keys", "quota", "behaviour"),
    [
        ({"spot": True}, "PREEMPTIBLE_CPUS", {"zero_preemptible_quota": "ban"}),
        ({}, "CPUS_ALL_REGIONS", {"global_quotas_listed": False}),
        ({}, "N2_CPUS", {"region_quotas": "warning"}),
        ({}, "N2_CPUS", {"region_quotas": "absent"}),
        ({}, "N2_CPUS", {"region_quotas": "error"}),
        ({"creation_error": "QUOTA_EXCEEDED"}, "M1_CPUS", {}),
    ],
)
def test_an_error_holds_groups_back_whatever_the_readings_say(keys, quota, behaviour):
    migs = [each | keys for each in ZONAL]
    with rigged(migs, quotas=[{"metric": quota, "limit": 0}], behaviour=behaviour) as rig:
        assert rooms(rig) == [10] * 3

        fail_and_clear(rig, "a")
        rig.run(MINUTE, step=35)

        assert rooms(rig) == [0] * 3


@pytest.mark.parametrize(
    ("disk", "quota"), [("pd-ssd", "SSD_TOTAL_GB"), ("pd-standard", "DISKS_TOTAL_GB")]
)
def test_a_disk_error_holds_back_the_groups_with_that_disk_whatever_their_series(disk, quota):
    migs = [
        {"name": "a", "disk_type": disk, **N2},
        {"name": "b", "disk_type": disk, "machine_type": "c2-standard-4"},
        {"name": "c", "disk_type": "pd-ssd" if disk == "pd-standard" else "pd-standard", **N2},
    ]
    quotas = [{"metric": quota, "limit": 1}]
    with rigged(migs, quotas=quotas, behaviour={"region_quotas": "absent"}) as rig:
        fail_and_clear(rig, "a")

        assert rooms(rig) == [0, 0, 10]
        assert f"quota {quota} in us-central1 was exceeded (limit 1)" in rig.group("b").notes


@pytest.mark.parametrize(
    ("message", "limit_name", "metric", "name"),
    [
        ("Quota 'HDB_TOTAL_GB' exceeded.", "", "unheard_of", "HDB_TOTAL_GB"),
        ("", "HDB-TOTAL-GB-per-project-region", "unheard_of", "HDB_TOTAL_GB"),
        ("", "CPUS-ALL-REGIONS-per-project", "", "CPUS_ALL_REGIONS"),
        ("", "", "compute.googleapis.com/ssd_total_storage", "SSD_TOTAL_GB"),
        ("", "", "compute.googleapis.com/n2_cpus", "N2_CPUS"),
    ],
)
def test_the_metric_in_an_error_is_the_last_resort(message, limit_name, metric, name):
    info = {"limit_name": limit_name, "metric_name": metric, "limit": 5}
    error = {"message": message, "error_details": [{"quota_info": info}]}
    member = compute_v1.ManagedInstance(last_attempt={"errors": {"errors": [error]}})
    assert translate.member(member).exceeded_quota == (name, 5)


def test_an_error_prompts_a_read_which_then_tells_when_there_is_room_again():
    with rigged(ZONAL, quotas=ROOM_FOR_TWO) as rig:
        rig.emulator.set_quota(metric="N2_CPUS", limit=24, used=22)
        fail_and_clear(rig, "a")
        assert "quota N2_CPUS in us-central1 has 22 of 24 used" in rig.group("b").notes

        rig.emulator.set_quota(metric="N2_CPUS", limit=24, used=20)
        rig.run(MINUTE, step=35)
        assert rooms(rig) == [1] * 3


def test_a_quota_error_in_the_reply_to_the_call_counts_too():
    message = "Quota 'N2_CPUS' exceeded.  Limit: 8.0 in region us-central1."
    fault = Fault("status", "createInstances", status=403, reason="quotaExceeded", message=message)
    with rigged(ZONAL) as rig:
        rig.emulator.add_fault(fault)
        with pytest.raises(Exception, match="N2_CPUS"):
            rig.increase("a", 1)
        assert rooms(rig) == [0] * 3


def test_a_capped_group_may_try_now_and_then_and_a_vm_disproves_the_reading():
    with rigged(ZONAL, quotas=[{"metric": "N2_CPUS", "limit": 0}]) as rig:
        rig.run(TRIAL_EVERY - TRIAL_LASTS - 30, step=170)
        assert rooms(rig) == [0] * 3
        rig.run(30, step=30)
        assert (rooms(rig), bool(rig.group("a").supply.risk)) == ([1] * 3, True)
        fail_and_clear(rig, "a")
        assert rooms(rig) == [0] * 3

        rig.run(TRIAL_EVERY - TRIAL_LASTS, step=180)
        rig.emulator.set_quota(metric="N2_CPUS", limit=100)
        rig.increase("a", 1)
        assert rooms(rig, "b") == [0]
        rig.run(5)
        assert (rooms(rig, "a"), "4 of 0 used" in rig.group("a").supply.risk) == ([9], True)


def test_a_group_that_grows_all_at_once_may_try_for_all():
    entries = [{"mig": "a", "max": 3, "options": {"zero_or_max_node_scaling": True}}]
    with rigged(ZONAL[:1], entries, quotas=ROOM_FOR_TWO) as rig:
        assert rooms(rig) == [0]
        rig.run(TRIAL_EVERY - TRIAL_LASTS, step=180)
        assert rooms(rig) == [3]


def test_a_reading_that_cannot_be_renewed_stops_capping():
    with rigged(ZONAL, quotas=ROOM_FOR_TWO) as rig:
        rig.emulator.add_fault(Fault("garbage", "regions.get"))
        rig.run(MINUTE, step=35)
        assert rooms(rig) == [2] * 3
        rig.run(2 * MINUTE, step=35)
        assert rooms(rig) == [10] * 3


def test_an_exhausted_quota_gets_one_log_line_and_one_finding_for_each_group(caplog):
    caplog.set_level(logging.INFO)
    with rigged(ZONAL, quotas=ROOM_FOR_TWO) as rig:
        rig.increase("a", 2)
        rig.run(MINUTE, step=35)
        assert [each.count("has 24 of 24 used") for each in warnings(rig)] == [1] * 3
        rig.delete("a", *rig.ids("a"))
        rig.run(5, step=5)

    assert [each.message for each in caplog.records if "quota" in each.message] == [
        "demo: quota N2_CPUS in us-central1 has 24 of 24 used, "
        "so the groups that need it cannot grow",
        "demo: quota N2_CPUS in us-central1 stops no group now",
    ]


def test_a_restart_counts_the_members_that_have_no_vm_yet():
    with rigged(ZONAL, quotas=ROOM_FOR_TWO, boot_time=100, behaviour=AT_ONCE) as rig:
        rig.increase("a", 2)
        rig.restart()
        assert rooms(rig) == [0] * 3


def test_with_the_released_role_it_says_so_once_and_scales_as_before(caplog):
    denied = [*NEW_PERMISSIONS, "compute.zoneOperations.list", "compute.regionOperations.list"]
    role = yaml.safe_load((ROOT / "deploy/iam-role.yaml").read_text())
    assert set(denied) <= set(role["includedPermissions"])
    migs = [*ZONAL, {"name": "far", "zone": "europe-west4-a", "spot": True, "size": 1}]
    migs.append(
        {
            "name": "wide",
            "region": "us-central1",
            "zones": ["us-central1-a"],
            "spot": True,
            "size": 1,
        }
    )
    gce = {"locations": ["us-central1", "europe-west4"]}
    with rigged(migs, gce=gce, quotas=ROOM_FOR_TWO, denied_permissions=denied) as rig:
        rig.run(1300, step=130)
        rig.increase("a", 2)
        rig.increase("wide", 1)

        assert (rooms(rig), len(rig.emulator.members("a"))) == ([8, 10, 10, 9, 8], 2)
        lines = [each.message for each in caplog.records if each.levelno >= logging.WARNING]
        assert sorted(name for line in lines for name in denied if name in line) == sorted(denied)
        assert len(lines) == len(denied)
        assert rig.emulator.calls["projects.get"] == 3
        assert sum("Scaling goes on without them" in each for each in warnings(rig)) == 3


def test_reads_that_hang_delay_neither_readiness_nor_a_change():
    with rigged(ZONAL[:1]) as rig:
        for method in READS:
            rig.emulator.add_fault(Fault("hang", method))
        fleet, workers = Fleet(), Workers(size=1, clock=rig.clock)
        provider = GceProvider(rig.config, fleet, rig.compute, workers, rig.clock)

        def is_ready():
            provider.step()
            return fleet.ready and rig.emulator.hanging == len(READS)

        eventually(is_ready)
        provider.increase(rig.group("a").id, 1, rig.clock.monotonic() + 4.5)

        assert (len(rig.emulator.members("a")), rig.emulator.hanging) == (1, len(READS))
        rig.emulator.clear_faults()
        rig.emulator.release_hangs()
        workers.wait()


def test_switched_off_it_reads_nothing_and_caps_nothing():
    with rigged(ZONAL, gce={"quotas": False, "reservations": False}, quotas=ROOM_FOR_TWO) as rig:
        rig.increase("a", 3)
        rig.run(MINUTE, step=35)

        assert rooms(rig) == [7, 10, 10]
        assert not any(rig.emulator.calls[method] for method in READS)


def test_an_idle_region_costs_few_calls_a_minute():
    migs = [{**ZONAL[n % 3], "name": f"m{n}", "size": 1, "spot": n % 2 == 0} for n in range(12)]
    with rigged(migs) as rig:
        rig.run(45, step=5)
        before = rig.emulator.calls.copy()
        rig.run(60, step=5)

        calls = rig.emulator.calls - before
        del calls["aggregatedList"], calls["list"]
        assert calls == {
            "regions.get": 1,
            "projects.get": 1,
            "reservations.aggregatedList": 1,
            "operations.list": 3,
        }


def test_check_and_the_metrics_tell_of_a_quota():
    migs = [*ZONAL, *({"name": name, "machine_type": "c2-standard-4"} for name in ("x", "y"))]
    with rigged(migs, quotas=[*ROOM_FOR_TWO, {"metric": "C2_CPUS", "limit": 60}]) as rig:
        found = warnings(rig)
        samples = {
            (sample.name, sample.labels["metric"]): sample.value
            for metric in metrics_of(rig.provider.status())
            for sample in metric.samples
            if "metric" in sample.labels
        }

    assert len(found) == 4
    assert (
        "a: cannot grow past 2 to its max of 10: quota N2_CPUS in us-central1 has 16 of 24"
        in found[0]
    )
    assert "2 groups cannot all reach their max, which takes 80 more: quota C2_CPUS" in found[3]
    assert samples["migscaler_quota_usage", "N2_CPUS"] == 16
    assert samples["migscaler_quota_limit", "N2_CPUS"] == 24
    assert ("migscaler_quota_limit", "M1_CPUS") not in samples


def test_growing_within_the_cap_never_fails_and_at_rest_the_cap_is_exact():
    chance, limit = random.Random(2), 40
    cpus = {"a": 2, "b": 4, "c": 8}
    migs = [{"name": name, "machine_type": f"n2-standard-{count}"} for name, count in cpus.items()]
    reservations = [{"name": "paid", "count": 2, **N2}]
    settings = {"boot_time": 30, "delete_time": 15, "behaviour": {"usage_lag": 40}}
    quotas = [{"metric": "N2_CPUS", "limit": limit}]
    entries = [{"name_regex": ".*", "max": 50}]
    with rigged(migs, entries, quotas=quotas, reservations=reservations, **settings) as rig:
        for _ in range(40):
            name = chance.choice(rig.names())
            (room,), running = rooms(rig, name), rig.ids(name, InstanceState.RUNNING)
            if room and chance.random() < 0.6:
                rig.increase(name, chance.randint(1, room))
            elif running:
                rig.delete(name, *chance.sample(running, chance.randint(1, len(running))))
            rig.run(chance.choice((0, 10, 30)), step=10)
        rig.run(3 * MINUTE, step=30)

        assert not rig.emulator.failed_creations
        places = max(2 - rig.size("b"), 0)
        free = limit - sum(rig.size(name) * count for name, count in cpus.items()) - 4 * places
        assert rooms(rig) == [free // 2, places or free // 4, free // 8]
