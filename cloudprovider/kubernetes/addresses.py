"""A node's internal addresses, as its annotations give them.

The autoscaler's calls carry no status, so without a view these are all that shows an address.
"""

import re
from collections.abc import Iterable, Mapping

_ANNOTATIONS = ("alpha.kubernetes.io/provided-node-ip", "k3s.io/internal-ip", "rke2.io/internal-ip")
_IPV4 = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{1,3}){3}")
_LONGEST = 200


def addresses_of(annotations: Mapping[str, str], stated: Iterable[str] = ()) -> tuple[str, ...]:
    """The IPv4 ones, together with those of `stated`."""
    texts = [*stated, *(annotations[key][:_LONGEST] for key in _ANNOTATIONS if key in annotations)]
    parts = (part.strip() for text in texts for part in text.split(","))
    return tuple(sorted(set(filter(_IPV4.fullmatch, parts))))
