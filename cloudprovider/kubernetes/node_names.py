"""How distributions name a node after its machine."""

import itertools
import re

SIMULATED_PREFIX = "template-node-for-"
"""Of the nodes that exist only in the autoscaler's simulations."""

_K3S_SUFFIX = re.compile(r"(.+)-[0-9a-f]{8}")
_MOST_WORDS = 32  # A label of 63 characters has no more.


def machine_names(node_name: str) -> tuple[str, ...]:
    """What its machine may be called, longest first.

    A node's name is its machine's, perhaps with a domain. With `--with-node-id`, k3s and RKE2 add a
    dash and eight hexadecimal digits.
    """
    host = node_name.partition(".")[0]
    suffixed = _K3S_SUFFIX.fullmatch(host)
    return (host, suffixed[1]) if suffixed else (host,)


def embedded_names(node_name: str) -> set[str]:
    """Each run of whole words in its host name. A boot script may add words of its own."""
    words = node_name.partition(".")[0].split("-")[:_MOST_WORDS]
    return {"-".join(words[a:b]) for a, b in itertools.combinations(range(len(words) + 1), 2)}


def domain_of(node_name: str) -> str:
    """Empty if it has none."""
    domain = node_name.partition(".")[2]
    return suffixed[1] if (suffixed := _K3S_SUFFIX.fullmatch(domain)) else domain


def is_internal(node_name: str) -> bool:
    return domain_of(node_name).endswith(".internal")
