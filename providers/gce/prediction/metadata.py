"""The items of instance metadata that describe a node, and which of them outranks which."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from cloudprovider.kubelet import configuration, entries, secrets
from cloudprovider.kubelet.distributions import kops
from cloudprovider.kubelet.distributions.settings import BootSettings, combine
from cloudprovider.kubelet.layers import Layer, merge
from providers.gce.model.resources import BOOT_KEYS, VmSpec
from providers.gce.prediction import kube_env

_KOPS_ITEM = "kops-k8s-io-instance-group-name"
_KOPS_LABEL = "kops.k8s.io/instancegroup"
_KOPS_OTHER_ROLES = ("control-plane", "master", "apiserver", "bastion")


def read(spec: VmSpec) -> BootSettings:
    """What the items say together, with boot data below all the others. Never raises."""
    metadata = {**spec.template.metadata, **spec.mig.metadata}
    boot = {**spec.template.boot, **spec.mig.boot}
    parts = [boot[item] for item in BOOT_KEYS if item in boot]
    stated = merge(*(read(text) for item, read in _READERS.items() if (text := metadata.get(item))))
    if group := metadata.get(_KOPS_ITEM):
        is_worker = "kube-env" in metadata or not group.startswith(_KOPS_OTHER_ROLES)
        parts.insert(0, kops.settings(_KOPS_ITEM, is_worker=is_worker))
    found = combine(parts)
    # kOps says `ubuntu` of any image but COS, and a kube-env beside Talos is written by hand.
    if found.defaults.os_distribution or (group and stated.os_distribution == "ubuntu"):
        stated = replace(stated, os_distribution=None)
    # One item may put into a label what another uses as a secret.
    known = found.secrets | secrets.fingerprints_of(metadata.get("kube-env", ""))
    return replace(found, stated=known.withheld(merge(found.stated, stated)))


def _kops_group(text: str) -> Layer:
    group = text.strip()
    return entries.read(entries.label, [f"{_KOPS_LABEL}={group}"] if group else [], _KOPS_ITEM)


# Lowest layer first.
_READERS: Mapping[str, Callable[[str], Layer]] = {
    _KOPS_ITEM: _kops_group,
    "kube-labels": lambda text: entries.read(entries.label, text.split(","), "kube-labels"),
    "kubelet-config": lambda text: configuration.read(text, "kubelet-config"),
    "kube-env": kube_env.read,
}
