"""The answers for a pod, a node and a group, from a hand-made fleet."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from cloudprovider.cluster.objects import Node, Pod
from cloudprovider.cluster.reads import Drain
from cloudprovider.history import EventKind
from cloudprovider.kubernetes.observation import Observation
from cloudprovider.model import (
    Certainty,
    Declaration,
    GroupOptions,
    InstanceState,
    NodeState,
    Supply,
    Taint,
)
from cloudprovider.problems import Problem
from cloudprovider.status.document import CloudSummary, decode, document_of, encode
from cloudprovider.status.snapshot import Status
from cloudprovider.why import autoscaler
from cloudprovider.why.group import why_group
from cloudprovider.why.node import Seen, why_node
from cloudprovider.why.pod import why_pod
from cloudprovider.why.surroundings import Surroundings
from providers.gce.model.members import failure_from
from tests.support.pools import Bench, group

ZONE = "topology.kubernetes.io/zone"
LABELS = {"pool": "web", ZONE: "us-central1-a", "tier": "5"}
TOLERATED = [{"key": "dedicated", "value": "web"}]


def web(name="web", **fields):
    plain = group(name, **fields)
    taints = (Taint("dedicated", "web", "NoSchedule"), Taint("soft", "", "PreferNoSchedule"))
    return replace(plain, template=replace(plain.template, labels=LABELS, taints=taints))


def document(bench):
    plan, histories = bench.pools.current(), bench.fleet.history.by_group()
    silence = timedelta(seconds=bench.clock.monotonic() - max(plan.facts.last_loop, 0))
    last_loop = bench.clock.now() - silence if plan.facts.loops else None
    status = Status(plan, None, histories=histories, last_loop=last_loop)
    written = encode(document_of(status, CloudSummary(), bench.clock.now()))
    return decode(written)


def ask(bench, status=None, requests=None, around=None, **spec):
    containers = [{"resources": {"requests": requests or {}}}]
    pod = Pod.model_validate({"spec": {"containers": containers, "tolerations": TOLERATED, **spec}})
    return why_pod(pod, around or Surroundings(), document(bench), status)


def affinity(*terms):
    expressions = [
        {"matchExpressions": [{"key": k, "operator": o, "values": list(v)} for k, o, *v in term]}
        for term in terms
    ]
    required = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": expressions}
    }
    return {"affinity": {"nodeAffinity": required}}


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ({"nodeSelector": {"pool": "wbe"}}, "pool=wbe; did you mean web?"),
        ({"nodeSelector": {"pol": "web"}}, "pol=web; did you mean pool?"),
        ({"nodeSelector": {"pool": "gpu"}}, "its nodes have pool=web"),
        ({"nodeSelector": {ZONE: "us-central1-b"}}, f"its nodes have {ZONE}=us-central1-a"),
        ({"nodeSelector": {"topology.kubernetes.io/rack": "1"}}, "have no topology"),
        (affinity([("pool", "NotIn", "web", "ci")]), "pool NotIn web, ci"),
        (affinity([("pool", "DoesNotExist")]), "pool DoesNotExist"),
        (affinity([("tier", "Gt", "5")]), "tier Gt 5"),
        (
            affinity([("a", "Exists"), ("b", "Exists")], [("pool", "In", "wbe")]),
            "did you mean web?",
        ),
        (affinity([]), "empty term"),
        ({"topologySpreadConstraints": [{"topologyKey": "rack"}]}, "its nodes have no rack"),
        ({"tolerations": []}, "the taint dedicated=web:NoSchedule"),
        ({"tolerations": [{"key": "dedicated", "value": "ci"}]}, "the taint dedicated"),
        ({"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}, "the taint dedicated"),
        ({"requests": {"cpu": "2100m"}}, "2100m cpu, and a node has 2"),
        ({"requests": {"cpu": "2"}, "overhead": {"cpu": "1"}}, "3 cpu"),
        ({"requests": {"nvidia.com/gpu": "1"}}, "a node has none"),
    ],
)
def test_what_rules_a_group_out_is_named_with_a_cure(spec, text):
    answer = ask(Bench(web()), **spec)
    assert (answer.status, bool(answer.cure)) == ("ruled_out", True)
    assert text in answer.verdict


@pytest.mark.parametrize(
    "spec",
    [
        {"nodeSelector": LABELS, "requests": {"cpu": "2"}},
        affinity([("pool", "In", "ci")], [("tier", "Lt", "6"), ("other", "NotIn", "x")]),
        {"tolerations": [{"operator": "Exists"}]},
    ],
)
def test_a_pod_that_fits_is_not_ruled_out(spec):
    assert ask(Bench(web()), **spec).lines[0].status == "can_grow"


def test_the_nearest_miss_comes_first():
    bench = Bench(group("a-other"), web("b-typo"))
    answer = ask(bench, nodeSelector={"pool": "wbe"})
    assert [each.subject for each in answer.lines] == ["b-typo", "a-other"]


@pytest.mark.parametrize(
    ("fields", "pool", "text", "cure"),
    [
        ({"high": 2}, {}, "its max of 2: the configured max", "max in node_groups"),
        ({}, {"max": 2}, "pool ci has room for 0 more", "max in pools"),
        ({"supply": Supply(0, "quota CPUS is used")}, {}, "quota CPUS is used", "limit raised"),
    ],
)
def test_the_limit_that_holds_a_group_is_named(fields, pool, text, cure):
    answer = ask(Bench(web(nodes=2, **fields), **pool))
    assert answer.status == "held"
    assert text in answer.verdict
    assert cure in answer.cure


def autoscalers(bench, scale_up="NoActivity", health="Healthy"):
    return autoscaler.parse(f"""
