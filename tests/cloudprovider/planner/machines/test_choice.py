"""Which machines the waiting pods get. The provider and its prices are the real ones."""

from collections import Counter
from decimal import Decimal

import pytest

from cloudprovider.errors import FailedPreconditionError
from cloudprovider.kubernetes.scheduling import Requirement
from cloudprovider.planner.facts import Waiting
from cloudprovider.planner.plan import plan
from tests.support.machines import TYPE, ZONE_KEY, choosing, needs

ZONES = [f"us-central1-{each}" for each in "abc"]
BASE = "n2-standard-4 in us-central1-a"


def test_with_nothing_waiting_only_the_base_is_listed():
    with choosing() as site:
        assert site.offers() == {BASE: 50}
        assert len(site.listed()) == 1


@pytest.mark.parametrize(
    ("pods", "bought"),
    [
        ([(1, 1, 1)], {"e2-highcpu-2": 1}),
        ([(1, 1, 100)], {"e2-highmem-16": 1}),
        ([(10, 1, 0.5)], {"e2-highcpu-8": 1, "e2-highcpu-2": 1}),
        ([(1, 3, 1), (1, 1, 13)], {"e2-standard-4": 1}),
    ],
    ids=["small", "too large for the base", "a remainder", "pods that complement each other"],
)
def test_the_pods_get_the_cheapest_machines(pods, bought):
    with choosing() as site:
        for each in pods:
            site.wait(*each)
        site.run(100)
        assert (site.bought(), site.pods) == (bought, {})


def test_one_order_is_offered_at_a_time_and_the_base_is_closed():
    with choosing() as site:
        site.wait(10, 1, 0.5)
        (first,) = site.offers()
        site.take()
        (second,) = site.offers()
        site.take()
        assert BASE != first != second
        assert site.offers() == {}


def test_the_base_itself_is_chosen_where_it_is_the_cheapest():
    with choosing(base={"machine_type": "e2-standard-4"}) as site:
        site.wait(1, 4, 14)
        site.run(60)
        assert (site.cloud.target_size("base"), site.made()) == (1, ([], []))


def test_a_pod_gets_the_type_and_the_zone_that_it_selects():
    with choosing({"zones": ZONES}) as site:
        site.wait(1, 1, selects={TYPE: "n2d-highmem-8", ZONE_KEY: ZONES[2]})
        assert site.offers() == {f"n2d-highmem-8 in {ZONES[2]}": 1}


def test_daemon_sets_and_the_pod_limit_count():
    with choosing() as site:
        site.daemon_sets = (needs(0.5, 0), needs(9, 0, selects={"other": "pool"}))
        site.wait(1, 2, 1)
        assert site.offers() == {"e2-highcpu-4 in us-central1-a": 1}
    with choosing() as site:
        site.wait(221, 0.001, 0.001)
        assert site.offers() == {"e2-highcpu-2 in us-central1-a": 3}


def test_pods_that_keep_apart_get_a_node_each_over_all_zones():
    with choosing({"zones": ZONES}) as site:
        site.wait(6, 0.1, 0.1, apart="web")
        site.run(200)
        assert Counter(vm.zone for vm in site.cloud.vms()) == dict.fromkeys(ZONES, 2)


def test_pods_that_are_spread_over_zones_get_a_machine_in_each():
    with choosing({"zones": ZONES}) as site:
        site.wait(3, 0.1, 0.1, spread=(Requirement(ZONE_KEY, "Exists"),))
        site.offers()
        orders = site.rig.controller.current().memory.choices.choosing.purchase.orders
        assert sorted(each.group.zone for each in orders) == ZONES


def test_a_pod_that_asks_for_no_gpu_gets_none_while_another_base_holds_it():
    gpu = {"name": "gpu", "machine_type": "g2-standard-4"}
    with choosing({"series": None}) as site:
        site.cloud.add_mig(gpu | {"disk_size_gb": 100})
        entries = [{"mig": "gpu", "priority": 5}, {"mig": "base"}]
        site.rig.reconfigure([each | {"max": 9, "pool": "general"} for each in entries])
        site.rig.run(20)
        site.wait(1, 1)
        site.wait(1, 6, requests=(("nvidia.com/gpu", Decimal(1)),))
        site.run(100)
        assert site.bought() == {"e2-highcpu-2": 1, "g2-standard-8": 1}


@pytest.mark.parametrize(
    ("limits", "cpus", "nodes"), [({"max": 2}, 32, 2), ({"max_cpus": 20}, 20, 10)]
)
def test_the_pools_limits_hold_and_few_nodes_are_large_ones(limits, cpus, nodes):
    with choosing(limits=limits) as site:
        site.wait(60, 1, 0.5)
        site.run(200)
        sizes = [int(name.rpartition("-")[2]) for name in site.bought().elements()]
        assert sum(sizes) == cpus
        assert len(sizes) <= nodes


