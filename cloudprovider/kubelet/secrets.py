"""Finds the values that boot data uses as secrets, and keeps them out of what is read from it.

This does not rely on the readers being right: a script may really put its token into a label, and
then the label is withheld all the same. A value is a secret by how it is used or by its shape.

A plain word, such as the password `ubuntu`, is also an ordinary label. Withholding `os=ubuntu`
would hide nothing, and the warning would point at the password. So such a word withholds only a
setting that was put together from it, and not one that the data spells out.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self, TypeVar

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.layers import Layer, Sourced, merge, warning

K = TypeVar("K")
T = TypeVar("T")

# How a name ends. `TOKEN_FILE` and `SECRET_NAME` hold no secret, and nor does a taint's `key`.
_ENDING = (
    r"(?:token|secret|passw(?:or)?d|passphrase|(?<![a-z])(?:pass|pwd?|psk)|credentials?"
    r"|(?:api|private|secret|access|auth|cert(?:ificate)?|encryption|licen[cs]e|client|join"
    r"|shared)[-_]?key)(?:[-_]?(?:value|data|b64|base64|[0-9]{1,3}))?"
)
_NAME = re.compile(rf"{_ENDING}$", re.IGNORECASE)
_FILE_OPTION = re.compile(
    rf"""{_ENDING}[-_]?file["']?[ :=]{{1,4}}["']?(/[-\w./]++)""", re.IGNORECASE
)
_VALUE = r"""(?:"([^"\n]{1,300}+)"|'([^'\n]{1,300}+)'|["']?([^\s"';,&|]{1,300}+))"""
_USE = re.compile(
    rf"""(?:{_ENDING}["']?(?:=|[ \t]{{0,9}}[:=][ \t]{{1,99}}|:(?=["']))"""
    rf"|(?<![-a-z])--[-a-z]{{0,40}}?{_ENDING}(?:[ \t]|\\\n){{1,99}}(?!-)"
    r"|authorization:[ \t]{0,9}(?:(?:bearer|basic|token)[ \t]{1,9})?|\bbearer[ \t]{1,9})"
    rf"(?={_VALUE})|://[^\s/:@]{{0,99}}+:([^\s/@]{{1,300}}+)@",
    re.IGNORECASE,
)
_SHAPE = re.compile(
    # kubeadm's and Talos' token. The digit tells it from a domain name.
    r"(?<![a-z0-9])(?=[a-z.]{0,22}[0-9])[a-z0-9]{6}\.[a-z0-9]{16}(?![a-z0-9]|\.[a-z])"
    r"|K10[0-9a-f]{64}::[!-~]{1,200}|\b(?:ya29\.|gh[pousr]_|glpat-|tskey-|hvs\.|AIza)[-\w.]{16,200}"
)
_NAMES_A_SECRET = re.compile(r"(secrets versions access\b[^\n]{0,200}?)--secret\b")  # gcloud
_PATH_OR_URL = re.compile(r"[.~]{0,2}/[-a-z0-9_./]*|[a-z0-9]+://[^@]*")
_PIECE = re.compile(r"[-a-z0-9_.]++")
_VARIABLE = re.compile(r"\$\{[^{}]*+\}|\$\w++|\$\(.*|`.*|\{\{.*")
_PLAIN_WORD = re.compile(r"[a-z]{1,12}|[0-9]{1,6}")
_SWITCHES = ("true", "false", "none", "null", "enabled", "disabled", "required", "optional")

# Guesses. Below the first a value tells nothing, and from the second it is in no label by chance.
_SHORTEST = 4
_DISTINCT = 6
_SHORTEST_PIECE = 8


@dataclass(frozen=True, slots=True, repr=False)
class Fingerprints:
    """Recognises the distinctive secrets in a text. It holds only this process's hashes."""

    marks: frozenset[tuple[int, int, int]] = frozenset()
    """For each secret: the hash of its start, its length, and the hash of it all."""

    def __or__(self, other: Self) -> "Fingerprints":
        return Fingerprints(self.marks | other.marks)

    def finder(self) -> Callable[[str], bool]:
        lengths: dict[int, set[int]] = {}
        for start, length, _ in self.marks:
            lengths.setdefault(start, set()).add(length)
        wholes = {whole for _, _, whole in self.marks}

        def holds_secret(text: str) -> bool:
            lower = text.lower()
            return bool(_SHAPE.search(text)) or any(
                hash(lower[at : at + length]) in wholes
                for at in range(len(lower) if wholes else 0)
                for length in lengths.get(hash(lower[at : at + _DISTINCT]), ())
            )

        return holds_secret

    def withheld(self, layer: Layer) -> Layer:
        holds_secret = self.finder()
        return _withheld(layer, lambda key, value: holds_secret(f"{key}={value}"))


