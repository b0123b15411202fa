"""Quotas and reservations, as Compute Engine reports them and as a template asks for them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Quota:
    limit: float
    usage: float


@dataclass(frozen=True, slots=True)
class Affinity:
    """Which reservations a template's VMs may use. By default, any that matches."""

    uses_none: bool = False
    names: tuple[str, ...] = ()
    """If there are any, the VM must use one. Each is `NAME` or `PROJECT/NAME`."""


@dataclass(frozen=True, slots=True)
class Shape:
    """All in which a VM must equal a reservation, but for the zone."""

    machine_type: str
    cpu_platform: str = ""
    gpus: tuple[tuple[str, int], ...] = ()
    """The count of each type."""
    local_ssds: tuple[tuple[str, int], ...] = ()
    """The count for each interface."""
    placement_policy: str = ""
    location_hint: str = ""


@dataclass(frozen=True, slots=True)
class Reservation:
    project: str
    zone: str
    name: str
    shape: Shape | None
    """None for one that reserves chips rather than VMs."""
    places: int
    """How many VMs it can hold now: none unless it is ready."""
    in_use: int
    status: str = "READY"
    must_be_named: bool = False


@dataclass(frozen=True, slots=True)
class ReservationList:
    """Those that one project owns."""

    reservations: tuple[Reservation, ...] = ()
    unreachable: frozenset[str] = frozenset()
    """The zones for which the list says nothing."""
