"""Quotas, reservations, preemption and flex-start."""

import pytest
from google.cloud import compute_v1

from tests.providers.gce.emulator.conftest import REGION, ZONE

N2 = {"machine_type": "n2-standard-4", "size": 0}
L4 = {"machine_type": "g2-standard-4", "size": 0}
STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"


def usage(rig):
    return {each["metric"]: each["usage"] for each in rig.get(REGION)["quotas"] if each["usage"]}


def errors(rig):
    attempts = {name: each.get("lastAttempt") for name, each in rig.listed().items()}
    return {name: each["errors"]["errors"][0] for name, each in attempts.items() if each}


def in_use(rig):
    listed = rig.get(f"{ZONE}/reservations").get("items", [])
    return {each["name"]: int(each["specificReservation"]["inUseCount"]) for each in listed}


def test_a_member_past_a_quota_fails_until_there_is_room(start):
    rig = start(N2, quotas=[{"metric": "N2_CPUS", "limit": 10, "used": 2}])

    rig.create("a", "b", "c")

    (error,) = errors(rig).values()
    assert "Quota 'N2_CPUS' exceeded.  Limit: 10.0 in region us-central1." in error["message"]
    assert error["errorDetails"][0]["quotaInfo"]["metricName"] == "compute.googleapis.com/n2_cpus"
    region = rig.client(compute_v1.RegionsClient).get(project="demo", region="us-central1")
    assert [(q.limit, q.usage) for q in region.quotas if q.metric == "N2_CPUS"] == [(10, 10)]
    rig.emulator.delete_member("web", "a")
    rig.clock.sleep(30)
    assert not errors(rig)
    assert rig.emulator.failed_creations == {"QUOTA_EXCEEDED": 1}


@pytest.mark.parametrize(
    ("disk", "quota", "metric"),
    [
        ("pd-ssd", "SSD_TOTAL_GB", "ssd_total_storage"),
        ("pd-standard", "DISKS_TOTAL_GB", "disks_total_storage"),
    ],
)
def test_the_metric_in_a_disk_error_is_not_the_name_of_its_quota(start, disk, quota, metric):
    rig = start(N2 | {"disk_type": disk}, quotas=[{"metric": quota, "limit": 1}])

    rig.create("a")

    info = errors(rig)["a"]["errorDetails"][0]["quotaInfo"]
    assert info["metricName"] == f"compute.googleapis.com/{metric}"
    assert info["limitName"] == f"{quota.replace('_', '-')}-per-project-region"


@pytest.mark.parametrize(
    ("web", "fleet", "taken"),
    [
        ({}, {}, {"CPUS": 2, "DISKS_TOTAL_GB": 10}),
        ({}, {"behaviour": {"e2_quota": "E2_CPUS"}}, {"E2_CPUS": 2, "DISKS_TOTAL_GB": 10}),
        ({"disk_type": "pd-balanced", "disk_size_gb": 50}, {}, {"CPUS": 2, "SSD_TOTAL_GB": 50}),
        ({"machine_type": "c4-standard-4", "external_ip": True}, {}, {"IN_USE_ADDRESSES": 1}),
        (L4, {}, {"NVIDIA_L4_GPUS": 1, "DISKS_TOTAL_GB": 10}),
        (L4, {"behaviour": {"l4_quota": "GPUS_PER_GPU_FAMILY"}}, {"DISKS_TOTAL_GB": 10}),
        (N2 | {"spot": True}, {}, {"N2_CPUS": 4, "DISKS_TOTAL_GB": 10}),
        (
            N2 | {"spot": True},
            {"quotas": [{"metric": "PREEMPTIBLE_CPUS", "limit": 8}]},
            {"PREEMPTIBLE_CPUS": 4, "DISKS_TOTAL_GB": 10},
        ),
    ],
)
def test_what_a_vm_takes(start, web, fleet, taken):
    assert usage(start(web | {"size": 1}, **fleet)) == {"INSTANCES": 1, **taken}


