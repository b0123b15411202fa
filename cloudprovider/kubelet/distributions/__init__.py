"""Reads a node's settings from the files and commands of its boot, by its distribution.

To add one, write a function that returns `BootSettings`, or None if the contents are not its own,
and list it in `_READERS`.
"""

import re
from dataclasses import replace
from functools import partial

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.distributions import kubelet, rancher, talos
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, merge
from cloudprovider.kubernetes.nodes import is_lasting
from cloudprovider.problems import Problem

CLUES = re.compile(r"k3s|rke2|kubeadm|kubelet|JoinConfiguration", re.IGNORECASE)
"""A script with none of these words is not worth parsing."""

_RKE2, _K3S = partial(rancher.read, "rke2", "RKE2"), partial(rancher.read, "k3s", "k3s")
_READERS = (talos.read, _RKE2, _K3S, kubelet.read_kubeadm)
_MOST_WARNINGS = 10


def read(contents: Contents) -> BootSettings:
    found = next(filter(None, (reader(contents) for reader in _READERS)), BootSettings())
    stated = merge(
        kubelet.configuration_files(contents),
        found.stated,
        kubelet.command_line(contents),
        *contents.warnings,
    )
    plain = contents.files.get("")
    if plain and not found.distribution and stated == Layer() and CLUES.search(plain.text):
        stated = entries.ignored(
            plain.place, "its first line names no format, such as #cloud-config"
        )
    secrets = contents.all_secrets()
    return replace(found, stated=_tidied(secrets.withheld(stated)), secrets=secrets.fingerprints())


def _tidied(stated: Layer) -> Layer:
    warnings = stated.warnings[:_MOST_WARNINGS]
    if more := len(stated.warnings) - len(warnings):
        text = f"{more} more parts of the boot data were left out"
        warnings += (Problem("", text, code="unknown_metadata"),)
    # A node registers with start-up taints too. On its template they would keep every pod away.
    taints = {key: taint for key, taint in stated.taints.items() if is_lasting(taint.value)}
    return replace(stated, taints=taints, warnings=warnings)
