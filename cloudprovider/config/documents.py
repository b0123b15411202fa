"""Reads the YAML files that users write, and reports every mistake with its key and line.

Scalars stay text until a schema gives them a type. So `"10"` and `10` mean the same, and YAML's
guesses cannot turn the label `no` into false or the version `1.10` into 1.1. No error quotes a
line of the file, which may hold a password.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cloudprovider.config.text_files import read_text
from cloudprovider.config.yaml_tree import Duplicate, Location, StructureError, TreeBuilder
from cloudprovider.errors import InputError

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

ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class Document:
    """A parsed file that remembers where each key stood."""

    path: Path | None
    data: Any
    lines: Mapping[Location, int] = field(default_factory=dict)
    duplicates: tuple[Duplicate, ...] = ()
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
        problems = [(each.line, self._repeated(each)) for each in self.duplicates]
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

    def _repeated(self, key: Duplicate) -> str:
        place = Document(self.path, None, {key.location: key.line}).place(key.location)
        return f"{place}: is already set on line {key.earlier_line}; keep one"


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
    builder = TreeBuilder(text, max_values=_MAX_VALUES, max_depth=_MAX_DEPTH)
    data = None
    try:
        for line, value in builder.documents():
            if data is not None:
                raise InputError(f"{path}:{line}: a second document starts here; remove the ---")
            data = value
    except StructureError as error:
        raise InputError(f"{path}:{error.line}: {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cure = _syntax_cure(text, line)
        # The cause is dropped because it carries a snippet of the file.
        raise InputError(f"{path}:{line + 1}: not YAML ({error.problem}); {cure}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: holds control characters; save it as UTF-8 text") from None
    return Document(path, data, builder.lines, tuple(builder.duplicates))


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
