"""Reads the files that users write, and reports every mistake in YAML with its key and line.

Scalars stay text until a schema gives them a type. So `"10"` and `10` mean the same, and YAML's
guesses cannot turn the label `no` into false or the version `1.10` into 1.1. No error quotes a
line of the file, which may hold a password.
"""

import codecs
import functools
import itertools
import json
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from bs4 import UnicodeDammit
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cloudprovider.config import quoting
from cloudprovider.config.yaml_tree import Duplicate, Location, StructureError, TreeBuilder
from cloudprovider.errors import InputError
from cloudprovider.kubernetes.units import MIB
from cloudprovider.problems import Problem

_MAX_VALUES = 500_000  # With aliases expanded. 1,500 fully configured groups hold a fifth of it.
_MAX_DEPTH = 32
_MAX_MANIFEST_DEPTH = 100  # A chart may hold custom resource definitions.

MAX_MISTAKES = 100
KEY = "[key]"
"""Ends the location of a mistake that is in a key and not in its value, as in pydantic."""
UNCHECKED = ""
"""The text of a stand-in for the mistakes that were not looked for."""

_WORDING = {
    "missing": ("is required", "add it"),
    "model_type": ("must be a block of keys and values", ""),
    "dict_type": ("must be a block of keys and values", ""),
    "list_type": ("must be a list, with a '- ' before each item", ""),
    "tuple_type": ("must be a list, with a '- ' before each item", ""),
    "string_type": ("must be a single value", "put it in quotes if it starts with { or ["),
    "int_parsing": ("must be a whole number, such as 10", ""),
    "int_type": ("must be a whole number, such as 10", ""),
    "float_parsing": ("must be a number, such as 0.5", ""),
    "float_type": ("must be a number, such as 0.5", ""),
    "bool_parsing": ("must be true or false", ""),
    "bool_type": ("must be true or false", ""),
}

UNREADABLE = "unreadable_file"

_MAX_BYTES = 4 * MIB
_SURROGATES = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)

# Tried in order, after the encoding that a byte order mark names. The last is the Windows
# console's, and takes any bytes, so the library never goes on to its statistical guess.
_ENCODINGS = ["utf-8", "cp1252", "cp850"]

# The library takes a file with no text in it for one that it failed to decode.
_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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
    columns: Mapping[Location, int] = field(default_factory=dict)
    root: Location = ()
    """Where `data` stands in the file."""

    def part(self, *location: str | int) -> "Document":
        """What stands there, as a document of its own. Its data is None if nothing does."""
        try:
            data = functools.reduce(operator.getitem, location, self.data)
        except (LookupError, TypeError):
            data = None
        return replace(self, data=data, duplicates=(), root=(*self.root, *location))

    def line(self, location: Location) -> int:
        """The line of a key or, if the key is absent, of the nearest block around it."""
        location = (*self.root, *location)
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def origin(self, location: Location) -> str:
        """`FILE:LINE`, or the flag that gave the value."""
        for length in range(len(location), 0, -1):
            if flag := self.flags.get(location[:length]):
                return flag
        return f"{self.path}:{self.line(location)}" if self.path else "flags"

    def place(self, location: Location, doubtful: Collection[int] = ()) -> str:
        """`FILE:LINE: KEY`, the way every message about the file starts.

        A key that may be a secret is given by its column. That is any key that is not a plain
        name, and those at the `doubtful` positions of `location`.
        """
        key = ""
        for position, part in enumerate(location):
            if isinstance(part, int):
                key += f"[{part}]"
            elif position not in doubtful and quoting.is_plain(part):
                key += f".{part}"
            elif column := self.columns.get((*self.root, *location[: position + 1])):
                key += f".<key at column {column}>"
            else:
                key += f".{quoting.HIDDEN}"
        return f"{self.origin(location)}: {key.removeprefix('.') or 'the file'}"

    def validate(
        self,
        model: type[ModelT],
        is_harmless: Callable[[str], bool] = lambda _: False,
        **context: object,
    ) -> ModelT:
        """The file as a `model`. Raises InputError with every mistake, in the file's order.

        A wrong key is quoted if it is close to one of the schema's, or if it `is_harmless`.
        """
        problems = [
            (each.line, self._repeated(each, model)) for each in self.duplicates[: MAX_MISTAKES + 1]
        ]
        try:
            data = {} if self.data is None else self.data
            base = self.path.parent if self.path else Path()
            result = model.model_validate(data, context={"base": base, "failed": [], **context})
        except ValidationError as error:
            details = error.errors(include_input=False, include_url=False)
            checked = [detail for detail in details if detail["msg"] != UNCHECKED]
            problems += self._described(checked[: MAX_MISTAKES + 1], model, is_harmless)
        else:
            if not problems:
                return result
        problems.sort(key=lambda problem: problem[0])
        raise first_mistakes([each for _, each in problems], self.path or "flags")

    def _described(
        self,
        details: list[ErrorDetails],
        model: type[BaseModel],
        is_harmless: Callable[[str], bool],
    ) -> Iterator[tuple[int, Problem]]:
        refused_keys = {each["loc"][:-1] for each in details if each["loc"][-1:] == (KEY,)}
        for detail in details:
            location = tuple(part for part in detail["loc"] if part != KEY)
            doubtful = [
                position
                for position, part in enumerate(location)
                if location[: position + 1] in refused_keys
                and not is_harmless(str(part))
                and not quoting.is_mistyped_key(str(part), _words_of(model))
            ]
            problem = Problem("", *explain(detail), code="bad_setting")
            yield self.line(location), problem.at(self.place(location, doubtful))

    def _repeated(self, key: Duplicate, model: type[BaseModel]) -> Problem:
        doubtful = [n for n, part in enumerate(key.location) if part not in _words_of(model)]
        place = replace(self, lines={key.location: key.line}, flags={}).place(
            key.location, doubtful
        )
        text = f"{place}: is already set on line {key.earlier_line}"
        return Problem("", text, "keep one", code="repeated_key")


