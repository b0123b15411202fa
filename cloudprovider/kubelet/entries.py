"""Reads the entries that kubelet settings are lists of, such as `pool=ci` or `cpu=100m`.

Many tools write these, each in its own way, so a malformed entry costs only itself. The text
around them holds private keys. A warning therefore gives a position and never any of the text,
and a value is kept only once it has passed as a label, a taint or a number.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from cloudprovider.kubelet.layers import Layer, Sourced, Threshold, merge, sourced_taints, warning
from cloudprovider.kubernetes import labels
from cloudprovider.kubernetes.units import parse_amount

PADDING = " \t\r\n\"'"

UNKNOWN = "\ue000"
"""Stands for text that only the booting VM knows. No label, taint or number can hold it."""
NOT_LITERAL = "it depends on a command, a variable, a template or a branch"
IN_A_BRANCH = "it depends on a branch"
FETCHED = "it is fetched at boot"
UNKNOWN_CODE = "unknown_metadata"
_REPEAT = "if it sets a label, taint or size, repeat that under the entry's template"

# The autoscaler's way to declare a resource with a label.
_RESOURCE_LABEL = "clusterautoscaler-nodetemplate-resources."
_CPU_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")

Parser = Callable[[str, str], Iterator[Layer]]
"""Yields each setting of one entry, given its text and source. Raises ValueError."""


def read(parser: Parser, entries: Sequence[str], source: str) -> Layer:
    """The entries as one layer. One warning covers all that fail, since there may be thousands."""
    layers: list[Layer] = []
    failures = []
    for position, entry in enumerate(entries, start=1):
        if entry := entry.strip(PADDING):
            try:
                for layer in parser(entry, source):
                    layers.append(layer)
            except ValueError as error:
                failures.append((position, UNKNOWN in entry, str(error)))
    if failures:
        position, is_unknown, why = failures[0]
        others = f" and {len(failures) - 1} more" if failures[1:] else ""
        where = f"entry {position}{others} of {source}" if entries[1:] else source
        layers.append(left_out(where, NOT_LITERAL) if is_unknown else ignored(where, why))
    return merge(*layers, Layer(entries_read=len(layers)))


def ignored(where: str, why: str) -> Layer:
    """For a part that could not be read."""
    cure = "correct it in the instance metadata"
    return warning(f"ignored {where} ({why})", cure, code="bad_metadata")


def left_out(where: str, why: str) -> Layer:
    """For a part that may be right, but that cannot be known from here."""
    return warning(f"left out {where} ({why})", _REPEAT, code=UNKNOWN_CODE)


def unsure(where: str, why: str) -> Layer:
    """For a part that may make the node differ from what was read."""
    return warning(f"unsure of {where} ({why})", _REPEAT, code=UNKNOWN_CODE)


def pair(entry: str, separator: str = "=") -> tuple[str, str]:
    key, found, value = entry.partition(separator)
    if not found:
        raise ValueError("must be key=value")
    return labels.check_key(key.strip(PADDING)), value.strip(PADDING)


def count(entry: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", entry):
        raise ValueError("must be a whole number")
    return int(entry)


def label(entry: str, source: str) -> Iterator[Layer]:
    if entry.startswith(_RESOURCE_LABEL):  # Counts even if the whole is too long for a label.
        yield from resource(entry.removeprefix(_RESOURCE_LABEL), source)
    key, value = pair(entry)
    yield Layer(labels={key: Sourced(labels.check_value(value), source)})


def flag_label(entry: str, source: str) -> Iterator[Layer]:
    """The kubelet's flag also takes a key alone, and gives it the empty value."""
    return label(entry if "=" in entry else f"{entry}=", source)


def taint(entry: str, source: str) -> Iterator[Layer]:
    yield Layer(taints=sourced_taints([labels.parse_taint(entry)], source))


def resource(entry: str, source: str) -> Iterator[Layer]:
    yield Layer(resources=_amount(entry, source))


def kube_reserved(entry: str, source: str) -> Iterator[Layer]:
    yield Layer(kube_reserved=_amount(entry, source))


def system_reserved(entry: str, source: str) -> Iterator[Layer]:
    yield Layer(system_reserved=_amount(entry, source))


def eviction_hard(entry: str, source: str) -> Iterator[Layer]:
    signal, threshold = pair(entry, "<" if "<" in entry else "=")  # The flag uses "<".
    yield Layer(eviction_hard={signal: Sourced(Threshold.parse(threshold), source)})


def max_pods(entry: str, source: str) -> Iterator[Layer]:
    if pods := count(entry):  # In a KubeletConfiguration, 0 asks for the default.
        yield Layer(resources={"pods": Sourced(Decimal(pods), source)})


def pods_per_core(entry: str, source: str) -> Iterator[Layer]:
    yield Layer(pods_per_core=Sourced(Decimal(count(entry)), source))


def reserved_cpus(entry: str, source: str) -> Iterator[Layer]:
    """`entry` is the whole list, such as `0-1,8`, because its ranges may overlap."""
    cpus = 0  # A bit for each.
    for part in entry.split(","):
        match = _CPU_RANGE.fullmatch(part.strip())
        if not match or (first := int(match[1])) > (last := int(match[2] or first)):
            raise ValueError("must be a list of CPUs, such as 0-1,8")
        cpus |= (2 << last) - (1 << first)
    yield Layer(reserved_cpus=Sourced(Decimal(cpus.bit_count()), source))


def _amount(entry: str, source: str) -> dict[str, Sourced[Decimal]]:
    name, amount = pair(entry)
    return {name: Sourced(parse_amount(amount), source)}
