from cloudprovider.cluster.outline import Outline
from cloudprovider.runtime.clock import Clock
from providers.gce.config.settings import GceSettings
from providers.gce.provider import draft_for
from tests.support.fleets import REGION, emulator_for, provider_id
from tests.support.nodes import node


def test_a_regional_mig_is_found_though_the_projects_list_lacks_it():
    migs = [{"name": "wide", "region": REGION, "size": 1}]
    with emulator_for(migs, behaviour={"regional_in_aggregated": False}) as emulator:
        nodes = [node(each.name, provider_id(each)) for each in emulator.members("wide")]
        settings = GceSettings(credentials="anonymous", api_endpoint=emulator.url)
        draft = draft_for(settings, Outline(nodes), (), Clock())
    assert [entry["mig"] for entry, _ in draft.entries] == ["wide"]
