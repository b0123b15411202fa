"""What a deletion takes."""

import pytest

from cloudprovider.cluster.proof import WAIT, WAIT_IF_NEVER_JOINED, Request
from cloudprovider.errors import FailedPreconditionError, UnavailableError
from providers.gce.emulator import Fault
from tests.support.fleets import provider_id


@pytest.mark.parametrize("mig", [{}, {"update_type": "PROACTIVE"}], ids=["by name", "by resize"])
def test_a_vm_that_we_bought_and_that_never_joins_goes_after_a_minute(start, mig):
    site = start(mig=mig)
    site.register("static", "k3s://static")
    vm = site.buy()
    assert "for under 60 s" in site.objection(vm)
    site.wait(WAIT_IF_NEVER_JOINED)
    assert site.objection(vm) == ""


def test_a_vm_that_someone_else_adds_during_our_resize_is_not_taken_for_ours(start):
    site = start(mig={"update_type": "PROACTIVE"})
    site.rig.increase("web", 1)
    site.cloud.resize("web", 2)
    site.wait(WAIT + 60)
    assert all("not known to be this" in site.objection(vm) for vm in site.cloud.members("web"))


def test_a_sibling_vouches_only_for_vms_of_its_own_template(start):
    site = start(2)
    joined, sibling = site.cloud.members("web")
    site.join(joined)
    site.cloud.update_mig("web", metadata={"startup-script": "join another"})
    site.cloud.resize("web", 3)
    site.wait(WAIT + 60)
    assert site.objection(sibling) == ""
    assert "may be another cluster's" in site.objection(site.cloud.members("web")[-1])


def test_a_node_that_has_been_deleted_has_ten_minutes_to_come_back(start):
    site = start()
    site.join(vm := site.buy())
    site.wait(10)
    site.nodes.clear()
    site.wait(WAIT - 30)
    assert "for under 600 s" in site.objection(vm)
    site.wait(30)
    assert site.objection(vm) == ""


def test_a_stale_view_proves_nothing_and_the_wait_begins_again_after_it(start):
    site = start()
    vm = site.buy()
    site.wait(60)
    site.is_fresh = False
    site.wait(60)
    with pytest.raises(UnavailableError, match="cannot be read now"):
        site.admit(vm)
    site.is_fresh = True
    site.wait(30)
    assert "for under 60 s" in site.objection(vm)


def test_evidence_that_nobody_renews_expires(start):
    site = start()
    vm = site.buy()
    site.wait(60)
    site.rig.run(90, step=30)
    assert "cannot be read now" in site.objection(vm)


@pytest.mark.parametrize(
    ("node_id", "address", "has_sibling", "is_accounted"),
    [
        ("", None, True, False),
        ("k3s://mystery", None, True, False),
        ("k3s://mystery", "192.168.0.7", False, False),
        ("k3s://mystery", "100.101.0.7", True, False),
        ("k3s://mystery", "192.168.0.7", True, True),
        ("gce://demo/us-central1-a/mystery", None, False, False),
        ("gce://demo/us-central1-a/mystery", None, True, True),
        ("gce://demo/us-central1-a/mystery", "10.9.9.9", False, True),
        ("aws:///us-east-1a/i-0abc", None, False, True),
    ],
)
def test_a_node_that_came_later_must_be_accounted_for(
    start, node_id, address, has_sibling, is_accounted
):
    site = start(int(has_sibling))
    for each in site.cloud.vms():
        site.register(each.name, provider_id(each), address=each.address)
    vm = site.buy()
    site.register("mystery", node_id, address=address)
    site.wait(90)
    assert ("mystery is no other VM's" not in site.objection(vm)) is is_accounted
    del site.nodes["mystery"]
    site.wait(90)
    assert (site.objection(vm) == "") is is_accounted, "it may come back"


def test_a_vm_that_must_stay_is_hidden_so_that_the_rest_can_be_cleared(start):
    site = start(1, minimum=1)
    (no_id,) = site.cloud.members("web")
    site.register(no_id.name)
    never_joined = site.buy()
    site.wait(60)
    assert site.reported() == (1, 2, 9)
    assert no_id.name in site.objection(no_id, never_joined)
    assert site.reported() == (0, 1, 8)
    assert site.objection(never_joined) == ""

    site.join(no_id)
    site.wait(10)
    assert site.reported() == (1, 2, 9)