@pytest.mark.parametrize(
    ("web", "quota", "switches"),
    [
        ({"machine_type": "c4-standard-4"}, {"metric": "CPUS_PER_VM_FAMILY", "family": "c4"}, {}),
        ({}, {"metric": "CPUS_ALL_REGIONS"}, {"global_quotas_listed": False}),
        ({"spot": True}, {"metric": "PREEMPTIBLE_CPUS"}, {"zero_preemptible_quota": "ban"}),
    ],
)
def test_some_quotas_bind_although_no_read_shows_a_limit(start, web, quota, switches):
    rig = start(web | {"size": 0}, quotas=[quota | {"limit": 0}], behaviour=switches)

    rig.create("a")

    assert f"Quota '{quota['metric']}' exceeded" in errors(rig)["a"]["message"]
    project = rig.client(compute_v1.ProjectsClient).get(project="demo")
    assert [each.metric for each in project.quotas] == ["NETWORKS"]


def test_usage_can_lag_and_a_stopped_vm_keeps_its_disk(start):
    rig = start(N2, behaviour={"usage_lag": 20})
    rig.create("a")
    assert not usage(rig)

    rig.clock.sleep(20)
    assert usage(rig)["N2_CPUS"] == 4
    rig.emulator.stop_member("web", "a")
    rig.clock.sleep(20)
    assert usage(rig) == {"INSTANCES": 1, "DISKS_TOTAL_GB": 10}


def test_a_reservation_takes_in_running_vms_and_holds_their_quota(start):
    rig = start(N2 | {"size": 1}, quotas=[{"metric": "N2_CPUS", "limit": 8}])

    assert rig.send(
        "POST",
        "/emulator/reservations",
        {"name": "paid", "count": 2, "machine_type": "n2-standard-4"},
    ).ok
    assert (in_use(rig), usage(rig)["N2_CPUS"]) == ({"paid": 1}, 8)

    rig.emulator.update_mig("web", creation_error=STOCK_OUT)
    rig.create("reserved", "ordinary")
    assert {name: each["code"] for name, each in errors(rig).items()} == {"ordinary": STOCK_OUT}
    pages = rig.client(compute_v1.ReservationsClient).aggregated_list(project="demo")
    ((zone, scope),) = pages
    assert (zone, scope.reservations[0].specific_reservation.in_use_count) == (ZONE, 2)


@pytest.mark.parametrize(
    ("web", "reservation"),
    [
        ({"spot": True}, {}),
        ({"use_reservations": False}, {}),
        ({"local_ssds": 1}, {}),
        ({"local_ssds": 1}, {"local_ssds": 1, "local_ssd_interface": "SCSI"}),
        ({}, {"min_cpu_platform": "Intel Ice Lake"}),
        ({}, {"gpu_type": "nvidia-tesla-t4"}),
        ({}, {"specific": True}),
        ({}, {"status": "CREATING"}),
    ],
)
def test_a_vm_that_differs_takes_no_place(start, web, reservation):
    rig = start(web, reservations=[{"name": "paid", "count": 2, **reservation}])

    assert in_use(rig) == {"paid": 0}


@pytest.mark.parametrize(
    ("reservation", "words"),
    [
        ({"used": 1}, "does not have available resources"),
        ({"machine_type": "e2-standard-4"}, "No available resources in specified reservations"),
        ({"name": "other"}, "not exist"),
        ({"status": "CREATING"}, "READY state"),
    ],
)
def test_a_named_reservation_that_cannot_be_used_fails_the_member(start, reservation, words):
    paid = {"name": "paid", "count": 1, "specific": True} | reservation
    rig = start({"size": 0, "reservation": "paid"}, reservations=[paid])

    rig.create("a")

    assert errors(rig)["a"]["code"] == "CONDITION_NOT_MET"
    assert words in errors(rig)["a"]["message"]


