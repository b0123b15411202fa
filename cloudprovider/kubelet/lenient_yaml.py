"""Reads the YAML in instance metadata, which scripts write and nothing validates.

One stray quote in a certificate must not cost every setting, so a document that fails as a whole
is read again key by key. The parser's errors are dropped, because they quote the text.
"""

import re
import textwrap
from collections.abc import Collection
from typing import Any

import yaml

from cloudprovider.config.yaml_tree import TreeBuilder
from cloudprovider.kubelet.entries import ignored
from cloudprovider.kubelet.layers import Layer, merge, warning

# Guesses, far above any real kube-env or KubeletConfiguration.
_MAX_VALUES = 10_000
_MAX_DEPTH = 16

_KEY_AT_MARGIN = re.compile(r"""^["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_OTHER_LINE_AT_MARGIN = re.compile(r"\n(?=\S)")


def read(text: str, wanted: Collection[str], source: str) -> tuple[dict[str, Any], Layer]:
    """The wanted top-level keys that have a value, and a layer of warnings. Never raises."""
    whole = _mapping(text)
    if whole is not None:
        return {key: whole[key] for key in wanted if whole.get(key)}, Layer()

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
                lost.append(ignored(f"{source} {key}", "not valid YAML"))
            elif parsed[key]:
                values[key] = parsed[key]
    if lost:
        return values, merge(*lost)
    return values, warning(
        f"{source} is not a valid YAML mapping, so it was read key by key and a setting may be "
        "missing",
        "check its quotes and indentation",
        code="bad_metadata",
    )


def _mapping(text: str) -> dict[str, Any] | None:
    """The text as one mapping, or None."""
    builder = TreeBuilder(
        text, max_values=_MAX_VALUES, max_depth=_MAX_DEPTH, skip_complex_keys=True
    )
    try:
        documents = [value for _, value in builder.documents() if value]
    except (yaml.YAMLError, ValueError, OverflowError):
        return None
    match documents:
        case []:
            return {}
        case [dict() as mapping]:
            return mapping
    return None
