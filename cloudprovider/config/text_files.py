"""Reads small text files as any editor saves them. Every function raises only InputError."""

import codecs
from pathlib import Path

from bs4 import UnicodeDammit

from cloudprovider.config import quoting
from cloudprovider.errors import InputError
from cloudprovider.kubernetes.units import MIB

UNREADABLE = "unreadable_file"

_MAX_BYTES = 4 * MIB

# Tried in order, after the encoding that a byte order mark names. The last is the Windows
# console's, and takes any bytes, so the library never goes on to its statistical guess.
_ENCODINGS = ["utf-8", "cp1252", "cp850"]

# The library takes a file with no text in it for one that it failed to decode.
_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text(path: Path) -> str:
    """The file's text, with Unix line ends."""
    text, _ = _read(path)
    return text


def read_secret(path: Path) -> str:
    """A password or token. Only Unicode will do: a legacy code page could be any of several."""
    text, encoding = _read(path)
    if not encoding.startswith("utf-") or "\0" in text:
        raise InputError(
            f"{path}: is not UTF-8 text, and a secret is not guessed", "save it as UTF-8"
        )
    return text


def read_pem(path: Path) -> str:
    """Certificates or a key. PEM is ASCII, so the encoding of a comment beside it is no matter."""
    return "".join(filter(str.isascii, read_text(path)))


def _read(path: Path) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{quoting.path(path)}: cannot be read ({error.strerror})",
            "check the path",
            code=UNREADABLE,
        ) from None
    if len(raw) > _MAX_BYTES:
        raise InputError(f"{path}: is larger than 4 MiB", "check that it is the right file")
    if raw in _EMPTY_FILES:
        return "", "utf-8"
    decoded = UnicodeDammit(raw, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n"), decoded.original_encoding or ""
