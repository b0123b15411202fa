"""No group and no caller can take all of the server's threads or memory."""

import asyncio
import contextlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cloudprovider.fleet import Fleet
from cloudprovider.model import GroupOptions
from cloudprovider.rpc.server import Server
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.rpc.wire import kubernetes_pb2 as k8s
from tests.support.programs import eventually
from tests.support.server import SERVICE, Client, refused
from tests.support.signals import group


class Cloud:
    """Changes to the groups named `stuck...` wait until `release` is set."""

    gpu_label = "example.com/gpu"
    gpu_types = ()

    def __init__(self):
        self.fleet = Fleet()
        self.release = threading.Event()
        self.waiting = []
        for name in ("stuck", "stuck-too"):
            self.fleet.put(group(name))
        self.fleet.put(replace(group("web"), options=GroupOptions(scale_down_unneeded_time=60)))
        self.fleet.mark_ready()

    def increase(self, group_id, count, deadline):
        if group_id.startswith("stuck"):
            self.waiting.append(group_id)
            self.release.wait(30)

    delete = increase

    def pod_price(self, pod):
        return float(len(pod.containers))


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def server(cloud):
    with contextlib.closing(Server("127.0.0.1:0", None, cloud, cloud.fleet)) as server:
        eventually(lambda: server.ready)
        yield server
        cloud.release.set()


@pytest.fixture
def client(server):
    with Client(f"127.0.0.1:{server.port}", None) as client:
        yield client


def start(client, method, request, count):
    call = client.channel.unary_unary(f"/{SERVICE.full_name}/{method}")
    return [call.future(request.SerializeToString(), timeout=30) for _ in range(count)]


def settle(cloud, calls):
    """Wait until each call has been refused or has reached the provider."""
    eventually(lambda: len(cloud.waiting) + sum(call.done() for call in calls) == len(calls))


def front_megabytes(server):
    status = Path(f"/proc/{server._process.pid}/status")
    if not status.exists():
        pytest.skip("needs Linux's /proc")
    return int(re.search(r"VmRSS:\s+(\d+)", status.read_text())[1]) / 1024


def test_stuck_groups_leave_room_for_the_others(cloud, client):
    calls = []
    for name, count in (("stuck", 1900), ("stuck-too", 500)):
        request = pb.NodeGroupIncreaseSizeRequest(id=name, delta=1)
        calls += start(client, "NodeGroupIncreaseSize", request, count)
        settle(cloud, calls)
    client.NodeGroupIncreaseSize(id="web", delta=1)
    assert (cloud.waiting.count("stuck"), cloud.waiting.count("stuck-too")) == (1600, 320)
    assert {call.code().name for call in calls if call.done()} == {"UNAVAILABLE"}

    cloud.release.set()
    assert sum(call.code().name == "OK" for call in calls) == 1920
    client.NodeGroupIncreaseSize(id="stuck", delta=1)


def test_a_large_request_takes_the_room_of_many(cloud, client):
    node = {"providerID": "a", "annotations": {"padding": "x" * 3 * 2**20}}
    request = pb.NodeGroupDeleteNodesRequest(id="stuck", nodes=[node])
    settle(cloud, start(client, "NodeGroupDeleteNodes", request, 25))
    assert len(cloud.waiting) == 17
    client.NodeGroupDeleteNodes(id="web", nodes=[node])


@pytest.mark.parametrize(
    "method",
    [
        f"/{SERVICE.full_name}/NodeGroups",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    ],
    ids=["read", "watch", "reflection"],
)
def test_calls_that_never_send_their_message_block_no_other(server, client, method):
    async def stall():
        async with grpc.aio.insecure_channel(f"127.0.0.1:{server.port}") as channel:
            calls = [channel.stream_stream(method)() for _ in range(2300)]
            await asyncio.to_thread(eventually, lambda: sum(c.done() for c in calls) >= 200, 15)
            assert "web" in await asyncio.to_thread(client.groups)
            await asyncio.to_thread(client.NodeGroupIncreaseSize, id="web", delta=1)
            assert server.responds()
            for call in calls:
                call.cancel()

    asyncio.run(stall())


def test_a_watch_hears_of_a_stop_and_is_then_ended(server, client):
    watch = health_pb2_grpc.HealthStub(client.channel).Watch
    ours, other = (watch(health_pb2.HealthCheckRequest(service=n), timeout=15) for n in ("", "x"))
    statuses = health_pb2.HealthCheckResponse
    assert (next(ours).status, next(other).status) == (statuses.SERVING, statuses.SERVICE_UNKNOWN)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.close)
        assert next(ours).status == statuses.NOT_SERVING
        with pytest.raises(grpc.RpcError) as ended:
            next(ours)
    assert ended.value.code().name in ("CANCELLED", "UNAVAILABLE")  # Not DEADLINE_EXCEEDED.


@pytest.mark.parametrize("method", ["NodeGroupGetOptions", "Watch"])
def test_padded_requests_are_not_kept(server, client, method):
    def call(padding):
        if method == "Watch":
            request = health_pb2.HealthCheckRequest(service=padding)
            replies = health_pb2_grpc.HealthStub(client.channel).Watch(request, timeout=15)
            next(replies)
            replies.cancel()
        else:  # The last of two ids counts.
            ids = (pb.NodeGroupAutoscalingOptionsRequest(id=each) for each in (padding, "web"))
            reply = client.raw(method, b"".join(each.SerializeToString() for each in ids))
            assert reply.nodeGroupAutoscalingOptions.scaleDownUnneededDuration.seconds == 60

    before = front_megabytes(server)
    for number in range(200):
        call(str(number).ljust(1_000_000))
    assert front_megabytes(server) - before < 100


def test_requests_past_a_limit_are_refused(client):
    def price(containers):
        pod = k8s.Pod(spec={"containers": containers})
        return client.PricingPodPrice(pod_bytes=pod.SerializeToString()).price

    assert price([{}] * 1000) == 1000
    with refused("INVALID_ARGUMENT", "limit of 1000 containers"):
        price([{}] * 1001)
    with refused("INVALID_ARGUMENT", "limit of 100 resource names"):
        price([{"resources": {"limits": {f"a/{n}": {"string": "1"}}}} for n in range(101)])
    with refused("INVALID_ARGUMENT", "limit of 1048576 bytes"):
        price([k8s.Container()] * 2_000_000)
    with refused("INVALID_ARGUMENT", "limit of 10000 nodes"):
        client.NodeGroupDeleteNodes(id="web", nodes=[{"providerID": "a"}] * 10_001)
    with refused("RESOURCE_EXHAUSTED", "4194304"):
        client.NodeGroupDeleteNodes(id="web", nodes=[{"name": "x" * 2**22}])
