"""How quotes, escapes and variables expand in a word or a here-document."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise

from cloudprovider.kubelet.containers.contents import STEP
from cloudprovider.kubelet.containers.shell.state import (
    ANY_FIELDS,
    DEFAULT_IFS,
    NAME,
    Spread,
    State,
    Value,
    before_more,
)
from cloudprovider.kubelet.containers.shell.statements import Assignment
from cloudprovider.kubelet.entries import UNKNOWN

_EXPANSION = (
    r"\\(?P<escaped>.)"
    r"|\$(?P<name>[A-Za-z_][A-Za-z0-9_]*+|[0-9@*#?$!-])"
    r"|\$\{(?P<braced>(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}?"
    r"|(?P<command>\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)?|`[^`]*+`?|\$\[[^\]]*+\]?)"
)
_IN_DOCUMENT = re.compile(rf"{_EXPANSION}|(?P<plain>.[^\\$`]*+)", re.DOTALL)
_IN_QUOTES = re.compile(rf'(?P<quote>")|{_EXPANSION}|(?P<plain>.[^\\$`"]*+)', re.DOTALL)
_IN_WORD = re.compile(
    r"""(?P<quote>\$?")|'(?P<single>[^']*+)'?|\$'(?P<ansi>(?:\\.|[^'\\])*+)'?"""
    rf"""|{_EXPANSION}|(?P<plain>.[^\\$`"']*+)""",
    re.DOTALL,
)
_PARAMETER = re.compile(
    r"(?P<name>[A-Za-z0-9_]++|[@*#])(?:\[(?P<all>[@*])\])?(?:(?P<operator>:?[-=?+])(?P<word>.*))?",
    re.DOTALL,
)
_ENDS_AN_ITEM = re.compile(r"""["']{0,4}(?:[\s,\]]|\Z)""")
_BRACES = re.compile(r"\{[^{}]*?(?:,|\.\.)")
_GLOB = re.compile(r"[*?]|\[[^\[\]]*+\]")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}


class _Kind(Enum):
    QUOTED = auto()
    BARE = auto()
    """Written without quotes."""
    SPLIT = auto()
    """The result of an expansion without quotes."""
    BREAK = auto()
    """Between the elements of `$@` or an array."""


_Piece = tuple[_Kind, str]


def unescaped(text: str, also: str = "") -> str:
    """As `echo -e`, `printf` and `$'...'` read it. `also`: what stands for itself if escaped."""
    escapes = _ESCAPES | {each: each for each in also}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], UNKNOWN), text)


