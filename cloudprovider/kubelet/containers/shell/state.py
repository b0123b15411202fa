"""What a shell remembers: variables, positional parameters, functions and its folder.

Any of it may be unknown. That comes about in two ways: `forget`, after something that is not
modelled, and `join`, where two paths through the script meet.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto

from cloudprovider.kubelet.containers.contents import STEP, Contents
from cloudprovider.kubelet.containers.shell.statements import Chain
from cloudprovider.kubelet.entries import UNKNOWN

DEFAULT_IFS = " \t\n"
UNKNOWN_FOLDER = f"/{UNKNOWN}"
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+")

_MOST_DEFINITIONS = 4  # A guess, above the kinds of system that a script tells apart.
_SEPARATORS = " ,\n"
# The shell or a login sets these, so they are not unset just because the script does not set them.
_PRESET = re.compile(
    r"BASH\w*|HOME|HOST(?:NAME|TYPE)|(?:OS|MACH)TYPE|(?:OLD)?PWD|PATH|SHELL|SHLVL|USER|LOGNAME|LANG"
    r"|E?UID|PPID|GROUPS|TERM|OPT(?:ARG|IND|ERR)|REPLY|MAPFILE"
)
# These change by themselves, whatever is assigned to them.
_DYNAMIC = re.compile(r"_|S?RANDOM|SECONDS|LINENO|EPOCH\w+|FUNCNAME|PIPESTATUS|BASH_REMATCH")
_TARGET = re.compile(
    r"(?<![\w$])(\$?\w++)\}?(?:\[[^\]\[]*+\])?\s*+(?:(?:[-+*/%&|^:]|<<|>>)?=(?!=)|\+\+|--)"
    r"|(?:\+\+|--)\s*+(\$?\w+)"
)


class NotModelledError(Exception):
    """A command has an option or a form that is not followed exactly."""


class Reach(Flag):
    """What something that is not modelled can change."""

    NOTHING = 0
    VARIABLES = auto()
    ARGUMENTS = auto()
    FOLDER = auto()
    RULES = auto()
    """How the shell works from then on, so that nothing later is known either."""
    CODE = VARIABLES | ARGUMENTS | FOLDER
    """For text that we do not have. It is trusted to leave the rules, functions and IFS alone."""


class Spread(str):
    """Stands for any number of fields, so those after it have no known position."""

    glob = ""
    """The pattern, if it is the names of files."""
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spread) and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


ANY_FIELDS: tuple[str, ...] = (Spread(UNKNOWN),)

Value = str | tuple[str, ...] | None
"""A text, an array, or None for a variable that is known to be unset."""
Definition = tuple[list[Chain], Callable[[int], str]]
"""A function's body, and what names its lines."""


@dataclass(frozen=True, slots=True, repr=False)
class Variable:
    value: Value = UNKNOWN
    is_exported: bool | None = False
    """None if it may be."""
    is_special: bool = False
    """It has an attribute, such as read-only or integer, so an assignment may store anything."""