@dataclass(slots=True, repr=False)
class Secrets:
    """Collects them while boot data is read. It holds their text, so it is never kept."""

    spend: Callable[[int], None] = lambda work: None
    _distinct: set[str] = field(default_factory=set)
    _plain: set[str] = field(default_factory=set)
    _literals: list[str] = field(default_factory=list)
    _seen: set[int] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """Of the files that are said to hold one."""

    def add(self, value: str) -> None:
        value = value.strip(entries.PADDING)
        self.spend(len(value))
        if _PATH_OR_URL.fullmatch(value):
            return
        if value.startswith('{"'):  # A key file, which also names its project.
            self.note_text(value)
            return
        # Only these characters can come out. A label may also hold a part, such as a password
        # from `user:password`, or the second half of kubeadm's token.
        pieces = _PIECE.findall(value.lower())
        whole = pieces[-1:] if len(pieces) == 1 or ":" in value else []
        halves = [half for piece in pieces for half in piece.split(".") if len(half) >= 16]
        for piece in (*whole, *halves, *(p for p in pieces if len(p) >= _SHORTEST_PIECE)):
            piece = piece.strip("-_.")[:253]
            if len(piece) >= _SHORTEST and piece not in _SWITCHES:
                is_plain = _PLAIN_WORD.fullmatch(piece) and (
                    piece in value or piece.title() in value
                )
                (self._plain if is_plain or len(piece) < _DISTINCT else self._distinct).add(piece)

    def note_named(self, name: str, value: str) -> None:
        """A variable, a key or a file."""
        if _NAME.search(name[-40:]):
            self.add(value)

    def note_text(self, text: str, *, is_literal: bool = False) -> None:
        """`is_literal`: it is as its author wrote it, with nothing expanded."""
        if is_literal:
            self._literals.append(text)
        if len(text) < _SHORTEST or hash(text) in self._seen:
            return
        self._seen.add(hash(text))
        self.spend(len(text))
        for match in _USE.finditer(_NAMES_A_SECRET.sub(r"\1", text)):
            value = match[match.lastindex or 0]
            self.add(value if match[2] else _VARIABLE.sub(entries.UNKNOWN, value))
        for shaped in _SHAPE.findall(text):
            self.add(shaped)
        self.paths.update(_FILE_OPTION.findall(text))

    def note_command(self, words: Sequence[str]) -> None:
        self.note_text(" ".join(word or '""' for word in words))
        is_rancher, is_curl = bool({"agent", "server"} & set(words)), "curl" in words
        for option, value in pairwise(words):
            if (is_rancher and option == "-t") or (is_curl and option in ("-u", "--user")):
                self.add(value)
            elif option.startswith("--") and option != "--secret" and not value.startswith("-"):
                self.note_named(option, value)

    def fingerprints(self) -> Fingerprints:
        marks = ((hash(each[:_DISTINCT]), len(each), hash(each)) for each in self._distinct)
        return Fingerprints(frozenset(marks))

    def withheld(self, layer: Layer) -> Layer:
        return _withheld(self.fingerprints().withheld(layer), self._is_made_of_a_word)

    def harmless(self, texts: set[str]) -> set[str]:
        """Those that hold no secret."""
        holds_secret = self.fingerprints().finder()
        return {text for text in texts if not holds_secret(text) and not self._has_word(text)}

    def _is_made_of_a_word(self, key: str, value: str) -> bool:
        between = r"""["']?[=:] ?["']?""" if value else "[=:]"
        is_suspect = self._has_word(key) or self._has_word(value)
        return is_suspect and not self._is_written(re.escape(key) + between + re.escape(value))

    def _has_word(self, text: str) -> bool:
        """Whether it is a plain secret, or was put together from one."""
        words = set(self._words_in(text))
        return text.lower() in words or (bool(words) and not self._is_written(re.escape(text)))

    def _words_in(self, text: str) -> Iterator[str]:
        self.spend(len(self._plain))
        for word in self._plain:
            # A large number holds any few digits by chance.
            if word in (re.findall("[0-9]+", text) if word.isdecimal() else text.lower()):
                yield word

    def _is_written(self, pattern: str) -> bool:
        self.spend(1000 + sum(map(len, self._literals)) // 10)
        return any(re.search(pattern, text) for text in self._literals)


def fingerprints_of(text: str) -> Fingerprints:
    secrets = Secrets()
    secrets.note_text(text)
    return secrets.fingerprints()


def _withheld(layer: Layer, is_secret: Callable[[str, str], bool]) -> Layer:
    """The layer without the settings for whose key and value the test holds."""
    places: list[str] = []

    def kept(
        settings: Mapping[K, Sourced[T]], texts: Callable[[K, T], tuple[str, str]]
    ) -> dict[K, Sourced[T]]:
        dropped = {key: s.source for key, s in settings.items() if is_secret(*texts(key, s.value))}
        places.extend(dropped.values())
        return {key: each for key, each in settings.items() if key not in dropped}

    def plain(key: str, value: object) -> tuple[str, str]:
        return key, str(value)

    is_distribution_secret = is_secret("", layer.os_distribution or "")
    layer = replace(
        layer,
        labels=kept(layer.labels, plain),
        taints=kept(layer.taints, lambda _, taint: (taint.key, taint.value)),
        resources=kept(layer.resources, plain),
        kube_reserved=kept(layer.kube_reserved, plain),
        system_reserved=kept(layer.system_reserved, plain),
        eviction_hard=kept(layer.eviction_hard, lambda key, limit: (key, str(limit.amount))),
        os_distribution=None if is_distribution_secret else layer.os_distribution,
    )
    why = "it holds a value that is also used as a secret"
    cure = "keep the secret out of it, since the node shows its settings to the whole cluster"
    texts = (f"left out a setting from {place} ({why})" for place in places)
    warnings = [warning(text, cure, code="secret_in_setting") for text in texts]
    return merge(layer, *warnings) if places else layer