def test_a_dead_twin_is_disowned_and_stale_and_the_live_one_scales_down(start):
    site = start(1)
    (vm,) = site.cloud.members("web")
    site.register("old", provider_id(vm), ready=False)
    site.wait(60)
    assert site.objection(vm, request=Request("old")) == ""
    site.register("new", provider_id(vm))
    site.wait(10)
    with pytest.raises(FailedPreconditionError, match="also has the node new"):
        site.admit(vm, request=Request("old"))
    assert (site.rig.plan("web").ties.disowned, site.reported()) == ({"old"}, (0, 1, 9))
    assert [(e.node.name, e.successor.name) for e in site.roster.stale] == [("old", "new")]
    assert site.objection(vm, request=Request("new")) == site.objection(vm, request=Request()) == ""


def test_a_node_that_was_there_while_its_namesake_booted_is_never_its_own(start):
    site = start(boot_time=60, denied_permissions=["compute.instances.get"])
    vm = site.buy()
    site.register(vm.name, f"k3s://{vm.name}")
    site.wait(20)
    site.wait(90)
    assert (site.rig.ids("web"), site.roster.proved) == ([provider_id(vm)], {})


def test_a_member_that_has_booted_since_the_last_read_is_not_deleted_as_failed(start):
    site = start(mig={"creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"})
    vm = site.buy()
    site.cloud.update_mig("web", creation_error=None)
    site.admit(vm)
    with pytest.raises(UnavailableError, match="so nothing was deleted"):
        site.rig.delete("web", provider_id(vm))
    assert site.cloud.deletions == []


@pytest.mark.parametrize("joins", [False, True])
def test_a_failed_deletion_is_tried_again_only_while_its_proof_holds(start, joins):
    site = start(operation_time=5)
    vm = site.buy()
    site.wait(60)
    site.cloud.add_fault(Fault("operation_error", "deleteInstances", times=1))
    site.admit(vm)
    site.rig.delete("web", provider_id(vm))
    if joins:
        site.join(vm)
    for _ in range(4):
        site.wait(10)
    assert len(site.cloud.deletions) == (not joins)


def test_new_vms_of_an_unknown_group_count_as_on_their_way_for_a_while(start):
    site = start()
    site.cloud.resize("web", 2)
    site.restart()
    site.wait(10)
    assert site.reported() == (2, 2, 2)
    site.wait(WAIT)
    assert site.reported() == (0, 0, 0)
    site.join(site.cloud.members("web")[0])
    site.wait(10)
    assert site.reported() == (0, 2, 9)


def test_a_foreign_group_stays_so_when_it_is_emptied_until_its_template_changes(start):
    site = start(2)
    site.wait(WAIT + 30)
    site.cloud.resize("web", 0)
    site.wait(60)
    assert site.reported() == (0, 0, 0)
    site.cloud.update_mig("web", metadata={"startup-script": "join this one"})
    site.wait(60)
    assert site.reported() == (0, 0, 9)


def test_nodes_with_their_vms_ids_cost_no_read(start):
    site = start(2)
    site.register("control", "k3s://control")
    for vm in site.cloud.members("web"):
        site.join(vm)
    site.join(site.buy())
    site.wait(60)
    assert site.cloud.calls["instances.get"] == 0


def test_a_node_that_was_there_while_its_vm_was_made_again_may_still_be_its_own(start):
    site = start(boot_time=60, denied_permissions=["compute.instances.get"])
    vm = site.buy()
    site.wait(60)
    site.register("mystery", "k3s://mystery")
    site.wait(60)
    site.cloud.recreate_member("web", vm.name)
    site.wait(180)
    assert "mystery is no other VM's" in site.objection(vm)


def test_a_purchase_is_remembered_when_the_groups_machine_types_change(start):
    site = start()
    vm = site.buy()
    site.cloud.update_mig("web", instance_flexibility=["e2-standard-2", "n2-standard-2"])
    site.wait(WAIT + 60)
    assert site.objection(vm) == ""


def test_a_stopped_vm_is_kept_but_does_not_make_its_group_foreign(start):
    site = start(1)
    (vm,) = site.cloud.members("web")
    site.cloud.stop_member("web", vm.name)
    site.wait(WAIT + 60)
    assert site.reported() == (0, 1, 9)
    assert "may be another cluster's" in site.objection(vm)
