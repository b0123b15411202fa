"""The settings of the Compute Engine provider, from our configuration and from gce.conf."""

from collections.abc import Sequence
from dataclasses import dataclass

from providers.gce.config.gce_conf import GceConf
from providers.gce.config.settings import GceSettings, GroupEntry
from providers.gce.prices import PriceSettings


@dataclass(frozen=True)
class GceConfig:
    """All that the provider is told."""

    settings: GceSettings
    entries: Sequence[GroupEntry]
    prices: PriceSettings
    gce_conf: GceConf
    regional: bool
    """Search the whole region of each location."""
