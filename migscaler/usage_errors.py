"""Takes the user's arguments out of Typer's complaints about them.

An unquoted `--key $(cat server.key)` becomes many stray arguments, and Typer would print them all.
"""

import re
from collections.abc import Collection, Iterable

from cloudprovider.config import quoting

_HARMLESS = re.compile(r"--[a-z][-a-z]{0,39}|-[a-zA-Z]|-?[0-9]{0,5}")
# Typer spells these characters in several ways, depending on the message.
_ESCAPABLE = re.compile(r"[^ -~]|['\\]")
_ESCAPED = r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U[0-9a-f]{8}|\\[nrt'\\]|[^ -~]|['\\]"


def without_secrets(message: str, arguments: Iterable[str], known: Collection[str]) -> str:
    """Flags' names, small numbers and near misses of the `known` words stay."""
    pieces = {piece for each in arguments for piece in (each, *each.split("=", 1))}
    for piece in sorted(pieces, key=len, reverse=True):
        if not _HARMLESS.fullmatch(piece) and not quoting.resembles(piece, known):
            spellings = f"(?:{_ESCAPED})".join(map(re.escape, _ESCAPABLE.split(piece)))
            message = re.sub(rf"(?<![-\w]){spellings}(?!\w)", "\0", message)
    return re.sub("\0(?: \0)*", quoting.HIDDEN, message)
