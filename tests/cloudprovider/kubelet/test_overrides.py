"""The `template:` and `options:` blocks."""

from dataclasses import fields

import pytest
from pydantic import ValidationError

from cloudprovider.kubelet.overrides import NodeOverrides, OptionOverrides
from cloudprovider.model import GroupOptions


def test_every_group_option_can_be_configured():
    assert list(OptionOverrides.model_fields) == [field.name for field in fields(GroupOptions)]


@pytest.mark.parametrize(
    ("section", "given", "message"),
    [
        (NodeOverrides, {"label": {}}, "did you mean labels"),
        (NodeOverrides, {"labels": {"a": "b c"}}, "the value must be"),
        (NodeOverrides, {"taints": ["a=b"]}, "a taint is"),
        (NodeOverrides, {"resources": {"gpu": 1}}, "such as nvidia.com/gpu"),
        (NodeOverrides, {"kube_reserved": {"mem": "1Gi"}}, "'memory'"),
        (NodeOverrides, {"system_reserved": {"memory": "-1Gi"}}, "must not be negative"),
        (NodeOverrides, {"eviction_hard": {"memory": "1Gi"}}, "'memory.available'"),
        (NodeOverrides, {"eviction_hard": {"nodefs.available": "101%"}}, "100% at most"),
        (NodeOverrides, {"eviction_hard": {"nodefs.available": "5k%"}}, "or a percentage"),
        (NodeOverrides, {"max_pods": 0}, "greater than or equal to 1"),
        (OptionOverrides, {"scale_down_utilization_threshold": 40}, "less than or equal to 1"),
        (OptionOverrides, {"scale_down_unneeded_time": 5}, "a duration with a unit"),
        (OptionOverrides, {"max_node_provision_time": "0s"}, "above zero"),
    ],
)
def test_a_mistake_in_the_configuration_says_what_is_expected(section, given, message):
    with pytest.raises(ValidationError, match=message):
        section.model_validate(given)


@pytest.mark.parametrize("section", [NodeOverrides, OptionOverrides])
def test_every_key_is_described_in_the_json_schema(section):
    properties = section.model_json_schema()["properties"]
    assert [key for key in section.model_fields if "description" not in properties[key]] == []
