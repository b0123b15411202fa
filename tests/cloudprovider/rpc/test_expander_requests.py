"""The streaming reader, against protobuf's own encoder and against noise."""

import contextlib
import io
from decimal import Decimal

import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.errors import ProviderError
from cloudprovider.rpc.expander import requests
from cloudprovider.rpc.wire import expander_pb2 as pb
from cloudprovider.rpc.wire import kubernetes_pb2 as k8s
from tests.support.expander import option, pod
from tests.support.fleets import group_id


def read(data):
    return requests.read_question(io.BytesIO(data), len(data))


def encoded(*options, **nodes):
    return pb.BestOptionsRequest(options=options, **nodes).SerializeToString()


@given(
    st.lists(st.tuples(st.integers(0, 2**31 - 1), st.lists(st.integers(1, 4))), max_size=4),
    st.sampled_from(["old", "new", "both"]),
)
def test_each_generation_gives_every_pod_once(offers, generation):
    options = [
        option(
            "web",
            count,
            [pod(f"p{n}", 100 * n, cpu=str(c)) for n, c in enumerate(cpus)],
            generation,
        )
        for count, cpus in offers
    ]
    question = read(encoded(*options))
    for found, (count, cpus) in zip(question.options, offers, strict=True):
        seen = [question.requests[kind]["cpu"] for kind, n in found.pods.items() for _ in range(n)]
        assert (found.group_id, found.node_count, sorted(seen)) == (
            group_id("web"),
            count,
            sorted(cpus),
        )


def test_a_node_is_read_in_each_generation():
    node = k8s.Node(
        status={"capacity": {"cpu": {"string": "8"}}, "allocatable": {"cpu": {"string": "7"}}}
    )
    key = group_id("web")
    for nodes in ({"nodeMap": {key: node}}, {"nodeBytesMap": {key: node.SerializeToString()}}):
        found = read(encoded(option("web", 1, []), **nodes)).nodes
        assert found == {key: ({"cpu": Decimal(8)}, {"cpu": Decimal(7)})}


@given(st.data())
def test_damage_is_refused_or_read_and_breaks_nothing(data):
    whole = encoded(option("web", 2, [pod(cpu="1")], "both"), nodeBytesMap={"web": b"\x1a\x00"})
    cut = data.draw(st.integers(0, len(whole)))
    with contextlib.suppress(DecodeError, ProviderError):
        assert (
            len(read(whole[:cut] + data.draw(st.binary(max_size=4)) + whole[cut + 1 :]).options) < 4
        )
    if cut < len(whole):
        with pytest.raises(DecodeError):
            requests.read_question(io.BytesIO(whole[:cut]), len(whole))


@pytest.mark.parametrize(
    "limit", ["LARGEST_FIELD", "MOST_GROUPS", "MOST_PODS", "MOST_KINDS", "MOST_PLACEMENTS"]
)
def test_each_limit_refuses(limit, monkeypatch):
    data = encoded(*(option("web", 1, [pod(cpu=str(n))]) for n in range(3)))
    assert len(read(data).options) == 3
    monkeypatch.setattr(requests, limit, 2)
    with pytest.raises(requests.TooLargeError, match="over the limit of 2"):
        read(data)
