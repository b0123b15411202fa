"""How layers are laid over one another."""

from copy import deepcopy
from dataclasses import fields

from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubelet.layers import Layer, merge, sourced, sourced_taints
from cloudprovider.model import Taint

KEYS = st.sampled_from("abc")
VALUES = st.dictionaries(KEYS, KEYS).map(lambda values: sourced(values, "test"))
TAINTS = st.lists(st.builds(Taint, KEYS, KEYS, st.sampled_from(["NoSchedule", "NoExecute"])))
LAYERS = st.builds(
    Layer,
    labels=VALUES,
    taints=TAINTS.map(lambda taints: sourced_taints(taints, "test")),
    remove_labels=st.frozensets(KEYS),
    remove_taints=st.frozensets(KEYS),
    ephemeral_ssds=st.none() | st.integers(0, 2),
    warnings=st.lists(KEYS).map(tuple),
)


def test_a_higher_layer_wins_key_by_key_and_zero_is_a_value():
    low = Layer(labels=sourced({"a": "1", "b": "1"}, "low"), ephemeral_ssds=2, warnings=("w",))
    high = Layer(labels=sourced({"b": "2"}, "high"), ephemeral_ssds=0, warnings=("w",))
    assert merge(low, high, Layer()) == Layer(
        labels=sourced({"a": "1"}, "low") | high.labels, ephemeral_ssds=0, warnings=("w",)
    )


def test_a_layer_removes_its_own_labels_but_not_its_own_taints():
    low = Layer(taints=sourced_taints([Taint("a", "", "NoExecute")], "low"))
    high = Layer(
        labels=sourced({"a": "1"}, "high"),
        taints=sourced_taints([Taint("a", "", "NoSchedule")], "high"),
        remove_labels=frozenset("a"),
        remove_taints=frozenset("a"),
    )
    merged = merge(low, high)
    assert (merged.labels, merged.taints) == ({}, high.taints)


def test_merge_forgets_no_field():
    taints = sourced_taints([Taint("a", "", "NoSchedule")], "test")
    special = {"taints": taints, "entries_read": 1}
    full = Layer(**{each.name: {each.name: 1} for each in fields(Layer)} | special)
    assert [each.name for each in fields(Layer) if not getattr(merge(full), each.name)] == []


@given(LAYERS, LAYERS, LAYERS)
def test_layers_can_be_merged_in_stages_and_stay_as_they_were(low, middle, high):
    before = deepcopy((low, middle, high))
    whole = merge(low, middle, high)
    assert merge(low, merge(middle, high)) == whole == merge(merge(low, middle), high)
    assert (low, middle, high) == before
