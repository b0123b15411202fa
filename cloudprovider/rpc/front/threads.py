"""Keeps threads free for new calls, however many callers are silent.

grpcio gives a call its thread before the request has arrived, and a stream keeps its thread until
the caller ends it. Refusing new calls at a limit would let such calls shut out every read, and a
timeout would let them do so until it expires. So when threads run short, the call that has waited
longest for its caller is cancelled. No change has been started for such a call.

A handler can cancel only a call whose context it has, and grpcio passes the context of a unary call
only with its request. So each method is served as a stream of requests, which is the same on the
wire.
"""

import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import grpc

if TYPE_CHECKING:
    MethodHandler = grpc.RpcMethodHandler[Any, Any]

Requests = Iterator[Any]


class ThreadGuard(grpc.ServerInterceptor):
    """Cancels silent calls while more than `limit` calls hold a thread."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._silent: dict[grpc.ServicerContext, None] = {}
        """Oldest first."""
        self._working = 0
        self._handlers: dict[str, MethodHandler] = {}

    def intercept_service(
        self,
        continuation: "Callable[[grpc.HandlerCallDetails], MethodHandler | None]",
        handler_call_details: grpc.HandlerCallDetails,
    ) -> "MethodHandler | None":
        method = handler_call_details.method
        if method not in self._handlers and (handler := continuation(handler_call_details)):
            self._handlers[method] = self._guarded(handler)
        return self._handlers.get(method)

    def cancel_silent_calls(self) -> None:
        with self._lock:
            silent = list(self._silent)
        for context in silent:
            context.cancel()

    def _guarded(self, handler: "MethodHandler") -> "MethodHandler":
        behavior: Any = handler.unary_unary or handler.unary_stream or handler.stream_stream

        def unary(requests: Requests, context: grpc.ServicerContext) -> object:
            self._add_silent(context)
            try:
                request = _first(requests, context)
            finally:
                was_cancelled = not self._remove_silent(context)
            if was_cancelled:
                context.abort(grpc.StatusCode.CANCELLED, "the request came too late")
            with self._lock:
                self._working += 1
            try:
                return behavior(request, context)
            finally:
                with self._lock:
                    self._working -= 1

        def stream(requests: Requests, context: grpc.ServicerContext) -> Iterator[object]:
            self._add_silent(context)
            try:
                argument = requests if handler.request_streaming else _first(requests, context)
                yield from behavior(argument, context)
            finally:
                self._remove_silent(context)

        codecs = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, *codecs)
        return grpc.stream_unary_rpc_method_handler(unary, *codecs)

    def _add_silent(self, context: grpc.ServicerContext) -> None:
        with self._lock:
            self._silent[context] = None
            if len(self._silent) + self._working <= self._limit:
                return
            oldest = next(iter(self._silent))
            del self._silent[oldest]
        oldest.cancel()

    def _remove_silent(self, context: grpc.ServicerContext) -> bool:
        """False if the call was cancelled to make room."""
        with self._lock:
            return self._silent.pop(context, False) is None


def _first(requests: Requests, context: grpc.ServicerContext) -> object:
    request = next(requests, None)
    if request is None:
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "this method needs one request message")
    return request
