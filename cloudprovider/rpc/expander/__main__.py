"""The expander's process: it listens, reads requests, and exits with the main process."""

import contextlib
import itertools
import os
import socket
import ssl
import threading
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from typing import BinaryIO

from cloudprovider.errors import UnavailableError
from cloudprovider.rpc.expander import requests
from cloudprovider.rpc.expander.connection import LONGEST_CALL, Connection, deadline, interrupt
from cloudprovider.rpc.expander.requests import read_question
from cloudprovider.rpc.link import Link, run_child
from cloudprovider.rpc.messages import Credentials, Outcome
from cloudprovider.rpc.wire import expander_pb2 as pb

PATH = f"/{pb.DESCRIPTOR.services_by_name['Expander'].full_name}/BestOptions"
MOST_CONNECTIONS = 8
"""Each has one call at a time. A further one closes the one that was used longest ago."""


class Listener:
    def __init__(self, main: Link, credentials: Credentials) -> None:
        self._main = main
        self._context = _context(credentials)
        self._lock = threading.Lock()
        self._connections = OrderedDict[ssl.SSLSocket, None]()
        self._threads = threading.Semaphore(MOST_CONNECTIONS)
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Outcome]] = {}

    def apply(self, message: object) -> None:
        """Take in one message from the main process."""
        match message:
            case Credentials():
                self._context = _context(message)
            case Outcome() if waiter := self._waiting.get(message.number):
                waiter.set_result(message)

    def accept(self, server: socket.socket) -> None:
        while True:
            with contextlib.suppress(OSError):
                plain, (host, *_) = server.accept()
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                sock = self._context.wrap_socket(
                    plain, server_side=True, do_handshake_on_connect=False
                )
                self._make_room()
                with self._lock:
                    self._connections[sock] = None
                threading.Thread(target=self._serve, args=[sock, host], daemon=True).start()

    def _make_room(self) -> None:
        """Refusing the newcomer would let idle connections lock the autoscaler out."""
        if self._threads.acquire(blocking=False):
            return
        with self._lock:
            if oldest := next(iter(self._connections), None):
                interrupt(oldest)
        self._threads.acquire()

    def _serve(self, sock: ssl.SSLSocket, caller: str) -> None:
        try:
            with contextlib.suppress(OSError):
                with deadline(sock):
                    sock.do_handshake()
                Connection(sock, PATH, partial(self._call, sock, caller)).serve()
        finally:
            with self._lock:
                del self._connections[sock]
                sock.close()
            self._threads.release()

    def _call(self, sock: ssl.SSLSocket, caller: str, request: BinaryIO, length: int) -> bytes:
        with self._lock:
            self._connections.move_to_end(sock)
        question = read_question(request, length)
        number = next(self._numbers)
        waiter = self._waiting[number] = Future[Outcome]()
        try:
            self._main.send(requests.Call(number, question, caller))
            outcome = waiter.result(LONGEST_CALL / 2)
        except TimeoutError:
            raise UnavailableError("the options could not be ranked in time") from None
        finally:
            del self._waiting[number]
        if outcome.code != "OK":
            raise UnavailableError(outcome.message)
        return outcome.reply


def serve(start: requests.Start, main: Link, incoming: Iterator[object]) -> None:
    listener = Listener(main, start.credentials)
    try:
        server = _listen(start.host, start.port)
    except OSError:
        return
    main.send(server.getsockname()[1])
    threading.Thread(target=listener.accept, args=[server], daemon=True).start()
    for message in incoming:
        listener.apply(message)


def _listen(host: str, port: int) -> socket.socket:
    # As on the provider's port, any address means those of IPv6 too.
    if host in ("0.0.0.0", "::") and socket.has_dualstack_ipv6():
        return socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    )


def _context(credentials: Credentials) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.set_alpn_protocols(["h2"])
    with _as_path(credentials.chain) as chain, _as_path(credentials.key) as key:
        context.load_cert_chain(chain, key)
    return context


@contextlib.contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """The ssl module reads only files, and a key must not be written to a disk."""
    reader, writer = os.pipe()

    def write() -> None:
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(content)

    threading.Thread(target=write, daemon=True).start()
    with os.fdopen(reader, "rb"):
        yield f"/dev/fd/{reader}"


if __name__ == "__main__":
    run_child(serve)
