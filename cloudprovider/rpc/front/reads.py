"""The RPCs that the front answers by itself.

Handlers take and return encoded bytes, so a read costs one small parse and one look-up. The
caller, `Service`, holds a lock.
"""

import functools
from collections.abc import Callable

import grpc

from cloudprovider.kubernetes.census import CensusTaker
from cloudprovider.kubernetes.nodes import SIMULATED_PREFIX, addresses_of
from cloudprovider.model import GroupOptions
from cloudprovider.rpc import codec, messages
from cloudprovider.rpc.front.options import CallOrder, withholds
from cloudprovider.rpc.front.table import Table
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb

_LARGEST_CACHED_REQUEST = 1024  # The autoscaler's GetOptions requests have about 250 bytes.
_NOT_OURS = pb.NodeGroupForNodeResponse(nodeGroup=pb.NodeGroup()).SerializeToString()
# Sending the autoscaler's defaults back would lose those that the protocol has no field for.
_USE_YOUR_DEFAULTS = b""

Handler = Callable[[bytes, grpc.ServicerContext], bytes]


class Reads:
    def __init__(
        self,
        start: messages.Start,
        table: Table,
        census: CensusTaker,
        send: Callable[[object], None],
    ) -> None:
        self._start = start
        self._table = table
        self._census = census
        self._send = send
        self._call_order = CallOrder()
        """Kept only for groups that have options."""
        self._groups_lacking_gpu_label: set[str] = set()
        self._looping_peer = ""
        """It has begun a loop, and has not yet asked for any group's options."""
        self._provision_time: float | None = None

    def handlers(self) -> dict[str, Handler]:
        label = pb.GPULabelResponse(label=self._start.gpu_label).SerializeToString()
        gpu_types = codec.encode_gpu_types(self._start.gpu_types)
        return {
            "Refresh": self._refresh,
            "NodeGroups": lambda *_: self._table.listing(),
            "NodeGroupForNode": self._group_for_node,
            "NodeGroupTargetSize": self._target_size,
            "NodeGroupNodes": lambda request, _: self._group(request).nodes,
            "NodeGroupTemplateNodeInfo": lambda request, _: self._group(request).template,
            "NodeGroupGetOptions": self._options,
            # These work before the fleet is ready, because the autoscaler asks only once.
            "GPULabel": lambda *_: label,
            "GetAvailableGPUTypes": lambda *_: gpu_types,
            # The autoscaler calls this whenever it restarts, so nothing may be shut down.
            "Cleanup": lambda *_: b"",
        }

    def _group(self, request: bytes) -> messages.Replies:
        # TargetSize, Nodes and TemplateNodeInfo have requests of the same shape.
        return self._table.group(pb.NodeGroupNodesRequest.FromString(request).id)

    def _refresh(self, _: bytes, context: grpc.ServicerContext) -> bytes:
        self._table.begin_loop()
        if census := self._census.begin_loop(context.peer()):
            self._send(census)
        self._call_order.begin_loop(context.peer())
        self._send(messages.LoopBegan(self._provision_time))
        self._looping_peer = context.peer()
        return b""

    def _target_size(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        group = self._group(request)
        if group.options:
            self._call_order.of(context.peer(), group.group_id).target_size()
        return self._table.target_size(group.group_id)

    def _group_for_node(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        self._table.require_ready()
        node = pb.NodeGroupForNodeRequest.FromString(request).node
        name, provider_id = node.name, node.providerID
        if name and name == provider_id:
            self._census.unregistered(context.peer(), provider_id)
        elif name and not _is_simulated(node):
            self._census.node(context.peer(), name, provider_id, addresses_of(node.annotations))
        owner = self._table.by_provider_id(provider_id)
        if owner is None or name in owner.disowned:
            return _NOT_OURS
        if owner.options:
            calls = self._call_order.of(context.peer(), owner.group_id)
            if _is_unregistered(node):
                calls.unregistered_node()
            elif not _is_simulated(node):
                calls.registered_node()
        if owner.needing_gpu_label:
            self._check_gpu_label(node, owner)
        return owner.group

    def _check_gpu_label(self, node: pb.ExternalGrpcNode, owner: messages.Replies) -> None:
        if (
            owner.group_id not in self._groups_lacking_gpu_label
            and node.providerID in owner.needing_gpu_label
            and self._start.gpu_label not in node.labels
            and not (_is_unregistered(node) or _is_simulated(node))
        ):
            self._groups_lacking_gpu_label.add(owner.group_id)
            self._send(messages.MissingGpuLabel(owner.group_id, node.name))

    def _options(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        parsed = pb.NodeGroupAutoscalingOptionsRequest.FromString(request)
        group = self._table.group(parsed.id)
        if self._looping_peer and self._looping_peer == context.peer():
            self._looping_peer, self._provision_time = "", codec.decode_provision_time(parsed)
        if group.options is None:
            return _USE_YOUR_DEFAULTS
        merge = _merged_options if len(request) > _LARGEST_CACHED_REQUEST else _cached_options
        reply, defaults = merge(group.options, request)
        if defaults:
            purpose = self._call_order.of(context.peer(), group.group_id).options()
            if withholds(purpose, group.options, defaults, group.node_states):
                return _USE_YOUR_DEFAULTS
        return reply


def _is_unregistered(node: pb.ExternalGrpcNode) -> bool:
    """The autoscaler makes up a node for a machine that has none, and names it after the id."""
    return node.name in ("", node.providerID) and not node.labels


def _is_simulated(node: pb.ExternalGrpcNode) -> bool:
    """Such a node may be a copy of a real one, with its provider id."""
    return node.name.startswith(SIMULATED_PREFIX)


def _merged_options(options: GroupOptions, encoded: bytes) -> tuple[bytes, GroupOptions | None]:
    """The reply, and the caller's default times if options would zero its start-up time."""
    request = pb.NodeGroupAutoscalingOptionsRequest.FromString(encoded)
    return codec.encode_options(options, request), codec.decode_default_times(request)


_cached_options = functools.lru_cache(maxsize=4096)(_merged_options)
