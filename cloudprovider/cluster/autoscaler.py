"""How the autoscaler is run, as its own pod shows it. Only flags that are on or off are kept."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

SCALE_DOWN_FLAGS = ("scale-down-enabled", "scale-down-unready-enabled")
"""With the first off it removes no node, and with the second none that is not Ready."""

_IS_OURS = re.compile(r"--cloud[-_]provider[= ][\"']?externalgrpc\b")
_SWITCH = re.compile(r"--([-_a-z]+)(?:=[\"']?(?:(true|t|1)|false|f|0)[\"']?)?(?!\S)", re.IGNORECASE)
_VERSION = re.compile(r":v?1\.([0-9]{1,3})\.[0-9]")


class Autoscaler(NamedTuple):
    """The default is for one that has not been seen."""

    on: frozenset[str] = frozenset()
    off: frozenset[str] = frozenset()
    minor: int = 0
    """Of its version, if its image's tag has that."""


def autoscaler_in(pod: Any) -> Autoscaler | None:
    """From the API's JSON."""
    for container in pod["spec"].get("containers", ()):
        line = " ".join((*container.get("command", ()), *container.get("args", ())))
        if _IS_OURS.search(line):
            flags = {
                m[1].replace("_", "-"): m[2] or "=" not in m[0] for m in _SWITCH.finditer(line)
            }
            on = frozenset(name for name, is_on in flags.items() if is_on)
            version = _VERSION.search(container.get("image", ""))
            return Autoscaler(on, frozenset(flags) - on, int(version[1]) if version else 0)
    return None


def in_common(found: Collection[Autoscaler]) -> Autoscaler:
    """What holds whichever replica leads."""
    if not found:
        return Autoscaler()
    on, off, minors = zip(*found, strict=True)
    return Autoscaler(frozenset.intersection(*on), frozenset.intersection(*off), min(minors))
