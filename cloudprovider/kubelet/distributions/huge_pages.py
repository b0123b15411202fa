"""The huge pages that boot data sets aside. The kubelet takes them out of a node's memory."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.layers import Layer, Sourced, merge
from cloudprovider.kubernetes.units import format_resource

_SYSCTL_FILE = re.compile(r"/etc/sysctl\.conf|/(?:etc|run|usr/lib)/sysctl\.d/[^/]+\.conf")

_USUAL_KIB = 2048  # On x86, and on Arm with its usual pages of 4 KiB.
_SETTING = re.compile(r"^[ \t]*+vm[./]nr_hugepages[ \t]*+=(.*)", re.MULTILINE)
_KERNEL_FILE = re.compile(
    r"/proc/sys/vm/nr_hugepages|/sys/kernel/mm/hugepages/hugepages-([0-9]{1,8})kB/nr_hugepages"
)
_LOADS_ALL = re.compile(r"sysctl .*--system|systemctl .*(?:sysctl|procps)|reboot")
_LOADS_ONE = re.compile(r"sysctl .*?(?:-[a-z]?p|--load)[= ]?(\S*)")


def read(contents: Contents) -> Layer:
    return merge(*(layer for _, _, layer in settings(contents)))


def settings(contents: Contents) -> list[tuple[int, str, Layer]]:
    """In order, each with the step at which it takes effect, and its place."""
    found = []
    for path, file in contents.files.items():
        if match := _KERNEL_FILE.fullmatch(path):
            found.append((file.step, file.place, file.text, int(match[1] or _USUAL_KIB)))
        elif _SYSCTL_FILE.fullmatch(path) and (step := _loaded_at(contents, path)) is not None:
            found += [(step, file.place, each, _USUAL_KIB) for each in _SETTING.findall(file.text)]
    for step, command in enumerate(contents.commands):
        if command.is_certain and command.program == "sysctl":
            counts = _SETTING.findall("\n".join(command.arguments))
            found += [(step, command.place, each, _USUAL_KIB) for each in counts]
    found.sort(key=lambda each: each[0])
    return [(step, place, of_count(count, place, kib)) for step, place, count, kib in found]


def of_count(count: str, place: str, kib: int = _USUAL_KIB) -> Layer:
    return entries.read(partial(_pages, kib), [count], f"nr_hugepages in {place}")


def _pages(kib: int, entry: str, source: str) -> Iterator[Layer]:
    size = Decimal(kib * 1024)
    name = f"hugepages-{format_resource('memory', size)}"
    yield Layer(resources={name: Sourced(entries.count(entry) * size, source)})


def _loaded_at(contents: Contents, path: str) -> int | None:
    """The system has loaded its settings before any script runs. Only Ignition is earlier."""
    contents.spend(len(contents.commands) * 10)
    for step, command in list(enumerate(contents.commands))[contents.files[path].step :]:
        one = _LOADS_ONE.match(command.line)
        if _LOADS_ALL.match(command.line) or (one and (one[1] or "/etc/sysctl.conf") == path):
            return step
    return 0 if contents.is_early else None
