"""Which reservations a VM can use, by Google's rule that the two must be exactly alike. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from providers.gce.capacity.needs import Meter, Profile
from providers.gce.model import machines
from providers.gce.model.resources import Reservation, ReservationList, Shape

# A VM or reservation that names no CPU platform has its series' oldest. Other series have just one.
_OLDEST_PLATFORMS = {
    "n1": "Intel Sandy Bridge",
    "n2": "Intel Cascade Lake",
    "n2d": "AMD Rome",
    "c4": "Intel Emerald Rapids",
}
_NO_PLATFORM = ("", "automatic", "any cpu platform")
_FIELDS = {
    "machine_type": "machine type",
    "cpu_platform": "minimum CPU platform",
    "gpus": "GPUs",
    "local_ssds": "local SSDs",
    "placement_policy": "placement policy",
    "location_hint": "location hint",
}


class Difference(NamedTuple):
    field: str
    ours: str
    theirs: str

    def __str__(self) -> str:
        return f"{self.field} ({self.ours}, where the reservation has {self.theirs})"


@dataclass(frozen=True, slots=True)
class Match:
    """The reservations that a kind of VM can use."""

    places: tuple[Meter, ...] = ()
    is_complete: bool = True
    """False if there may be others, or those that it names could not be read."""
    missed: tuple[tuple[Meter, Difference], ...] = ()
    """Those that it names, and yet seems not to match."""


def meter_of(reservation: Reservation) -> Meter:
    return Meter(reservation.project, reservation.zone, reservation.name, is_reservation=True)


def match(profile: Profile, lists: Mapping[str, ReservationList]) -> Match:
    """`lists` has the reservations of each project that could be read."""
    if not profile.may_use_reservations:
        return Match()
    named = set(profile.named_reservations)
    owners = sorted({each.project for each in named} or {profile.project})
    read = [lists[owner] for owner in owners if owner in lists]
    is_complete = len(read) == len(owners) and all(
        each.unreachable.isdisjoint(profile.zones) for each in read
    )
    places, missed = [], []
    for each in (r for listed in read for r in listed.reservations if r.zone in profile.zones):
        meter = meter_of(each)
        if named and meter not in named:
            continue
        if not each.shape or not profile.shape:
            is_complete = False
        elif not (difference := next(differences(profile, each), None)):
            places.append(meter)
        elif named:
            missed.append((meter, difference))
    return Match(tuple(places), is_complete, tuple(missed))


def differences(profile: Profile, reservation: Reservation) -> Iterator[Difference]:
    """All that keeps the VM out of the reservation. Both must have a shape."""
    assert profile.shape
    assert reservation.shape
    if reservation.zone not in profile.zones:
        yield Difference("zone", ", ".join(profile.zones), reservation.zone)
    if profile.provisioning != "standard":
        yield Difference("provisioning model", profile.provisioning, "standard")
    wanted = f"{reservation.name} by name" if reservation.must_be_named else "any that matches"
    names = [each.name for each in profile.named_reservations]
    is_allowed = reservation.name in names if reservation.must_be_named else not names
    if not is_allowed or (profile.affinity.uses_none and profile.provisioning == "standard"):
        asked = "none" if profile.affinity.uses_none else "any that matches"
        yield Difference("reservation affinity", f"{names[0]} by name" if names else asked, wanted)
    ours, theirs = _completed(profile.shape), _completed(reservation.shape)
    for name, words in _FIELDS.items():
        if getattr(ours, name) != getattr(theirs, name):
            yield Difference(words, _shown(getattr(ours, name)), _shown(getattr(theirs, name)))


def _completed(shape: Shape) -> Shape:
    """Without what follows from the machine type, which either side may or may not repeat."""
    oldest = _OLDEST_PLATFORMS.get(machines.family_of(shape.machine_type), "")
    is_chosen = oldest and shape.cpu_platform.lower() not in _NO_PLATFORM
    machine = machines.known_machine(shape.machine_type)
    return replace(
        shape,
        cpu_platform=shape.cpu_platform if is_chosen else oldest,
        gpus=() if machine and machine.accelerators else shape.gpus,
        local_ssds=() if machine and machine.local_ssd_count else shape.local_ssds,
    )


def _shown(value: str | tuple[tuple[str, int], ...]) -> str:
    if not isinstance(value, str):
        value = ", ".join(f"{count} {kind}" for kind, count in value)
    return value or "none"
