"""base64 and gzip, with a bound on the result. What cannot be decoded is unknown."""

import base64
import re
import zlib

from cloudprovider.kubelet.containers.contents import TooComplexError
from cloudprovider.kubelet.entries import UNKNOWN

_MOST_BYTES = 1 << 20  # Four times what Compute Engine allows an item of metadata.
_GZIP_MAGIC = b"\x1f\x8b"
_BASE64 = re.compile(r"\s*+[A-Za-z0-9+/\n]{16,}+={0,2}\s*+")


def text_of(data: bytes) -> str:
    """The text in plain or gzipped bytes. Raises TooComplexError."""
    if data.startswith(_GZIP_MAGIC):
        try:
            data = zlib.decompressobj(wbits=31).decompress(data, _MOST_BYTES)
        except zlib.error:
            return UNKNOWN
        if len(data) == _MOST_BYTES:
            raise TooComplexError
    return data.decode(errors="replace")


def from_base64(text: str) -> str:
    """Also unzips, so a later step that would do so has nothing left to do."""
    try:
        return text_of(base64.b64decode(text))
    except ValueError:
        return UNKNOWN


def whole_base64(text: str) -> str | None:
    """Metadata holds only text, so this is how gzipped data gets into it."""
    return from_base64(text) if _BASE64.fullmatch(text) else None
