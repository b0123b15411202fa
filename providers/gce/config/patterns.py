"""The regular expressions that select MIGs by name. RE2 matches any of them in linear time."""

import itertools
import os
import re

import re2

from cloudprovider.config import quoting

_MAX_MEMORY = 2**19  # For each pattern. A guess, far above what a name of 63 characters needs.
_LONGEST_NAME = 63

_WILDCARD = re.compile(r"\\[dDwWsS]|\[\^?\]?(?:\[:\w+:\]|[^\[\]])*\]")
_NO_TEXT = re.compile(r"\(\?[a-zA-Z-]*\)|(?<=\()\?(?:[a-zA-Z-]*:|P?<\w+>)|[\\^$]")
_OPTIONAL = r"(?:[*?]|\{0[0-9,]*\})"
_INNER_GROUP = re.compile(rf"\(([^()]*)\)({_OPTIONAL}?)")
_DEEPEST_GROUP = 8
_SYNTAX = re.compile(r"\(\?P?<\w+>|\(\?[imsU-]+|\\[pP]\{\w+\}|\\.|[.*+?|(){}^$]")


class NamePattern:
    """Matches whole names. Raises ValueError, which does not quote the pattern."""

    def __init__(self, text: str, *, is_prefix: bool = False) -> None:
        # A prefix must be valid both alone and wrapped: `a)(b` is only the one, `\Qa` the other.
        self._regex = _compile(text)
        if is_prefix:
            self._regex = _compile(f"(?:{text}).+")

    def matches(self, name: str) -> bool:
        return self._regex.fullmatch(name) is not None

    def fixed_start(self) -> str:
        """The text with which every matching name starts. It may be empty."""
        try:
            bounds = self._regex.possiblematchrange(_LONGEST_NAME)
        except re2.error:
            return ""
        shared = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(*bounds, strict=False))
        return "".join(chr(byte) for byte, _ in shared)


def _compile(text: str) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors = False
    options.max_mem = _MAX_MEMORY
    try:
        return re2.compile(text, options)
    except re2.error as error:
        why, _, part = os.fsdecode(error.args[0]).partition(": ")
        # RE2 goes on to quote anything from one operator to the whole pattern.
        if re.fullmatch(r"\W{1,4}|\\\w", part):
            why += f": {part}"
        if "\\Q" in text:
            why += r"; end each \Q with \E"
        raise ValueError(f"must be a regular expression in RE2 syntax ({why})") from None


def quoted(pattern: str) -> str:
    """The pattern, or a stand-in if it is more likely a secret. Nearly any text compiles."""
    literal = _SYNTAX.sub("-", _WILDCARD.sub("-", pattern))
    if "(?i" in pattern:
        literal = literal.lower()
    if re.fullmatch(r"[-a-z0-9,:]*", literal) or quoting.is_plain(literal):
        return pattern
    # The number tells such patterns apart. Python salts it, so it confirms nobody's guess.
    return f"{quoting.HIDDEN}{hash(pattern) % 10**6}"


def specificity(pattern: str) -> tuple[int, int]:
    """How many exact characters, and then how many others, a name needs in order to match.

    It ranks patterns, and need not be exact: a repeat counts once.
    """
    text = _NO_TEXT.sub("", _WILDCARD.sub(".", pattern))
    for _ in range(_DEEPEST_GROUP):
        text = _INNER_GROUP.sub(lambda group: "" if group[2] else _least(group[1]), text)
    return _counts(_least(text))


def _least(choices: str) -> str:
    """The least that any of `a|b|c` requires."""
    required = re.sub(rf"(?:\+|\{{[1-9][0-9,]*\}})\??|.{_OPTIONAL}\??", "", choices)
    return min(required.split("|"), key=_counts)


def _counts(text: str) -> tuple[int, int]:
    return len(text) - text.count("."), text.count(".")
