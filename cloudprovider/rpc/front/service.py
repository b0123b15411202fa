"""The 15 RPCs, as the front serves them: reads from its table, the rest by forwarding."""

import copy
import functools
import itertools
import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import cast

import grpc
from google.protobuf.message import DecodeError

from cloudprovider.errors import InvalidArgumentError, ProviderError, UnavailableError
from cloudprovider.kubernetes.census import CensusTaker
from cloudprovider.rpc import messages, refusals
from cloudprovider.rpc.front.reads import Handler, Reads, Table
from cloudprovider.rpc.messages import LATENCY_BUCKETS, CallStats
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb

PLACES = 2000
"""Each forwarded call holds a thread in both processes, and takes at least one place."""
_BYTES_PER_PLACE = 32 * 1024
_SHARE_OF_FREE = 4
SERVICE = pb.DESCRIPTOR.services_by_name["CloudProvider"].full_name
LONGEST_CALL = 20.0
"""Seconds. The deadline of a call that has none, or a later one."""

LARGEST_DELETION = 4 * 2**20
"""Bytes. It carries the labels and annotations of many nodes."""
_LARGEST_REQUEST = 2**20  # Any other carries one node or one pod at most.

_CHANGES = ("NodeGroupIncreaseSize", "NodeGroupDeleteNodes", "NodeGroupDecreaseTargetSize")
_FORWARDED = (*_CHANGES, "PricingNodePrice", "PricingPodPrice")
_LATE = (
    "the cloud did not answer before the deadline, so the outcome is unknown; "
    "NodeGroupTargetSize will show it"
)


class Admission:
    """Shares the room for forwarded calls among the groups.

    A fixed share would be too small for one large scale-down, or so large that two stuck groups
    take everything. So a group's share is a multiple of the room that is still free: one group can
    take four fifths of the room, the next four fifths of the rest, and so on.

    It has no lock of its own: the caller, `Service`, holds one.
    """

    def __init__(self) -> None:
        self._free = PLACES
        self._taken = Counter[str]()

    def admit(self, group_id: str, request: bytes) -> None:
        places = _places(request)
        if places > self._free or self._taken[group_id] >= _SHARE_OF_FREE * self._free:
            raise UnavailableError("too many changes are under way; nothing changed, try again")
        self._free -= places
        self._taken[group_id] += places

    def release(self, group_id: str, request: bytes) -> None:
        places = _places(request)
        self._free += places
        self._taken[group_id] -= places
        if not self._taken[group_id]:
            del self._taken[group_id]


def _places(request: bytes) -> int:
    return 1 + len(request) // _BYTES_PER_PLACE


