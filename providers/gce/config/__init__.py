"""The settings of the Compute Engine provider, from our configuration and from gce.conf."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from providers.gce.config.gce_conf import GceConf
from providers.gce.config.machines import MachineSettings
from providers.gce.config.settings import GceSettings, GroupEntry
from providers.gce.prices.settings import PriceSettings

Block = Mapping[str, object]


@dataclass(frozen=True)
class GceConfig:
    """All that the provider is told."""

    settings: GceSettings
    entries: Sequence[GroupEntry]
    prices: PriceSettings
    gce_conf: GceConf
    regional: bool
    """Search the whole region of each location."""
    machines: Mapping[str, MachineSettings] = field(default_factory=dict)
    """By pool, for those that have the key."""


@dataclass(frozen=True, slots=True)
class Draft:
    """What the provider proposes for a new configuration.

    Each block has keys and values as the file spells them.
    """

    gce: Block
    pools: Mapping[str, Block]
    entries: Sequence[tuple[Block, str]]
    """Each with a few words on what it selects."""
    notes: Sequence[str]
    """What was left out, and why."""
