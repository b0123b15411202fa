"""Each VM costs what it is. The prices to expect are those of groups that make only that VM."""

import pytest

from cloudprovider.model import InstanceState
from providers.gce.emulator import Fault
from tests.support.fleets import gce_block
from tests.support.rig import loaded_from, rigged

SMALL = {"machine_type": "n2-standard-4", "spot": True}
LARGE = {"machine_type": "n2-standard-16", "spot": False}
TEMPLATE_READS = "instanceTemplates.get"


@pytest.fixture(scope="module")
def price():
    migs = [
        {"name": "small", **SMALL},
        {"name": "large", **LARGE},
        {"name": "steady", **SMALL, "spot": False},
    ]
    with rigged(migs) as rig:
        return {group.name: group.hourly_price for group in rig.fleet.groups()}


def costs(rig, name="web"):
    return sorted(rig.group(name).costs.values(), key=lambda each: each.hourly)


def hourly(rig, name="web"):
    return [each.hourly for each in costs(rig, name)]


def change_template(emulator):
    emulator.update_mig("web", **LARGE)
    emulator.resize("web", 3)


@pytest.mark.parametrize(
    "trouble", [{"creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"}, {"queued": True}]
)
def test_a_member_that_gets_no_vm_costs_nothing(price, trouble):
    with rigged([{"name": "web", "size": 1, **SMALL, **trouble}]) as rig:
        rig.increase("web", 2)
        assert (rig.size("web"), hourly(rig)) == (3, [price["small"]])
        rig.run(5)
        assert (rig.size("web"), hourly(rig)) == (3, [price["small"]])


def test_a_vm_costs_from_when_it_exists_until_it_stops(price):
    with rigged([{"name": "web", **SMALL}], boot_time=20) as rig:
        rig.increase("web", 2)
        rig.run(5, step=5)
        assert hourly(rig) == []
        rig.run(10, step=5)
        assert len(rig.ids("web", InstanceState.CREATING)) == 2
        assert hourly(rig) == [price["small"]] * 2
        rig.run(10, step=5)
        rig.emulator.stop_member("web", rig.emulator.members("web")[0].name)
        rig.run(600, step=200)
        assert (rig.size("web"), hourly(rig)) == (2, [price["small"]])


def test_old_vms_keep_their_price_with_no_read_of_their_template(price):
    with rigged([{"name": "web", "size": 2, **SMALL}]) as rig:
        change_template(rig.emulator)
        rig.run(15, step=5)
        assert hourly(rig) == [price["small"], price["small"], price["large"]]
        assert [each.is_spot for each in costs(rig)] == [True, True, False]
        saving = price["steady"] - price["small"]
        assert [each.spot_saving for each in costs(rig)] == [saving, saving, 0]
        assert rig.emulator.calls[TEMPLATE_READS] == 2


def test_a_new_server_reads_an_old_template_once_and_only_when_ready(price):
    with rigged([{"name": "web", "size": 2, **SMALL}], before=change_template) as rig:
        assert (rig.fleet.ready, rig.emulator.calls[TEMPLATE_READS]) == (True, 1)
        rig.run(1)
        assert hourly(rig) == [price["small"], price["small"], price["large"]]
        assert rig.emulator.calls[TEMPLATE_READS] == 2
        rig.run(3600, step=3600)
        assert hourly(rig) == [price["small"], price["small"], price["large"]]
        assert rig.emulator.calls[TEMPLATE_READS] == 3  # The current one is read hourly.


def test_an_old_template_that_is_gone_gives_a_guess_and_no_trouble(price):
    with rigged([{"name": "web", "size": 2, **SMALL}], before=change_template) as rig:
        rig.emulator.add_fault(Fault("status", status=404, method=TEMPLATE_READS))
        rig.run(300, step=20)
        assert hourly(rig) == [price["large"]] * 3
        assert sum(each.is_guess for each in costs(rig)) == 2
        assert (rig.group("web").notes, rig.emulator.calls[TEMPLATE_READS]) == ((), 2)


def test_an_old_template_is_tried_again_after_an_outage(price):
    with rigged([{"name": "web", "size": 2, **SMALL}], before=change_template) as rig:
        rig.emulator.add_fault(Fault("status", method=TEMPLATE_READS))
        rig.run(1)
        assert hourly(rig) == [price["large"]] * 3
        rig.emulator.clear_faults()
        rig.run(80, step=20)
        assert hourly(rig) == [price["small"], price["small"], price["large"]]


def test_a_canary_costs_what_its_own_template_does(price):
    with rigged([{"name": "web", "size": 3, **SMALL, "canary": {"size": 1, **LARGE}}]) as rig:
        rig.run(1)
        assert hourly(rig) == [price["small"], price["small"], price["large"]]


def test_with_instance_flexibility_a_vm_costs_what_was_chosen_for_it(price):
    small, large = SMALL["machine_type"], LARGE["machine_type"]
    mig = {"name": "web", "size": 1, "region": "us-central1", "target_shape": "BALANCED"}
    with rigged([mig | {"redistribution": "NONE", "instance_flexibility": [large, small]}]) as rig:
        assert (rig.group("web").hourly_price, hourly(rig)) == (price["steady"], [price["large"]])
        rig.emulator.update_mig("web", instance_flexibility=[small])
        rig.emulator.resize("web", 2)
        rig.restart()
        rig.run(1)
        assert hourly(rig) == [price["steady"], price["large"]]


def test_new_prices_and_a_groups_own_price_reach_old_vms(price):
    with rigged(
        [{"name": "web", "size": 2, **SMALL, "spot": False}], before=change_template
    ) as rig:
        rig.run(1)
        data = {"gce": gce_block(rig.emulator), "node_groups": [{"mig": "web", "max": 9}]}
        rig.provider.reconfigure(loaded_from(data | {"prices": {"discounts": {"n2": "50%"}}}).gce)
        assert 0.5 < hourly(rig)[0] / price["steady"] < 0.6  # Disks get no discount.
        rig.reconfigure([{"mig": "web", "max": 9, "price": 2}])
        assert hourly(rig) == [2, 2, 2]
