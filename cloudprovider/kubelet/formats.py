"""Reads the kubelet's flags and its KubeletConfiguration, as far as they shape the node."""

import re
from collections.abc import Mapping

from cloudprovider.kubelet import entries, lenient_yaml
from cloudprovider.kubelet.layers import Layer, merge

_FLAG = re.compile(r"""(?<![\w-])(--[a-z-]+)(?:=|\s+(?!-))("[^"]*"|'[^']*'|\S*)""")
_FLAGS: Mapping[str, entries.Parser] = {
    "--node-labels": entries.label,
    "--register-with-taints": entries.taint,
    "--kube-reserved": entries.kube_reserved,
    "--system-reserved": entries.system_reserved,
    "--eviction-hard": entries.eviction_hard,
    "--max-pods": entries.max_pods,
    "--reserved-cpus": entries.reserved_cpus,
}
FLAG_NAMES = tuple(flag.removeprefix("--") for flag in _FLAGS)

_FIELDS: Mapping[str, entries.Parser] = {
    "kubeReserved": entries.kube_reserved,
    "systemReserved": entries.system_reserved,
    "evictionHard": entries.eviction_hard,
    "maxPods": entries.max_pods,
    "reservedSystemCPUs": entries.reserved_cpus,
    "registerWithTaints": entries.taint,
}


def split_flags(command_line: str) -> dict[str, str]:
    """The last value of each flag that has one, by `--name`."""
    return {flag: value.strip(entries.PADDING) for flag, value in _FLAG.findall(command_line)}


def read_flags(flags: Mapping[str, str], source: str) -> Layer:
    """What the flags say, given as `split_flags` returns them. Never raises."""
    layers = (
        entries.read(parser, _entries(flag, flags[flag]), f"{source} {flag}")
        for flag, parser in _FLAGS.items()
        if flag in flags
    )
    return merge(*layers)


def read_flag(name: str, value: str, source: str) -> Layer:
    """One of `FLAG_NAMES`, from a command line that has been parsed exactly. Never raises."""
    flag = f"--{name}"
    parser = entries.flag_label if flag == "--node-labels" else _FLAGS[flag]
    return entries.read(parser, _entries(flag, value), source)


def _entries(flag: str, value: str) -> list[str]:
    return [value] if flag == "--reserved-cpus" else value.split(",")


def read_configuration(text: str, source: str) -> Layer:
    """What a KubeletConfiguration in YAML or JSON says. Never raises."""
    values, faults = lenient_yaml.read(text, _FIELDS, source)
    return merge(faults, read_fields(values, f"{source} {{}}"))


def read_fields(fields: object, source: str) -> Layer:
    """The same, once parsed. In `source`, `{}` stands for the name of the field."""
    given = fields.items() if isinstance(fields, dict) else ()
    known = ((key, value) for key, value in given if key in _FIELDS and value)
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
        return entries.read(_FIELDS[key], [_text(value)], source)
    if not isinstance(value, dict):
        return entries.ignored(source, "must be a block of keys and values")
    # Aliases can repeat a long text many times; no valid entry is near this long.
    pairs = [f"{name[:400]}={_text(item)[:100]}" for name, item in value.items()]
    return entries.read(_FIELDS[key], pairs, source)


def _text(value: object) -> str:
    """A scalar as it is; for anything else, something that no parser accepts."""
    return value if isinstance(value, str) else "?"
