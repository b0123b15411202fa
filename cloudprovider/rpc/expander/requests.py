"""Reads a BestOptions request from a stream, keeping only what the ranking needs.

Protobuf's library parses whole messages only. So the two outer levels, the request and its options,
are split into their fields here, and each pod and node goes to the library by itself.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from google.protobuf.message import DecodeError

from cloudprovider.errors import ProviderError
from cloudprovider.kubernetes.resources import accelerators_in, effective_requests
from cloudprovider.model import Resources
from cloudprovider.pools.ranking import NodeSize, Option, Question
from cloudprovider.rpc import codec
from cloudprovider.rpc.messages import Credentials
from cloudprovider.rpc.wire import expander_pb2 as pb
from cloudprovider.rpc.wire import kubernetes_pb2 as k8s

LARGEST_FIELD = 2 * 2**20
"""Bytes in one pod or node. Kubernetes stores no object over 1.5 MiB."""
MOST_GROUPS = 5000
MOST_PODS = 50_000
MOST_KINDS = 2000
"""Of pods, by their requests."""
MOST_PLACEMENTS = 200_000
"""Kinds of pod, added up over the options."""
_LONGEST_ID = 1000

_VARINT, _LENGTH_DELIMITED = 0, 2
_OLD_PODS, _NEW_PODS = pb.Option.POD_FIELD_NUMBER, pb.Option.PODBYTES_FIELD_NUMBER
_NODE_FIELDS = (
    pb.BestOptionsRequest.NODEMAP_FIELD_NUMBER,
    pb.BestOptionsRequest.NODEBYTESMAP_FIELD_NUMBER,
)


class TooLargeError(ProviderError):
    code = "RESOURCE_EXHAUSTED"

    def __init__(self, limit: int, what: str) -> None:
        super().__init__(f"the request is over the limit of {limit} {what}")


def read_question(stream: BinaryIO, length: int) -> Question:
    """Raises DecodeError or ProviderError."""
    return _Reader(stream).question(length)


class _Reader:
    def __init__(self, stream: BinaryIO) -> None:
        self._read = stream.read
        self._kinds: dict[frozenset[object], int] = {}
        self._requests: list[Resources] = []
        self._kind_of: dict[int, int] = {}
        """By the hash of a pod's bytes, which are the same in every option."""

    def question(self, length: int) -> Question:
        options: list[Option] = []
        nodes: dict[str, NodeSize] = {}
        placements = 0
        for number, value in self._fields(length, leave=pb.BestOptionsRequest.OPTIONS_FIELD_NUMBER):
            if number == pb.BestOptionsRequest.OPTIONS_FIELD_NUMBER and isinstance(value, int):
                options.append(self._option(value))
                placements += len(options[-1].pods)
            elif number in _NODE_FIELDS and isinstance(value, bytes):
                nodes.update(_node(value))
            _limit(max(len(options), len(nodes)), MOST_GROUPS, "groups")
            _limit(placements, MOST_PLACEMENTS, "kinds of pod in all options")
        offered = {option.group_id for option in options}
        return Question(options, self._requests, {k: v for k, v in nodes.items() if k in offered})

    def _option(self, length: int) -> Option:
        group_id, count = b"", 0
        pods: dict[int, dict[int, int]] = {_NEW_PODS: defaultdict(int), _OLD_PODS: defaultdict(int)}
        for number, value in self._fields(length):
            if isinstance(value, int):
                count = value if number == -pb.Option.NODECOUNT_FIELD_NUMBER else count
            elif number in pods:
                kind = self._kind_of.get(hash(value))
                pods[number][self._new_pod(value) if kind is None else kind] += 1
            elif number == pb.Option.NODEGROUPID_FIELD_NUMBER:
                group_id = value
        placed = dict(pods[_NEW_PODS] or pods[_OLD_PODS])
        return Option(_id(group_id), count if count < 2**31 else 0, placed)

    def _new_pod(self, pod: bytes) -> int:
        requests = _weighed(effective_requests(codec.pod_of(k8s.Pod.FromString(pod).spec)))
        kind = self._kinds.setdefault(frozenset(requests.items()), len(self._requests))
        if kind == len(self._requests):
            self._requests.append(requests)
        self._kind_of[hash(pod)] = kind
        _limit(len(self._kind_of), MOST_PODS, "pods")
        _limit(len(self._kinds), MOST_KINDS, "kinds of pod")
        return kind

    def _fields(self, length: int, leave: int = 0) -> Iterator[tuple[int, bytes | int]]:
        """Each field's number and content. A varint comes under its number negated.

        For the field `leave` it gives the length, and the caller must read the content.
        """
        while length > 0:
            (tag, tag_size), (value, value_size) = self._varint(), self._varint()
            length -= tag_size + value_size
            number, wire_type = tag >> 3, tag & 7
            length -= value if wire_type == _LENGTH_DELIMITED else 0
            if wire_type not in (_VARINT, _LENGTH_DELIMITED) or not number or length < 0:
                raise DecodeError
            if wire_type == _VARINT:
                yield -number, value
            elif number == leave:
                yield number, value
            elif value > LARGEST_FIELD:
                raise TooLargeError(LARGEST_FIELD, "bytes in one pod or node")
            elif len(content := self._read(value)) == value:
                yield number, content
            else:
                raise DecodeError

    def _varint(self) -> tuple[int, int]:
        """Its value, and its size in bytes."""
        value = size = 0
        while size < 10 and (byte := self._read(1)):
            value |= (byte[0] & 0x7F) << 7 * size
            size += 1
            if byte[0] < 0x80:
                return value, size
        raise DecodeError


def _node(entry: bytes) -> dict[str, NodeSize]:
    """A map's entry is a message of its key and its value, alike in both generations."""
    parsed = pb.BestOptionsRequest.NodeMapEntry.FromString(entry)
    status = parsed.value.status
    sizes = (_weighed(codec.resources_of(each)) for each in (status.capacity, status.allocatable))
    return {_id(parsed.key.encode()): NodeSize(*sizes)} if status.capacity else {}


def _id(text: bytes) -> str:
    _limit(len(text), _LONGEST_ID, "bytes in a group's id")
    return text.decode(errors="replace")


def _weighed(resources: Resources) -> Resources:
    """Those that have a price. Leaving out the rest bounds the memory that a request takes."""
    accelerators = sorted(item for item in accelerators_in(resources).items() if len(item[0]) < 100)
    size = {name: resources[name] for name in ("cpu", "memory") if name in resources}
    return size | dict(accelerators[:4])


def _limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLargeError(limit, what)


@dataclass(frozen=True, slots=True)
class Start:
    host: str
    port: int
    credentials: Credentials


@dataclass(frozen=True, slots=True)
class Call:
    number: int
    question: Question
    caller: str
