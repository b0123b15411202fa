"""A shell's variables, and how they, quotes and escapes expand in a word or a here-document."""

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager

from cloudprovider.kubelet.containers.contents import STEP, Contents
from cloudprovider.kubelet.containers.shell.statements import Assignment
from cloudprovider.kubelet.entries import UNKNOWN

Value = str | list[str]

_BREAK = "\0"  # Between the fields that one word expands to. No shell's text can hold it.
_EXPANSION = (
    r"\\(?P<escaped>.)"
    r"|\$(?P<name>[A-Za-z_]\w*+|[0-9@*#?$!-])"
    r"|\$\{(?P<braced>(?:[^{}]|\{[^{}]*+\})*+)\}?"
    r"|\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)?|`[^`]*+`?"
)
_IN_QUOTES = re.compile(_EXPANSION, re.DOTALL)
_IN_WORD = re.compile(
    r"'(?P<single>[^']*+)'?|\$'(?P<ansi>(?:\\.|[^'\\])*+)'?"
    rf'|"(?P<double>(?:\\.|\$\{{[^{{}}]*+\}}|[^"\\])*+)"?|{_EXPANSION}',
    re.DOTALL,
)
_PARAMETER = re.compile(
    r"(?P<name>\w+|[@*])(?:\[(?P<all>[@*])\])?(?:(?P<operator>:?[-=?])(?P<default>.*))?", re.DOTALL
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"', "'": "'"}


def unescaped(text: str) -> str:
    """As `echo -e`, `printf` and `$'...'` read it."""
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], UNKNOWN), text)


class Variables:
    def __init__(self, contents: Contents, environment: dict[str, Value]) -> None:
        self.values: ChainMap[str, Value] = ChainMap(environment)
        self.exported = set(environment)
        self.exports_all = False
        self.arguments: list[str] = []
        self.has_unseen = False
        """Text that we do not have was sourced, so a variable that seems unset may be set."""
        self._contents = contents

    @contextmanager
    def scope(self) -> Iterator[dict[str, Value]]:
        """Assignments go to the dict that is yielded, and are gone afterwards."""
        outer, changes = self.values, dict[str, Value]()
        self.values = outer.new_child(changes)
        try:
            yield changes
        finally:
            self.values = outer

    def environment(self) -> dict[str, str]:
        self._contents.spend(4 * len(self.exported) * len(self.values.maps))
        return {name: v for name in self.exported if isinstance(v := self.values.get(name), str)}

    def assign(self, assignments: list[Assignment]) -> None:
        for each in assignments:
            name, bracket, _ = each.name.partition("[")
            old = self.values.get(name, "") if each.appends else ""
            self._contents.spend(len(old))
            if bracket:
                self.values[name] = UNKNOWN
            elif isinstance(each.value, list):
                new = [field for word in each.value for field in self.fields(word)]
                self.values[name] = (old if isinstance(old, list) else old.split()) + new
            else:
                start = old if isinstance(old, str) else UNKNOWN
                self.values[name] = start + self.text(each.value)
            if self.exports_all:
                self.exported.add(name)

    def may_assign(self, name: str, new: Value) -> None:
        """After a branch. Where it only added to a list, the start of that list still holds."""
        old = self.values.get(name, "")
        if isinstance(old, list):
            self.values[name] = [*old, UNKNOWN] if new[: len(old)] == old else [UNKNOWN]
        elif isinstance(new, str) and new.startswith((f"{old} ", f"{old},", f"{old}\n")):
            self.values[name] = new[: len(old) + 1] + UNKNOWN
        elif new != old:
            self.values[name] = UNKNOWN

    def fields(self, word: str) -> list[str]:
        """The arguments that a word becomes."""
        expanded = self._substituted(_IN_WORD, word, splits=True)
        fields = [field for field in expanded.split(_BREAK) if field]
        self._contents.spend(len(fields) * 4)
        return fields or ([""] if word.startswith(("'", '"')) and "@" not in word else [])

    def text(self, word: str) -> str:
        """A word that is not split, such as an assignment's value."""
        return self._substituted(_IN_WORD, word, splits=False).replace(_BREAK, " ")

    def here_document(self, text: str) -> str:
        return self._substituted(_IN_QUOTES, text, splits=False, escapes="$`\\").replace(
            _BREAK, " "
        )

    def _substituted(
        self, pattern: re.Pattern[str], text: str, *, splits: bool, escapes: str = ""
    ) -> str:
        """`escapes`: all that a backslash can escape; anything, if empty."""

        def replacement(match: re.Match[str]) -> str:
            kind = match.lastgroup
            found = match[kind] if kind else ""
            result = UNKNOWN
            if kind == "single":
                result = found
            elif kind == "ansi":
                result = unescaped(found)
            elif kind == "double":
                result = self._substituted(_IN_QUOTES, found, splits=False, escapes='$`\\"')
            elif kind == "escaped":
                result = "" if found == "\n" else found if found in (escapes or found) else match[0]
            elif kind:
                result = self._parameter(found)
                result = re.sub(r"\s+", _BREAK, result) if splits else result
            self._contents.spend(STEP // 2 + len(result))
            return result

        self._contents.spend(STEP // 4 + len(text))
        return pattern.sub(replacement, text)

    def _parameter(self, written: str) -> str:
        if not (match := _PARAMETER.fullmatch(written)):
            return UNKNOWN
        name, operator = match["name"], match["operator"] or ""
        value = self._value(name)
        if isinstance(value, list):
            each = match["all"] or name
            value = {"@": _BREAK.join(value), "*": " ".join(value)}.get(each, "".join(value[:1]))
        is_unset = value is None and not self.has_unseen
        if operator.endswith(("-", "=")) and (is_unset or (value == "" and ":" in operator)):
            value = self.text(match["default"])
            if operator.endswith("="):
                self.values[name] = value
        # A variable that the script never sets may come from its environment.
        return UNKNOWN if value is None else value

    def _value(self, name: str) -> Value | None:
        if name in ("@", "*"):
            return self.arguments
        if re.fullmatch("[1-9]", name):
            return self.arguments[int(name) - 1] if int(name) <= len(self.arguments) else None
        return self.values.get(name)