clusterWide: {{health: {{status: {health}, lastProbeTime: "{bench.clock.now().isoformat()}"}}}}
nodeGroups:
- {{name: web, scaleUp: {{status: {scale_up}, backoffInfo: {{errorCode: timeout}}}}}}
""")


def test_a_stock_out_is_still_the_answer_once_its_instances_are_cleared():
    bench = Bench(web())
    bench.fail("web")
    bench.run(200)
    assert (
        "3 min ago, 1 VM could not be created, since the zone is out of stock" in ask(bench).verdict
    )
    bench.run(600)
    assert ask(bench).status == "can_grow"
    answer = ask(bench, autoscalers(bench, "Backoff"))
    assert "backed it off: at 00:00:00 UTC" in answer.verdict
    assert "another zone" in answer.cure
    bench.run(1800)
    assert "backed it off: timeout" in ask(bench, autoscalers(bench, "Backoff")).verdict


def test_a_vm_on_its_way_is_the_answer_with_its_age():
    bench = Bench(web("a-full", high=0), web())
    bench.add("web", 1, InstanceState.CREATING)
    bench.run(40)
    assert "web, where a VM is on its way since 00:00:00 UTC, 40 s ago" in ask(bench).verdict


def test_a_vm_that_never_gets_a_node_is_not_on_its_way_for_ever():
    bench = Bench(web(high=1))
    bench.add("web", 1)
    (vm,) = bench.provided("web").instances
    bench.fleet.set_observation("web", Observation(states={vm.id: NodeState.ABSENT}))
    bench.run(600)
    assert ask(bench).status == "on_its_way"
    bench.run(600)
    answer = ask(bench)
    assert answer.status == "held"
    assert f"its max of 1: the configured max; also, {vm.name} has no Node" in answer.verdict
    assert "serial console" in answer.cure


def test_the_configured_provision_time_and_backoff_are_used():
    bench = Bench(web(options=GroupOptions(max_node_provision_time=3600)))
    bench.pools.configure([], first_backoff=60)
    bench.fail("web")
    bench.run(70)
    assert ask(bench).status == "can_grow"
    bench.run(600)
    assert ask(bench, autoscalers(bench, "Backoff")).cure == "It tries again after 1 to 6 minutes"
    bench.add("web", 1)
    (vm,) = bench.provided("web").instances
    bench.fleet.set_observation("web", Observation(states={vm.id: NodeState.ABSENT}))
    bench.run(3000)
    assert ask(bench).status == "on_its_way"


@pytest.mark.parametrize(("is_increase", "status"), [(True, "held"), (False, "can_grow")])
def test_only_a_refused_increase_holds_a_group_back(is_increase, status):
    bench = Bench(web())
    bench.fleet.history.record("web", EventKind.REFUSAL, "refused", hinders_growth=is_increase)
    bench.run(10)
    assert ask(bench).status == status


def test_if_a_group_could_grow_the_autoscaler_is_the_suspect():
    bench = Bench(web())
    assert ask(bench).status == "no_autoscaler"
    bench.run(10)
    assert ask(bench).status == "can_grow"
    assert ask(bench, autoscalers(bench, health="Unhealthy")).status == "cluster_unhealthy"
    bench.run(200, loops=False)
    assert "last seen at 00:00:10" in ask(bench).verdict
    assert ask(bench, autoscalers(bench)).status == "can_grow"


@pytest.mark.parametrize(
    ("spec", "status"),
    [
        ({"nodeName": "n"}, "has_node"),
        ({"schedulingGates": [{"name": "g"}]}, "gated"),
        ({"priority": -11}, "expendable"),
    ],
)
def test_a_pod_that_asks_for_no_node_is_told_apart(spec, status):
    assert ask(Bench(web()), **spec).status == status


@pytest.mark.parametrize(
    "text", ["Cluster-autoscaler status at 2024:\nHealth: a: b", "", "[", "a: 1"]
)
def test_a_status_that_cannot_be_read_is_none(text):
    assert autoscaler.parse(text) is None


@pytest.mark.parametrize(
    ("pool", "spec", "status"),
    [
        ({"min": 2}, {}, "held"),
        ({"min": 1}, {}, "not_held"),
        ({}, {"providerID": "k3s://other"}, "unmatched"),
        ({}, {"taints": [{"key": "DeletionCandidateOfClusterAutoscaler"}]}, "unneeded"),
        ({"min": 2}, {"taints": [{"key": "ToBeDeletedByClusterAutoscaler"}]}, "draining"),
    ],
)
def test_why_a_node_stays(pool, spec, status):
    bench = Bench(web(nodes=2), **pool)
    name = bench.provided("web").instances[0].name
    node = Node.model_validate({"spec": {"providerID": name, **spec}})
    assert why_node(f"{name}.c.acme.internal", Seen(node), document(bench)).status == status
    assert why_node("control-plane", Seen(), document(bench)).status == "not_ours"


@pytest.mark.parametrize(
    ("options", "cpu", "status"),
    [
        ({}, "1", "not_held"),
        ({}, "1.2", "busy"),
        ({"ignore_daemonsets_utilization": True}, "1.2", "not_held"),
        ({"scale_down_utilization_threshold": 0.8}, "1.5", "not_held"),
        ({"scale_down_utilization_threshold": 0.2}, "0.5", "busy"),
    ],
)
def test_a_node_is_busy_only_above_its_groups_threshold(options, cpu, status):
    bench = Bench(web(nodes=2, options=GroupOptions(**options)))
    name = bench.provided("web").instances[0].name
    node = Node.model_validate(
        {"spec": {"providerID": name}, "status": {"allocatable": {"cpu": "2"}}}
    )
    seen = Seen(node, drain=Drain((), {"cpu": Decimal(cpu)}, {"cpu": Decimal("0.5")}))
    assert why_node(name, seen, document(bench)).status == status


def test_a_group_gives_each_limit_with_its_reason():
    found = document(Bench(web(nodes=2), min=2, max=3))
    answer = why_group(found.groups[0], found, None)
    assert [(each.subject, each.status, bool(each.cure)) for each in answer.lines] == [
        ("min", "pool_min", True),
        ("max", "pool_max", False),
        ("pool", "pool", False),
        ("prediction", "read", False),
    ]


@pytest.mark.parametrize(("requests", "status"), [({}, "unsure"), ({"cpu": "3"}, "ruled_out")])
def test_an_unsure_group_rules_out_only_what_its_machine_does(requests, status):
    doubts = (Problem("", "no way of joining is recognised"),)
    template = replace(web().template, certainty=Certainty.UNSURE)
    unsure = replace(web(), template=template, declaration=Declaration("", "", "", doubts=doubts))
    answer = ask(Bench(unsure), requests=requests, nodeSelector={"disk": "fast"})
    assert (answer.status, "no way of joining" in answer.verdict) == (status, not requests)


@pytest.mark.parametrize(("nodes", "status"), [(0, "ruled_out"), (1, "unsure")])
def test_a_regional_mig_is_not_counted_on_for_a_zone_and_the_pod_is_not_blamed(nodes, status):
    regional = web(nodes=nodes)
    bench = Bench(replace(regional, offering=replace(regional.offering, zone="us-central1")))
    answer = ask(bench, nodeSelector={ZONE: "us-central1-b"})
    assert (answer.status, "regional MIG" in answer.cure + answer.verdict) == (status, True)


@pytest.mark.parametrize(("cpu", "status"), [("1", "can_grow"), ("1900m", "unsure")])
def test_without_the_daemon_sets_only_a_loose_fit_is_trusted(cpu, status):
    (bench := Bench(web())).run(10)
    assert ask(bench, None, {"cpu": cpu}, Surroundings(has_all_neighbours=False)).status == status


@pytest.mark.parametrize(
    ("code", "message", "cure"),
    [
        ("IP_SPACE_EXHAUSTED", "IP space of 'nodes' is exhausted.", "Enlarge its subnet"),
        ("CONDITION_NOT_MET", "Specified reservation 'a' does not exist.", "Create that"),
        (
            "CONDITION_NOT_MET",
            "The reservation 'a' does not have available resources.",
            "Enlarge the",
        ),
    ],
)
def test_a_failures_cure_fits_its_cause(code, message, cure):
    bench = Bench(web())
    bench.fail("web", failure=failure_from(code, message))
    assert ask(bench).cure.startswith(cure)


def test_a_stopped_vm_is_not_shown_as_running():
    bench = Bench(web(nodes=1))
    bench.set("web", (replace(bench.provided("web").instances[0], is_off=True),))
    assert document(bench).groups[0].machines[0].state == "stopped"
