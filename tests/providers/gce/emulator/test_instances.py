"""VMs apart from their groups: reading one, stopping one and abandoning one."""

import pytest
from google.cloud import compute_v1


def get(rig, name, zone="us-central1-a"):
    return rig.send("GET", f"zones/{zone}/instances/{name}")


def test_a_vm_is_found_from_its_creation_until_it_is_gone(start):
    rig = start({"size": 0}, boot_time=10, delete_time=10)
    rig.create("vm")
    assert get(rig, "vm").status_code == 404

    rig.clock.sleep(10)
    client = rig.client(compute_v1.InstancesClient)
    found = client.get(project="demo", zone="us-central1-a", instance="vm")
    assert (found.status, str(found.id)) == ("RUNNING", rig.listed()["vm"]["id"])
    assert get(rig, "vm", "us-central1-b").status_code == 404

    rig.emulator.delete_member("web", "vm")
    assert get(rig, "vm").json()["status"] == "STOPPING"
    rig.clock.sleep(10)
    assert get(rig, "vm").status_code == 404


def test_reading_a_vm_needs_its_own_permission(start):
    rig = start(denied_permissions=["compute.instances.get"])

    reply = get(rig, rig.emulator.members("web")[0].name)

    assert reply.status_code == 403
    assert "compute.instances.get" in reply.text


def test_a_stopped_vm_is_still_found_and_still_a_member(start):
    rig = start({"base_instance_name": "vm-#"})

    assert rig.send("POST", "/emulator/migs/web/members/vm-1/stop").ok

    assert get(rig, "vm-1").json()["status"] == "TERMINATED"
    assert rig.listed()["vm-1"]["instanceStatus"] == "TERMINATED"
    assert rig.get()["targetSize"] == 2


def test_an_abandoned_vm_leaves_its_group_and_outlives_it(start):
    rig = start({"base_instance_name": "vm-#"})

    assert rig.send("POST", "/emulator/migs/web/members/vm-1/abandon").ok

    assert (rig.get()["targetSize"], list(rig.listed())) == (1, ["vm-2"])
    assert not rig.emulator.deletions
    assert rig.create("vm-1").status_code == 409
    rig.emulator.delete_mig("web")
    assert get(rig, "vm-1").json()["status"] == "RUNNING"
    assert get(rig, "vm-2").status_code == 404


@pytest.mark.parametrize("control", ["abandon_member", "stop_member"])
def test_only_a_member_with_a_vm_can_be_abandoned_or_stopped(start, control):
    rig = start(boot_time=10)
    rig.create("early")

    with pytest.raises(ValueError, match="choose another"):
        getattr(rig.emulator, control)("web", "early")
    with pytest.raises(LookupError, match="no member"):
        getattr(rig.emulator, control)("web", "nobody")


def test_an_all_instances_change_is_effective_once_the_older_members_are_gone(start):
    rig = start({"size": 1, "all_instances_metadata": {"v": "1"}})
    (old,) = rig.emulator.members("web")
    assert rig.get()["status"]["allInstancesConfig"] == {"effective": True}

    rig.emulator.update_mig("web", all_instances_metadata={"v": "2"})
    rig.create("new")
    assert rig.get()["status"]["allInstancesConfig"] == {"effective": False}

    rig.delete(old)
    assert rig.get()["status"]["allInstancesConfig"] == {"effective": True}


def test_a_recreated_vm_keeps_its_name_alone(start):
    rig = start({"size": 1, "base_instance_name": "vm-#"}, boot_time=10)
    old = get(rig, "vm-1").json()

    assert rig.send("POST", "/emulator/migs/web/members/vm-1/recreate").ok
    assert rig.listed()["vm-1"]["currentAction"] == "RECREATING"
    rig.clock.sleep(10)

    new = get(rig, "vm-1").json()
    assert (new["status"], rig.emulator.deletions) == ("RUNNING", [])
    for key in ("id", "creationTimestamp", "networkInterfaces"):
        assert new[key] != old[key]
