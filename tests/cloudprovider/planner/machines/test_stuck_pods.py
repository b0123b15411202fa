"""No pod is starved by others, and none makes another's machine too large."""

from dataclasses import replace
from decimal import Decimal

import pytest

from cloudprovider.cluster.pods import workload_if_waiting
from cloudprovider.planner.facts import Waiting
from providers.gce.emulator import Fault
from tests.cloudprovider.cluster.test_trials import waiting_pod
from tests.support.machines import ENTRY, choosing, loaded_from

SMALL = {"e2-highcpu-2 in us-central1-a": 1}


def limit(site, **limits):
    block = {"pools": {"general": {"machines": {}, **limits}}}
    site.rig.controller.configure(loaded_from(block).config.pool_limits)


@pytest.mark.parametrize("has_churn", [False, True])
def test_a_pod_that_had_no_room_gets_its_machine_once_there_is(has_churn):
    with choosing(limits={"max_cpus": 1}) as site:
        for n in range(0 if has_churn else 130):
            site.wait(1, 1, selects={"stuck": str(n)})
        site.wait(1, 12)
        large = list(site.pods)[-1]
        site.run(30)
        limit(site, max_cpus=500)
        for _ in range(14):
            site.wait(has_churn, 0.1, 0.1)
            site.run(10)
        assert large not in site.pods


def test_a_new_pod_does_not_get_the_machine_of_one_that_is_turned_down():
    with choosing() as site:
        site.wait(1, 12)
        site.run(40, grows=False)
        (large,) = (each.group.id for each in site.plans if each.choice)
        site.rig.fleet.set_waiting(Waiting(is_read=False))
        site.offers()
        site.wait(1, 0.1)
        rig = site.rig
        assert rig.admission.take_offer(large)
        deadline = rig.clock.monotonic() + 4
        assert not rig.admission.increase(rig.fleet.get(large), 1, deadline, was_listed=True)
        assert site.offers() == SMALL


def test_a_doubted_pods_machine_is_offered_while_the_others_machines_come():
    with choosing() as site:
        site.wait(1, 12, 100)
        site.run(100, grows=False)
        site.wait(1, 0.1)
        site.run(20)
        assert sum(each.limits.size for each in site.plans) == 2


def test_the_base_is_chosen_if_its_copies_keep_failing():
    with choosing() as site:
        site.cloud.add_fault(Fault("operation_error", "insert", reason="UNSUPPORTED_OPERATION"))
        site.wait(1, 1)
        site.run(150)
        assert (site.bought(), site.cloud.calls["insert"]) == ({"n2-standard-4": 1}, 2)


def test_pods_of_different_sizes_with_one_host_port_get_a_small_node_each():
    with choosing() as site:
        for n in range(4):
            pod = waiting_pod("any", {"cpu": f"{n + 1}00m"})
            pod["spec"]["containers"][0]["ports"] = [{"hostPort": 80}]
            site.wait(1, (n + 1) / 10, apart=workload_if_waiting(pod).apart)
        assert site.offers() == dict.fromkeys(SMALL, 4)


def test_a_daemon_sets_pod_is_not_waited_for():
    field = {"key": "metadata.name", "operator": "In", "values": ["node"]}
    terms = {"nodeSelectorTerms": [{"matchFields": [field]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    assert workload_if_waiting(waiting_pod("any", {"cpu": "1"}, affinity=affinity)) is None


def test_requests_are_not_rounded_up_where_that_would_merge_no_kinds():
    with choosing(entry={"max": 500}) as site:
        for n in range(251):
            site.wait(1, Decimal("2.1"), 1, apart=str(n))
        site.offers()
        orders = site.rig.controller.current().memory.choices.choosing.purchase.orders
        assert sum(each.nodes * each.group.template.capacity["cpu"] for each in orders) < 650


def test_a_pool_may_be_renamed_while_pods_wait():
    with choosing() as site:
        site.wait(1, 1)
        site.offers()
        rig = site.rig
        rig.controller.configure([replace(rig.pools[0], name="other")])
        rig.provider.reconfigure(rig._load([ENTRY | {"pool": "other"}]).gce)
        rig.clock.sleep(100)
        assert not rig.controller.current().memory.choices.options.all
        rig.run(2)
        assert site.offers() == SMALL