@dataclass(slots=True, repr=False)
class State:
    contents: Contents = field(compare=False)
    variables: dict[str, Variable] = field(default_factory=lambda: {"IFS": Variable(DEFAULT_IFS)})
    scopes: list[dict[str, Variable | None]] = field(default_factory=list)
    """For each running function, what its local variables hide."""
    functions: dict[str, tuple[Definition | None, ...]] = field(default_factory=dict)
    """The definitions that each may have. None stands for one that is unknown."""
    arguments: tuple[str, ...] = ()
    folder: str = "/"
    exports_all: bool | None = False
    exports_functions: bool = False
    has_unseen: bool = False
    """A variable that the script never set may be set all the same."""
    is_lost: bool = False
    """The rules have changed."""

    def value(self, name: str) -> Value:
        if self.is_lost or _DYNAMIC.fullmatch(name):
            return UNKNOWN
        if name in self.variables:
            return self.variables[name].value
        return UNKNOWN if self.has_unseen or _PRESET.fullmatch(name) else None

    def assign(self, name: str, value: Value) -> None:
        if not NAME.fullmatch(name):  # An element of an array, or a name that is unknown.
            self.forget_named([name])
            return
        if isinstance(value, str):
            self.contents.secrets.note_named(name, value)
        old = self.variables.get(name, Variable())
        if old.is_special:
            self.forget_assigned(str(value))
            value = UNKNOWN
        elif isinstance(old.value, tuple) and isinstance(value, str):
            value = ANY_FIELDS
        is_exported = old.is_exported or (
            old.is_exported if self.exports_all is False else self.exports_all
        )
        self.variables[name] = Variable(value, is_exported, old.is_special)

    def mark(self, name: str, *, exported: bool = False, special: bool = False) -> None:
        old = self.variables.get(name, Variable())
        self.variables[name] = Variable(
            old.value, exported or old.is_exported, special or old.is_special
        )

    def make_local(self, name: str) -> None:
        if name not in self.scopes[-1]:
            old = self.scopes[-1][name] = self.variables.get(name)
            # Without a value it is unset in bash, and keeps the outer value in dash.
            value = None if self.value(name) is None else UNKNOWN
            self.variables[name] = replace(old or Variable(), value=value)

    def end_scope(self) -> None:
        for name, old in self.scopes.pop().items():
            if old:
                self.variables[name] = old
            else:
                self.variables.pop(name, None)

    def environment(self) -> dict[str, str]:
        self.contents.spend(len(self.variables))
        return {
            name: each.value if each.is_exported and not self.is_lost else UNKNOWN
            for name, each in self.variables.items()
            if each.is_exported is not False and isinstance(each.value, str)
        }

    def forget(self, reach: Reach) -> None:
        if Reach.VARIABLES in reach:
            self.has_unseen = True
            self.forget_variables(self.variables.keys() - {"IFS"})
        if Reach.ARGUMENTS in reach:
            self.arguments = ANY_FIELDS
        if Reach.FOLDER in reach:
            self.folder = UNKNOWN_FOLDER
        self.is_lost |= Reach.RULES in reach

    def forget_variables(self, names: Iterable[str]) -> None:
        for name in names:
            self.contents.spend(STEP // 4)
            self.variables[name] = replace(self.variables.get(name, Variable()), value=UNKNOWN)

    def forget_named(self, words: Iterable[str]) -> list[str]:
        """Forget every variable that these arguments of a builtin may name, and return those."""
        names: list[str] = []
        for word in words:
            target = word.partition("=")[0]
            if UNKNOWN in target:
                self.forget(Reach.VARIABLES)
            # An option's value may follow its letter, as in `read -raNAME`.
            starts = range(2, min(len(word), 10)) if word.startswith("-") else ()
            names += (*NAME.findall(target), *(word[start:] for start in starts))
        self.forget_variables(names)
        return names

    def forget_assigned(self, text: str) -> None:
        """For arithmetic and expansions that are not worked out: `i++`, `n += 2`, `${a:=1}`."""
        # In arithmetic, a variable's value is itself an expression.
        values = (self.value(name) for name in set(NAME.findall(text)))
        texts = [text, *(value for value in values if isinstance(value, str))]
        self.contents.spend(STEP + 4 * sum(map(len, texts)))
        names = [before or after for each in texts for before, after in _TARGET.findall(each)]
        if any(name.startswith("$") for name in names):
            self.forget(Reach.VARIABLES)
        self.forget_variables(filter(NAME.fullmatch, names))

    def copy(self) -> "State":
        copy = State(self.contents)
        copy.restore(self)
        return copy

    def restore(self, other: "State") -> None:
        size = len(other.variables) + len(other.functions) + sum(map(len, other.scopes))
        self.contents.spend(STEP // 4 + len(other.scopes) + size // 16)
        self.variables, self.functions = dict(other.variables), dict(other.functions)
        self.scopes = [dict(scope) for scope in other.scopes]
        self.arguments, self.folder = other.arguments, other.folder
        self.exports_all, self.exports_functions = other.exports_all, other.exports_functions
        self.has_unseen, self.is_lost = other.has_unseen, other.is_lost

    def join(self, other: "State") -> None:
        """Keep only what also holds in the other."""
        self.contents.spend(STEP // 4 + (len(self.variables) + len(self.functions)) // 2)
        for mine, theirs in zip(self.scopes, other.scopes, strict=True):
            for name in mine.keys() | theirs.keys():
                if name not in mine or name not in theirs:  # It is local on one path only.
                    mine[name] = Variable(is_exported=None)
                elif mine[name] is not theirs[name]:
                    mine[name] = self._either(mine[name], theirs[name])
        for name in self.variables.keys() | other.variables.keys():
            if (first := self.variables.get(name)) is not (second := other.variables.get(name)):
                self.variables[name] = self._either(first, second)
        for name in self.functions.keys() | other.functions.keys():
            known, others = self.functions.get(name, (None,)), other.functions.get(name, (None,))
            if known is not others:
                both = (*known, *(each for each in others if each not in known))
                is_full = bool(both[_MOST_DEFINITIONS:])
                self.functions[name] = (*both[: _MOST_DEFINITIONS - 1], None) if is_full else both
        self.contents.spend(len(self.arguments) // 4)
        self.arguments = _common_fields(self.arguments, other.arguments)
        self.folder = self.folder if self.folder == other.folder else UNKNOWN_FOLDER
        self.exports_all = self.exports_all if self.exports_all == other.exports_all else None
        self.exports_functions |= other.exports_functions
        self.has_unseen |= other.has_unseen
        self.is_lost |= other.is_lost

    def _either(self, first: Variable | None, second: Variable | None) -> Variable:
        first, second = first or Variable(), second or Variable()
        self.contents.spend(STEP + len(first.value or ""))
        value: Value = first.value if first.value == second.value else UNKNOWN
        if isinstance(first.value, tuple) and isinstance(second.value, tuple):
            value = _common_fields(first.value, second.value)
        elif isinstance(first.value, str) and isinstance(second.value, str):
            value = _common_text(first.value, second.value)
        is_exported = first.is_exported if first.is_exported == second.is_exported else None
        return Variable(value, is_exported, first.is_special or second.is_special)


def _first_difference(first: Sequence[str], second: Sequence[str]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _common_fields(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    if first == second:
        return first
    start = first[: _first_difference(first, second)]
    return start if start[-1:] == ANY_FIELDS else start + ANY_FIELDS


def _common_text(first: str, second: str) -> str:
    """Where a branch only added to a list, the start of that list still holds."""
    if first == second:
        return first
    short, long = sorted((first, second), key=len)
    if long.startswith(short) and short.endswith(UNKNOWN):
        return short
    if long.startswith(short) and long[len(short)] in _SEPARATORS:
        return long[: len(short) + 1] + UNKNOWN
    start = first[: _first_difference(first, second)]
    return start[: max(map(start.rfind, _SEPARATORS)) + 1] + UNKNOWN


def before_more(value: str) -> str:
    """For a value that other text follows at once. Its list may end without the last separator."""
    return value[:-2] + UNKNOWN if value[-1:] == UNKNOWN and value[-2:-1] in _SEPARATORS else value
