"""Which option wins, and why."""

from dataclasses import replace

import pytest

from cloudprovider.model import Declaration, Supply
from cloudprovider.planner.prospects import STALLED, Obstacle
from cloudprovider.pools.ranking import NodeSize, Option, Question, choose
from cloudprovider.problems import Problem
from tests.support.pools import Bench, group, size

SMALL, LARGE, GPU, NEARLY_FOUR = range(4)
REQUESTS = [size(1), size(6), size(1, gpus=1), size("3.9")]
OBSTACLES = {"out": Problem("a", "a is out of stock", code=Obstacle.STOCK_OUT), "stalled": STALLED}


def choice(*offers, others=(), nodes=None):
    """Each offer is a group, or one with its node count and its pods. A path names an obstacle."""
    offers = [each if isinstance(each, tuple) else (each, 1, {SMALL: 1}) for each in offers]
    options = [Option(each.id, count, pods) for each, count, pods in offers]
    groups = [*(each[0] for each in offers), *others]
    plans = {}
    for key, plan in Bench(*groups).pools.current().groups.items():
        obstacle = OBSTACLES.get(plan.group.path)
        plans[key] = plan._replace(prospects=plan.prospects._replace(obstacle=obstacle))
    return choose(Question(options, REQUESTS, nodes or {}), plans, lambda r: float(r["cpu"]))


@pytest.mark.parametrize(
    ("winner", "loser", "reason"),
    [
        (group("b", cpus=8, price=0.08), group("a", price=0.12), "0.08 USD an hour for 1 pod"),
        (group("b", price=0.9, priority=1), group("a"), "priority 1 is above 0"),
        ((group("b", price=0.3), 1, {SMALL: 4}), (group("a"), 4, {SMALL: 4}), "cheaper"),
        ((group("b"), 5, {SMALL: 10}), (group("a", price=0.11), 1, {SMALL: 2}), "cheaper"),
        (group("b", 1), group("a", 2), "its zone has fewer nodes"),
        (group("b", price=0.9), group("a", priority=1, path="out"), "a is out of stock"),
        (group("b", path="stalled"), group("a", price=0.2), "cheaper"),
        (group("b", price=0.9), group("a", supply=Supply(risk="it loses VMs")), "it loses VMs"),
        (group("b", price=0.9, supply=Supply(reserved=1)), group("a"), "0 USD an hour"),
        (
            (group("b"), 3, {SMALL: 3}),
            (group("a", price=0.2, supply=Supply(reserved=1)), 3, {SMALL: 3}),
            "cheaper",
        ),
        (group("b", path="out"), group("a", gpus=1, price=0.01, priority=1), "accelerators"),
        (group("b"), (group("a", gpus=1, price=0.01), 3, {GPU: 1, SMALL: 5}), "accelerators"),
        ((group("b", gpus=1, price=0.15), 1, {GPU: 1, SMALL: 1}), group("a"), "cheaper"),
        (group("b", price=0.9), (group("a", cpus=4), 2, {SMALL: 1, LARGE: 1}), "would not fit"),
    ],
)
def test_the_better_option_wins_in_either_order(winner, loser, reason):
    for result in (choice(winner, loser), choice(loser, winner)):
        assert [each.plan.group.id for each in result.ranked] == ["b", "a"]
        assert reason in result.reason


def test_zones_are_counted_over_the_whole_pool_and_no_other():
    others = [group("steady-a", 3), group("web-b", 9, pool="web")]
    assert (
        choice(group("spot-a"), group("spot-b", 2), others=others).ranked[0].plan.group.id
        == "spot-b"
    )


@pytest.mark.parametrize("only", [group("a", path="out"), group("a", gpus=1)])
def test_the_last_option_is_never_ruled_out_for_being_bad(only):
    assert choice(only).ranked


@pytest.mark.parametrize(
    ("pod", "theirs", "is_dropped"),
    [
        (LARGE, size(8), True),
        (LARGE, None, True),
        (NEARLY_FOUR, size(8), True),
        (NEARLY_FOUR, size(4), False),
        (GPU, size(8, gpus=1), True),
        (SMALL, size(8), False),
    ],
)
def test_pods_must_fit_the_next_machine_but_a_real_node_of_it_outranks_the_prediction(
    pod, theirs, is_dropped
):
    rolled = group("a", cpus=4)
    rolled = replace(rolled, template=replace(rolled.template, allocatable=size("3.8")))
    result = choice((rolled, 1, {pod: 1}), nodes={"a": NodeSize(theirs, theirs)} if theirs else {})
    assert (len(result.dropped), len(result.ranked)) == (is_dropped, not is_dropped)


def test_a_group_of_several_machine_types_is_not_judged_by_its_smallest():
    flexible = group("a", declaration=Declaration("", "a", "r", has_one_size=False))
    assert choice((flexible, 1, {LARGE: 1})).ranked


def test_a_group_whose_template_cannot_be_read_is_not_judged_by_its_stand_in():
    unread = group("a", cpus=1)
    unread = replace(unread, template=replace(unread.template, unschedulable=True))
    assert choice((unread, 1, {LARGE: 1}), nodes={"a": NodeSize(size(8), size(8))}).ranked
