"""Decides a test whose words are all known, as when Terraform has filled in a variable.

None means that it may go either way.
"""

import operator
import re
from itertools import groupby

from cloudprovider.kubelet.containers.shell.statements import Test
from cloudprovider.kubelet.containers.shell.words import Words, has_spread
from cloudprovider.kubelet.entries import UNKNOWN

_COMPARISONS = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_NUMBER = re.compile("0|[1-9][0-9]{0,17}")
_PATTERN = re.compile(r"[*?\[(\\]")


def decide(test: Test, words: Words, *, is_bash: bool) -> bool | None:
    """Other shells may lack `[[` and `==`, and then fail whatever the words are."""
    if not test.is_extended:
        return holds(words.fields(test.words), is_bash=is_bash)
    if not is_bash or {"(", ")"} & set(test.words):
        return None
    alternatives = [
        _joined([_extended(each, words) for each in _split(some, "&&")], decisive=False)
        for some in _split(test.words, "||")
    ]
    return _joined(alternatives, decisive=True)


def holds(fields: list[str], *, is_bash: bool) -> bool | None:
    """For the arguments of `test`."""
    if UNKNOWN in "".join(fields) or has_spread(fields) or fields[4:]:
        return None
    match fields:
        case [] | [_]:
            return any(fields)
        case [left, "=" | "!=" | "==" as sign, right]:
            return (left == right) == (sign != "!=") if is_bash or sign != "==" else None
        case [left, sign, right] if sign in _COMPARISONS:
            are_numbers = _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right)
            return bool(_COMPARISONS[sign](int(left), int(right))) if are_numbers else None
        case ["!", *rest] if rest[:1] not in (["-a"], ["-o"]):
            return None if (inner := holds(rest, is_bash=is_bash)) is None else not inner
        case ["-n" | "-z" as sign, text]:
            return bool(text) == (sign == "-n")
    return None


def _extended(written: list[str], words: Words) -> bool | None:
    fields = [words.text(each) for each in written]
    is_pattern = fields[-2:-1] in (["="], ["=="], ["!="]) and _PATTERN.search(fields[-1])
    return None if is_pattern else holds(fields, is_bash=True)


def _split(words: list[str], separator: str) -> list[list[str]]:
    return [list(run) for is_it, run in groupby(words, lambda each: each == separator) if not is_it]


def _joined(results: list[bool | None], *, decisive: bool) -> bool | None:
    return decisive if decisive in results else None if None in results else not decisive
