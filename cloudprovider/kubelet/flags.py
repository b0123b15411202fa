"""Reads the kubelet's command-line flags, as far as they shape the node."""

import re
from collections.abc import Mapping

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.layers import Layer, merge

_FLAG = re.compile(r"""(?<![\w-])(--[a-z-]+)(?:=|\s+(?!-))("[^"]*"|'[^']*'|\S*)""")
_PARSERS: Mapping[str, entries.Parser] = {
    "--node-labels": entries.label,
    "--register-with-taints": entries.taint,
    "--kube-reserved": entries.kube_reserved,
    "--system-reserved": entries.system_reserved,
    "--eviction-hard": entries.eviction_hard,
    "--max-pods": entries.max_pods,
    "--reserved-cpus": entries.reserved_cpus,
}
NAMES = tuple(flag.removeprefix("--") for flag in _PARSERS)


def split(command_line: str) -> dict[str, str]:
    """The last value of each flag that has one, by `--name`."""
    return {flag: value.strip(entries.PADDING) for flag, value in _FLAG.findall(command_line)}


def read(flags: Mapping[str, str], source: str) -> Layer:
    """What the flags say, given as `split` returns them. Never raises."""
    layers = (
        entries.read(parser, _entries(flag, flags[flag]), f"{source} {flag}")
        for flag, parser in _PARSERS.items()
        if flag in flags
    )
    return merge(*layers)


def read_one(name: str, value: str, source: str) -> Layer:
    """One of `NAMES`, from a command line that has been parsed exactly. Never raises."""
    flag = f"--{name}"
    parser = entries.flag_label if flag == "--node-labels" else _PARSERS[flag]
    return entries.read(parser, _entries(flag, value), source)


def _entries(flag: str, value: str) -> list[str]:
    return [value] if flag == "--reserved-cpus" else value.split(",")
