"""Operating systems: how to tell them by a name, and what each keeps of a machine.

The figures for Container-Optimized OS and Ubuntu are fitted to Google's measurements of GKE's
images (see NOTICE), so that no estimate is above any of them. The others are not measured.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class System:
    """The defaults are for one that is not measured: the worst of each figure, and a margin."""

    name: str
    partitions_mib: int = 4300
    """Of the boot disk, whatever its size."""
    file_system_share: float = 0.03132
    least_kernel_mib: int = 66
    """The least that the kernel's image and hash tables take. It matters on small machines."""
    margin_mib: int = 64
    may_have_crash_kernel: bool = False
    package_format: str = ""


WINDOWS = System("Windows")
UNKNOWN = System("an unknown OS", may_have_crash_kernel=True)

_COS = System("Container-Optimized OS", 4300, 0.015635, least_kernel_mib=0, margin_mib=0)
_OLD_UBUNTU = System("Ubuntu before 24.04", 210, 0.03083, margin_mib=0, package_format="deb")
# It has a partition for /boot.
_UBUNTU = System("Ubuntu", 1090, 0.03132, margin_mib=0, package_format="deb")
_RED_HAT = System(
    "Red Hat's family", margin_mib=0, may_have_crash_kernel=True, package_format="rpm"
)

_NAMES = {
    "windows": WINDOWS,
    r"ubuntu(?:-[a-z]+)?-?(?:(?:16|18|20|22)-?04(?![0-9])|xenial|bionic|focal|jammy)": _OLD_UBUNTU,
    "ubuntu": _UBUNTU,
    "cos": _COS,
    "rocky|rhel|centos|almalinux|oracle-linux": _RED_HAT,
    "debian": System("Debian", package_format="deb"),
    "flatcar": System("Flatcar"),
    "talos": System("Talos"),
}
_PATTERNS = {re.compile(rf"(?<![a-z0-9])(?:{name})(?![a-z])"): os for name, os in _NAMES.items()}


def named(*names: str) -> System | None:
    """From the first of these names of licences or images that tells."""
    found = (os for name in names for pattern, os in _PATTERNS.items() if pattern.search(name))
    return next(found, None)
