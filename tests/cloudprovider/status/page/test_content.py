"""What the page says, read as a browser without JavaScript gets it."""

import math
from dataclasses import replace
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup

from cloudprovider.history import EventKind
from cloudprovider.model import NodeState
from cloudprovider.planner.facts import pool_key
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.problems import Problem, failure
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.document import Limit, MachineState, NextNode, Quota
from cloudprovider.status.page import render
from cloudprovider.status.snapshot import PoolStatus
from tests.support.status import NOW, document, event, group, machine

OUT_OF_STOCK = {
    "obstacle": Obstacle.STOCK_OUT,
    "obstacle_reason": "n2 is out of stock",
    "obstacle_cure": "Wait",
}
BY_QUOTA = Limit(2, "supply", "CPUS has 8 of 8 used")


def texts(shown, selector, search="", number=1):
    page = BeautifulSoup(render(shown, search, number), "html.parser")
    return [" ".join(each.get_text(" ").split()) for each in page.select(selector)]


def names(*arguments, **options):
    return [each.split()[0] for each in texts(*arguments, ".group th", **options)]


def pool(name, *groups, high=None):
    return PoolStatus(name, groups, 4, 1, 3, high, "1 to replace", {}, 1.0)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (document(group("a"), group("fixed", 2, 2, 2)), "None Nothing needs attention."),
        (document(group("a", history=[event("none left", 61)])), "None Nothing needs attention."),
        (document(ready=False, last_loop=None), "Not ready The node groups have not all been read"),
        (document(dry_run=True), "Dry run Changes are logged and not made."),
        (document(last_loop=None), "No autoscaler The autoscaler has not called this replica."),
        (
            document(last_loop=NOW - timedelta(minutes=6)),
            "No autoscaler The autoscaler last called this replica 6 min ago.",
        ),
        (
            document(trouble=[failure("prices", "line 3 is bad", "Mend it")]),
            "Failure prices line 3 is bad. What to do Mend it.",
        ),
        (
            document(group("a", history=[event("none left", 5), event("older")], **OUT_OF_STOCK)),
            "Creation failed a none left. 5 min ago What to do Wait.",
        ),
        (
            document(group("a", history=[event("denied", kind=EventKind.REFUSAL, cure="")])),
            "Change refused a denied. 60 s ago",
        ),
        (document(group("a", **OUT_OF_STOCK)), "Passed over a n2 is out of stock. What to do Wait"),
        (
            document(group("a", high=2)),
            "At its max a cannot grow past 2: the configured max. What to do Raise max in node_",
        ),
        (
            document(
                group(
                    "a", max=BY_QUOTA, trouble=[Problem("a", BY_QUOTA.reason, "Ask", code="supply")]
                )
            ),
            "At its max a CPUS has 8 of 8 used. What to do Ask.",
        ),
    ],
)
def test_each_trouble_is_said_once_with_its_cure(shown, expected):
    (topic,) = texts(shown, ".topic")
    assert topic.startswith(expected)


def test_failures_come_first_and_groups_that_share_a_cure_share_a_topic():
    failed = [group(f"b{n}", history=[event("none left", 40 - n)]) for n in range(30)]
    shown = document(group("a", high=2), *failed)
    assert texts(shown, ".topic h3") == ["Creation failed", "At its max"]
    assert texts(shown, ".topic.failure > div > ul a") == ["b29", "b28", "b27"]
    assert texts(shown, ".topic details > p")[0].startswith("And 5 more.")


def test_a_pool_and_its_groups_show_sizes_limits_reasons_and_costs():
    held = Limit(1, "signal", "signal queue")
    shown = document(
        group("alone"),
        group("a-steady", pool="ci", priority=-1),
        group("b-spot", pool="ci", is_spot=True, min=held),
        pools=[pool("ci", "a-steady", "b-spot", high=8), pool("empty")],
    )
    assert names(shown) == ["b-spot", "a-steady", "alone"]
    empty, ci, others = texts(shown, ".pool")
    assert empty.startswith("Pool empty 0 groups 0 running, 4 wanted min 1, no max")
    assert ci == (
        "Pool ci 2 groups 4 running min 1, max 8 "
        "Its groups' minimums add up to 3 Replacing 1 to replace $1.00"
    )
    assert others == "In no pool"
    assert texts(shown, ".group tr")[0] == (
        "b-spot us-east1-b · n2-standard-4 · spot 2 running min 1, max 10 "
        "Min signal queue $0.50 $0.250 a node"
    )
    assert texts(shown, ".totals dd")[:3] == [
        "6 2 of them spot",
        "3 2 pools",
        "$1.50 $1,095 a month",
    ]


