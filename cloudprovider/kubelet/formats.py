"""Reads the kubelet's flags, its KubeletConfiguration, and the YAML that scripts write.

One stray quote in a certificate must not cost every setting, so YAML that fails as a whole
is read again key by key. The parser's errors are dropped, because they quote the text.
"""

import re
import textwrap
from collections.abc import Collection, Mapping
from typing import Any

import yaml

from cloudprovider.config.yaml_tree import TreeBuilder
from cloudprovider.kubelet import entries
from cloudprovider.kubelet.entries import ignored
from cloudprovider.kubelet.layers import Layer, merge, warning

# Guesses, far above any real kube-env or KubeletConfiguration.
_MAX_VALUES = 10_000
_MAX_DEPTH = 16

_KEY_AT_MARGIN = re.compile(r"""^["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_OTHER_LINE_AT_MARGIN = re.compile(r"\n(?=\S)")
_FLAG = re.compile(r"""(?<![\w-])(--[a-z-]+)(?:=|\s+(?!-))("[^"]*"|'[^']*'|\S*)""")
_FLAGS: Mapping[str, entries.Parser] = {
    "--node-labels": entries.label,
    "--register-with-taints": entries.taint,
    "--kube-reserved": entries.kube_reserved,
    "--system-reserved": entries.system_reserved,
    "--eviction-hard": entries.eviction_hard,
    "--max-pods": entries.max_pods,
    "--pods-per-core": entries.pods_per_core,
    "--reserved-cpus": entries.reserved_cpus,
}
FLAG_NAMES = tuple(flag.removeprefix("--") for flag in _FLAGS)

_FIELDS: Mapping[str, entries.Parser] = {
    "kubeReserved": entries.kube_reserved,
    "systemReserved": entries.system_reserved,
    "evictionHard": entries.eviction_hard,
    "maxPods": entries.max_pods,
    "podsPerCore": entries.pods_per_core,
    "reservedSystemCPUs": entries.reserved_cpus,
    "registerWithTaints": entries.taint,
}


def read_yaml(text: str, wanted: Collection[str], source: str) -> tuple[dict[str, Any], Layer]:
    """The wanted top-level keys that have a value, and a layer of warnings. Never raises."""
    whole = _mapping(text)
    if whole is not None:
        return {key: whole[key] for key in wanted if whole.get(key)}, Layer()

    text = textwrap.dedent(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    starts = list(_KEY_AT_MARGIN.finditer(text))
    ends = [start.start() for start in starts[1:]] + [len(text)]
    entries = {
        start[1]: text[start.start() : end] for start, end in zip(starts, ends, strict=False)
    }
    values, lost = {}, []
    for key in wanted:
        if entry := entries.get(key):
            # An unindented line is either the rest of a quoted value, or debris.
            parsed = _mapping(entry) or _mapping(_OTHER_LINE_AT_MARGIN.split(entry, maxsplit=1)[0])
            if not parsed or key not in parsed:
                lost.append(ignored(f"{source} {key}", "not valid YAML"))
            elif parsed[key]:
                values[key] = parsed[key]
    if lost:
        return values, merge(*lost)
    return values, warning(
        f"{source} is not a valid YAML mapping, so it was read key by key and a setting may be "
        "missing",
        "check its quotes and indentation",
        code="bad_metadata",
    )


def _mapping(text: str) -> dict[str, Any] | None:
    """The text as one mapping, or None."""
    builder = TreeBuilder(
        text, max_values=_MAX_VALUES, max_depth=_MAX_DEPTH, skip_complex_keys=True
    )
    try:
        documents = [value for _, value in builder.documents() if value]
    except (yaml.YAMLError, ValueError, OverflowError):
        return None
    match documents:
        case []:
            return {}
        case [dict() as mapping]:
            return mapping
    return None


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
    values, faults = read_yaml(text, _FIELDS, source)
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
    if key in ("maxPods", "podsPerCore", "reservedSystemCPUs"):
        return entries.read(_FIELDS[key], [_text(value)], source)
    if not isinstance(value, dict):
        return entries.ignored(source, "must be a block of keys and values")
    # Aliases can repeat a long text many times; no valid entry is near this long.
    pairs = [f"{name[:400]}={_text(item)[:100]}" for name, item in value.items()]
    return entries.read(_FIELDS[key], pairs, source)


def _text(value: object) -> str:
    """A scalar as it is; for anything else, something that no parser accepts."""
    return value if isinstance(value, str) else "?"