def first_mistakes(problems: list[Problem], source: object) -> InputError:
    """An error with as many of the problems as anyone would read."""
    if len(problems) > MAX_MISTAKES:
        more = f"{source}: has more mistakes than these {MAX_MISTAKES}"
        problems = [
            *problems[:MAX_MISTAKES],
            Problem("", more, "mend them first", code="bad_input"),
        ]
    return InputError.of(*problems)


@functools.cache
def _words_of(model: type[BaseModel]) -> frozenset[str]:
    """Every key and every choice anywhere in a schema."""

    def words(annotation: object) -> Iterator[str]:
        if isinstance(annotation, str):
            yield annotation
        elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
            for name, declared in annotation.model_fields.items():
                yield declared.alias or name
                yield from words(declared.annotation)
        for argument in get_args(annotation):
            yield from words(argument)

    return frozenset(words(model))


def explain(detail: ErrorDetails) -> tuple[str, str]:
    """One of pydantic's errors, as a text and a cure for the author of a file."""
    if "cure" in (own := detail.get("ctx", {})):
        return own["text"], own["cure"]
    text = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return _WORDING.get(detail["type"], (text, ""))


def load(path: Path, model: type[ModelT]) -> ModelT:
    """Read a YAML or JSON file as a `model`, or raise InputError."""
    return read(path).validate(model)


def read(path: Path) -> Document:
    """Parse a YAML or JSON file, or raise InputError."""
    found = list(itertools.islice(_documents(path, _MAX_DEPTH), 2))
    for each in found[1:]:
        raise InputError(f"{each.origin(())}: a second document starts here", "remove the ---")
    return found[0] if found else Document(path, None)


def read_all(path: Path) -> list[Document]:
    """Likewise, for Kubernetes' manifests. As with Helm, a repeated key's last value counts."""
    return [replace(each, duplicates=()) for each in _documents(path, _MAX_MANIFEST_DEPTH)]


def _documents(path: Path, max_depth: int) -> Iterator[Document]:
    text = read_text(path)
    if text.lstrip().startswith("{"):  # JSON may escape an emoji as a pair, which YAML lacks.
        text = _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    builder = TreeBuilder(text, max_values=_MAX_VALUES, max_depth=max_depth)
    try:
        for _, data in builder.documents():
            duplicates = tuple(builder.duplicates)
            yield Document(path, data, builder.lines, duplicates, columns=builder.columns)
    except StructureError as error:
        raise InputError(f"{path}:{error.line}: {error}", error.cure) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cure = _syntax_cure(text, line)
        # The cause carries a snippet of the file, and the pure Python parser quotes some too.
        why = re.sub(r"""(?<!\w)['"][^'" <]{2,}.*""", "text", error.problem or "")
        raise InputError(f"{path}:{line + 1}: not YAML ({why})", cure) from None
    except yaml.YAMLError:
        raise InputError(f"{path}: holds control characters", "save it as UTF-8 text") from None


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
    """The file's text, as any editor saves it, with Unix line ends. Raises InputError."""
    text, _ = _read(path)
    return text


def read_secret(path: Path) -> str:
    """A password or token. Only Unicode will do: a legacy code page could be any of several."""
    text, encoding = _read(path)
    if not encoding.startswith("utf-") or "\0" in text:
        raise InputError(
            f"{path}: is not UTF-8 text, and a secret is not guessed", "save it as UTF-8"
        )
    return text


def read_pem(path: Path) -> str:
    """Certificates or a key. PEM is ASCII, so the encoding of a comment beside it is no matter."""
    return "".join(filter(str.isascii, read_text(path)))


def _read(path: Path) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{quoting.path(path)}: cannot be read ({error.strerror})",
            "check the path",
            code=UNREADABLE,
        ) from None
    if len(raw) > _MAX_BYTES:
        raise InputError(f"{path}: is larger than 4 MiB", "check that it is the right file")
    if raw in _EMPTY_FILES:
        return "", "utf-8"
    decoded = UnicodeDammit(raw, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n"), decoded.original_encoding or ""
