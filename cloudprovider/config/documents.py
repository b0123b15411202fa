"""Reads the YAML files that users write, and reports every mistake with its key and line.

Scalars stay text until a schema gives them a type. So `"10"` and `10` mean the same, and YAML's
guesses cannot turn the label `no` into false or the version `1.10` into 1.1. No error quotes a
line of the file, which may hold a password.
"""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cloudprovider.errors import InputError
from cloudprovider.kubernetes.units import MIB

MAX_BYTES = 4 * MIB
_MAX_VALUES = 500_000  # With aliases expanded. 1,500 fully configured groups hold a fifth of it.
_MAX_DEPTH = 32

_WORDING = {
    "missing": "is required; add it",
    "model_type": "must be a block of keys and values",
    "dict_type": "must be a block of keys and values",
    "list_type": "must be a list, with a '- ' before each item",
    "tuple_type": "must be a list, with a '- ' before each item",
    "string_type": "must be a single value; put it in quotes if it starts with { or [",
    "int_parsing": "must be a whole number, such as 10",
    "int_type": "must be a whole number, such as 10",
    "float_parsing": "must be a number, such as 0.5",
    "float_type": "must be a number, such as 0.5",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
}

Location = tuple[str | int, ...]
ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class Document:
    """A parsed file that remembers where each key stood."""

    path: Path | None
    data: Any
    lines: Mapping[Location, int] = field(default_factory=dict)
    duplicates: tuple[tuple[int, str], ...] = ()
    flags: Mapping[Location, str] = field(default_factory=dict)
    """The values that came from the command line instead, and the flag that gave each."""

    def line(self, location: Location) -> int:
        """The line of a key or, if the key is absent, of the nearest block around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def origin(self, location: Location) -> str:
        """`FILE:LINE`, or the flag that gave the value."""
        for length in range(len(location), 0, -1):
            if flag := self.flags.get(location[:length]):
                return flag
        return f"{self.path}:{self.line(location)}" if self.path else "flags"

    def place(self, location: Location) -> str:
        """`FILE:LINE: KEY`, the way every message about the file starts."""
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")
        return f"{self.origin(location)}: {key or 'the file'}"

    def validate(self, model: type[ModelT], **context: object) -> ModelT:
        """The file as a `model`. Raises InputError with every mistake, in the file's order."""
        problems = list(self.duplicates)
        try:
            data = {} if self.data is None else self.data
            base = self.path.parent if self.path else Path()
            result = model.model_validate(data, context={"base": base, **context})
        except ValidationError as error:
            for detail in error.errors(include_input=False):
                location = tuple(part for part in detail["loc"] if part != "[key]")
                problems.append((self.line(location), f"{self.place(location)}: {explain(detail)}"))
        else:
            if not problems:
                return result
        raise InputError(*(text for _, text in sorted(problems, key=lambda problem: problem[0])))


def explain(detail: ErrorDetails) -> str:
    """One of pydantic's errors, worded for the author of a file."""
    message = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return _WORDING.get(detail["type"], message)


def load(path: Path, model: type[ModelT]) -> ModelT:
    """Read a YAML or JSON file as a `model`, or raise InputError."""
    return read(path).validate(model)


def read(path: Path) -> Document:
    """Parse a YAML or JSON file, or raise InputError."""
    text = read_text(path)
    builder = _Builder(path, events_of(text))
    try:
        data = builder.document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cure = _syntax_cure(text, line)
        # The cause is dropped because it carries a snippet of the file.
        raise InputError(f"{path}:{line + 1}: not YAML ({error.problem}); {cure}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: holds control characters; save it as UTF-8 text") from None
    return Document(path, data, builder.lines, tuple(builder.duplicates))


def events_of(text: str) -> Iterator[yaml.Event]:
    """The parser's events, from the C parser where there is one. Its errors quote the text."""
    events: Iterator[yaml.Event] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return events


def is_null(event: yaml.ScalarEvent) -> bool:
    return not event.style and event.value in ("", "~", "null", "Null", "NULL")


def _syntax_cure(text: str, line: int) -> str:
    rows = [*text.split("\n"), ""][: line + 1]
    if "\t" in rows[-1]:
        return "indent with spaces, not tabs"
    if rows[-1].startswith("```"):
        return "remove the Markdown fence"
    # The parser trips over one only further down.
    for number, row in enumerate(rows, 1):
        if "\N{NO-BREAK SPACE}" in row.partition("#")[0]:
            return f"line {number} has a no-break space, as copied from a web page: retype it"
    return "check the indentation and quotes"


def read_text(path: Path) -> str:
    """A small text file as any editor saves it, with Unix line ends. Raises InputError."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: is larger than 4 MiB; check that it is the right file")
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")  # What Windows editors call ANSI.
    return text.replace("\r\n", "\n").replace("\r", "\n")


class _Builder:
    """Builds values from parser events, so that a bomb is refused before it is expanded."""

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self.lines: dict[Location, int] = {}
        self.duplicates: list[tuple[int, str]] = []
        self._path = path
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        data = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if data is not None and value is not None:
                    raise self._refusal(event, "a second document starts here; remove the ---")
                data = data if value is None else value
        return data

    def _value(self, event: yaml.Event, location: Location) -> Any:
        assert isinstance(event, yaml.NodeEvent)
        self.lines.setdefault(location, _line(event))
        if len(location) > _MAX_DEPTH:
            raise self._refusal(event, f"nested more than {_MAX_DEPTH} deep; flatten it")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(event, "this alias has no anchor before it; quote a leading *")
            value, size = self._anchors[event.anchor]
            self._spend(size, event)
            return value
        before = self._count
        self._spend(1, event)
        if isinstance(event, yaml.ScalarEvent):
            self._spend(len(event.value) // 100, event)
            value = None if is_null(event) else event.value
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
                raise self._refusal(event, "a key must be plain text; quote values with { or [")
            here = (*location, event.value)
            if event.value in own:
                place = Document(self._path, None, {here: _line(event)}).place(here)
                text = f"{place}: is already set on line {self.lines[here]}; keep one"
                self.duplicates.append((_line(event), text))
            self.lines[here] = _line(event)
            own[event.value] = self._value(next(self._events), here)
        merged = own.get("<<")
        bases = merged if isinstance(merged, list) else [merged]
        if all(isinstance(base, dict) for base in bases):
            del own["<<"]
            return {key: value for base in reversed(bases) for key, value in base.items()} | own
        return own

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _spend(self, values: int, event: yaml.Event) -> None:
        self._count += values
        if self._count > _MAX_VALUES:
            raise self._refusal(event, f"expands to over {_MAX_VALUES} values; use fewer aliases")

    def _refusal(self, event: yaml.Event, why: str) -> InputError:
        return InputError(f"{self._path}:{_line(event)}: {why}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
