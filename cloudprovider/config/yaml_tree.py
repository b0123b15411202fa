"""Builds values from PyYAML's parser events, within limits. Scalars stay text, or None.

PyYAML's own composers will not do. The C one overflows the stack on deep nesting. Both refuse an
anchor that is defined twice, which YAML allows, and both accept a value that contains itself. And
neither counts what aliases expand to, so a small file could keep its reader busy for ever.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_NULLS = ("", "~", "null", "Null", "NULL")
_MAX_CHILDREN = 50_000  # Each may be a mistake, and a mistake takes far more memory than a value.


class StructureError(ValueError):
    """YAML that parses, but is refused. The message quotes none of the text."""

    def __init__(self, line: int, why: str, cure: str) -> None:
        super().__init__(why)
        self.line, self.cure = line, cure


@dataclass(frozen=True, slots=True)
class Duplicate:
    """A key that was set twice. The later value counts."""

    location: Location
    line: int
    earlier_line: int


class TreeBuilder:
    """Reads one text, and notes the line of each key and list item of the present document."""

    def __init__(
        self, text: str, *, max_values: int, max_depth: int, skip_complex_keys: bool = False
    ) -> None:
        """`max_values` counts an alias as all that it stands for, though it is never expanded."""
        self.lines: dict[Location, int] = {}
        self.columns: dict[Location, int] = {}
        self.duplicates: list[Duplicate] = []
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        self._events: Iterator[yaml.Event] = yaml.parse(text, loader)
        self._max_values = max_values
        self._max_depth = max_depth
        self._skip_complex_keys = skip_complex_keys
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        """The first line and the value of each document that is not empty.

        Raises StructureError, or yaml.YAMLError, which quotes the text.
        """
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self.lines, self.columns, self.duplicates = {}, {}, []
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, ())) is not None:
                yield _line(event), value

    def _value(self, event: yaml.Event, location: Location) -> Any:
        assert isinstance(event, yaml.NodeEvent)
        self.lines.setdefault(location, _line(event))
        self._check_depth(len(location), event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise StructureError(
                    _line(event), "this alias has no anchor before it", "quote a leading *"
                )
            value, size = self._anchors[event.anchor]
            self._count_values(size, event)
            self._check_depth(len(location) + _depth(value), event)
            return value
        before = self._count
        self._count_values(1, event)
        if isinstance(event, yaml.ScalarEvent):
            self._count_values(len(event.value) // 100, event)  # Long text counts as many values.
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*location, i)) for i, item in enumerate(self._children())]
        else:
            value = self._mapping(location)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _mapping(self, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                self._skip_pair(event, location)
                continue
            here = (*location, event.value)
            if event.value in own:
                self.duplicates.append(Duplicate(here, _line(event), self.lines[here]))
            self.lines[here] = _line(event)
            self.columns[here] = event.start_mark.column + 1 if event.start_mark else 1
            own[event.value] = self._value(next(self._events), here)
        merged = own.get("<<")
        bases = merged if isinstance(merged, list) else [merged]
        if all(isinstance(base, dict) for base in bases):
            del own["<<"]
            return {key: value for base in reversed(bases) for key, value in base.items()} | own
        return own

    def _skip_pair(self, key: yaml.Event, location: Location) -> None:
        """Pass over a key that is not text, as in an unfilled `{{ placeholder }}`, or refuse it."""
        if not self._skip_complex_keys:
            raise StructureError(_line(key), "a key must be plain text", "quote values with { or [")
        self._value(key, (*location, "?"))
        self._value(next(self._events), (*location, "?"))

    def _children(self) -> Iterator[yaml.Event]:
        count = 0
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            if (count := count + 1) > _MAX_CHILDREN:
                why = f"more than {_MAX_CHILDREN} keys or items in one place"
                raise StructureError(_line(event), why, "use fewer")
            yield event

    def _check_depth(self, depth: int, event: yaml.Event) -> None:
        if depth > self._max_depth:
            why = f"nested more than {self._max_depth} deep"
            raise StructureError(_line(event), why, "flatten it")

    def _count_values(self, values: int, event: yaml.Event) -> None:
        self._count += values
        if self._count > self._max_values:
            why = f"expands to over {self._max_values} values"
            raise StructureError(_line(event), why, "use fewer aliases")


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list) or not value:
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value))


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
