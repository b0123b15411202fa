"""The VMs of a group that was made from an inserted template, and why there may be none."""

import pytest

from providers.gce.emulator import nodes
from tests.providers.gce.emulator.conftest import REGION
from tests.providers.gce.emulator.copies import MIGS, made_vms, make, member_errors

STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"
SPOT = {"provisioningModel": "SPOT", "onHostMaintenance": "TERMINATE", "automaticRestart": False}
BOOT = {"metadata": {"script": "join"}, "all_instances_metadata": {"token": "t"}}
OVERRIDES = {"properties": {"metadata": {"token": "t"}}}


def machine(name, **properties):
    return {"machineType": name, **properties}


def disk(**parameters):
    return [{"initializeParams": parameters}]


def test_its_vms_take_quota_and_reservations_as_its_template_says(start):
    rig = start(
        {"size": 0},
        quotas=[{"metric": "N2_CPUS", "limit": 16}],
        reservations=[{"name": "paid", "machine_type": "n2-standard-8", "count": 1}],
    )
    make(rig, machine("n2-standard-8", disks=disk(diskType="pd-ssd", diskSizeGb="50")))

    rig.send("POST", f"{MIGS}/made/resize", size=3)

    assert (rig.emulator.target_size("made"), len(made_vms(rig))) == (3, 2)
    assert [error["code"] for error in member_errors(rig)] == ["QUOTA_EXCEEDED"]
    usage = {quota["metric"]: quota["usage"] for quota in rig.get(REGION)["quotas"]}
    assert (usage["N2_CPUS"], usage["SSD_TOTAL_GB"]) == (16, 100)
    (paid,) = rig.get("zones/us-central1-a/reservations")["items"]
    assert paid["specificReservation"]["inUseCount"] == "1"


def test_its_node_is_like_the_bases_at_its_own_size(start):
    node = {"labels": {"pool": "web"}, "taints": ["a=b:NoSchedule"]}
    rig = start(BOOT | {"node": node}, [{"name": "other", "node": {"labels": {"pool": "other"}}}])

    make(rig, machine("n2-standard-8"), targetSize=1, allInstancesConfig=OVERRIDES)

    state = nodes.state(*made_vms(rig), "")
    assert (state.labels["pool"], state.taints[0]["key"]) == ("web", "a")
    assert state.capacity["cpu"] == "8"


@pytest.mark.parametrize(
    ("properties", "overrides", "joins"),
    [
        ({}, OVERRIDES, True),
        ({}, {}, False),
        ({"metadata": {"items": [{"value": "changed"}]}}, OVERRIDES, False),
        ({"disks": disk(sourceImage="global/images/other")}, OVERRIDES, False),
    ],
)
def test_it_joins_only_with_the_bases_image_and_boot_data(start, properties, overrides, joins):
    rig = start(BOOT, [{"name": "other", "image": "global/images/other"}])

    make(rig, properties, targetSize=1, allInstancesConfig=overrides)

    assert [vm.node.joins for vm in made_vms(rig)] == [joins]


def test_of_groups_with_equal_boot_data_it_follows_the_one_that_it_names(start):
    rig = start(migs=[{"name": "twin", "node": {"labels": {"age": "old"}}}])
    make(rig, targetSize=1, description='{"base": "twin"}')

    rig.emulator.update_mig("twin", node={"labels": {"age": "new"}})
    rig.emulator.delete_mig("twin")
    rig.emulator.resize("made", 2)

    assert [vm.node.labels["age"] for vm in made_vms(rig)] == ["old", "new"]


@pytest.mark.parametrize(
    "properties",
    [
        machine("e2-standard-4", scheduling=SPOT | {"instanceTerminationAction": "STOP"}),
        machine("n4-standard-4", disks=disk(diskType="hyperdisk-balanced", provisionedIops="3000")),
        machine("c3-standard-4", networkInterfaces=[{"nicType": "GVNIC"}]),
        machine("n2-custom-4-8192", minCpuPlatform="Intel Ice Lake"),
        machine("t2a-standard-4", disks=disk(sourceImage="global/images/cos-arm64")),
    ],
)
def test_a_sound_template_gives_a_vm(start, properties):
    rig = start(migs=[{"name": "arm", "image": "global/images/cos-arm64"}])

    assert make(rig, properties, targetSize=1) == "ok"
    assert [vm.machine_type for vm in made_vms(rig)] == [properties["machineType"]]


