"""The messages between the main process and the front, and how they are framed.

They travel in order over one private socket pair. That order is why a read shows every
acknowledged change: a group's new `Replies` are sent before the change's `Outcome`.
"""

import contextlib
import pickle
import socket
import struct
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from cloudprovider.model import GroupOptions
from cloudprovider.status.calls import CallStats

_HEADER = struct.Struct("!I")


class Link:
    """One end. Any thread may send, and one may read."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._sending = threading.Lock()

    def send(self, message: object) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        # That the other process has gone shows in `messages`; a sender can do nothing about it.
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(_HEADER.pack(len(body)) + body)

    def messages(self) -> Iterator[object]:
        """Until the other process goes."""
        with self._socket.makefile("rb") as stream, contextlib.suppress(OSError):
            while len(header := stream.read(_HEADER.size)) == _HEADER.size:
                (size,) = _HEADER.unpack(header)
                if len(body := stream.read(size)) == size:
                    yield pickle.loads(body)

    def close(self) -> None:
        self._socket.close()


@dataclass(frozen=True, slots=True)
class Credentials:
    chain: bytes
    key: bytes = field(repr=False)
    authorities: bytes
    allowed_clients: frozenset[str]


@dataclass(frozen=True, slots=True)
class Start:
    """The first message to the front."""

    address: str
    credentials: Credentials | None
    gpu_label: str
    gpu_types: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Started:
    """The first message from the front."""

    port: int | None
    """None if it could not listen."""


@dataclass(frozen=True, slots=True)
class Replies:
    """One group's encoded reply to each read."""

    group_id: str
    group: bytes
    """A NodeGroup as field 1: NodeGroupForNode's reply, and one item of NodeGroups'."""
    target_size: bytes
    nodes: bytes
    template: bytes
    size: int
    min_size: int
    options: GroupOptions | None
    provider_ids: tuple[str, ...]
    machine_names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Removed:
    group_id: str


@dataclass(frozen=True, slots=True)
class Ready:
    """Every group has been sent."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Finish the calls in flight and exit."""


@dataclass(frozen=True, slots=True)
class Call:
    """A call that the front cannot answer by itself."""

    number: int
    method: str
    request: bytes
    deadline: float
    """On the monotonic clock, which the two processes share."""
    caller: str
    lookalikes: frozenset[str] = frozenset()
    """For a deletion: the machines that were just met as nodes, under other provider ids."""


@dataclass(frozen=True, slots=True)
class Outcome:
    number: int
    code: str = "OK"
    reply: bytes = b""
    message: str = ""
    changed: str = ""
    """The id of the group that the call has changed."""


@dataclass(frozen=True, slots=True)
class LoopBegan:
    """The autoscaler called Refresh."""


@dataclass(frozen=True, slots=True)
class IdMismatch:
    """A node that has the name of one of a group's machines, but another provider id."""

    group_id: str
    name: str
    provider_id: str


@dataclass(frozen=True, slots=True)
class TalliesWanted:
    """Asks for `Tallies`."""


@dataclass(frozen=True, slots=True)
class Tallies:
    by_method: Mapping[str, CallStats]
