"""Partial responses: `fields=a,b(c),d/e`, and the X-Goog-FieldMask header, which writes `d.e`."""

import re
from typing import Any

from providers.gce.emulator.wire import Document, Json, invalid

Paths = frozenset[tuple[str, ...]]
"""Each selected field, as the keys that lead to it. `*` stands for any key."""

_MASKS_CACHED = 4  # For each document. A client uses one or two; this bounds a stranger one.


def parse(mask: str) -> Paths:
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


def select(value: Any, paths: Paths) -> Any:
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


def _select_keys(value: Json, paths: Paths) -> Json:
    heads = {path[0] for path in paths}
    return {
        key: select(item, frozenset(path[1:] for path in paths if path[0] in (key, "*")))
        for key, item in value.items()
        if key in heads or "*" in heads
    }
