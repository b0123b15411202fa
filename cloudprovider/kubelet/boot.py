"""Reads a node's settings from the data that its VM boots from. Nothing is run or fetched.

`containers` finds the files that the data writes and the commands that it runs, `distributions`
reads the settings from those, and `mentions` shows what that has missed. The data is full of
secrets, so only the result is kept: valid labels, taints and numbers that hold none of those, and
the places where they stand.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

import cachetools

from cloudprovider.kubelet import containers, distributions, entries, secrets
from cloudprovider.kubelet.containers.contents import MOST_WORK, Contents, TooComplexError
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, merge
from cloudprovider.kubelet.mentions import Mention, mentions_in
from cloudprovider.kubernetes.nodes import is_lasting
from cloudprovider.problems import Problem

_MOST_REMEMBERED = 4096  # A guess, above the number of different templates in any one fleet.
_MOST_MENTIONS = 100  # Likewise, in any one item.
_MOST_WARNINGS = 10

_Edit = Callable[[str, str], str]


def _digest(
    text: str, place: str, *, is_script: bool, served: Mapping[str, str] | None = None
) -> tuple[bytes, str, bool]:
    return hashlib.sha256(json.dumps([text, served]).encode()).digest(), place, is_script


# Many groups share their data, and each reads its template again every few minutes.
@cachetools.cached(cachetools.LRUCache(_MOST_REMEMBERED), _digest, condition=threading.Condition())
def read(
    text: str, place: str, *, is_script: bool, served: Mapping[str, str] | None = None
) -> BootSettings:
    """What the text says. Never raises.

    `is_script`: bash runs it unless it names something else. `served` is what it can fetch from its
    cloud, by URL without the scheme.
    """
    places: dict[Mention, str] = {}

    def note_mentions(source: str, where: str) -> str:
        for each in islice(mentions_in(source), max(_MOST_MENTIONS + 1 - len(places), 0)):
            line = source.count("\n", 0, each.offset) + 1
            places[each] = f"line {line} of {where}"
        return source

    reading = partial(_reading, text, place, is_script, served)
    try:
        contents, found = reading(note_mentions)
        known = contents.all_secrets()
        stated = known.withheld(found.stated)
        if not stated.warnings:
            stated = merge(stated, _missed(places, found.stated, reading, contents.work))
        return replace(found, stated=_tidied(stated), secrets=known.fingerprints())
    except (TooComplexError, RecursionError):
        # A part could mislead, as would labels without their taints.
        warning = entries.left_out(place, "it is too large or complex to follow")
        return BootSettings(stated=warning, secrets=secrets.fingerprints_of(text))


def _reading(
    text: str, place: str, is_script: bool, served: Mapping[str, str] | None, edit: _Edit
) -> tuple[Contents, BootSettings]:
    contents = Contents(distributions.CLUES, served, edit)
    containers.unpack(contents, text, place, is_script=is_script)
    return contents, distributions.read(contents)


def _missed(
    places: Mapping[Mention, str],
    stated: Layer,
    reading: Callable[[_Edit], tuple[Contents, BootSettings]],
    work: int,
) -> Layer:
    """A warning of the first mention that makes no difference. `work` is that of one reading."""
    for count, (mention, place) in enumerate(places.items(), start=1):
        if count > _MOST_MENTIONS or count * work > MOST_WORK:
            return entries.unsure(place, "there are too many settings to check them all")
        try:
            without = reading(mention.spoiled)[1].stated
        except (TooComplexError, RecursionError):
            without = stated
        if (without, without.entries_read) == (stated, stated.entries_read):
            why = f"it mentions {mention.topic}, in a way that is not followed"
            return entries.unsure(place, why)
    return Layer()


def _tidied(stated: Layer) -> Layer:
    warnings = stated.warnings[:_MOST_WARNINGS]
    if more := len(stated.warnings) - len(warnings):
        text = f"{more} more parts of the boot data were left out"
        warnings += (Problem("", text, code=entries.UNKNOWN_CODE),)
    # A node registers with start-up taints too. On its template they would keep every pod away.
    taints = {key: taint for key, taint in stated.taints.items() if is_lasting(taint.value)}
    return replace(stated, taints=taints, warnings=warnings)