def test_a_bases_max_holds_for_it_and_its_copies_together():
    with choosing(entry={"max": 2}, limits={"max": 50}) as site:
        for machine in ("e2-standard-2", "e2-standard-4", "e2-standard-8"):
            site.wait(1, 1, selects={TYPE: machine})
        site.run(200)
        assert site.bought().total() == 2
        with pytest.raises(FailedPreconditionError, match="it and its copies"):
            site.rig.increase("base", 1)


def test_a_series_whose_quota_is_used_up_is_not_tried():
    with choosing(
        quotas=[{"metric": "CPUS", "limit": 8, "used": 8}, {"metric": "N2D_CPUS", "limit": 99}]
    ) as site:
        site.wait(1, 1)
        site.run(100)
        assert (site.bought(), site.cloud.failed_creations) == ({"n2d-highcpu-2": 1}, {})


def test_a_reserved_machine_comes_first():
    paid = {"name": "paid", "machine_type": "n2d-standard-8", "count": 1}
    with choosing(reservations=[paid]) as site:
        site.wait(10, 1, 0.5)
        site.run(100)
        assert site.bought() == {"n2d-standard-8": 1, "e2-highcpu-2": 1}


@pytest.mark.parametrize("zones", [None, ZONES])
def test_a_series_that_is_sold_out_is_left_after_two_failed_migs(zones):
    with choosing({"zones": zones}, stock_outs=[{"series": "e2"}]) as site:
        for cpu, gib in ((15, 10), (7, 60), (2, 7), (4, 3)):
            site.wait(3, cpu, gib)
        site.run(280)
        assert not site.pods
        assert 1 <= sum("-e2-" in name for name in site.made()[0]) <= 2


def test_spot_comes_first_and_falls_back_to_on_demand():
    machines = {"provisioning": ["spot", "on-demand"], "zones": ZONES}
    with choosing(machines) as site:
        site.wait(1, 1)
        site.run(70)
        assert [vm.template.spot for vm in site.cloud.vms()] == [True]
        for series in ("e2", "n2d"):
            site.cloud.add_stock_out(series=series, spot_only=True)
        site.wait(1, 8)
        site.run(280)
        assert sorted(vm.template.spot for vm in site.cloud.vms()) == [False, True]


def test_a_pod_that_nothing_holds_leaves_the_base_open_and_spoils_no_choice():
    with choosing() as site:
        site.wait(1, 900)
        assert site.offers() == {BASE: 50}
        site.wait(1, 1)
        assert site.offers() == {"e2-highcpu-2 in us-central1-a": 1}


def test_a_pod_whose_machine_is_turned_down_reopens_the_base_and_spoils_no_choice():
    with choosing() as site:
        site.wait(1, 12)
        site.run(100, grows=False)
        assert site.offers() == {BASE: 50, "e2-highcpu-16 in us-central1-a": 1}
        site.wait(1, 1)
        assert site.offers() == {"e2-highcpu-2 in us-central1-a": 1}


def test_a_base_that_was_listed_just_before_the_pods_came_is_not_grown_for_them():
    with choosing() as site:
        rig, base = site.rig, site.rig.group("base")
        site.wait(40, 1)
        assert not rig.admission.increase(base, 10, rig.clock.monotonic() + 4, was_listed=True)
        assert rig.admission.increase(base, 1, rig.clock.monotonic() + 4, was_listed=False)


def test_the_base_scales_alone_while_the_pods_cannot_be_read():
    with choosing() as site:
        site.wait(1, 1)
        site.offers()
        site.rig.fleet.set_waiting(Waiting(is_read=False))
        assert BASE not in site.offers()
        site.rig.fleet.set_waiting(None)
        assert site.offers() == {BASE: 50}


def test_an_unsure_base_gets_one_vm_first():
    script = {"startup-script": "/opt/join"}
    with choosing(base={"metadata": script}) as site:
        site.wait(200, 1, 0.5)
        site.run(20)
        assert sum(each.limits.size for each in site.plans) == 1


def test_a_floor_counts_the_made_nodes_and_buys_only_on_the_base():
    with choosing(limits={"min": 3}) as site:
        site.wait(1, 12)
        site.run(100)
        assert {e.group.offering.machine_type: e.limits.minimum for e in site.plans} == {
            "n2-standard-4": 2,
            "e2-highcpu-16": 1,
        }


def test_thousands_of_different_pods_are_all_ordered_for():
    with choosing(entry={"max": 1000}) as site:
        for n in range(1000):
            site.wait(1, Decimal(100 + n) / 1000, Decimal(2000 - n) / 1000)
        site.offers()
        purchase = site.rig.controller.current().memory.choices.choosing.purchase
        cpus = sum(each.nodes * each.group.template.capacity["cpu"] for each in purchase.orders)
        assert len(purchase.pods) == 1000
        assert 590 < cpus < 750


def test_a_plan_fed_back_changes_nothing():
    with choosing({"zones": ZONES}) as site:
        site.wait(30, 1.5, 2)
        site.wait(1, 900)
        for _ in range(12):
            site.run(10)
            now, first = site.rig.clock.monotonic(), site.rig.controller.current()
            again = plan(first.facts, first.memory, now)
            assert {k: e.limits for k, e in again.groups.items()} == {
                k: e.limits for k, e in first.groups.items()
            }
