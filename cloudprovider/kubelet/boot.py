"""Reads a node's settings from the data that its VM boots from. Nothing is run or fetched.

`containers` finds the files that the data writes and the commands that it runs, and
`distributions` reads the settings from those. The data is full of secrets, so only the result is
kept: valid labels, taints and numbers that hold none of those, and the places where they stand.
"""

import hashlib
import threading

import cachetools

from cloudprovider.kubelet import containers, distributions, entries, secrets
from cloudprovider.kubelet.containers.contents import TooComplexError
from cloudprovider.kubelet.distributions.settings import BootSettings

_MOST_REMEMBERED = 4096  # A guess, above the number of different templates in any one fleet.


def _digest(text: str, place: str, *, is_script: bool) -> tuple[bytes, str, bool]:
    return hashlib.sha256(text.encode(errors="replace")).digest(), place, is_script


# Many groups share their data, and each reads its template again every few minutes.
@cachetools.cached(cachetools.LRUCache(_MOST_REMEMBERED), _digest, condition=threading.Condition())
def read(text: str, place: str, *, is_script: bool) -> BootSettings:
    """What the text says. Never raises. `is_script`: it is run even if it does not say by what."""
    try:
        contents = containers.unpack(text, place, distributions.CLUES, is_script=is_script)
        return distributions.read(contents)
    except (TooComplexError, RecursionError):
        # A part could mislead, as would labels without their taints.
        warning = entries.left_out(place, "it is too large or complex to follow")
        return BootSettings(stated=warning, secrets=secrets.fingerprints_of(text))
