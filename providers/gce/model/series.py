"""The general-purpose and compute series, and what each demands of an instance template."""

import re

_PD = ("pd-balanced", "pd-standard", "pd-ssd")
_HYPERDISK = ("hyperdisk-balanced",)
DISK_TYPES = {
    **dict.fromkeys(("e2", "n1", "n2", "n2d", "t2a", "t2d", "c2", "c2d"), _PD),
    **dict.fromkeys(("c3", "c3d"), ("pd-balanced", "pd-ssd", *_HYPERDISK)),
    **dict.fromkeys(("n4", "n4a", "n4d", "c4", "c4a", "c4d"), _HYPERDISK),
}
"""By series, those that it boots from."""
ORDINARY_DISKS = ("", *_PD, *_HYPERDISK)


def is_recent(series: str) -> bool:
    """It needs Google's newer network card, gVNIC, and has no SCSI disks."""
    return bool(re.fullmatch(r"[a-z][3-9][a-z]?|t2a", series))


def disk_type_for(series: str, disk_type: str) -> str:
    """The same, if the series takes it."""
    types = DISK_TYPES.get(series)
    return types[0] if types and disk_type not in types else disk_type