class Words:
    def __init__(self, state: State) -> None:
        self._state = state
        self._contents = state.contents
        self.outputs: dict[str, str] = {}
        """Of the commands inside the present words, by their marks."""

    def fields(self, words: list[str]) -> list[str]:
        """The arguments that the words become."""
        return [field for word in words for field in self._fields(word)]

    def text(self, word: str) -> str:
        """A word that is not split, such as an assignment's value."""
        return _joined(self._pieces(word, _IN_WORD))

    def here_document(self, text: str) -> str:
        return _joined(self._pieces(text, _IN_DOCUMENT))

    def value(self, assignment: Assignment) -> Value:
        """What an assignment gives, without what it may append to."""
        if isinstance(assignment.value, str):
            return self.text(assignment.value)
        has_indexes = any(word.startswith("[") for word in assignment.value)
        return ANY_FIELDS if has_indexes else tuple(self.fields(assignment.value))

    def declared(self, assignment: Assignment) -> Value:
        """The same for an argument of `local` and its kin, in which braces are expanded."""
        if not isinstance(assignment.value, str):
            return self.value(assignment)
        pieces = list(self._pieces(assignment.value, _IN_WORD))
        return UNKNOWN if _has_braces(pieces) else _joined(pieces)

    def assign(self, name: str, new: Value, *, appends: bool) -> None:
        old = self._state.value(name) if appends else None
        self._contents.spend(len(old or ""))
        if old is not None and isinstance(new, tuple):
            new = (old if isinstance(old, tuple) else ANY_FIELDS) + new
        elif isinstance(old, str) and isinstance(new, str):
            new = (old if _ENDS_AN_ITEM.match(new) else before_more(old)) + new
        self._state.assign(name, new)

    def _fields(self, word: str) -> list[str]:
        pieces = list(self._pieces(word, _IN_WORD))
        if _has_braces(pieces):
            return [Spread("".join(text for _, text in pieces).partition("{")[0] + UNKNOWN)]
        groups: list[list[_Piece]] = [[]]
        for piece in pieces:
            for kind, text in self._split(piece[1]) if piece[0] is _Kind.SPLIT else [piece]:
                if kind is _Kind.BREAK:
                    groups.append([])
                elif text or kind is _Kind.QUOTED:
                    groups[-1].append((kind, text))
        self._contents.spend(len(groups) * STEP // 4)
        return [_field(group) for group in groups if group]

    def _split(self, text: str) -> Iterator[_Piece]:
        ifs = self._state.value("IFS")
        ifs = DEFAULT_IFS if ifs is None else ifs
        parts = [text]
        if not isinstance(ifs, str) or UNKNOWN in ifs:
            parts = [UNKNOWN]
        elif ifs:
            self._contents.spend(len(ifs))
            parts = re.split(f"[{re.escape(ifs)}]", text)
            # Only blanks run together. Other separators make empty fields, by rules left out here.
            if parts[1:] and "" in parts and set(text) & set(ifs) - set(DEFAULT_IFS):
                parts = [UNKNOWN]
        yield _Kind.BARE, parts[0]
        for part in parts[1:]:
            yield from ((_Kind.BREAK, " "), (_Kind.BARE, part))

    def _pieces(self, word: str, outer: re.Pattern[str]) -> Iterator[_Piece]:
        self._contents.spend(STEP // 4 + len(word))
        pattern, position, opened = outer, 0, 0
        if outer is _IN_WORD and word.startswith("~"):
            yield _Kind.QUOTED, UNKNOWN
            position = 1
        while match := pattern.match(word, position):
            position, kind = match.end(), match.lastgroup
            if kind == "quote":
                if pattern is _IN_QUOTES and opened == match.start():
                    yield _Kind.QUOTED, ""
                pattern, opened = _IN_QUOTES if pattern is outer else outer, position
                continue
            for piece in self._expanded(match, is_quoted=pattern is not _IN_WORD):
                self._contents.spend(STEP // 4 + len(piece[1]))
                yield piece

    def _expanded(self, match: re.Match[str], *, is_quoted: bool) -> Iterator[_Piece]:
        kind = match.lastgroup or ""
        found = match[kind]
        if kind == "plain":
            yield _Kind.QUOTED if is_quoted else _Kind.BARE, found
        elif kind == "single":
            yield _Kind.QUOTED, found
        elif kind == "ansi":
            yield _Kind.QUOTED, unescaped(found, "\"'")
        elif kind == "escaped":
            escapes = {_IN_DOCUMENT: "$`\\", _IN_QUOTES: '$`\\"'}.get(match.re, found)
            if found != "\n":
                yield _Kind.QUOTED, found if found in escapes else match[0]
        elif kind == "command":
            if found.startswith(("$((", "$[")):
                self._state.forget_assigned(found)
            yield _Kind.QUOTED if is_quoted else _Kind.SPLIT, self.outputs.get(found, UNKNOWN)
        else:
            is_last = _ENDS_AN_ITEM.match(match.string, match.end())
            pieces = self._parameter(found, is_quoted)
            if match.string.strip('"') != match[0] and has_spread([text for _, text in pieces]):
                pieces = [(pieces[0][0], ANY_FIELDS[0])]  # Any element may join the text around.
            for how, text in pieces:
                yield how, text if is_last or isinstance(text, Spread) else before_more(text)

    def _parameter(self, written: str, is_quoted: bool) -> list[_Piece]:
        kind = _Kind.QUOTED if is_quoted else _Kind.SPLIT
        if match := _PARAMETER.fullmatch(written):
            name, operator = match["name"], match["operator"]
            if each := match["all"] or (name if name in "@*" else ""):
                if not operator:
                    return self._elements(name, each, kind)
            elif not operator:
                value = self._text_of(name)
                # A variable that the script never sets may come from its environment.
                is_foreign = NAME.fullmatch(name) and name not in self._state.variables
                return [(kind, UNKNOWN if is_foreign else value or "")]
            elif (chosen := self._choice(name, operator, match["word"], is_quoted)) is not None:
                return [(kind, chosen)]
        self._state.forget_assigned(written)
        return [(kind, ANY_FIELDS[0] if "@" in written else UNKNOWN)]

    def _choice(self, name: str, operator: str, word: str, is_quoted: bool) -> str | None:
        """`${name:-word}` and its kin. None if it is not worked out."""
        value = self._text_of(name)
        if value and UNKNOWN in value and not value.strip(f" ,\n{UNKNOWN}"):
            if operator.endswith("=") and NAME.fullmatch(name):
                self._state.assign(name, UNKNOWN)
            return None
        is_missing = value is None or (not value and ":" in operator)
        if is_missing == operator.endswith("+"):
            return "" if is_missing else value
        # Quotes inside the braces follow rules of their own. Plain ones around one field are safe.
        if operator.endswith("?") or re.search(r"['\\@]", word):
            return None
        text = self.text(word)
        if '"' in word and not is_quoted and not re.fullmatch(r"[-\w=./]+", text):
            return None
        if operator.endswith("="):
            self._state.assign(name, text)
        return text

    def _elements(self, name: str, each: str, kind: _Kind) -> list[_Piece]:
        value = self._state.arguments if name == each else self._state.value(name)
        is_plain = self._state.value("IFS") == DEFAULT_IFS
        if value is None and name in self._state.variables:
            value = ()
        if not isinstance(value, tuple) or self._state.is_lost:
            value = ANY_FIELDS
        if not is_plain and (each == "*" or kind is _Kind.SPLIT):
            return [(kind, UNKNOWN)]
        pieces = [piece for text in value for piece in ((_Kind.BREAK, " "), (kind, text))][1:]
        return [(kind, _joined(pieces))] if each == "*" and kind is _Kind.QUOTED else pieces

    def _text_of(self, name: str) -> str | None:
        arguments = self._state.arguments
        if name == "#":
            self._contents.spend(len(arguments))
            return UNKNOWN if has_spread(arguments) else str(len(arguments))
        if re.fullmatch("[1-9][0-9]{0,3}", name) and not self._state.is_lost:
            return self._element(arguments, int(name))
        value = self._state.value(name) if NAME.fullmatch(name) else UNKNOWN
        return self._element(value, 1) if isinstance(value, tuple) else value

    def _element(self, fields: tuple[str, ...], number: int) -> str | None:
        self._contents.spend(number)
        if has_spread(fields[:number]):
            return UNKNOWN
        return fields[number - 1] if number <= len(fields) else None


def has_spread(fields: list[str] | tuple[str, ...]) -> bool:
    return any(isinstance(each, Spread) for each in fields)


def _has_braces(pieces: list[_Piece]) -> bool:
    bare = "".join(text for kind, text in pieces if kind is _Kind.BARE)
    return "}" in bare and bool(_BRACES.search(bare))


def _joined(pieces: Iterable[_Piece]) -> str:
    """As one text. There may be no blank after what may be no field."""
    return "".join(
        text
        for (_, before), (kind, text) in pairwise([(_Kind.BREAK, ""), *pieces])
        if kind is not _Kind.BREAK or before != ANY_FIELDS[0]
    )


def _field(pieces: list[_Piece]) -> str:
    text = "".join(text for _, text in pieces)
    bare = "".join(text for kind, text in pieces if kind is _Kind.BARE)
    if _GLOB.search(bare) and "://" not in text:  # No file has a URL for its path.
        # Brackets alone are mostly a list in YAML, which matches no file and so stays as it is.
        names = Spread(re.sub(r"[*?]", UNKNOWN, text))
        names.glob = text
        return names
    return Spread(text) if UNKNOWN in bare or has_spread([text for _, text in pieces]) else text