def test_a_shared_reservation_is_listed_only_by_its_owner(start):
    paid = {"name": "paid", "count": 3, "project": "owner", "shared_with": ["demo"]}
    rig = start(reservations=[paid])

    (listed,) = rig.get(f"/compute/v1/projects/owner/{ZONE}/reservations")["items"]

    assert (in_use(rig), listed["specificReservation"]["inUseCount"]) == ({}, "2")
    assert usage(rig)["CPUS"] == 4


@pytest.mark.parametrize(
    ("path", "permission"),
    [
        (REGION, "compute.regions.get"),
        ("/compute/v1/projects/demo", "compute.projects.get"),
        ("aggregated/reservations", "compute.reservations.list"),
    ],
)
def test_each_read_needs_its_permission(start, path, permission):
    reply = start(denied_permissions=[permission]).send("GET", path)

    assert (reply.status_code, permission in reply.text) == (403, True)


@pytest.mark.parametrize(
    ("switch", "status", "has_error"),
    [("no_status", None, True), ("terminated", "TERMINATED", True), ("silent", None, False)],
)
def test_a_preempted_vm_comes_back_when_it_can(start, switch, status, has_error):
    web = {"size": 1, "spot": True, "base_instance_name": "vm-#", "creation_error": STOCK_OUT}
    rig = start(web, delete_time=30, behaviour={"preempted_member": switch})
    old_id = rig.listed()["vm-1"]["id"]

    assert rig.send("POST", "/emulator/migs/web/members/vm-1/preempt").ok

    assert rig.listed()["vm-1"]["instanceStatus"] == "STOPPING"
    (event,) = rig.get(f"{ZONE}/operations", filter="operationType=compute.instances.preempted")[
        "items"
    ]
    assert (event["status"], event["user"], event["targetLink"][-15:]) == (
        "DONE",
        "system",
        "/instances/vm-1",
    )
    rig.clock.sleep(30)
    lost = rig.listed()["vm-1"]
    assert (lost["currentAction"], lost.get("instanceStatus")) == ("RECREATING", status)
    assert (bool(errors(rig)), rig.get()["targetSize"], usage(rig)) == (has_error, 1, {})
    rig.emulator.update_mig("web", creation_error=None)
    assert rig.listed()["vm-1"]["instanceStatus"] == "RUNNING"
    assert rig.listed()["vm-1"]["id"] != old_id


def test_without_repairs_a_preempted_vm_stays_a_stopped_member(start):
    rig = start({"spot": True, "base_instance_name": "vm-#", "on_failure": "DO_NOTHING"})

    rig.emulator.preempt_member("web", "vm-1")

    member = rig.listed()["vm-1"]
    assert (member["currentAction"], member["instanceStatus"]) == ("NONE", "TERMINATED")
    assert rig.get()["targetSize"] == 2
    with pytest.raises(ValueError, match="not a running spot VM"):
        rig.emulator.preempt_member("web", "vm-1")


@pytest.mark.parametrize(("lowers", "size"), [(True, 0), (False, 1)])
def test_a_flex_start_vm_waits_runs_and_leaves(start, lowers, size):
    web = L4 | {"flex_start": True, "queue_time": "20m", "max_run_duration": "1h"}
    rig = start(web, behaviour={"run_limit_lowers_size": lowers})
    rig.create("a")

    rig.clock.sleep(1199)
    assert rig.listed()["a"]["instanceStatus"] == "PENDING"
    rig.clock.sleep(3600)
    assert rig.listed()["a"]["instanceStatus"] == "RUNNING"
    assert "terminationTimestamp" in rig.listed()["a"]["scheduling"]
    rig.clock.sleep(1)
    assert ("a" in rig.listed(), rig.get()["targetSize"]) == (False, size)
    assert [each.cause for each in rig.emulator.deletions] == ["run_limit"]
