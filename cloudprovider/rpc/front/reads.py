"""The RPCs that the front answers by itself.

Handlers take and return encoded bytes, so a read costs one small parse and one look-up. The
caller, `Service`, holds a lock.
"""

import functools
from collections.abc import Callable

import grpc

from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.census import CensusTaker
from cloudprovider.kubernetes.nodes import SIMULATED_PREFIX, addresses_of
from cloudprovider.model import GroupOptions
from cloudprovider.rpc import codec, messages, refusals
from cloudprovider.rpc.front.options import CallOrder, withholds
from cloudprovider.rpc.messages import Replies
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.runtime.owners import OwnerIndex

_LARGEST_CACHED_REQUEST = 1024  # The autoscaler's GetOptions requests have about 250 bytes.
_NOT_OURS = pb.NodeGroupForNodeResponse(nodeGroup=pb.NodeGroup()).SerializeToString()
# Sending the autoscaler's defaults back would lose those that the protocol has no field for.
_USE_YOUR_DEFAULTS = b""

Handler = Callable[[bytes, grpc.ServicerContext], bytes]


class Table:
    """The encoded replies that the front serves, indexed by each key that calls ask with.

    It has no lock of its own: the caller, `Service`, holds one.
    """

    def __init__(self) -> None:
        self.ready = False
        self._provider_ids = OwnerIndex()
        self._groups: dict[str, Replies] = {}
        self._listing: bytes | None = None
        # The autoscaler abandons its loop if a listed group fails a read. So a group that is
        # removed keeps its last replies until the next loop begins.
        self._ids_in_loop: set[str] = set()
        self._removed_in_loop: dict[str, Replies] = {}
        self._last_listed: dict[str, Replies] | None = None
        """The groups as NodeGroups last listed them in this loop. None before the first loop."""
        self._changed_in_loop: set[str] = set()

    def put(self, replies: Replies) -> None:
        self._listing = None
        self._groups[replies.group_id] = replies
        self._provider_ids.assign(replies.group_id, replies.provider_ids)
        if replies.leaving:
            self._groups[replies.leaving.group_id] = replies.leaving
        else:
            self._groups.pop(marks.leaving_id(replies.group_id), None)

    def remove(self, group_id: str) -> None:
        self._listing = None
        self._provider_ids.assign(group_id, ())
        self._groups.pop(marks.leaving_id(group_id), None)
        last = self._groups.pop(group_id, None)
        if last and group_id in self._ids_in_loop:
            self._removed_in_loop[group_id] = last

    def begin_loop(self) -> None:
        self.require_ready()
        self._removed_in_loop.clear()
        self._ids_in_loop = set(self._groups)
        self._last_listed = {}

    def listing(self) -> bytes:
        self.require_ready()
        if self._listing is None:
            # Concatenated protobuf messages parse as one, with their repeated fields joined.
            self._listing = b"".join(self._groups[key].group for key in sorted(self._groups))
            self._ids_in_loop.update(self._groups)
        if self._last_listed is not None:
            self._last_listed = self._groups.copy()
            self._changed_in_loop.clear()
        return self._listing

    def target_size(self, group_id: str) -> bytes:
        now = self.group(group_id)
        listed = self._last_listed.get(group_id) if self._last_listed else None
        # The autoscaler keeps each minimum for a whole loop, and grows a group that is below it.
        # Under a hold the minimum follows the size. If someone shrinks such a group in mid-loop,
        # the new size beside the old minimum would make the autoscaler buy the machines back.
        if (
            listed
            and group_id not in self._changed_in_loop
            and max(now.size, now.min_size) < listed.min_size <= listed.size
        ):
            return listed.target_size
        return now.target_size

    def was_listed(self, group_id: str, increase: int) -> bool:
        """Whether this loop's listing offered room for such an increase."""
        listed = self._last_listed.get(group_id) if self._last_listed else None
        now = self._groups.get(group_id) or self._removed_in_loop.get(group_id)
        # The autoscaler keeps the maximum for the whole loop, and asks for the size afresh.
        return bool(listed and now and now.size + increase <= listed.max_size)

    def acknowledge(self, group_id: str) -> None:
        """The group's size must show at once, since a caller has changed it."""
        # A group of leaving nodes is held by its minimum, and must not be grown back to that.
        if group_id in (self._last_listed or ()) and group_id == marks.origin_id(group_id):
            self._changed_in_loop.add(group_id)

    def group(self, group_id: str) -> Replies:
        self.require_ready()
        if replies := self._groups.get(group_id) or self._removed_in_loop.get(group_id):
            return replies
        # It asks about the group of a leaving node before that is listed, and after it has gone.
        origin = marks.origin_id(group_id)
        if replies := self._groups.get(origin) or self._removed_in_loop.get(origin):
            return codec.encode_leaving(origin, replies.template)
        raise refusals.no_such_group(group_id, self._groups)

    def by_provider_id(self, provider_id: str) -> Replies | None:
        return self._groups.get(self._provider_ids.owner(provider_id) or "")

    def require_ready(self) -> None:
        if not self.ready:
            raise refusals.not_ready()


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
        is_leaving = marks.is_leaving(node.annotations)
        if name and name == provider_id:
            self._census.unregistered(context.peer(), provider_id)
        elif name and not _is_simulated(node):
            addresses = addresses_of(node.annotations)
            self._census.node(context.peer(), name, provider_id, addresses, is_leaving)
        owner = self._table.by_provider_id(provider_id)
        if owner is None or name in owner.disowned:
            return _NOT_OURS
        if owner.leaving and not node.labels:  # It is no real Node, and so could show no mark.
            is_leaving |= provider_id in owner.leaving.provider_ids
        if is_leaving:
            owner = self._table.group(marks.leaving_id(owner.group_id))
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
