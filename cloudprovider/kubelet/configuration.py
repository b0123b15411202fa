"""Reads a KubeletConfiguration, as far as it shapes the node."""

from collections.abc import Mapping

from cloudprovider.kubelet import entries, lenient_yaml
from cloudprovider.kubelet.layers import Layer, merge

_PARSERS: Mapping[str, entries.Parser] = {
    "kubeReserved": entries.kube_reserved,
    "systemReserved": entries.system_reserved,
    "evictionHard": entries.eviction_hard,
    "maxPods": entries.max_pods,
    "reservedSystemCPUs": entries.reserved_cpus,
}


def read(text: str, source: str) -> Layer:
    """What a KubeletConfiguration in YAML or JSON says. Never raises."""
    values, faults = lenient_yaml.read(text, _PARSERS, source)
    return merge(faults, *(_field(key, value, f"{source} {key}") for key, value in values.items()))


def _field(key: str, value: object, source: str) -> Layer:
    if key in ("maxPods", "reservedSystemCPUs"):
        return entries.read(_PARSERS[key], [_text(value)], source)
    if not isinstance(value, dict):
        return entries.ignored(source, "must be a block of keys and values")
    # Aliases can repeat a long text many times; no valid entry is near this long.
    pairs = [f"{name[:400]}={_text(item)[:100]}" for name, item in value.items()]
    return entries.read(_PARSERS[key], pairs, source)


def _text(value: object) -> str:
    """A scalar as it is; for anything else, something that no parser accepts."""
    return value if isinstance(value, str) else "?"
