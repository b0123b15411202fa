"""YAML in boot data, and safe ways into it: any part may be missing or of the wrong kind."""

import re
from typing import Any

import yaml

from cloudprovider.config.yaml_tree import TreeBuilder
from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import STEP, Contents

# Guesses, far above any real document.
_MAX_VALUES = 30_000
_MAX_DEPTH = 32

_UNKNOWN_LINE = re.compile(rf"^[ \t]*+{entries.UNKNOWN}[ \t{entries.UNKNOWN}]*+$", re.MULTILINE)


def read(contents: Contents, text: str, place: str) -> list[dict[str, Any]]:
    """The documents that are mappings. Faults become warnings, which quote nothing."""
    text, unknown_lines = _UNKNOWN_LINE.subn("", text)
    if unknown_lines:
        contents.warn(entries.left_out(f"a part of {place}", entries.NOT_LITERAL))
    contents.spend(len(text))
    try:
        builder = TreeBuilder(
            text, max_values=_MAX_VALUES, max_depth=_MAX_DEPTH, skip_complex_keys=True
        )
        documents = [value for _, value in builder.documents() if isinstance(value, dict)]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at its line {mark.line + 1}" if mark else ", or too large"
        contents.warn(entries.ignored(place, f"not valid YAML{where}"))
        contents.spend(min(len(text), _MAX_VALUES) * STEP)
        return []
    for document in documents:
        _visit(contents, document, "")
    return documents


def _visit(contents: Contents, value: object, key: str) -> None:
    """Aliases make a value larger than its text, and can give a secret to a key far from it."""
    contents.spend(STEP + (len(value) if isinstance(value, str) else 0))
    if isinstance(value, str):
        contents.secrets.note_named(key, value)
    for name, child in value.items() if isinstance(value, dict) else ():
        _visit(contents, child, as_text(name))
    for child in as_list(value):
        _visit(contents, child, key)


def at(value: object, *keys: str) -> Any:
    """The value under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def is_true(value: object) -> bool:
    return value is True or as_text(value).lower() in ("true", "yes", "on", "1")
