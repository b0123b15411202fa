"""The two dialects of the `filter` parameter, which one request may not mix.

`name eq web-.*` matches an RE2 pattern against the whole value. The other dialect compares
(`targetSize > 0`), and joins its terms with AND and OR, where OR binds the tighter.
"""

import operator
import re
from collections import deque
from collections.abc import Callable
from typing import Any

import re2

from providers.gce.emulator.wire import Json, invalid

Predicate = Callable[[Json], bool]

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_PATTERN_TERM = re.compile(r"\s*([\w.]+)\s+(eq|ne)\s+(\S.*?)\s*")
_TOKEN = re.compile(rf"""{_QUOTED}|[<>!]=|[()<>=:]|[^\s()<>=:!"']+|\S""")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    ":": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_QUIET = re2.Options()
_QUIET.log_errors = False


def parse(text: str) -> Predicate:
    """Raises ApiError for a filter that Compute Engine would refuse."""
    try:
        if not text.strip():
            return lambda _: True
        if re.match(r"[\s(]*[\w.]+\s+(eq|ne)\s", text):
            return _all([_pattern_term(term) for term in _pattern_terms(text.strip())])
        tokens = deque(_TOKEN.findall(text))
        predicate = _conjunction(tokens)
        if tokens:
            raise ValueError("unbalanced parentheses")
    except (ValueError, LookupError, RecursionError, re2.error) as error:
        raise invalid("filter", text, "Invalid list filter expression.") from error
    return predicate


def _pattern_terms(text: str) -> list[str]:
    """Split `(a eq x) (b ne y)`, where the patterns may hold parentheses of their own."""
    if not text.startswith("("):
        return [text]
    if not text.endswith(")"):
        raise ValueError("text after the last term")
    return re.split(r"\)\s*(?:AND\s*)?\((?=\s*[\w.]+(?:\s+(?:eq|ne)\s|\s*[!<>]?=))", text[1:-1])


def _pattern_term(text: str) -> Predicate:
    match = _PATTERN_TERM.fullmatch(text)
    if match is None:
        raise ValueError("the dialects are mixed")
    name, wanted = match[1], match[2] == "eq"
    pattern = re2.compile(_unquoted(match[3]), _QUIET)
    return lambda item: bool(pattern.fullmatch(_text(_field(item, name)))) == wanted


def _conjunction(tokens: deque[str]) -> Predicate:
    terms = [_disjunction(tokens)]
    while tokens and tokens[0] != ")":
        if tokens[0] == "AND":
            tokens.popleft()
        terms.append(_disjunction(tokens))
    return _all(terms)


def _disjunction(tokens: deque[str]) -> Predicate:
    terms = [_comparison(tokens)]
    while tokens and tokens[0] == "OR":
        tokens.popleft()
        terms.append(_comparison(tokens))
    return lambda item: any(term(item) for term in terms)


def _comparison(tokens: deque[str]) -> Predicate:
    name = tokens.popleft()
    if name == "(":
        inner = _conjunction(tokens)
        tokens.popleft()
        return inner
    sign, literal = tokens.popleft(), _unquoted(tokens.popleft())
    compare = _COMPARISONS[sign]
    if (sign, literal) == (":", "*"):
        return lambda item: _field(item, name) is not None

    def holds(item: Json) -> bool:
        value = _field(item, name)
        if type(value) is int and re.fullmatch(r"-?\d{1,20}", literal):
            return compare(value, int(literal))
        return compare(_text(value), literal)

    return holds


def _all(terms: list[Predicate]) -> Predicate:
    return lambda item: all(term(item) for term in terms)


def _field(item: Any, name: str) -> Any:
    for key in name.split("."):
        item = item.get(key) if isinstance(item, dict) else None
    return item


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _unquoted(literal: str) -> str:
    return literal[1:-1] if re.fullmatch(_QUOTED, literal) else literal
