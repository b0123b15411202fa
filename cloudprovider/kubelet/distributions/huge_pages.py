"""The huge pages that boot data sets aside. The kubelet takes them out of a node's memory."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import Command, Contents
from cloudprovider.kubelet.layers import Layer, Sourced, merge
from cloudprovider.kubernetes.units import format_resource

SYSCTL_FILE = re.compile(r"/etc/sysctl\.conf|/(?:etc|run|usr/lib)/sysctl\.d/[^/]+\.conf")

_USUAL_KIB = 2048  # On x86, and on Arm with its usual pages of 4 KiB.
_SETTING = re.compile(r"^[ \t]*+vm[./]nr_hugepages[ \t]*+=(.*)", re.MULTILINE)
_KERNEL_FILE = re.compile(
    r"/proc/sys/vm/nr_hugepages|/sys/kernel/mm/hugepages/hugepages-([0-9]{1,8})kB/nr_hugepages"
)
_LOADS_FILES = re.compile(r"sysctl .*(?:-p|--system|--load)|systemctl .*(?:sysctl|procps)|reboot")


def read(contents: Contents) -> Layer:
    found: list[tuple[int, Layer]] = []
    for path, file in contents.files.items():
        if match := _KERNEL_FILE.fullmatch(path):
            found.append((file.step, of_count(file.text, file.place, int(match[1] or _USUAL_KIB))))
        elif SYSCTL_FILE.fullmatch(path) and _is_loaded(contents, file.step):
            found += [(file.step, of_count(e, file.place)) for e in _SETTING.findall(file.text)]
    for step, command in enumerate(contents.commands):
        if command.is_certain:
            found += [(step, of_count(each, command.place)) for each in counts_set_by(command)]
    return merge(*(layer for _, layer in sorted(found, key=lambda each: each[0])))


def counts_set_by(command: Command) -> list[str]:
    return _SETTING.findall("\n".join(command.arguments)) if command.program == "sysctl" else []


def of_count(count: str, place: str, kib: int = _USUAL_KIB) -> Layer:
    return entries.read(partial(_pages, kib), [count], f"nr_hugepages in {place}")


def _pages(kib: int, entry: str, source: str) -> Iterator[Layer]:
    size = Decimal(kib * 1024)
    name = f"hugepages-{format_resource('memory', size)}"
    yield Layer(resources={name: Sourced(entries.count(entry) * size, source)})


def _is_loaded(contents: Contents, step: int) -> bool:
    """The system has loaded its settings before any script runs. Only Ignition is earlier."""
    later = (each.line for each in contents.commands[step:])
    contents.spend(len(contents.commands) * 10)
    return contents.is_early or any(map(_LOADS_FILES.match, later))
