"""Finds the files that boot data writes and the commands that it runs, whatever carries them.

Nothing here knows of Kubernetes. Text that is not literal becomes `entries.UNKNOWN`, which no
label, taint or number can hold.
"""

import email.message
import re

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers import cloud_init, ignition, shell, systemd
from cloudprovider.kubelet.containers.contents import (
    STEP,
    Contents,
    TooComplexError,
    text_of,
    whole_base64,
)

_MIME = re.compile(r"(?:content-type|mime-version):", re.IGNORECASE)
_CONTENT_TYPE = re.compile(r"content-type:(?:[^\r\n]|[\r\n][ \t])*+", re.IGNORECASE)
_PART_HEADERS = {
    "cloud-config": "#cloud-config",
    "x-shellscript": "#!/bin/sh",
    "cloud-boothook": "#cloud-boothook",
}
_BASH = "#!/bin/bash"
_MOST_PARTS = 200  # A guess, far above any real message.


def unpack(contents: Contents, text: str, place: str, *, is_script: bool) -> Contents:
    """Fills the contents, and returns them. Raises TooComplexError or RecursionError."""
    _unpack(contents, text, place, _BASH if is_script else "")
    systemd.start_units(contents)
    return contents


def _unpack(contents: Contents, text: str, place: str, assumed_header: str) -> None:
    text = contents.take(text)
    contents.secrets.note_text(text, is_literal=True)
    start = text.lstrip()[:100]
    header = start if start.startswith(("#!", "#cloud-", "#include")) else assumed_header
    if cloud_init.is_template(start):
        _unpack(contents, cloud_init.literal_parts(contents, text, place), place, assumed_header)
    elif _MIME.match(start):
        _multipart(contents, text, place)
    elif decoded := whole_base64(text):
        _unpack(contents, decoded, place, assumed_header)
    elif header.startswith("#cloud-config"):
        cloud_init.unpack(contents, contents.source(text, place), place)
    elif header.startswith("#include"):
        contents.warn(entries.left_out(place, entries.FETCHED))
    elif header:
        shell.run_script(contents, contents.source(text, place), place, in_bash=header == _BASH)
    elif not ignition.unpack(contents, text, place):
        contents.write("", contents.source(text, place), place)


def _multipart(contents: Contents, text: str, place: str) -> None:
    # The library holds each line against the boundary of every message that it is inside.
    contents.spend(text.count("\n") * (STEP + 5 * text.lower().count("multipart/")))
    # It also takes quadratic time over the parameters of this header.
    contents.spend(sum(len(header) ** 2 for header in _CONTENT_TYPE.findall(text)) // 50)
    try:
        message = email.message_from_string(text.lstrip())
        parts = [part for part in message.walk() if not part.is_multipart()]
        payloads = [part.get_payload(decode=True) for part in parts[:_MOST_PARTS]]
    except (ValueError, TypeError, LookupError):
        contents.warn(entries.ignored(place, "not a valid MIME message"))
        return
    if parts[_MOST_PARTS:]:
        raise TooComplexError
    # cloud-init writes every part's files before it runs any part that is a script.
    numbered = enumerate(zip(parts, payloads, strict=True), start=1)
    for number, (part, payload) in sorted(numbered, key=lambda n: _is_script(n[1][0])):
        header = _PART_HEADERS.get(part.get_content_subtype().partition("-per-")[0], "")
        if isinstance(payload, bytes):
            _unpack(contents, text_of(payload), f"part {number} of {place}", header)


def _is_script(part: email.message.Message) -> bool:
    return part.get_content_subtype().startswith("x-shellscript")
