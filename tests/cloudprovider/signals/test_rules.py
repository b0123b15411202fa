"""The arithmetic, against slow and obvious versions of itself."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.signals.kinds import rule_for
from cloudprovider.signals.rules import SHARED, Cooldown, Request
from tests.support.signals import trigger


@pytest.mark.parametrize(
    ("metric", "value", "activation", "nodes"),
    [
        (20, 10, 0, 2),
        (20.01, 10, 0, 3),
        (1e-12, 10, 0, 1),
        (2.1, 0.3, 0, 7),
        (5, 1, 5, 0),
        (5.5, 1, 5, 6),
        (0, 1, -1, 0),
        (-3, 1, -9, 0),
        (math.nan, 1, 0, 0),
        (math.inf, 1, 0, 0),
        (1e308, 1e-9, 0, 2**31 - 1),
    ],
)
def test_a_metric_asks_for_its_share_rounded_up(metric, value, activation, nodes):
    keys = {"podSelector": "a", "value": value, "activationValue": activation}
    rule = rule_for(trigger("kubernetes-workload", keys).metadata)
    assert rule.judge(metric, [], 0).requests[SHARED].nodes == nodes


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(0, 6))), st.integers(0, 12))
def test_a_cooldown_gives_the_largest_request_of_its_period(steps, period):
    cooldown, now, ended, last = Cooldown(period), 0, [], 0
    for elapsed, nodes in steps:
        now += elapsed
        ended.append((last, now))
        last = nodes
        expected = max([nodes, *(level for level, end in ended if now < end + period)])
        assert cooldown.hold(Request(nodes), now).nodes == expected
