from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.resources import effective_requests
from cloudprovider.model import Container, Pod

GPU = "nvidia.com/gpu"
PAGES = "hugepages-2Mi"


def asks(cpu, sidecar=False, **more):
    return Container({"cpu": Decimal(cpu), **more}, sidecar=sidecar)


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        pytest.param(Pod(), {}, id="nothing"),
        pytest.param(Pod((asks(1), asks(2, memory=5))), {"cpu": 3, "memory": 5}, id="sum"),
        pytest.param(
            Pod((asks(2, memory=1),), (asks(1, memory=9), asks(1, memory=4))),
            {"cpu": 2, "memory": 9},
            id="each resource peaks by itself",
        ),
        pytest.param(Pod((asks(2),), (asks(1, True),)), {"cpu": 3}, id="sidecar keeps running"),
        pytest.param(Pod((asks(1),), (asks(1, True), asks(5))), {"cpu": 6}, id="sidecar first"),
        pytest.param(Pod((asks(1),), (asks(5), asks(1, True))), {"cpu": 5}, id="sidecar last"),
        pytest.param(Pod((asks(1),), (asks(4),), {"cpu": 1}), {"cpu": 5}, id="overhead"),
        pytest.param(
            Pod((Container({"cpu": 1, "memory": 0}, {"cpu": 4, "memory": 8, GPU: 2}),)),
            {"cpu": 1, "memory": 0, GPU: 2},
            id="limits stand in for absent requests only",
        ),
        pytest.param(
            Pod((asks(1, memory=2, **{GPU: 1}),), (), {"cpu": 1}, asks(4, **{GPU: 8})),
            {"cpu": 5, "memory": 2, GPU: 1},
            id="pod level replaces what it may",
        ),
        pytest.param(
            Pod(
                (asks(1, **{PAGES: 2}),),
                pod_level=Container(limits={"cpu": 4, "memory": 8, PAGES: 6}),
            ),
            {"cpu": 1, "memory": 8, PAGES: 6},
            id="pod-level limits",
        ),
    ],
)
def test_effective_requests(pod, expected):
    assert effective_requests(pod) == expected


@given(
    st.lists(st.integers(0, 9), min_size=1), st.lists(st.tuples(st.integers(0, 9), st.booleans()))
)
def test_the_request_is_the_peak_of_a_simulated_start(main, init):
    running, peak = 0, 0
    for cpu, stays in init:
        running += cpu
        peak = max(peak, running)
        running -= 0 if stays else cpu
    pod = Pod(tuple(map(asks, main)), tuple(asks(cpu, stays) for cpu, stays in init))
    assert effective_requests(pod) == {"cpu": max(peak, running + sum(main))}
