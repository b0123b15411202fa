"""All that is kept of boot data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cloudprovider.kubelet.layers import Layer, Sourced, merge
from cloudprovider.kubelet.secrets import Fingerprints


@dataclass(frozen=True, slots=True, kw_only=True)
class BootSettings:
    distribution: Sourced[str] | None = None
    defaults: Layer = field(default_factory=Layer)
    """What the distribution does unasked."""
    stated: Layer = field(default_factory=Layer)
    joins: bool = False
    """It shows how the VM becomes a node."""
    fetched: frozenset[str] = frozenset()
    """The URLs of what it takes from its cloud."""
    package_format: str = ""
    """`deb` or `rpm`, if only the kubelet's package of that format reads its flags."""
    has_own_kubelet: bool = False
    """The distribution starts the kubelet itself, and not by the usual unit."""
    own_controller: str = ""
    """The name of the cloud controller that the distribution brings, if it has one."""
    has_external_controller: bool = False
    """The node is told to wait for another."""
    secrets: Fingerprints = field(default=Fingerprints(), repr=False, compare=False)
    """To keep them out of what the VM's other items say."""


def combine(parts: Sequence[BootSettings]) -> BootSettings:
    """For a VM that boots from several items. They come lowest first."""
    return BootSettings(
        joins=any(each.joins for each in parts),
        fetched=frozenset().union(*(each.fetched for each in parts)),
        package_format=next((each.package_format for each in parts if each.package_format), ""),
        distribution=next((each.distribution for each in parts if each.distribution), None),
        defaults=merge(*(each.defaults for each in parts)),
        stated=merge(*(each.stated for each in parts)),
        own_controller=next((each.own_controller for each in parts if each.own_controller), ""),
        has_external_controller=any(each.has_external_controller for each in parts),
        secrets=Fingerprints(frozenset(mark for each in parts for mark in each.secrets.marks)),
    )
