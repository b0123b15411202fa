"""Kubernetes' syntax for labels, resource names and taints.

Errors never quote the text, because it may come from instance metadata.
"""

import re

from cloudprovider.model import Taint

HOSTNAME_LABEL = "kubernetes.io/hostname"
TYPE_LABEL = "node.kubernetes.io/instance-type"
TYPE_LABELS = TYPE_LABEL, "beta.kubernetes.io/instance-type"
ZONE_LABEL = "topology.kubernetes.io/zone"
PREFIX = "migscaler/"
"""Of our own labels, annotations and taint."""
GROUP = f"{PREFIX}group"
CAPACITY_TYPE = f"{PREFIX}capacity-type"
BALANCING = f"{PREFIX}balancing"
"""Equal for groups that are interchangeable but for their zone. For `--balancing-label`."""
OUTDATED = f"{PREFIX}outdated"
EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(rf"(?:{_NAME})?")
_RULE = "at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit"


def check_key(key: str) -> str:
    """Return a valid label key, taint key or resource name, or raise ValueError."""
    if not _KEY.fullmatch(key):
        raise ValueError(f"the key must be {_RULE}, after an optional prefix such as example.com/")
    return key


def check_value(value: str) -> str:
    """Return a valid label or taint value, or raise ValueError."""
    if not _VALUE.fullmatch(value):
        raise ValueError(f"the value must be empty or {_RULE}")
    return value


def check_namespace(name: str) -> str:
    """Return the valid name of a namespace, or raise ValueError."""
    if len(name) > 63 or not re.fullmatch(_DNS_LABEL, name):
        raise ValueError("must be the name of a namespace")
    return name


def parse_taint(text: str) -> Taint:
    """Read `key=value:Effect` or `key:Effect`, or raise ValueError."""
    pair, _, effect = text.strip().rpartition(":")
    if effect not in EFFECTS:
        raise ValueError(
            f"a taint is key=value:Effect or key:Effect; the effects are {', '.join(EFFECTS)}"
        )
    key, _, value = pair.partition("=")
    return Taint(check_key(key), check_value(value), effect)
