import pytest

from cloudprovider.cluster.outline import Outline
from cloudprovider.runtime.clock import Clock
from providers.gce.config.settings import GceSettings
from providers.gce.provider import draft_for
from tests.support.clock import FakeClock
from tests.support.fleets import REGION, emulator_for, provider_id
from tests.support.nodes import node

JOIN = "kubeadm join 10.0.0.2:6443"


def test_a_regional_mig_is_found_though_the_projects_list_lacks_it():
    migs = [{"name": "wide", "region": REGION, "size": 1}]
    with emulator_for(migs, behaviour={"regional_in_aggregated": False}) as emulator:
        nodes = [node(each.name, provider_id(each)) for each in emulator.members("wide")]
        settings = GceSettings(credentials="anonymous", api_endpoint=emulator.url)
        draft = draft_for(settings, Outline(nodes), (), Clock())
    assert [entry["mig"] for entry, _ in draft.entries] == ["wide"]


@pytest.mark.parametrize(("age", "is_taken"), [(5, True), (120, True), (1000, False)])
def test_a_vm_without_a_node_counts_against_its_mig_only_once_it_is_old(age, is_taken):
    clock, script = FakeClock(), {"metadata": {"startup-script": JOIN}}
    migs = [{"name": "web", "size": 1, **script}, {"name": "new", **script}]
    with emulator_for(migs, clock, boot_time=30) as emulator:
        emulator.resize("new", 1)
        clock.sleep(age)
        nodes = [node(each.name, provider_id(each)) for each in emulator.members("web")]
        settings = GceSettings(credentials="anonymous", api_endpoint=emulator.url)
        draft = draft_for(settings, Outline(nodes), (), clock)
    assert ("new" in [entry["mig"] for entry, _ in draft.entries]) == is_taken
