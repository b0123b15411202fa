"""The shapes of a parsed script. Words are still as written, with their quotes."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Redirect:
    operator: str
    target: str
    """A word; for `<<`, the here-document."""
    is_quoted: bool = False
    """Nothing in the here-document is expanded."""


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    value: str | list[str]
    appends: bool


@dataclass(slots=True)
class Item:
    line: int
    redirects: list[Redirect] = field(default_factory=list, kw_only=True)


Chain = list[tuple[str, Item]]
"""One statement. Each item comes with the operator before it: none, `|`, `&&` or `||`."""


@dataclass(slots=True)
class Simple(Item):
    assignments: list[Assignment] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Block(Item):
    """Statements that run, then those that may: a group, an `if`, a `case` or one of its arms."""

    body: list[Chain]
    branch: list[Chain] = field(default_factory=list)
    is_subshell: bool = False


@dataclass(slots=True)
class Loop(Item):
    head: list[Chain]
    body: list[Chain]
    variable: str
    values: list[str]
    is_retry: bool
    """It repeats its body until that breaks out, so the body runs at least once."""
    has_return: bool


@dataclass(slots=True)
class Function(Item):
    name: str
    body: list[Chain]


@dataclass(slots=True)
class Unparsed(Item):
    text: str
