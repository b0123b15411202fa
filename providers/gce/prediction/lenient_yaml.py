"""Reads the YAML in instance metadata, which scripts write and nothing validates.

`yaml.safe_load` will not do. One stray quote in a certificate would cost every variable, its
errors quote the text, and deep nesting overflows the stack of its C version. So values are built
from parser events, within limits, and a document that fails is read again key by key.

Scalars stay text. An alias shares its anchor's value, so a bomb is never expanded.
"""

import itertools
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from cloudprovider.config.documents import events_of, is_null

# Guesses, far above any real kube-env or KubeletConfiguration.
_MAX_EVENTS = 10_000
_MAX_DEPTH = 16

_KEY_AT_MARGIN = re.compile(r"""^["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_OTHER_LINE_AT_MARGIN = re.compile(r"\n(?=\S)")


@dataclass(frozen=True, slots=True, repr=False)
class Reading:
    values: dict[str, Any]
    """The wanted keys that have a value: text, or lists and dicts of it."""
    intact: bool = True
    """Whether the document as a whole was a YAML mapping."""
    lost: tuple[str, ...] = ()
    """The wanted keys that are there, but could not be read."""


def read(text: str, wanted: Collection[str]) -> Reading:
    """The wanted top-level keys of a document. Never raises."""
    whole = _mapping(text)
    if whole is not None:
        return Reading({key: whole[key] for key in wanted if whole.get(key)})

    text = textwrap.dedent(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    starts = list(_KEY_AT_MARGIN.finditer(text))
    ends = [start.start() for start in starts[1:]] + [len(text)]
    entries = {
        start[1]: text[start.start() : end] for start, end in zip(starts, ends, strict=False)
    }
    values, lost = {}, []
    for key in wanted:
        if entry := entries.get(key):
            # An unindented line is either the rest of a quoted value, or debris.
            parsed = _mapping(entry) or _mapping(_OTHER_LINE_AT_MARGIN.split(entry, maxsplit=1)[0])
            if not parsed or key not in parsed:
                lost.append(key)
            elif parsed[key]:
                values[key] = parsed[key]
    return Reading(values, intact=False, lost=tuple(lost))


def _mapping(text: str) -> dict[str, Any] | None:
    """The text as one mapping, or None. The error is dropped, because it quotes the text."""
    try:
        events = itertools.islice(events_of(text), _MAX_EVENTS)
        documents = [
            _value(event, events, {}, 0) for event in events if isinstance(event, yaml.NodeEvent)
        ]
    except (yaml.YAMLError, ValueError, OverflowError):
        return None
    match [document for document in documents if document]:
        case []:
            return {}
        case [dict() as mapping]:
            return mapping
    return None


def _value(event: Any, events: Iterator[yaml.Event], anchors: dict[str, Any], depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deep")
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise ValueError("an alias has no anchor")
        return anchors[event.anchor]
    value: Any
    if isinstance(event, yaml.ScalarEvent):
        value = "" if is_null(event) else event.value
    else:
        value = [_value(child, events, anchors, depth + 1) for child in _children(events)]
        if isinstance(event, yaml.MappingStartEvent):
            pairs = zip(value[::2], value[1::2], strict=True)
            value = {key: item for key, item in pairs if isinstance(key, str)}
    if event.anchor:
        anchors[event.anchor] = value
    return value


def _children(events: Iterator[yaml.Event]) -> Iterator[yaml.Event]:
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            return
        yield event
    raise ValueError("too many values")
