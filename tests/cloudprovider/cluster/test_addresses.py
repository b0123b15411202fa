"""Nodes whose names say nothing, in a world where addresses are used again."""

import pytest

from cloudprovider.cluster.proof import WAIT, Request
from cloudprovider.kubernetes.census import Census
from cloudprovider.model import Node
from providers.gce.emulator import Fault
from tests.support.fleets import provider_id

both_ways = pytest.mark.parametrize("view", [True, False], ids=["view", "no view"])


def register_at(site, vm, name, **keys):
    site.register(name, f"k3s://{name}", address=site.address(vm), **keys)


@both_ways
def test_a_group_whose_vms_all_have_nodes_at_their_addresses_is_ours(start, view):
    site = start(2, view=view)
    for vm, name in zip(site.cloud.members("web"), "ab", strict=True):
        register_at(site, vm, name)
    site.wait(90)
    assert sorted(site.rig.ids("web")) == ["k3s://a", "k3s://b"]


@pytest.mark.parametrize(
    ("view", "size", "ready"), [(False, 1, False), (False, 3, False), (True, 3, True)]
)
def test_one_address_in_common_does_not_make_another_clusters_group_ours(start, view, size, ready):
    site = start(size, view=view)
    vms = site.cloud.members("web")
    register_at(site, vms[0], "other", ready=ready)
    site.wait(WAIT + 90)
    assert (site.reported(), site.roster.proved) == ((0, 0, 0), {})
    assert all(site.objection(vm) for vm in vms)


@both_ways
def test_a_node_that_registers_while_the_group_cannot_be_read_is_matched(start, view):
    site = start(boot_time=60, view=view)
    site.register("control", "k3s://control")
    site.wait(60)
    vm = site.buy()
    site.cloud.add_fault(Fault("status", "listManagedInstances", status=503))
    site.wait(60)
    register_at(site, vm, "worker")
    site.wait(60)
    site.cloud.clear_faults()
    site.wait(WAIT)
    assert site.rig.ids("web") == ["k3s://worker"]


@both_ways
def test_a_node_that_only_shares_the_address_does_not_displace_the_vms_own(start, view):
    site = start(1, view=view)
    (vm,) = site.cloud.members("web")
    register_at(site, vm, vm.name)
    site.wait(60 if view else 0)
    register_at(site, vm, "zz")
    site.restart()
    site.wait(90)
    assert [each.name for each in site.roster.proved.values()] == [vm.name]
    assert view or site.reported() == (0, 1, 9), "a leftover must not keep the VM for ever"


@both_ways
def test_a_vm_that_takes_over_the_node_of_one_that_has_gone_is_kept(start, view):
    site = start(view=view)
    site.register("control", "k3s://control")
    site.wait(60)
    register_at(site, site.buy(), "worker")
    site.wait(90)
    site.cloud.resize("web", 0)
    site.set_ready("worker", False)
    site.wait(90)
    vm = site.buy()
    site.set_ready("worker", True)
    assert (site.address(vm),) == site.nodes["worker"].addresses
    site.wait(WAIT + 90)
    assert "worker is its own, or may be" in site.objection(vm)
    assert not view or site.rig.ids("web") == ["k3s://worker"]


@both_ways
@pytest.mark.parametrize("denied", [[], ["compute.instances.get"]], ids=["read", "unread"])
def test_a_vm_that_comes_back_under_an_unrelated_name_is_not_deleted_with_its_old_node(
    start, view, denied
):
    site = start(1, view=view, boot_time=60, denied_permissions=denied)
    (vm,) = site.cloud.members("web")
    site.register(vm.name, provider_id(vm), address=site.address(vm))
    site.wait(WAIT)
    site.cloud.recreate_member("web", vm.name)
    site.set_ready(vm.name, False)
    site.wait(120)
    assert site.objection(vm, request=Request(vm.name)) == ""
    site.register("worker", address=site.address(vm))
    site.wait(2 * WAIT)
    assert "also has the node worker" in site.objection(vm, request=Request(vm.name))
    assert site.rig.plan("web").ties.disowned == {vm.name}


def test_addresses_tell_twins_with_one_id_apart_without_the_view(start):
    site = start(1, view=False)
    (vm,) = site.cloud.members("web")
    site.register("live", provider_id(vm), address=site.address(vm))
    site.register("old", provider_id(vm), address="10.9.9.9")
    site.wait(90)
    assert (site.rig.plan("web").ties.disowned, site.reported()) == ({"old"}, (0, 1, 9))


