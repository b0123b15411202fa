"""Reads a node's settings from the files and commands of its boot, by its distribution.

To add one, write a function that returns `BootSettings`, or None if the contents are not its own,
and list it in `_READERS`.
"""

import re
from dataclasses import replace
from functools import partial

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.distributions import doubts, huge_pages, kubelet, rancher, talos
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, merge

CLUES = re.compile(r"k3s|rke2|kubeadm|kubelet|JoinConfiguration|hugepages", re.IGNORECASE)
"""A script with none of these words is not worth parsing."""

_RKE2, _K3S = partial(rancher.read, "rke2", "RKE2"), partial(rancher.read, "k3s", "k3s")
_READERS = (talos.read, rancher.read_registration, _RKE2, _K3S, kubelet.read_kubeadm)


def read(contents: Contents) -> BootSettings:
    """It may hold secrets."""
    found = next(filter(None, (reader(contents) for reader in _READERS)), BootSettings())
    stated = merge(
        huge_pages.read(contents),
        kubelet.configuration_files(contents, has_own_kubelet=found.has_own_kubelet),
        found.stated,
        Layer() if found.has_own_kubelet else kubelet.command_line(contents),
        *contents.warnings,
    )
    plain = contents.files.get("")
    if plain and not found.distribution and stated == Layer() and CLUES.search(plain.text):
        stated = entries.ignored(
            plain.place, "its first line names no format, such as #cloud-config"
        )
    joins = bool(found.distribution) or any(map(kubelet.is_kubelet, contents.commands))
    if not stated.warnings:  # One reason to doubt is enough, and these would often repeat it.
        stated = merge(stated, next(doubts.of(contents, stated), Layer()))
    return replace(
        found,
        stated=stated,
        joins=joins,
        package_format=kubelet.package_format(contents),
        fetched=frozenset(contents.fetched),
    )
