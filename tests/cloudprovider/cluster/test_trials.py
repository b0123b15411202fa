"""Which group gets a trial VM for which pod, and how the autoscaler is led to buy just that one."""

import logging
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from cloudprovider.cluster.pods import workload_if_waiting
from cloudprovider.cluster.trials import Proposer
from cloudprovider.model import Certainty, InstanceState, Offering
from cloudprovider.planner.facts import Pool
from cloudprovider.pools.controller import PoolController
from tests.cloudprovider.cluster.test_reconciler import GPU, ZONE, Cluster, group, real
from tests.support.nodes import waiting_pod
from tests.support.pools import STOCK_OUT

BATCH = {"nodeSelector": {"pool": "batch"}}


def unsure(name, *vms, **keys):
    plain = group(name, *vms, **{"content": name} | keys)
    template = replace(plain.template, certainty=Certainty.UNSURE)
    return replace(plain, template=template, offering=Offering("r-a", "m4"), pool="p")


class Stage(Cluster):
    def __init__(self, *groups, pool_max=None):
        super().__init__()
        self.groups, self.nodes, self.pods = {each.id: each for each in groups}, [], {}
        self.tried, self.proposer = set(), Proposer()
        self.pools = PoolController(self.fleet, self.clock)
        self.pools.configure([Pool("p", max=pool_max)])

    def add_pod(self, name="one", requests=None, **spec):
        self.pods[f"default/{name}"] = workload_if_waiting(
            waiting_pod(name, requests, **spec)
        ).needs

    def loops(self, count=3):
        """The groups whose template the autoscaler is then told differently."""
        for _ in range(count):
            self.clock.sleep(10)
            for each in self.groups.values():
                self.fleet.put(each)
            self.membership.see_view({each.name: each for each in self.nodes}, {}, is_fresh=True)
            roster = self.membership.update()
            result = self.reconciler.run(roster, self.known, self.clock.now(), is_fresh=True)
            self.known |= result.learned
            for key, observation in result.observations.items():
                self.fleet.set_observation(key, observation)
            now = self.clock.monotonic()
            self.tried |= self.proposer.spent(roster.groups, result.trial_keys, now)
            trials = self.proposer.propose(dict(self.pods), result.for_trials, self.tried, now)
            self.fleet.set_trials(trials)
            self.fleet.begin_loop()
            self.plans = self.pools.current().groups
        return [key for key, plan in self.plans.items() if plan.assumed]

    def offers(self, loops):
        return {name for _ in range(loops) for name in self.loops(1)}

    def set_vms(self, name, *vms, **state):
        instances = tuple(replace(each, **state) for each in group(name, *vms).instances)
        self.groups[name] = replace(self.groups[name], instances=instances, target_size=len(vms))

    def have_a_node(self, name, **state):
        """It joins, and is removed again."""
        self.set_vms(name, vm := f"vm-{self.clock.monotonic():.0f}")
        self.loops(1)
        self.nodes = [real(vm, created=self.clock.now(), **state)]
        self.loops(1)
        self.set_vms(name)
        self.nodes = []


def test_the_maximum_of_one_goes_out_two_loops_before_the_template():
    stage = Stage(unsure("a"))
    stage.add_pod(**BATCH)
    assert (stage.loops(2), stage.plans["a"].limits.maximum) == ([], 1)
    assert (stage.loops(1), stage.plans["a"].limits.maximum) == (["a"], 1)
    assert stage.plans["a"].assumed.labels["pool"] == "batch"
    assert "pool" not in stage.plans["a"].group.template.labels
    assert "batch" not in str(stage.plans["a"].notes), "the open port shows nothing of pods"


def test_a_selector_that_nothing_matches_costs_one_vm_for_each_content_in_turn(caplog):
    caplog.set_level(logging.INFO)
    stage = Stage(unsure("a"), unsure("b"), unsure("b2", content="b", zone="r-b"))
    stage.add_pod(**BATCH)
    for name in "ab":
        assert stage.loops() == [name]
        stage.set_vms(name, "vm", state=InstanceState.CREATING)
        assert (stage.loops(20), stage.plans[name].limits.maximum) == ([], 9)
        stage.have_a_node(name)
    assert not stage.offers(100)
    first, _ = (each for each in caplog.messages if "bought" in each)
    assert "pod default/one fits no group, and a node here may have the label pool=batch" in first


def test_a_vm_that_never_joins_spends_its_trial_and_then_holds_up_no_other():
    stage = Stage(unsure("a"), unsure("b"))
    stage.add_pod(**BATCH)
    stage.loops()
    stage.set_vms("a", "vm", ordered_at=stage.clock.monotonic())
    assert (stage.offers(80), stage.offers(20)) == (set(), {"b"})
    stage.set_vms("a")
    assert stage.offers(60) == {"b"}


