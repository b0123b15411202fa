"""The autoscaler's loop: the calls that 1.30.0 makes for busy nodes, in its order, one by one."""

import time
from dataclasses import dataclass

from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from tests.support.server import SERVICE

_TURN = 100
MINUTE = 60 * 10**9
DEFAULTS = {
    "scaleDownUtilizationThreshold": 0.5,
    "scaleDownGpuUtilizationThreshold": 0.5,
    "scaleDownUnneededTime": {"duration": 10 * MINUTE},
    "scaleDownUnreadyTime": {"duration": 20 * MINUTE},
    "MaxNodeProvisionTime": {"duration": 15 * MINUTE},
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    p99: float


def for_node(provider_id):
    name = provider_id.rpartition("/")[2]
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "n2-standard-4",
        "topology.kubernetes.io/zone": "us-central1-a",
    }
    node = {"providerID": provider_id, "name": name, "labels": labels}
    return "NodeGroupForNode", pb.NodeGroupForNodeRequest(node=node).SerializeToString()


def about(method, group):
    return method, pb.NodeGroupNodesRequest(id=group).SerializeToString()


def script(nodes_by_group):
    """Each call of one loop, as a method and an encoded request."""
    sizes = [about("NodeGroupTargetSize", group) for group in nodes_by_group]
    owners = [for_node(node) for nodes in nodes_by_group.values() for node in nodes]
    options = []
    for group, nodes in nodes_by_group.items():
        request = pb.NodeGroupAutoscalingOptionsRequest(id=group, defaults=DEFAULTS)
        options += [("NodeGroupGetOptions", request.SerializeToString())] * (2 * len(nodes))
    return [("Refresh", b""), ("NodeGroups", b""), *owners, *sizes, *sizes, *options, *sizes]


def play(client, calls):
    (timing,) = race([client], calls)
    return timing


def race(clients, calls):
    """Play the calls to several servers, taking turns, so that each meets the same machine.

    Replies are not parsed, so that as little as possible of the time is this client's.
    """
    lanes = [
        (
            {
                m: c.channel.unary_unary(f"/{SERVICE.full_name}/{m}")
                for m in SERVICE.methods_by_name
            },
            [],
        )
        for c in clients
    ]
    for start in range(0, len(calls), _TURN):
        for stubs, times in lanes:
            for method, request in calls[start : start + _TURN]:
                began = time.perf_counter()
                stubs[method](request, timeout=5)
                times.append(time.perf_counter() - began)
    return [Timing(sum(times), sorted(times)[int(len(times) * 0.99)]) for _, times in lanes]
