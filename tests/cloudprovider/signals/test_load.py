"""The load rule's three promises: unknown is not idle, no spiral, and it can fall again."""

import math

from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.signals.rules import LoadRule, Use
from tests.support.signals import group, trigger

WARMUP = 900


class Pool:
    """One group, at a target of 60 percent unless told otherwise."""

    def __init__(self, **keys):
        self.rule = LoadRule(trigger("load", {"resource": "cpu", "value": 60, **keys}).metadata)
        self.now = 0

    def asks(self, running, after=30, **others):
        """`running` has each node's use, or None for no reading."""
        self.now += after
        usage = {name: Use(use) for name, use in running.items() if use is not None}
        self.verdict = self.rule.judge(usage, [group("web", *running, **others)], self.now)
        return self.verdict.requests["web"].nodes


def nodes(names, use):
    return dict.fromkeys(names, use)


def test_use_is_the_mean_plus_the_margin_and_each_group_has_its_own():
    usage = {"a": Use(50, 10), "b": Use(40, 6), "c": Use(10), "stranger": Use(99)}
    groups = [group("one", "a", "b"), group("two", "c"), group("empty")]
    verdict = Pool(safeVarianceMargin=2).rule.judge(usage, groups, 0)
    assert {k: v.nodes for k, v in verdict.requests.items()} == {"one": 3, "two": 1, "empty": 0}
    assert (verdict.value, verdict.problem) == (44, None)


@given(st.lists(st.tuples(st.integers(0, 100), st.booleans()), min_size=1), st.integers(5, 100))
def test_losing_readings_never_lowers_the_request_nor_raises_it(readings, target):
    pool = Pool(value=target)
    before = pool.asks({str(i): use for i, (use, _) in enumerate(readings)})
    left = {str(i): None if lost else use for i, (use, lost) in enumerate(readings)}
    assert pool.asks(left, after=10 * WARMUP) == before


def test_a_node_that_was_never_measured_keeps_its_place():
    assert Pool().asks({**nodes("abc", 60), "d": None}) == 4


def test_a_dark_node_does_not_hide_a_rise_on_the_others():
    pool = Pool()
    assert pool.asks(nodes("abcd", 60)) == 4
    assert pool.asks({**nodes("abc", 80), "d": None}) == 5


def test_booting_nodes_ask_for_no_more_whatever_they_report():
    pool, old = Pool(), nodes("abcd", 90)
    assert pool.asks(old) == 6
    assert pool.asks(old, creating="ef") == 6
    assert pool.asks(old | nodes("ef", None)) == 6
    assert pool.asks(old | nodes("ef", 100)) == 6
    assert pool.asks(old | nodes("ef", 100), after=WARMUP - 60) == 6
    assert pool.asks(old | nodes("ef", 100)) == 10, "once they have settled, their use is real"


def test_load_that_spreads_over_new_nodes_is_not_counted_twice():
    pool, samples, size, sizes = Pool(), {name: [90] * 15 for name in "0123"}, 4, set()
    for _ in range(60):
        for name in map(str, range(size)):
            samples.setdefault(name, []).append(360 / size)
        means = {name: math.fsum(s[-15:]) / len(s[-15:]) for name, s in samples.items()}
        size = max(size, pool.asks(means, after=60))
        sizes.add(size)
    assert sizes == {6}


def test_the_request_falls_although_a_node_stays_dark_and_others_never_arrive():
    pool = Pool(value=30)
    assert pool.asks(nodes("abc", 90)) == 9
    assert pool.asks({"a": 5, "b": 5, "c": None}, creating="defghi") == 4
    assert pool.asks({"a": 5, "b": 5}) == 1


def test_a_node_on_its_way_out_cannot_raise_the_request():
    pool = Pool()
    assert pool.asks(nodes("abc", 40)) == 2
    assert pool.asks(nodes("ab", 60), deleting="c") == 2


def test_a_group_that_the_source_does_not_know_asks_for_nothing_and_says_so():
    pool = Pool()
    assert pool.asks(nodes("abc", None)) == 0
    assert "no reading for any node of web" in pool.verdict.problem.text
