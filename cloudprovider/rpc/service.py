"""The 15 RPCs, as the front serves them: reads from its table, the rest by forwarding.

Handlers take and return encoded bytes, so a read costs one small parse and one look-up.
"""

import asyncio
import functools
import itertools
import time
from bisect import bisect_left
from collections.abc import Awaitable, Callable
from typing import NoReturn

import grpc
from google.protobuf.message import DecodeError

from cloudprovider.errors import ProviderError
from cloudprovider.model import GroupOptions
from cloudprovider.rpc import codec, link
from cloudprovider.rpc.table import Table
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["CloudProvider"].full_name
LONGEST_CALL = 20.0
"""Seconds. It stands in for a deadline that is absent or further off."""

_FORWARDED = (
    "NodeGroupIncreaseSize",
    "NodeGroupDeleteNodes",
    "NodeGroupDecreaseTargetSize",
    "PricingNodePrice",
    "PricingPodPrice",
)
_NOT_OURS = pb.NodeGroupForNodeResponse(nodeGroup=pb.NodeGroup()).SerializeToString()
_MALFORMED = "the request is not valid protobuf for this method"
_LATE = (
    "the cloud did not answer before the deadline, so the outcome is unknown; "
    "NodeGroupTargetSize will show it"
)

Context = grpc.aio.ServicerContext[bytes, bytes]
Handler = Callable[[bytes, Context], Awaitable[bytes]]


class Service:
    def __init__(self, start: link.Start, send: Callable[[object], None]) -> None:
        self.table = Table()
        self.tallies: dict[str, link.Tally] = {}
        self.credentials = start.credentials
        self._start = start
        self._send = send
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[link.Outcome]] = {}
        self._groups_with_lookalikes: set[str] = set()

    def handlers(self) -> dict[str, "grpc.RpcMethodHandler[bytes, bytes]"]:
        label = pb.GPULabelResponse(label=self._start.gpu_label).SerializeToString()
        gpu_types = codec.encode_gpu_types(self._start.gpu_types)
        group = self.table.group
        id_of = pb.NodeGroupNodesRequest.FromString  # The three requests have the same shape.
        reads: dict[str, Callable[[bytes], bytes]] = {
            "Refresh": self._refresh,
            "NodeGroups": lambda _: self.table.listing(),
            "NodeGroupForNode": self._group_for_node,
            "NodeGroupTargetSize": lambda request: group(id_of(request).id).target_size,
            "NodeGroupNodes": lambda request: group(id_of(request).id).nodes,
            "NodeGroupTemplateNodeInfo": lambda request: group(id_of(request).id).template,
            "NodeGroupGetOptions": self._options,
            # These work before the fleet is ready, because the autoscaler asks only once.
            "GPULabel": lambda _: label,
            "GetAvailableGPUTypes": lambda _: gpu_types,
            # It comes at every restart of the autoscaler, which needs us again afterwards.
            "Cleanup": lambda _: b"",
        }
        handlers = {method: self._reader(method, read) for method, read in reads.items()}
        handlers |= {method: self._forwarder(method) for method in _FORWARDED}
        return {name: grpc.unary_unary_rpc_method_handler(each) for name, each in handlers.items()}

    def settle(self, outcome: link.Outcome) -> None:
        waiter = self._waiting.get(outcome.number)
        if waiter and not waiter.done():
            waiter.set_result(outcome)

    def _refresh(self, _: bytes) -> bytes:
        self.table.begin_loop()
        self._send(link.LoopBegan())
        return b""

    def _group_for_node(self, request: bytes) -> bytes:
        self.table.require_ready()
        node = pb.NodeGroupForNodeRequest.FromString(request).node
        if owner := self.table.by_provider_id.get(node.providerID):
            return owner.group
        twin = self.table.by_machine_name.get(node.name.partition(".")[0])
        if twin and node.providerID and twin.group_id not in self._groups_with_lookalikes:
            self._groups_with_lookalikes.add(twin.group_id)
            self._send(link.Lookalike(twin.group_id, node.name, node.providerID))
        return _NOT_OURS

    def _options(self, request: bytes) -> bytes:
        group_id = pb.NodeGroupAutoscalingOptionsRequest.FromString(request).id
        options = self.table.group(group_id).options
        # An empty reply means "use your defaults", and loses none of them as an echo would.
        return b"" if options is None else _merged_options(options, request)

    def _reader(self, method: str, read: Callable[[bytes], bytes]) -> Handler:
        tally = self.tallies[method] = link.Tally()

        async def handle(request: bytes, context: Context) -> bytes:
            began = time.perf_counter()
            try:
                if self.credentials and self.credentials.allowed_clients:
                    await self._admit(context, tally)
                return read(request)
            except ProviderError as error:
                await _fail(context, tally, error.code, str(error))
            except DecodeError:
                await _fail(context, tally, "INVALID_ARGUMENT", _MALFORMED)
            finally:
                _count(tally, began)

        return handle

    def _forwarder(self, method: str) -> Handler:
        tally = self.tallies[method] = link.Tally()

        async def handle(request: bytes, context: Context) -> bytes:
            began = time.perf_counter()
            try:
                await self._admit(context, tally)
                outcome = await self._forward(method, request, context)
                if outcome.code != "OK":
                    await _fail(context, tally, outcome.code, outcome.message)
                return outcome.reply
            finally:
                _count(tally, began)

        return handle

    async def _forward(self, method: str, request: bytes, context: Context) -> link.Outcome:
        remaining = context.time_remaining()
        remaining = LONGEST_CALL if remaining is None else min(remaining, LONGEST_CALL)
        # The provider gets the earlier limit, so that its better message usually wins. Ours
        # holds whatever the provider does.
        margin = min(0.25, remaining / 8)
        deadline = time.monotonic() + remaining - 2 * margin
        names = _client_names(context)
        caller = f"{names[0]} at {context.peer()}" if names else context.peer()
        number = next(self._numbers)
        waiter = self._waiting[number] = asyncio.Future[link.Outcome]()
        self._send(link.Call(number, method, request, deadline, caller))
        try:
            return await asyncio.wait_for(waiter, remaining - margin)
        except TimeoutError:
            return link.Outcome(number, "UNAVAILABLE", message=_LATE)
        finally:
            del self._waiting[number]

    async def _admit(self, context: Context, tally: link.Tally) -> None:
        allowed = self.credentials.allowed_clients if self.credentials else None
        if allowed and allowed.isdisjoint(names := _client_names(context)):
            message = f"none of the client's names {names[:5]} is in server.tls.allowed_clients"
            await _fail(context, tally, "PERMISSION_DENIED", message)


@functools.lru_cache(maxsize=4096)
def _merged_options(options: GroupOptions, request: bytes) -> bytes:
    return codec.encode_options(options, pb.NodeGroupAutoscalingOptionsRequest.FromString(request))


def _client_names(context: Context) -> list[str]:
    properties = context.auth_context()
    return [
        name.decode(errors="replace")
        for kind in ("x509_common_name", "x509_subject_alternative_name")
        for name in properties.get(kind, ())
    ]


def _count(tally: link.Tally, began: float) -> None:
    seconds = time.perf_counter() - began
    tally.seconds += seconds
    tally.buckets[bisect_left(link.LATENCY_BUCKETS, seconds)] += 1


async def _fail(context: Context, tally: link.Tally, code: str, message: str) -> NoReturn:
    tally.failures[code] = tally.failures.get(code, 0) + 1
    # The message travels in a header, and clients drop a reply whose headers pass 8 KiB.
    await context.abort(grpc.StatusCode[code], message.encode()[:2000].decode(errors="ignore"))
