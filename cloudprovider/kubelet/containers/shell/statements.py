"""The shapes of a parsed script. Words are still as written, with their quotes."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Redirect:
    operator: str
    target: str
    """A word; for `<<`, the here-document."""
    is_quoted: bool = False
    """Nothing in the here-document is expanded."""
    descriptor: str = ""


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    value: str | list[str]
    appends: bool


@dataclass(slots=True)
class Item:
    line: int
    redirects: list[Redirect] = field(default_factory=list, kw_only=True)
    substitutions: "dict[str, list[Chain]]" = field(default_factory=dict, kw_only=True)
    """The commands inside its words, by the mark that stands for their output there."""
    expressions: list[str] = field(default_factory=list, kw_only=True)
    """Arithmetic and expansions in it that are not worked out, but may assign."""


Chain = list[tuple[str, Item]]
"""One statement. Each item comes with the operator before it: none, `|`, `&&` or `||`."""


@dataclass(slots=True)
class Simple(Item):
    assignments: list[Assignment] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    declared: list[Assignment] = field(default_factory=list)
    """The assignments that are arguments, as of `local`."""


@dataclass(slots=True)
class Block(Item):
    """Statements that run, then one of the arms: a group, an `if` or an arm of a `case`."""

    body: list[Chain]
    arms: list[list[Chain]] = field(default_factory=list)
    is_subshell: bool = False


@dataclass(slots=True)
class Test(Item):
    words: list[str]
    """Those between its brackets."""
    is_extended: bool
    """The brackets are double."""


@dataclass(slots=True)
class Loop(Item):
    head: list[Chain]
    body: list[Chain]
    variable: str
    values: list[str]
    is_retry: bool
    """It repeats its body until that breaks out."""
    is_entered: bool
    """Its body runs at least once, whatever its values are."""


@dataclass(slots=True)
class Function(Item):
    name: str
    body: list[Chain]


@dataclass(slots=True)
class Unparsed(Item):
    text: str

    @property
    def may_open_a_block(self) -> bool:
        """If so, the statements after it may be in a branch or a function without seeming to."""
        counts = Counter(re.findall(r"\w++|[{}()]", self.text))
        pairs = (("if", "fi"), ("case", "esac"), ("do", "done"), ("{", "}"), ("(", ")"))
        return any(counts[start] > counts[end] for start, end in pairs)


def pipelines(chain: Chain) -> list[tuple[str, list[Item]]]:
    """Each with the operator before it."""
    found: list[tuple[str, list[Item]]] = []
    for operator, item in chain:
        if operator == "|" and found:
            found[-1][1].append(item)
        else:
            found.append((operator, [item]))
    return found


def lines_of(place: str) -> Callable[[int], str]:
    return lambda line: f"line {line} of {place}"
