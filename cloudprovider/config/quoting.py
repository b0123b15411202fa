"""Decides whether a message may repeat text that a user wrote.

People put secrets in the wrong place: a key's contents for its path, a password with no space
after its colon. A short password looks like any other word, so secrets cannot be recognised.
Instead, text is shown only when there is a reason to think that it is something else, such as
being one slip away from a word that we know. Otherwise the message gives its place alone.
"""

import contextlib
import difflib
import itertools
import os
import re
from collections.abc import Collection
from pathlib import Path

HIDDEN = "<not shown>"

# These limits are guesses, which let real names through and stop generated tokens.
_LONGEST = 400
_WORD = re.compile(r"(?:[a-z]{1,20}+[0-9]{0,4}+){0,2}|[0-9]{1,15}[a-z]{0,2}")
_CAPITALISED_WORDS = re.compile(
    r"[a-z]{0,16}+(?:[A-Z][a-z]{1,12}+){1,4}|[A-Z]{1,8}|[A-Z][0-9]{1,3}[A-Z]?"
)
_FILE_NAME = re.compile(
    r"[-\w.~/\\ ${}]*\.(?:ya?ml|json|conf|cfg|config|ini|toml|pem|crt|cert?|key|p12|txt)", re.I
)
_USUAL_FILES = ("kubeconfig", "config", "token", "default", "anonymous")
_SIBLINGS_COMPARED = 1000


def is_plain(text: str) -> bool:
    """Whether it is made of words and short numbers, as a name is. So are some passwords."""
    return len(text) <= _LONGEST and all(
        _WORD.fullmatch(part) or _CAPITALISED_WORDS.fullmatch(part)
        for part in re.split(r"[-+_./:=, ]", text)
    )


def name(text: str) -> str:
    """For text that stands where any name would be right, and so is likely to be one."""
    return text if is_plain(text) else HIDDEN


def resembles(text: str, known: Collection[str]) -> bool:
    """Whether it is one of these words but for a slip, with no room left for a secret."""
    if not re.fullmatch(r"[-\w.]{1,64}", text):
        return False
    digits = set(filter(str.isdigit, text))
    words = [word.lower() for word in known if len(text) <= len(word) + 2 and digits <= set(word)]
    is_shuffled = sorted(text.lower()) in map(sorted, words)
    return is_shuffled or bool(difflib.get_close_matches(text.lower(), words, n=1, cutoff=0.75))


def is_mistyped_key(text: str, known: Collection[str]) -> bool:
    """Also true of a known key with one more word, such as `max_size` or `minSize`."""
    longer = re.fullmatch(r"([a-z]+)(?:[-_][a-z]|[A-Z])[a-z]{1,4}", text)
    return bool(longer and longer[1] in known) or resembles(text, known)


def path(file: Path | str) -> str:
    """The part of a path that exists, and the rest if that looks like a path too."""
    parts, found = Path(file).parts, 0
    # Unlike Path.exists, this does not raise for a name that is too long.
    while found < len(parts) and os.path.exists(Path(*parts[: found + 1])):
        found += 1
        if found > _LONGEST:
            return HIDDEN
    directory, rest = Path(*parts[:found]), "/".join(parts[found:])
    if (
        not rest
        or (len(rest) <= _LONGEST and _FILE_NAME.fullmatch(rest))
        or ("/" in rest and ":" not in rest and is_plain(rest))
        or resembles(rest, [*_USUAL_FILES, *_names_in(directory)])
    ):
        return str(file)
    return str(directory / HIDDEN)


def _names_in(directory: Path) -> list[str]:
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        return [entry.name for entry in itertools.islice(entries, _SIBLINGS_COMPARED)]
    return []
