"""What `uninstall` finds and removes in the project."""

import pytest

from providers.gce.making.leftovers import Leftovers
from tests.providers.gce.making.test_making import order
from tests.support.fleets import PROJECT
from tests.support.machines import CLUSTER, choosing


@pytest.fixture
def site():
    """With one made group, which has been emptied."""
    with choosing() as site:
        site.name = order(site)
        site.run(90)
        site.empty()
        site.run(40)
        site.leftovers = Leftovers(site.rig.compute, CLUSTER, site.rig.clock)
        yield site


def failures(site, found):
    return [failure for _, failure in site.leftovers.remove(found) if failure]


def test_a_made_mig_goes_with_its_template_and_the_audit_log_says_why(site):
    assert Leftovers(site.rig.compute, "another", site.rig.clock).find([PROJECT]) == []
    own = site.cloud.templates().keys() - {site.name}
    assert failures(site, site.leftovers.find([PROJECT])) == []
    assert (site.cloud.migs(), site.cloud.templates().keys()) == (["base"], own)
    assert [why for _, why in site.cloud.reasons][-2:] == ["migscaler: deleted by uninstall"] * 2


@pytest.mark.parametrize("is_listed_first", [False, True])
def test_a_template_goes_although_its_mig_has_gone(site, is_listed_first):
    found = site.leftovers.find([PROJECT]) if is_listed_first else None
    site.cloud.delete_mig(site.name)
    site.rig.clock.sleep(100)
    assert site.made() == ([], [site.name])
    assert failures(site, found or site.leftovers.find([PROJECT])) == []
    assert site.made() == ([], [])


def test_a_vm_that_comes_after_the_listing_saves_the_mig_and_its_template(site):
    found = site.leftovers.find([PROJECT])
    site.cloud.resize(site.name, 1)
    assert "no longer empty" in failures(site, found)[0]
    assert site.made() == ([site.name], [site.name])
    assert [each.obstacle for each in site.leftovers.find([PROJECT])] == ["it has 1 VM"]
