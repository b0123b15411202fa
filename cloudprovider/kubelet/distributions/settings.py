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
    own_controller: str = ""
    """The name of the cloud controller that the distribution brings, if it has one."""
    has_external_controller: bool = False
    """The node is told to wait for another."""
    secrets: Fingerprints = field(default=Fingerprints(), repr=False, compare=False)
    """To keep them out of what the VM's other items say."""


def combine(parts: Sequence[BootSettings]) -> BootSettings:
    """For a VM that boots from several items. They come lowest first."""
    return BootSettings(
        distribution=next((each.distribution for each in parts if each.distribution), None),
        defaults=merge(*(each.defaults for each in parts)),
        stated=merge(*(each.stated for each in parts)),
        own_controller=next((each.own_controller for each in parts if each.own_controller), ""),
        has_external_controller=any(each.has_external_controller for each in parts),
        secrets=Fingerprints(frozenset(mark for each in parts for mark in each.secrets.marks)),
    )
