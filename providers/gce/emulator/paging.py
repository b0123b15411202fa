"""Lists: their filters, and their pages.

A page's token names the last item served, so pages are not one snapshot.

`name eq web-.*` matches an RE2 pattern against the whole value. The other dialect compares
(`targetSize > 0`), and joins its terms with AND and OR, where OR binds the tighter.
"""

import base64
import bisect
import operator
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import re2

from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.wire import Json, Request, invalid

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
T = TypeVar("T")

_MAX_RESULTS = 500
_AFTER_EMPTY, _AFTER_ITEMS = "e", "i"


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


def page(
    items: Sequence[T], key: Callable[[T], str], size: int, token: str, behaviour: Behaviour
) -> tuple[Sequence[T], str | None]:
    """One page of items that are sorted by `key`, and the token of the next page if any."""
    mark, last = _read(token) if token else (_AFTER_ITEMS, "")
    start = bisect.bisect_right(items, last, key=key)
    size = min(size, behaviour.page_size or size)
    if behaviour.short_pages:
        if mark == _AFTER_ITEMS:
            return (), _token(_AFTER_EMPTY, last)
        size = max(1, size // 2)
    served = items[start : start + size]
    return served, _token(_AFTER_ITEMS, key(served[-1])) if start + size < len(items) else None


def listing(
    request: Request,
    items: Sequence[T],
    key: Callable[[T], str],
    render: Callable[[T], Json],
    behaviour: Behaviour,
) -> tuple[Sequence[T], str | None]:
    """Apply the list parameters that all of Compute's collections take."""
    size = request.number("maxResults") or _MAX_RESULTS
    if size > _MAX_RESULTS:
        raise invalid("maxResults", size, f"Must be less than or equal to {_MAX_RESULTS}")
    if text := request.query.get("filter"):
        wanted = parse(text)
        items = [item for item in items if wanted(render(item))]
    return page(sorted(items, key=key), key, size, request.query.get("pageToken", ""), behaviour)


def _token(mark: str, last: str) -> str:
    return base64.urlsafe_b64encode(f"{mark}:{last}".encode()).decode()


FIRST_PAGE = _token(_AFTER_ITEMS, "")
"""A token that leads back to the start."""


def _read(token: str) -> tuple[str, str]:
    try:
        mark, _, last = base64.urlsafe_b64decode(token).decode().partition(":")
    except ValueError:
        mark = last = ""
    if mark not in (_AFTER_EMPTY, _AFTER_ITEMS):
        raise invalid("pageToken", token, "Supplied restart token is not valid.")
    return mark, last
