"""The front process: it listens, holds the TLS credentials, and lives as long as its link."""

import asyncio
import pickle
import signal
import socket
import sys

import grpc
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cloudprovider.rpc import link
from cloudprovider.rpc.service import LONGEST_CALL, SERVICE, Service

# gRPC shares ports by default, so a second server would silently take half of the calls.
_OPTIONS = [("grpc.so_reuseport", 0)]


class Front:
    def __init__(self, start: link.Start, writer: asyncio.StreamWriter) -> None:
        self._start = start
        self._writer = writer
        self._service = Service(start, self._send)
        self._health = health.aio.HealthServicer()
        self._server = grpc.aio.server(options=_OPTIONS)
        self._stop = asyncio.Event()

    async def serve(self, reader: asyncio.StreamReader) -> None:
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE, self._service.handlers())]
        )
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        await self._set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
        try:
            port = self._listen()
        except RuntimeError:
            self._send(link.Started(None))
            return
        await self._server.start()
        self._send(link.Started(port))
        # Outcomes must go on arriving while the calls in flight finish.
        follower = asyncio.create_task(self._follow(reader))
        await self._stop.wait()
        await self._health.enter_graceful_shutdown()
        await self._server.stop(None if follower.done() else LONGEST_CALL)
        follower.cancel()

    def _listen(self) -> int:
        in_use = self._start.credentials
        if in_use is None:
            return self._server.add_insecure_port(self._start.address)

        def at_handshake() -> grpc.ServerCertificateConfiguration | None:
            nonlocal in_use
            latest = self._service.credentials
            if latest is None or latest is in_use:
                return None
            in_use = latest
            return _configuration(latest)

        credentials = grpc.dynamic_ssl_server_credentials(
            _configuration(in_use),
            at_handshake,  # type: ignore[arg-type]  # The stubs omit None, for "no change".
            require_client_authentication=True,
        )
        return self._server.add_secure_port(self._start.address, credentials)

    async def _follow(self, reader: asyncio.StreamReader) -> None:
        try:
            while message := await _receive(reader):
                await self._apply(message)
                await asyncio.sleep(0)  # A burst of messages must not hold up a call.
        finally:
            # Nobody keeps the replies current any more, and stale ones must not be served.
            self._stop.set()
        await self._server.stop(None)

    async def _apply(self, message: object) -> None:
        match message:
            case link.Replies():
                self._service.table.put(message)
            case link.Removed():
                self._service.table.remove(message.group_id)
            case link.Outcome():
                self._service.settle(message)
            case link.Credentials():
                self._service.credentials = message
            case link.TalliesWanted():
                self._send(link.Tallies(self._service.tallies))
            case link.Ready():
                self._service.table.ready = True
                await self._set_health(health_pb2.HealthCheckResponse.SERVING)
            case link.Stop():
                self._stop.set()

    async def _set_health(self, status: int) -> None:
        for name in ("", SERVICE):
            await self._health.set(name, status)

    def _send(self, message: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(link.frame(message))


def _configuration(credentials: link.Credentials) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration(
        [(credentials.key, credentials.chain)], credentials.authorities
    )


async def _receive(reader: asyncio.StreamReader) -> object:
    """The next message, or None once the main process has gone."""
    try:
        (size,) = link.HEADER.unpack(await reader.readexactly(link.HEADER.size))
        return pickle.loads(await reader.readexactly(size))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None


async def _run(descriptor: int) -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=descriptor))
    start = await _receive(reader)
    if isinstance(start, link.Start):
        await Front(start, writer).serve(reader)
    writer.close()


if __name__ == "__main__":
    # A terminal or systemd signals both processes, but the main one decides when to stop.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    uvloop.run(_run(int(sys.argv[1])))
