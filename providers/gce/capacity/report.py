"""What is known of capacity at one moment, for the metrics and for `check`."""

from collections.abc import Mapping
from dataclasses import dataclass

from providers.gce.capacity.accounts import Tally
from providers.gce.capacity.forecast import Forecast
from providers.gce.capacity.needs import Meter, Profile
from providers.gce.capacity.readings import Source
from providers.gce.compute.errors import ComputeError
from providers.gce.model.capacity import ReservationList
from providers.gce.model.names import MigRef


@dataclass(frozen=True, slots=True)
class CapacityReport:
    profiles: Mapping[MigRef, Profile]
    forecasts: Mapping[Profile, Forecast]
    meters: Mapping[Profile, Mapping[Meter, float]]
    """The quotas that each kind of VM may take from, and how much."""
    tallies: Mapping[Meter, Tally]
    reservations: Mapping[str, ReservationList]
    """By project."""
    errors: Mapping[Source, ComputeError | None]
    """The outcome of the last read of each source."""