def test_a_stock_out_spends_nothing():
    stage = Stage(unsure("a"))
    stage.add_pod(**BATCH)
    stage.loops()
    stage.set_vms("a", "vm", state=InstanceState.CREATING, failure=STOCK_OUT)
    stage.loops(1)
    stage.set_vms("a")
    assert (stage.offers(20), stage.offers(20)) == (set(), {"a"})


def test_an_offer_that_the_autoscaler_turns_down_makes_way_for_the_next():
    stage = Stage(unsure("a"), unsure("b"))
    stage.add_pod(**BATCH)
    assert (stage.loops(), stage.loops(8), stage.plans["a"].limits.maximum) == (["a"], ["b"], 9)


def test_the_likeliest_comes_first():
    baked = group("baked", content="c", has_boot_data=False)
    stage = Stage(baked, unsure("web"), unsure("x-batch-a"))
    stage.add_pod(**BATCH)
    assert [*stage.loops(), *stage.loops(8), *stage.loops(8)] == ["x-batch-a", "web", "baked"]


@pytest.mark.parametrize(
    ("groups", "pod"),
    [
        ([group("a")], BATCH),
        ([unsure("a"), replace(group("b", labels={"pool": "batch"}), max_size=0)], BATCH),
        ([unsure("a")], BATCH | {"requests": {"cpu": "5"}}),
        ([unsure("a", size={GPU: Decimal(1)})], BATCH),
        ([unsure("a", size={GPU: Decimal(1)})], BATCH | {"requests": {GPU: "2"}}),
        ([unsure("a")], {"requests": {GPU: "1"}}),
        (
            [unsure("a", size={"memory": Decimal(2**32)})],
            {"requests": {"hugepages-2Mi": "3Gi", "memory": "3Gi"}},
        ),
        ([unsure("a")], {"nodeSelector": {ZONE: "r-b"}}),
        ([unsure("a")], {"nodeSelector": {"example.com/zone": "r-b"}}),
        ([unsure("a")], {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}}),
        ([unsure("a", labels={"pool": "web"})], BATCH),
        ([unsure("a", remove_labels=frozenset(["pool"]))], BATCH),
        ([unsure("a", taints=["own:NoSchedule"])], {}),
        ([replace(unsure("a"), max_size=0)], BATCH),
        ([unsure("a", "vm", old=["vm"])], BATCH),
    ],
)
def test_no_vm_is_bought_where_it_could_not_help(groups, pod):
    stage = Stage(*groups)
    stage.add_pod(**pod)
    assert stage.loops() == []


def test_a_full_pool_has_no_trial():
    stage = Stage(unsure("a"), replace(group("b", "vm"), pool="p"), pool_max=1)
    stage.add_pod(**BATCH)
    assert stage.loops() == []


@pytest.mark.parametrize(
    ("declared", "pod"),
    [
        ({}, {"requests": {"example.com/fpga": "1"}}),
        ({}, {"topologySpreadConstraints": [{"topologyKey": "rack"}]}),
        ({"size": {GPU: Decimal(1)}}, {"requests": {"nvidia.com/mig-1g.5gb": "1"}}),
        ({"size": {"memory": Decimal(2**32)}}, {"requests": {"hugepages-2Mi": "1Gi"}}),
        ({"taints": ["own:NoSchedule"], "doubted": frozenset(["own"])}, {}),
        ({"labels": {"pool": "web"}, "doubted": frozenset(["pool"])}, BATCH),
    ],
)
def test_what_else_an_unsure_node_may_have(declared, pod):
    stage = Stage(unsure("a", **declared))
    stage.add_pod(**pod)
    assert stage.loops() == ["a"]
    assert stage.pods["default/one"].fits(stage.plans["a"].assumed)


@pytest.mark.parametrize("fault", [{"taints": ["retire:NoSchedule"]}, {"size": {"cpu": "1"}}])
def test_a_learned_fact_that_alone_keeps_a_pod_out_is_checked_once(fault):
    stage = Stage(group("a"))
    stage.have_a_node("a", **fault)
    stage.add_pod(requests={"cpu": "1500m"})
    assert stage.loops() == ["a"]
    stage.have_a_node("a", **fault)
    assert not stage.offers(30)


def test_a_learned_group_is_not_tried_for_what_was_never_predicted():
    stage = Stage(unsure("a"))
    stage.have_a_node("a")
    stage.add_pod(**BATCH)
    assert stage.loops() == []


def have_a_node_that_gets(stage, labels):
    stage.set_vms("a", name := f"vm-{stage.clock.monotonic():.0f}")
    created = stage.clock.now() + timedelta(seconds=1)
    for each in ({}, labels):
        stage.nodes = [real(name, each, created=created)]
        stage.loops(1)
    stage.set_vms("a")


