"""Serves one unary gRPC method on one HTTP/2 connection, a call at a time.

The handler reads the request from a stream. Nothing is read ahead of it, so TCP holds the sender
back, and a request of any size takes little memory.

The autoscaler sends 16 kB a frame, and h2 takes half a second over 250 MB of those. So the frames
in the middle of a request, which hold its bytes and nothing else, go straight to the handler. h2
sees all the others. It does not count those bytes, so they are credited to the sender here.
"""

import contextlib
import io
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO
from urllib.parse import quote

from google.protobuf.message import DecodeError
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error, StreamClosedError
from h2.settings import SettingCodes, Settings
from hyperframe.frame import DataFrame, WindowUpdateFrame

from cloudprovider.errors import ProviderError
from cloudprovider.rpc import refusals
from cloudprovider.rpc.expander.requests import TooLargeError

LARGEST_REQUEST = 2**30
LONGEST_CALL = 10.0
"""Seconds. The autoscaler gives up after five."""

_PREFIX = struct.Struct(">?I")  # Whether the message is compressed, and its length.
_PREFACE_SIZE = 24
_FRAME_HEADER = struct.Struct(">BHBBI")  # The length in two parts, type, flags and stream.
_WINDOW = LARGEST_REQUEST + 2**20  # So that no request needs more.
_CREDIT_EVERY = 2**24
_BUFFER = 2**16
_HEADERS = [(":status", "200"), ("content-type", "application/grpc")]
_CODES = {"INVALID_ARGUMENT": 3, "RESOURCE_EXHAUSTED": 8, "UNIMPLEMENTED": 12, "UNAVAILABLE": 14}

Handler = Callable[[BinaryIO, int], bytes]
"""From a request and its length to the reply. It may raise ProviderError or DecodeError."""


class Connection:
    def __init__(self, sock: socket.socket, path: str, handler: Handler) -> None:
        self._socket = sock
        self._path = path
        self._handler = handler
        self._input = sock.makefile("rb", _BUFFER)
        self._stream_id = 0
        """Of the latest call."""
        self._uncredited = 0
        self._h2 = H2Connection(H2Configuration(client_side=False))
        self._h2.local_settings = Settings(
            client=False,
            initial_values={
                SettingCodes.MAX_CONCURRENT_STREAMS: 1,
                SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW,
                SettingCodes.MAX_HEADER_LIST_SIZE: _BUFFER,
            },
        )
        self._events = self._receive()

    def serve(self) -> None:
        """Until the client closes, breaks the protocol, or is too slow with a call."""
        with self._input, contextlib.suppress(OSError, H2Error):
            self._h2.initiate_connection()
            self._h2.increment_flow_control_window(_WINDOW)
            self._flush()
            for event in self._events:
                if isinstance(event, events.RequestReceived):
                    self._stream_id = event.stream_id
                    # StreamClosedError means that the caller has given up, or has no more to send.
                    with deadline(self._socket), contextlib.suppress(StreamClosedError):
                        self._call(event)
                    self._flush()

    def _call(self, request: events.RequestReceived) -> None:
        stream_id, chunks = request.stream_id, self._chunks(request.stream_id)
        try:
            if (b":path", self._path.encode()) not in request.headers:
                raise refusals.StatusError("UNIMPLEMENTED", f"this port serves only {self._path}")
            reply = self._answer(io.BufferedReader(_Body(filter(None, chunks)), _BUFFER))
        except DecodeError:
            self._refuse(stream_id, "INVALID_ARGUMENT", refusals.MALFORMED)
        except ProviderError as error:
            self._refuse(stream_id, error.code, str(error))
        else:
            self._h2.send_headers(stream_id, _HEADERS)
            self._h2.send_data(stream_id, _PREFIX.pack(False, len(reply)) + reply)
            self._h2.send_headers(stream_id, [("grpc-status", "0")], end_stream=True)
        self._h2.reset_stream(stream_id)  # In case it is still sending.

    def _answer(self, body: BinaryIO) -> bytes:
        if len(prefix := body.read(_PREFIX.size)) < _PREFIX.size:
            raise DecodeError
        is_compressed, length = _PREFIX.unpack(prefix)
        if is_compressed:
            raise refusals.StatusError("UNIMPLEMENTED", "the request is compressed; send it plain")
        if length > LARGEST_REQUEST:
            raise TooLargeError(LARGEST_REQUEST, "bytes")
        return self._handler(body, length)

    def _refuse(self, stream_id: int, code: str, message: str) -> None:
        status = [("grpc-status", str(_CODES[code])), ("grpc-message", quote(message, " /:;,"))]
        self._h2.send_headers(stream_id, [*_HEADERS, *status], end_stream=True)

    def _chunks(self, stream_id: int) -> Iterator[bytes]:
        for event in self._events:
            match event:
                case bytes():
                    yield event
                case events.DataReceived() if event.stream_id == stream_id:
                    yield event.data
                case events.StreamEnded() | events.StreamReset() if event.stream_id == stream_id:
                    return

    def _receive(self) -> Iterator[events.Event | bytes]:
        self._h2.receive_data(self._input.read(_PREFACE_SIZE))
        while len(header := self._input.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
            high, low, kind, flags, stream_id = _FRAME_HEADER.unpack(header)
            if (length := high << 16 | low) > self._h2.max_inbound_frame_size:
                return
            payload = self._input.read(length)
            if kind == DataFrame.type and not flags and stream_id == self._stream_id > 0:
                self._uncredited += length
                if self._uncredited >= _CREDIT_EVERY:
                    self._socket.sendall(WindowUpdateFrame(0, self._uncredited).serialize())
                    self._uncredited = 0
                yield payload
                continue
            for event in self._h2.receive_data(header + payload):
                if isinstance(event, events.DataReceived):
                    self._h2.acknowledge_received_data(event.flow_controlled_length, stream_id)
                yield event
            self._flush()

    def _flush(self) -> None:
        if data := self._h2.data_to_send():
            self._socket.sendall(data)


@contextlib.contextmanager
def deadline(sock: socket.socket) -> Iterator[None]:
    """Breaks the connection if the block takes too long. A timeout would cover only one read."""
    timer = threading.Timer(LONGEST_CALL, interrupt, [sock])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def interrupt(sock: socket.socket) -> None:
    """Any thread may call. It acts below TLS, whose state belongs to the connection's thread."""
    with contextlib.suppress(OSError):
        socket.socket.shutdown(sock, socket.SHUT_RDWR)


class _Body(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count