@pytest.mark.parametrize(
    ("properties", "outcome"),
    [
        ({"scheduling": SPOT | {"instanceTerminationAction": "DELETE"}}, "UNSUPPORTED_OPERATION"),
        ({"scheduling": SPOT | {"onHostMaintenance": "MIGRATE"}}, "INVALID_USAGE"),
        ({"scheduling": SPOT | {"automaticRestart": True}}, "INVALID_USAGE"),
        ({"scheduling": {"onHostMaintenance": "TERMINATE"}}, "INVALID_USAGE"),
        (
            {"networkInterfaces": [{"subnetwork": "regions/us-east1/subnetworks/a"}]},
            "INVALID_USAGE",
        ),
        (machine("g2-standard-4"), "INVALID_USAGE"),
        (machine("t2a-standard-4"), "INVALID_USAGE"),
        (machine("c2-standard-4"), "INVALID_FIELD_VALUE"),
        (machine("q9-standard-4"), "INVALID_FIELD_VALUE"),
        ({"disks": disk(sourceImage="global/images/gone")}, "notFound"),
    ],
)
def test_some_flaws_fail_the_groups_insert(start, properties, outcome):
    rig = start(missing_machines={"us-central1-a": ["c2"]})

    assert (make(rig, properties), rig.emulator.migs()) == (outcome, ["web"])


@pytest.mark.parametrize(
    ("base", "properties", "words"),
    [
        ({"disk_type": "pd-balanced"}, machine("n4-standard-4"), "disk type cannot be used by"),
        ({"disk_type": "pd-standard"}, machine("c3-standard-4"), "disk type cannot be used by"),
        ({"disk_type": "hyperdisk-balanced"}, {}, "disk type cannot be used by"),
        ({"image_has_gvnic": False}, machine("c3-standard-4"), "lacks the guest OS feature"),
        ({}, machine("c3-standard-4", networkInterfaces=[{"nicType": "VIRTIO_NET"}]), "GVNIC"),
        ({}, machine("c3-standard-4", disks=[{"interface": "SCSI"}]), "SCSI"),
        ({"min_cpu_platform": "Intel Ice Lake"}, machine("n2d-standard-4"), "CPU platform"),
        ({}, {"disks": disk(diskType="pd-ssd", provisionedIops="3000")}, "IOPS"),
        ({"local_ssds": 1}, {}, "Local SSD"),
        ({"gpu_type": "nvidia-tesla-t4"}, machine("n2-standard-4"), "accelerator"),
    ],
)
def test_other_flaws_show_only_on_members(start, base, properties, words):
    rig = start(base)

    assert make(rig, properties, targetSize=1) == "ok"
    rig.emulator.resize("web", 3)

    (error,) = member_errors(rig)
    assert words in error["message"]
    assert [vm.name[:3] for vm in rig.emulator.vms()] == ["web"] * 3


@pytest.mark.parametrize(
    ("stage", "properties", "outcome"),
    [
        ("members", machine("t2a-standard-4"), "ok"),
        ("operation", {"minCpuPlatform": "AMD Milan"}, "INVALID_USAGE"),
        ("operation", {"disks": disk(diskType="hyperdisk-balanced")}, "ok"),
    ],
)
def test_a_switch_moves_the_flaws_whose_stage_is_not_known(start, stage, properties, outcome):
    rig = start(behaviour={"bad_template_error": stage})

    assert (make(rig, properties, targetSize=1), made_vms(rig)) == (outcome, [])


@pytest.mark.parametrize(
    ("stock_out", "scheduling", "fails"),
    [
        ({"series": "n2"}, {}, True),
        ({"series": "n2-standard-4"}, {}, True),
        ({"series": "n2d"}, {}, False),
        ({"series": "n2", "spot_only": True}, {}, False),
        ({"series": "n2", "spot_only": True}, SPOT, True),
        ({"series": "n2", "zone": "us-central1-a"}, {}, True),
        ({"series": "n2", "zone": "us-central1-b"}, {}, False),
    ],
)
def test_a_stock_out_strikes_a_series(start, stock_out, scheduling, fails):
    rig = start(stock_outs=[stock_out])

    make(rig, machine("n2-standard-4", scheduling=scheduling), targetSize=1)

    assert [error["code"] for error in member_errors(rig)] == [STOCK_OUT] * fails


def test_a_stock_out_comes_and_goes_and_spares_reserved_places(start):
    rig = start({"size": 0}, reservations=[{"name": "paid", "count": 1}])

    rig.send("POST", "/emulator/stock-outs", {"series": "e2"})
    rig.resize(2)
    during = len(rig.emulator.vms())
    rig.send("DELETE", "/emulator/stock-outs")

    assert (during, len(rig.emulator.vms())) == (1, 2)
    with pytest.raises(ValueError, match="unknown series"):
        rig.emulator.add_stock_out(series="e9")