def test_the_node_of_a_vm_that_has_just_gone_is_not_the_next_one_at_its_address(start):
    site = start(1)
    register_at(site, *site.cloud.members("web"), "worker")
    site.wait(10)
    site.cloud.resize("web", 0)
    site.wait(10)
    vm = site.buy()
    site.wait(10)
    assert (site.address(vm),) == site.nodes["worker"].addresses
    assert site.roster.proved == {}


def test_a_node_that_was_made_anew_behind_the_views_back_counts_as_a_twin(start):
    site = start(1)
    (vm,) = site.cloud.members("web")
    site.join(vm)
    site.register("worker", "gce://demo/us-central1-a/gone", ready=False)
    site.wait(10)
    site.membership.see_calls(Census((Node(provider_id(vm), "worker"),)))
    assert "also has the node worker" in site.objection(vm, request=Request(vm.name))


@both_ways
@pytest.mark.parametrize("is_recreated", [False, True], ids=["deleted", "recreated"])
def test_a_vm_is_kept_if_the_node_that_it_took_over_still_has_anothers_id(
    start, view, is_recreated
):
    site = start(2, view=view)
    vms = site.cloud.members("web")
    for vm, name in zip(vms, "ab", strict=True):
        site.register(name, provider_id(vm), address=site.address(vm))
    site.wait(WAIT)
    if is_recreated:
        site.cloud.recreate_member("web", vms[0].name)
    else:
        site.rig.delete("web", provider_id(vms[0]))
    site.set_ready("a", False)
    site.wait(90)
    vm = site.buy()
    site.set_ready("a", True)
    site.wait(WAIT)
    assert (site.address(vm),) == site.nodes["a"].addresses
    assert "a is its own, or may be" in site.objection(vm)
    del site.nodes["a"]
    site.wait(150)
    assert site.objection(vm), "it may come back"


def test_an_unregistered_vm_stays_until_its_address_has_been_read(start):
    site = start()
    site.cloud.add_fault(Fault("status", "instances.get", status=503))
    vm = site.buy()
    site.wait(90)
    assert "address has not been read" in site.objection(vm)
    site.cloud.clear_faults()
    site.wait(90)
    assert site.objection(vm) == ""


@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_dead_node_named_after_its_vm_does_not_keep_the_next_at_its_address(start, is_restarted):
    site = start(1 + is_restarted, view=False)
    vms = site.cloud.members("web")
    for vm in vms:
        register_at(site, vm, vm.name)
    site.wait(90)
    site.rig.delete("web", provider_id(vms[0]))
    site.wait(90)
    if is_restarted:
        site.restart()
        site.wait(90)
    vm = site.buy()
    site.wait(120)
    assert (site.address(vm),) == site.nodes[vms[0].name].addresses
    assert site.objection(vm) == ""


def test_a_node_that_comes_long_after_a_recreation_is_no_twin(start):
    site = start(1, view=False, boot_time=60)
    (vm,) = site.cloud.members("web")
    site.join(vm)
    site.wait(60)
    site.cloud.recreate_member("web", vm.name)
    site.wait(3 * WAIT)
    site.register("static")
    site.wait(60)
    assert site.objection(vm, request=Request(vm.name)) == ""


def test_dead_nodes_vouch_for_no_vms_in_a_cluster_whose_nodes_have_their_vms_names(start):
    site = start(1, view=False)
    (own,) = site.cloud.members("web")
    register_at(site, own, own.name)
    site.cloud.update_mig("web", metadata={"startup-script": "join another"})
    site.cloud.resize("web", 3)
    for number, vm in enumerate(site.cloud.members("web")[1:]):
        site.rig.run(10, step=10)
        register_at(site, vm, f"dead-{number}")
    site.wait(90)
    assert [each.name for each in site.roster.proved.values()] == [own.name]


@both_ways
def test_a_vm_that_now_runs_anothers_node_is_not_deleted_with_the_one_that_has_its_id(start, view):
    site = start(2, view=view)
    first, second = site.cloud.members("web")
    site.register("a", provider_id(first), address=site.address(second))
    site.register("b", provider_id(second), address=site.address(first))
    site.wait(90)
    assert "also has the node b" in site.objection(first, request=Request("a"))


def test_the_autoscaler_waits_for_the_address_of_a_vm_whose_node_has_only_its_id(start):
    site = start(1)
    (vm,) = site.cloud.members("web")
    site.cloud.add_fault(Fault("status", "instances.get", status=503))
    site.register("a", provider_id(vm), address=site.address(vm))
    site.wait(90)
    request = Request("a", is_from_autoscaler=True)
    assert "address has not been read" in site.objection(vm, request=request)
    site.cloud.clear_faults()
    site.wait(90)
    assert site.objection(vm, request=request) == ""
