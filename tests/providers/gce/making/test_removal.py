"""Deleting a MIG deletes its VMs. So only one of ours is, and only when it is surely empty."""

import pytest

from cloudprovider.errors import NotFoundError
from providers.gce.emulator import Fault
from providers.gce.making.leftovers import Leftovers
from providers.gce.model.marks import Mark, mark_in
from providers.gce.model.names import MigRef
from tests.providers.gce.making.test_making import order
from tests.support.fleets import PROJECT
from tests.support.machines import CLUSTER, ENTRY, choosing


@pytest.fixture
def site():
    """With one made group, which has just been emptied."""
    with choosing() as site:
        site.name = order(site)
        site.run(90)
        site.empty()
        site.run(40)
        yield site


def test_an_idle_group_is_not_listed_and_goes_after_its_idle_time(site):
    assert [each.group.name for each in site.listed()] == ["base"]
    site.rig.clock.sleep(3300)
    site.idle(100)
    assert site.made() == ([site.name], [site.name])
    site.idle(400)
    assert (site.made(), site.rig.names()) == (([], []), ["base"])


def test_an_idle_group_is_used_again(site):
    assert order(site) == site.name
    assert site.cloud.target_size(site.name) == 1


def test_a_replica_that_the_autoscaler_does_not_call_removes_nothing(site):
    site.rig.run(5000, step=100)
    assert site.made()[0] == [site.name]


def test_a_group_that_is_on_offer_stays(site):
    site.wait(1, 1, selects={"node.kubernetes.io/instance-type": "e2-standard-2"})
    site.rig.clock.sleep(4000)
    site.idle(300)
    assert site.made()[0] == [site.name]


def test_a_vm_that_only_the_fresh_read_shows_saves_the_mig(site):
    site.rig.clock.sleep(3600)
    site.cloud.add_fault(Fault("status", "aggregatedList"))
    site.cloud.resize(site.name, 1)
    site.run(100)
    assert site.cloud.target_size(site.name) == 1


def test_a_deletion_is_checked_again_before_it_is_sent_again(site, monkeypatch):
    site.cloud.add_fault(Fault("status", "delete", times=1))
    sleep = site.rig.clock.sleep

    def meddle(seconds):
        if site.cloud.calls["delete"]:
            site.cloud.resize(site.name, 1)
        sleep(seconds)

    sleep(3600)
    monkeypatch.setattr(site.rig.clock, "sleep", meddle)
    site.run(100)
    assert (site.cloud.calls["delete"], site.cloud.target_size(site.name)) == (1, 1)


def test_no_vm_is_ordered_in_a_mig_that_is_being_deleted(site):
    group_id = site.rig.group(site.name).id
    site.rig.clock.sleep(3600)
    site.run(10)
    assert site.cloud.calls["delete"] == 1
    with pytest.raises(NotFoundError):
        site.rig.provider.increase(group_id, 1, site.rig.clock.monotonic() + 4)


def test_another_clusters_mig_is_neither_managed_nor_removed(site):
    site.rig.restart()
    site.rig.provider.use_cluster_id("another")
    site.run(30)
    site.rig.clock.sleep(4000)
    site.idle(200)
    assert (site.rig.names(), site.made()) == (["base"], ([site.name], [site.name]))
    assert "foreign_copy" in [each.code for each in site.rig.provider.status().making]


@pytest.mark.parametrize("entries", [[ENTRY], [{"mig": "base", "max": 5}], []], ids=str)
def test_a_mig_with_vms_stays_managed_without_machines_and_goes_once_empty(entries):
    with choosing() as site:
        name = order(site)
        site.run(90)
        site.rig.machines, site.rig.pools = None, ()
        site.rig.reconfigure(entries or [{"name_prefix": "other", "max": 1}])
        site.restart()
        site.run(200)
        assert site.rig.plan(name).limits[:2] == (1, 0)
        assert site.rig.plan(name).is_listed
        site.empty()
        site.run(200)
        assert site.made() == ([], [])


def test_a_mark_counts_only_on_its_own_resource_and_in_a_known_version():
    mark = Mark("cluster", MigRef("demo", "us-central1-a", "base"), "pool", "why")
    text = mark.description("migscaler-a")
    assert mark_in(text, "migscaler-a") == mark
    assert mark_in(text, "migscaler-b") is None
    assert mark_in(text.replace('"migscaler": 1', '"migscaler": 2'), "migscaler-a") == Mark()
    assert mark_in(text[:40], "migscaler-a") == Mark()


def leftovers(site, cluster=CLUSTER):
    return Leftovers(site.rig.compute, cluster, site.rig.clock)


def failures(site, found):
    return [failure for _, failure in leftovers(site).remove(found) if failure]


def test_uninstall_takes_a_made_mig_with_its_template_and_the_audit_log_says_why(site):
    assert leftovers(site, "another").find([PROJECT]) == []
    own = site.cloud.templates().keys() - {site.name}
    assert failures(site, leftovers(site).find([PROJECT])) == []
    assert (site.cloud.migs(), site.cloud.templates().keys()) == (["base"], own)
    assert [why for _, why in site.cloud.reasons][-2:] == ["migscaler: deleted by uninstall"] * 2


@pytest.mark.parametrize("is_listed_first", [False, True])
def test_uninstall_takes_a_template_although_its_mig_has_gone(site, is_listed_first):
    found = leftovers(site).find([PROJECT]) if is_listed_first else None
    site.cloud.delete_mig(site.name)
    site.rig.clock.sleep(100)
    assert site.made() == ([], [site.name])
    assert failures(site, found or leftovers(site).find([PROJECT])) == []
    assert site.made() == ([], [])


def test_a_vm_that_comes_after_uninstalls_listing_saves_the_mig_and_its_template(site):
    found = leftovers(site).find([PROJECT])
    site.cloud.resize(site.name, 1)
    assert "no longer empty" in failures(site, found)[0]
    assert site.made() == ([site.name], [site.name])
    assert [each.obstacle for each in leftovers(site).find([PROJECT])] == ["it has 1 VM"]