class Service:
    def __init__(self, start: messages.Start, send: Callable[[object], None]) -> None:
        self._lock = threading.Lock()
        self._table = Table()
        self._stats: dict[str, CallStats] = {}
        self.credentials = start.credentials
        self._send = send
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[messages.Outcome]] = {}
        self._admission = Admission()
        self._census = CensusTaker()
        self._reads = Reads(start, self._table, self._census, send)

    def handlers(self) -> dict[str, "grpc.RpcMethodHandler[bytes, bytes]"]:
        answers = {method: self._locked(read) for method, read in self._reads.handlers().items()}
        answers |= {method: functools.partial(self._forward, method) for method in _FORWARDED}
        return {
            method: grpc.unary_unary_rpc_method_handler(self._handler(method, answer))
            for method, answer in answers.items()
        }

    def apply(self, message: object) -> None:
        """Take in one message from the main process."""
        with self._lock:
            match message:
                case messages.Replies():
                    self._table.put(message)
                case messages.Removed():
                    self._table.remove(message.group_id)
                case messages.Ready():
                    self._table.ready = True
                case messages.Credentials():
                    self.credentials = message
                case messages.Outcome() if waiter := self._waiting.get(message.number):
                    self._table.acknowledge(message.changed)
                    waiter.set_result(message)
                case messages.StatsRequest():
                    self._send(messages.Stats(copy.deepcopy(self._stats)))

    def _locked(self, read: Handler) -> Handler:
        def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
            with self._lock:
                return read(request, context)

        return answer

    def _handler(self, method: str, answer: Handler) -> Handler:
        """Adds what every call has: the client check, a size limit, status codes and statistics."""
        stats = self._stats[method] = CallStats()
        if method in _CHANGES:  # Prometheus sees no increase in a series that starts at 1.
            stats.failures.update(UNAVAILABLE=0, FAILED_PRECONDITION=0)
        largest = LARGEST_DELETION if method == "NodeGroupDeleteNodes" else _LARGEST_REQUEST

        def handle(request: bytes, context: grpc.ServicerContext) -> bytes:
            began, code = time.perf_counter(), None
            try:
                if self.credentials and self.credentials.allowed_clients:
                    _admit(context, self.credentials.allowed_clients)
                if len(request) > largest:
                    raise InvalidArgumentError(f"the request is over the limit of {largest} bytes")
                return answer(request, context)
            except ProviderError as error:
                code, message = error.code, str(error)
            except DecodeError:
                code, message = "INVALID_ARGUMENT", refusals.MALFORMED
            finally:
                seconds = time.perf_counter() - began
                with self._lock:
                    stats.seconds += seconds
                    stats.buckets[bisect_left(LATENCY_BUCKETS, seconds)] += 1
                    if code:
                        stats.failures[code] = stats.failures.get(code, 0) + 1
            # The message travels in a header, and clients drop a reply whose headers pass 8 KiB.
            details = message.encode()[:2000].decode(errors="ignore")
            return context.abort(grpc.StatusCode[code], details)

        return handle

    def _forward(self, method: str, request: bytes, context: grpc.ServicerContext) -> bytes:
        remaining = min(context.time_remaining(), LONGEST_CALL)
        # The provider's deadline is earlier than the front's, so the caller usually gets the
        # provider's more precise error. The front's applies even if the provider hangs.
        margin = min(0.25, remaining / 8)
        deadline = time.monotonic() + remaining - 2 * margin
        names = _client_names(context)
        caller = f"{names[0]} at {context.peer()}" if names else context.peer()
        # Each change has its id in the same field, and this type leaves a deletion's nodes
        # unparsed. Price requests count as one more group.
        is_change = method in _CHANGES
        change = pb.NodeGroupIncreaseSizeRequest.FromString(request if is_change else b"")
        group_id = change.id
        with self._lock:
            self._admission.admit(group_id, request)
            number = next(self._numbers)
            waiter = self._waiting[number] = Future[messages.Outcome]()
            # Ahead of the call, so that it is judged by all that the autoscaler has shown.
            if is_change and (census := self._census.news()):
                self._send(census)
            was_listed = self._table.was_listed(group_id, change.delta)
        is_autoscaler = is_change and _is_autoscaler(context)
        try:
            call = messages.Call(
                number, method, request, deadline, caller, is_autoscaler, was_listed
            )
            self._send(call)
            outcome = waiter.result(deadline + margin - time.monotonic())
        except TimeoutError:
            raise UnavailableError(_LATE) from None
        finally:
            with self._lock:
                del self._waiting[number]
                self._admission.release(group_id, request)
        if outcome.code != "OK":
            raise refusals.StatusError(outcome.code, outcome.message)
        return outcome.reply


def _admit(context: grpc.ServicerContext, allowed: frozenset[str]) -> None:
    if allowed.isdisjoint(names := _client_names(context)):
        message = f"none of the client's names {names[:5]} is in server.tls.allowed_clients"
        raise refusals.StatusError("PERMISSION_DENIED", message)


def _is_autoscaler(context: grpc.ServicerContext) -> bool:
    """People often borrow its certificate, but grpcurl puts its own name first."""
    return str(dict(context.invocation_metadata()).get("user-agent")).startswith("grpc-go/")


def _client_names(context: grpc.ServicerContext) -> list[str]:
    # The stubs say that each property is one value, but it is a list.
    properties = cast("Mapping[str, list[bytes]]", context.auth_context())
    return [
        name.decode(errors="replace")
        for kind in ("x509_common_name", "x509_subject_alternative_name")
        for name in properties.get(kind, ())
    ]
