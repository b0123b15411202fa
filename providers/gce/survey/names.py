"""What MIGs' names have in common. No I/O."""

import os
import re
from collections.abc import Collection, Sequence

from providers.gce.model.names import MigRef, region_of

_PROVISIONING = re.compile(
    r"(?<![^-])(?:spot|preemptible|pvm|on-?demand|od|steady|standard|std|regular|fallback)(?![^-])"
)
_CONTROL_PLANE = re.compile(
    r"(?<![^-])(?:control-?planes?|masters?|etcd|api-?servers?|bastions?)[0-9]*(?![^-])"
)
_MOST_LISTED = 8


def without_place(ref: MigRef) -> str:
    """`web` for `web-a`, `a-web`, `web-us-east1-a` or `web-use1a`, if that is its zone."""
    region = region_of(ref.location)
    spellings = [ref.location, region]
    if not ref.regional:
        number, letter = re.sub(r"\D", "", region), ref.location.rpartition("-")[2]
        spellings.append(f"(?:[a-z]*{number}-?)?{letter}")
    return _without(re.sub(rf"(?<![^-])(?:{'|'.join(spellings)})(?![^-])", "", ref.name))


def family(ref: MigRef) -> str:
    """Also without a word for spot or on-demand: `ci` for `ci-spot-a` and `ci-steady-b`."""
    return _without(_PROVISIONING.sub("", without_place(ref)))


def is_about_provisioning(text: str) -> bool:
    return _PROVISIONING.search(re.sub(r"[^a-z0-9]", "-", text.lower())) is not None


def suggests_control_plane(ref: MigRef) -> bool:
    return _CONTROL_PLANE.search(ref.name) is not None


def pattern_for(names: Collection[str]) -> str:
    """Matches these names and no other. A prefix would also take in MIGs that are made later."""
    ordered = sorted(set(names))
    start = _shared_start(ordered)
    rests = [name.removeprefix(start) for name in ordered]
    end = _shared_start([rest[::-1] for rest in rests])[::-1]
    middles = [rest.removesuffix(end) for rest in rests]
    if len(middles) == 1:
        return start
    if all(len(middle) == 1 and middle != "-" for middle in middles):
        return f"{start}[{''.join(middles)}]{end}"
    return f"{start}({'|'.join(middles)}){end}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _shared_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071  # These are no paths.


def _without(gapped: str) -> str:
    return "-".join(filter(None, gapped.split("-")))
