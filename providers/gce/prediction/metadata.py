"""The items of instance metadata that describe a node, and which of them outranks which."""

from collections.abc import Callable, Mapping

from cloudprovider.kubelet import configuration, entries
from cloudprovider.kubelet.layers import Layer, merge
from providers.gce.prediction import kube_env

_KOPS_ITEM = "kops-k8s-io-instance-group-name"
_KOPS_LABEL = "kops.k8s.io/instancegroup"


def read(metadata: Mapping[str, str]) -> Layer:
    """What the items say together. Never raises."""
    texts = {item: metadata.get(item, "") for item in _READERS}
    return merge(*(_READERS[item](text) for item, text in texts.items() if text))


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
