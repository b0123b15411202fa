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
    "registerWithTaints": entries.taint,
}


def read(text: str, source: str) -> Layer:
    """What a KubeletConfiguration in YAML or JSON says. Never raises."""
    values, faults = lenient_yaml.read(text, _PARSERS, source)
    return merge(faults, read_fields(values, f"{source} {{}}"))


def read_fields(fields: object, source: str) -> Layer:
    """The same, once parsed. In `source`, `{}` stands for the name of the field."""
    given = fields.items() if isinstance(fields, dict) else ()
    known = ((key, value) for key, value in given if key in _PARSERS and value)
    return merge(*(_field(key, value, source.replace("{}", key)) for key, value in known))


def read_taints(taints: object, source: str) -> Layer:
    """A list of Kubernetes' taints, each with its `key`, `value` and `effect`."""
    if not isinstance(taints, list):
        return entries.ignored(source, "must be a list") if taints else Layer()
    return entries.read(entries.taint, [_taint(each) for each in taints], source)


def _taint(taint: object) -> str:
    if not isinstance(taint, dict):
        return "?"
    key, value, effect = (_text(taint.get(name) or "")[:400] for name in ("key", "value", "effect"))
    return f"{key}={value}:{effect}"


def _field(key: str, value: object, source: str) -> Layer:
    if key == "registerWithTaints":
        return read_taints(value, source)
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