@pytest.mark.parametrize(("key", "has_boot_data"), [("example.com/avx", True), ("pool", False)])
def test_a_label_that_a_controller_or_the_image_may_have_added_has_a_trial(key, has_boot_data):
    stage, labels = Stage(group("a", has_boot_data=has_boot_data)), {key: "1"}
    have_a_node_that_gets(stage, labels)
    stage.add_pod(nodeSelector=labels)
    assert stage.loops() == ["a"]
    have_a_node_that_gets(stage, labels)
    assert stage.loops() == []
    assert stage.pods["default/one"].fits(stage.plans["a"].group.template)


def test_a_label_of_someones_own_buys_nothing():
    stage = Stage(group("a"))
    have_a_node_that_gets(stage, {"debug": "1"})
    stage.add_pod(nodeSelector={"debug": "1"})
    assert stage.loops() == []


def test_what_a_trial_has_shown_is_not_tried_again_but_a_later_fault_is():
    stage = Stage(unsure("a"))
    stage.add_pod(**BATCH)
    stage.loops()
    stage.have_a_node("a", labels={"pool": "batch"}, taints=["own:NoSchedule"])
    assert not stage.offers(30)
    stage.have_a_node("a", labels={"pool": "batch"}, taints=["stuck:NoSchedule"])
    assert stage.loops() == ["a"]


def test_a_fault_that_comes_back_is_checked_each_time():
    stage = Stage(group("a"))
    for _ in range(3):
        stage.pods = {}
        stage.have_a_node("a", taints=["stuck:NoSchedule"])
        stage.add_pod()
        assert stage.loops() == ["a"]
        stage.have_a_node("a")
        assert stage.loops() == []


def test_a_true_taint_is_checked_once_however_often_the_group_is_used():
    stage, offers = Stage(group("a")), []
    stage.add_pod()
    for _ in range(5):
        stage.have_a_node("a", taints=["own:NoSchedule"])
        offers += stage.loops()
    assert offers == ["a"]


def test_devices_that_an_earlier_node_had_are_worth_a_trial():
    stage, share = Stage(group("a")), "example.com/share"
    for count in ("56", "49"):
        stage.have_a_node("a", size={share: count})
    stage.add_pod(requests={share: "56"})
    assert stage.loops() == ["a"]


def test_a_canarys_vm_spends_the_trial_although_it_teaches_nothing():
    stage = Stage(unsure("a"))
    stage.add_pod(**BATCH)
    stage.loops()
    stage.set_vms("a", "vm", is_current=False)
    stage.loops(1)
    stage.set_vms("a")
    assert not stage.offers(30)


def test_after_a_restart_a_vm_that_is_starting_still_holds_up_other_trials():
    stage = Stage(unsure("a", size={"cpu": Decimal(1)}), unsure("b"))
    stage.set_vms("a", "vm", state=InstanceState.CREATING)
    stage.add_pod(requests={"cpu": "2"}, **BATCH)
    assert not stage.offers(10)


def test_a_learned_fact_is_checked_although_the_pod_fits_a_full_group():
    stage = Stage(group("a"), replace(group("b", content="b"), max_size=0))
    stage.have_a_node("a", taints=["retire:NoSchedule"])
    stage.add_pod()
    assert stage.loops() == ["a"]


def test_a_pod_that_is_always_turned_down_hides_the_template_less_and_less():
    stage = Stage(unsure("a"))
    stage.add_pod(**BATCH)
    hidden = [bool(stage.loops(1)) for _ in range(720)]
    assert 0 < sum(hidden[360:]) < sum(hidden[:360]) < 360 / 5


def test_each_of_many_pods_has_its_turn():
    stage, offered = Stage(unsure("a")), set()
    for number in range(6):
        stage.add_pod(f"pod-{number}", nodeSelector={"job": str(number)})
    for _ in range(500):
        offered.update(stage.plans["a"].assumed.labels["job"] for _ in stage.loops(1))
    assert offered == set("012345")


@pytest.mark.parametrize(
    ("part", "fields"),
    [
        ("status", {"conditions": []}),
        ("status", {"nominatedNodeName": "x"}),
        ("metadata", {"deletionTimestamp": "2026-01-01T00:00:00Z"}),
        ("spec", {"priority": -11}),
        ("spec", {"containers": [{"resources": {"requests": {"cpu": "lots"}}}]}),
    ],
)
def test_only_a_pod_that_the_autoscaler_would_buy_for_is_kept(part, fields):
    pod = waiting_pod("one")
    assert "hunter2" in str(pod)
    assert "hunter2" not in repr(workload_if_waiting(pod)) != "None"
    pod[part] |= fields
    assert workload_if_waiting(pod) is None
