"""Kubernetes' syntax for labels and taints."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.labels import EFFECTS, check_key, check_value, parse_taint
from cloudprovider.model import Taint

NAMES = st.builds("a{}9".format, st.text("aZ0-_.", max_size=61))
KEYS = st.builds("{}{}".format, st.sampled_from(["", "example.com/", "a-1.b/"]), NAMES)


@pytest.mark.parametrize("key", ["a", "Pool_1.x", "nvidia.com/gpu", "a" * 253 + "/" + "b" * 63])
def test_keys(key):
    assert check_key(key) == key


@pytest.mark.parametrize(
    "key", ["", "-a", "a b", "a\n", "é", "/a", "a/", "a/b/c", "A.com/b", "a" * 64, "a" * 254 + "/b"]
)
def test_not_keys(key):
    with pytest.raises(ValueError, match="the key must be"):
        check_key(key)


@pytest.mark.parametrize("value", ["a/b", "a.", " ", "a" * 64])
def test_not_values(value):
    with pytest.raises(ValueError, match="the value must be"):
        check_value(value)


@given(KEYS, NAMES | st.just(""), st.sampled_from(EFFECTS))
def test_a_taint_is_read_with_or_without_a_value(key, value, effect):
    assert parse_taint(f"{key}={value}:{effect}") == Taint(key, value, effect)
    assert parse_taint(f" {key}:{effect} ") == Taint(key, "", effect)


@pytest.mark.parametrize(
    "text", ["hunter2", "a=hunter2", "a:hunter2", "=hunter2:NoSchedule", "a=hunter2=:NoExecute"]
)
def test_a_malformed_taint_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match=r"a taint is|must be") as refusal:
        parse_taint(text)
    assert "hunter2" not in str(refusal.value)


@given(st.text("a/=:. -\n", max_size=6), st.sampled_from([*EFFECTS, "noschedule"]))
def test_any_taint_that_is_accepted_can_be_written_back(pair, effect):
    try:
        taint = parse_taint(f"{pair}:{effect}")
    except ValueError:
        return
    assert parse_taint(f"{taint.key}={taint.value}:{taint.effect}") == taint
