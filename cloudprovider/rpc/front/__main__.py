"""The front process: it listens, holds the TLS credentials, and exits with the main process.

It uses threads. For one caller making one call at a time, grpcio's asyncio server is about as
fast, and markedly slower where waking a thread is slow, as on a busy virtual machine.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cloudprovider.rpc import messages
from cloudprovider.rpc.front.service import LARGEST_DELETION, LONGEST_CALL, PLACES, SERVICE, Service
from cloudprovider.rpc.front.threads import ThreadGuard
from cloudprovider.rpc.link import Link, run_child

_CALLS = PLACES + 100  # Reads find a thread even when forwarded calls take every place.
_THREADS = _CALLS + 50  # A new call needs a thread before it can cancel a silent one.
_SILENT_CALL_GRACE = 1.0  # Seconds that a stop leaves for a request that is on its way.
_HEALTH_NAMES = ("", SERVICE)

_OPTIONS = [
    # gRPC shares ports by default, so a second server would silently take half of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", LARGEST_DELETION),
    ("grpc.server_handshake_timeout_ms", 10_000),
    # By default gRPC cancels calls at random once 1,000 wait for Python, as in a large scale-down.
    ("grpc.server.max_pending_requests", 2 * _CALLS),
    ("grpc.server.max_pending_requests_hard_limit", 3 * _CALLS),
]


class Health(health.HealthServicer):
    """For the server as a whole and for its one service. Says NOT_SERVING until `set_serving`."""

    def __init__(self) -> None:
        super().__init__()
        for name in _HEALTH_NAMES:
            self.set(name, health_pb2.HealthCheckResponse.NOT_SERVING)

    def set_serving(self) -> None:
        for name in _HEALTH_NAMES:
            self.set(name, health_pb2.HealthCheckResponse.SERVING)

    def Watch(  # noqa: N802  # The name is gRPC's.
        self,
        request: health_pb2.HealthCheckRequest,
        context: grpc.ServicerContext,
        send_response_callback: Any = None,
    ) -> Any:
        # The library keeps every name that was ever watched, so all unknown ones share one.
        if request.service not in _HEALTH_NAMES:
            request = health_pb2.HealthCheckRequest(service="unknown")
        return super().Watch(request, context, send_response_callback)


def serve(start: messages.Start, main: Link, incoming: Iterator[object]) -> None:
    """Serve until `Stop`, or until the main process exits and the replies would go stale."""
    service, status = Service(start, main.send), Health()
    pool, guard = ThreadPoolExecutor(_THREADS), ThreadGuard(_CALLS)
    server = grpc.server(pool, interceptors=[guard], options=_OPTIONS)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE, service.handlers())]
    )
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection(
        [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    try:
        port = _listen(server, start.address, service)
    except RuntimeError:
        return
    main.send(port)  # Before any call can send a message.
    server.start()

    def receive() -> None:
        try:
            for message in incoming:
                if isinstance(message, messages.StatsRequest):
                    # Probes rely on the answer, so it needs what a call needs: a free thread.
                    pool.submit(service.apply, message)
                    continue
                service.apply(message)
                if isinstance(message, messages.Ready):
                    status.set_serving()
                    main.send(message)
                elif isinstance(message, messages.Stop):
                    # It returns at once, so outcomes go on arriving for the calls in flight.
                    status.enter_graceful_shutdown()
                    server.stop(LONGEST_CALL)
                    threading.Timer(_SILENT_CALL_GRACE, guard.cancel_silent_calls).start()
        finally:
            server.stop(None)

    threading.Thread(target=receive, daemon=True).start()
    server.wait_for_termination()


def _listen(server: grpc.Server, address: str, service: Service) -> int:
    in_use = service.credentials
    if in_use is None:
        return server.add_insecure_port(address)

    def at_handshake() -> grpc.ServerCertificateConfiguration | None:
        nonlocal in_use
        latest = service.credentials
        if latest is None or latest is in_use:
            return None
        in_use = latest
        return _configuration(latest)

    credentials = grpc.dynamic_ssl_server_credentials(
        _configuration(in_use),
        at_handshake,  # type: ignore[arg-type]  # The stubs omit None, for "no change".
        require_client_authentication=True,
    )
    return server.add_secure_port(address, credentials)


def _configuration(credentials: messages.Credentials) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration(
        [(credentials.key, credentials.chain)], credentials.authorities
    )


if __name__ == "__main__":
    run_child(serve)