@pytest.mark.parametrize(
    ("size", "low", "high", "fill", "mark"),
    [(2, 1, 8, "25%", ["12.5%"]), (12, 3, 4, "100%", ["25%"]), (0, 0, 0, "0%", [])],
)
def test_a_size_is_drawn_against_its_limits(size, low, high, fill, mark):
    page = BeautifulSoup(render(document(group("a", size, low, high))), "html.parser")
    assert page.select_one(".fill")["width"] == fill
    assert [each["x"] for each in page.select(".mark")] == mark


def test_vms_are_listed_by_state():
    odd = [machine("x", failure="QUOTA"), machine("y", node=NodeState.NOT_READY), machine("z")]
    lines = texts(document(group("a", machines=odd)), ".panes p")
    assert {"1 failed with QUOTA: x", "1 not Ready: y", "1 Ready: z"} <= set(lines)


def test_quotas_show_their_room_with_the_fullest_first():
    quotas = [Quota("A", 5, 2.0**63), Quota("B", 1000, 2400), Quota("C", 3, 2), Quota("D", 0, 0)]
    assert texts(document(quotas=quotas), ".quotas tbody tr") == [
        "C Used up 3 of 2",
        "D Used up 0 of 0",
        "B 1,400 left 1,000 of 2,400",
        "A No limit 5 used",
    ]


def test_signals_show_their_readings_and_follow_the_filter():
    signals = [
        SignalStatus(pool_key("ci"), "queue", "etcd", 0.004, 1, True, False, 0.0, ""),
        SignalStatus("mig=b", "use", "load", math.nan, 0, False, False, 300.0, "no answer"),
    ]
    shown = document(group("a", pool="ci"), group("b"), signals=signals)
    rows = ["queue etcd · pool=ci 0.004 1 node", "use Down load · mig=b nan 5 min old 0 nodes"]
    assert texts(shown, ".signals tbody tr") == rows
    assert texts(shown, ".signals tbody tr", "ci") == rows[:1]


def test_the_latest_events_of_all_groups_are_shown():
    shown = document(*(group(f"g{n}", history=[event("x", 100 - n)]) for n in range(30)))
    assert texts(shown, ".events tbody th") == [f"g{n}" for n in range(29, 9, -1)]


def test_the_filter_takes_all_its_words_or_one_path():
    shown = document(group("web"), group("web-2", is_spot=True), group("ci", 10, is_spot=True))
    assert names(shown, search="WEB") == ["web", "web-2"]
    assert names(shown, search="spot web") == ["web-2"]
    assert names(shown, search="demo/us-east1-b/web") == ["web"]
    assert texts(shown, ".topic h3", "web") == ["Elsewhere"]
    assert texts(shown, "#groups-section p", "nothing") == ["No group matches."]


def test_only_vms_that_run_count_and_totals_say_when_they_are_partial():
    waiting = [machine("q", state=MachineState.CREATING), machine("s", state=MachineState.STOPPED)]
    shown = document(group("a", 3, machines=[machine("r"), *waiting]))
    assert texts(shown, ".totals dd")[0] == "1 0 of them spot; 3 wanted"
    assert "1 stopped: s" in texts(shown, ".panes p")
    assert texts(replace(shown, is_partial=True), ".totals dd")[1:3] == [
        "≥ 1 not all have been read",
        "≥ $0.75 of those that have been read",
    ]


def test_a_stock_out_in_many_groups_is_one_topic_that_says_since_when_and_what_grew_instead():
    def failed(name):
        own = [
            Problem(name, "1 cannot be created", f"gcloud {name}", code="creation_failed"),
            Problem(name, "is below its floor", f"Wait for {name}", code="unmet_floor"),
        ]
        spell = replace(event("none left"), hinders_growth=True, since=NOW - timedelta(minutes=40))
        return group(name, pool="ci", trouble=own, history=[spell])

    grown = replace(event("ordered", 39, EventKind.CHANGE), is_growth=True)
    steady = group("steady", pool="ci", history=[grown])
    shown = document(*map(failed, map(str, range(45))), steady, group("full", high=2))
    assert texts(shown, ".topic h3") == ["Creation failed", "Warning", "At its max"]
    assert texts(shown, ".topic li")[0] == "0 none left. steady grew in its place. 40 min ago"
    assert texts(shown, ".events tbody tr")[0].startswith("Dec 31 23:20")


def test_an_exact_name_comes_first_namesakes_get_their_zone_and_sizes_have_units():
    node = NextNode({}, (), {"ephemeral-storage": str(85 * 2**30)}, True)
    twin = group("web", path="demo/c/web", zone="c", history=[event("none")], next_node=node)
    shown = document(group("a-web", pool="ci"), group("b-web"), twin, group("web"))
    assert names(shown, search="web") == ["web", "web", "b-web", "a-web"]
    assert texts(shown, ".events tbody th") == ["web (c)"]
    assert "ephemeral-storage 85.0 GiB" in texts(shown, ".panes p")
