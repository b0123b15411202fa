"""The decision to leave a group's options out of a reply."""

import pytest

from cloudprovider.model import GroupOptions, NodeState
from cloudprovider.rpc.front.options import Purpose, withholds

DEFAULTS = GroupOptions(
    scale_down_unneeded_time=600, scale_down_unready_time=1200, max_node_provision_time=900
)
SHORT = GroupOptions(scale_down_unneeded_time=60, scale_down_utilization_threshold=0.2)
KEEPS_IDLE = GroupOptions(scale_down_unneeded_time=3600)
KEEPS_UNREADY = GroupOptions(scale_down_unready_time=3600)
SLOW = GroupOptions(max_node_provision_time=3600)
WHOLE = GroupOptions(zero_or_max_node_scaling=True)


@pytest.mark.parametrize("options", [SHORT, KEEPS_IDLE, KEEPS_UNREADY, SLOW, WHOLE])
@pytest.mark.parametrize("state", NodeState)
def test_a_known_purpose_decides_alone(options, state):
    assert withholds(Purpose.STARTUP_TIME, options, DEFAULTS, frozenset({state}))
    assert not withholds(Purpose.OTHER, options, DEFAULTS, frozenset({state}))


@pytest.mark.parametrize(
    ("options", "states", "expected"),
    [
        (SHORT, "", False),
        (SHORT, "unknown", True),
        (SHORT, "unread", True),
        (SHORT, "absent", True),
        (SHORT, "starting ready", True),
        (SHORT, "ready not_ready unmatched", False),
        (GroupOptions(scale_down_unneeded_time=600), "unknown", True),
        (KEEPS_IDLE, "unknown", False),
        (KEEPS_IDLE, "starting absent", True),
        (KEEPS_IDLE, "starting ready", False),
        (KEEPS_UNREADY, "unread", False),
        (KEEPS_UNREADY, "starting", False),
        (KEEPS_UNREADY, "absent ready", True),
        (KEEPS_UNREADY, "absent not_ready", False),
        (SLOW, "unknown", False),
        (SLOW, "starting ready", True),
        (SLOW, "starting absent", False),
        (SLOW, "starting unmatched", False),
        (WHOLE, "starting", False),
    ],
)
def test_an_unknown_purpose_gets_the_cheaper_harm(options, states, expected):
    nodes = frozenset(map(NodeState, states.split()))
    assert withholds(Purpose.UNKNOWN, options, DEFAULTS, nodes) is expected
