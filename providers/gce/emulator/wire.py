"""Requests, replies and errors as they travel, and how a reply is cut to a mask and encoded."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

LINK = "https://www.googleapis.com/compute/v1/"
"""Links in replies start with this, whichever host served them."""

Json = dict[str, Any]
# Newer reasons travel in an ErrorInfo, beside the older word that Google sends in `errors`.
_OLDER_REASONS = {
    "ACCESS_TOKEN_SCOPE_INSUFFICIENT": "insufficientPermissions",
    "BILLING_DISABLED": "forbidden",
    "SERVICE_DISABLED": "accessNotConfigured",
}
_dumps = json.JSONEncoder(separators=(",", ":")).encode


class Document(Json):
    """A resource that is never changed once made, so that it is encoded only once."""

    @cached_property
    def text(self) -> str:
        return _dumps(self)

    @cached_property
    def parts(self) -> dict[object, "Document"]:
        """Partial responses made from this document, by field mask."""
        return {}


def encode(value: Any) -> str:
    if isinstance(value, Document):
        return value.text
    if isinstance(value, dict):
        return "{" + ",".join(f"{_dumps(k)}:{encode(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return _dumps(value)


def present(**fields: Any) -> Json:
    """The fields that have a value. The API leaves the others out; it never writes null."""
    return {key: value for key, value in fields.items() if value is not None}


def merged(under: Json, over: Json) -> Json:
    """Objects are merged by key, and lists by position. Anything else is replaced."""
    return under | {key: _merged_value(under.get(key), value) for key, value in over.items()}


def _merged_value(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return merged(under, over)
    if isinstance(under, list) and isinstance(over, list):
        return [*map(_merged_value, under, over), *under[len(over) :], *over[len(under) :]]
    return over


@dataclass(frozen=True, slots=True)
class Request:
    verb: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes

    def json(self) -> Json:
        try:
            value = json.loads(self.body or b"{}")
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise ApiError(400, "parseError", "Invalid JSON payload received.")
        return value

    def number(self, parameter: str) -> int:
        """A query parameter that is a whole number, zero or more. Absent: 0."""
        text = self.query.get(parameter, "0")
        if not (text.isascii() and text.isdigit() and len(text) <= 10):
            raise invalid(parameter, text, "Must be a whole number, zero or more.")
        return int(text)


@dataclass(frozen=True, slots=True)
class Reply:
    body: bytes
    status: int = 200
    content_type: str = "application/json; charset=UTF-8"
    headers: Mapping[str, str] = field(default_factory=dict)
    truncated: bool = False
    """The connection is to close halfway through the body."""
    trickle: Literal["headers", "body"] | None = None
    """The part from which it is sent a byte at a time."""
    trickle_seconds: float = 0.0
    padding_mib: int = 0
    """Spaces to add to the body, which is then always compressed."""

    @classmethod
    def of(cls, value: Json, status: int = 200) -> "Reply":
        return cls(encode(value).encode(), status)


class ApiError(Exception):
    """A refusal, which can be sent as an HTTP error or as the result of an operation."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.message = message

    @property
    def code(self) -> str:
        """The reason as operations spell it: CONDITION_NOT_MET for conditionNotMet."""
        if self.reason.isupper():
            return self.reason
        return "".join(f"_{c}" if c.isupper() else c for c in self.reason).upper()

    def reply(self) -> Reply:
        throttled = self.reason == "rateLimitExceeded"
        domain = "usageLimits" if throttled or self.reason == "quotaExceeded" else "global"
        reason = _OLDER_REASONS.get(self.reason, self.reason)
        error: Json = {
            "code": self.status,
            "message": self.message,
            "errors": [{"message": self.message, "domain": domain, "reason": reason}],
        }
        if throttled or self.reason in _OLDER_REASONS:
            kind = "type.googleapis.com/google.rpc.ErrorInfo"
            error["details"] = [{"@type": kind, "reason": self.code, "domain": "googleapis.com"}]
        return Reply.of({"error": error}, self.status)


def not_found(path: str) -> ApiError:
    return ApiError(404, "notFound", f"The resource '{path}' was not found")


def not_ready(path: str) -> ApiError:
    return ApiError(400, "resourceNotReady", f"The resource '{path}' is not ready")


def invalid(name: str, value: object, why: str) -> ApiError:
    return ApiError(400, "invalid", f"Invalid value for field '{name}': '{value}'. {why}")


@dataclass(frozen=True, slots=True)
class Sabotage:
    """What a fault does to a change from the inside, where the reply itself looks fine."""

    error: ApiError | None = None
    skip_deletions: bool = False


@dataclass(frozen=True, slots=True)
class Call:
    """A request that has been routed but not run, so that a fault can come between."""

    method: str
    run: Callable[[Sabotage], Json | Reply]
    migs: Collection[str] = ()
    """The names of the groups that it concerns."""
    ready_at: float | None = None
    """The time on the emulator's clock until which the caller is willing to be held."""

    @property
    def is_list(self) -> bool:
        return "list" in self.method.lower()


Mask = frozenset[tuple[str, ...]]
"""Each selected field, as the keys that lead to it. `*` stands for any key."""

_MASKS_CACHED = 4  # For each document. A client uses one or two; this bounds a stranger one.


def parse_mask(mask: str) -> Mask:
    """From `fields=a,b(c),d/e`, or from the X-Goog-FieldMask header, which writes `d.e`."""
    malformed = invalid("fields", mask, "Invalid field selection.")
    paths = set()
    prefixes: list[tuple[str, ...]] = [()]
    for name, mark in re.findall(r"([^,()]*)([,()]|$)", mask.replace(" ", "")):
        path = prefixes[-1] + tuple(re.split("[./]", name))
        if (name or mark == "(") and not all(re.fullmatch(r"\w+|\*", key) for key in path):
            raise malformed
        if mark == "(":
            prefixes.append(path)
        elif name:
            paths.add(path)
        if mark == ")":
            prefixes.pop()
        if not prefixes:
            raise malformed
    if len(prefixes) > 1:
        raise malformed
    return frozenset(paths)


def select(value: Any, paths: Mask) -> Any:
    """The parts of a reply that the paths lead to."""
    if () in paths:
        return value
    if isinstance(value, list):
        return [select(item, paths) for item in value]
    if isinstance(value, Document):
        if paths not in value.parts:
            if len(value.parts) >= _MASKS_CACHED:
                value.parts.clear()
            value.parts[paths] = Document(_select_keys(value, paths))
        return value.parts[paths]
    return _select_keys(value, paths) if isinstance(value, dict) else value


def _select_keys(value: Json, paths: Mask) -> Json:
    heads = {path[0] for path in paths}
    return {
        key: select(item, frozenset(path[1:] for path in paths if path[0] in (key, "*")))
        for key, item in value.items()
        if key in heads or "*" in heads
    }
