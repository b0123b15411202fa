"""How many more VMs of a kind can be had, by the accounts. No I/O.

Each limit gives two figures: the most that can be had, which caps the group, and how many are
likely to be, which only ranks it. They differ where it is not certain that the limit applies.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from providers.gce.capacity.accounts import Accounts
from providers.gce.capacity.matching import Match
from providers.gce.capacity.needs import Meter, Need, Profile


@dataclass(frozen=True, slots=True)
class Room:
    """What one limit leaves, in VMs."""

    most: float = math.inf
    likely: float = math.inf
    reason: str = ""
    meter: Meter | None = None
    is_from_error: bool = False
    is_missing: bool = False
    """Its reservation does not exist."""


@dataclass(frozen=True, slots=True)
class Headroom:
    cap: Room
    """The limit with the lowest `most`."""
    tightest: Room
    """The one with the lowest `likely`."""
    reserved: int
    """Free places that the next VMs get."""
    places_in_use: int


def headroom_of(accounts: Accounts, profile: Profile, *, trusts_readings: bool = True) -> Headroom:
    match = accounts.match(profile)
    rooms = [
        *_of_named_reservations(accounts, profile, match),
        *(room for need in profile.needs for room in _of_need(accounts, profile, need, match)),
    ]
    if not trusts_readings:
        rooms = [each if each.is_from_error else replace(each, most=math.inf) for each in rooms]
    by_zone: Counter[str] = Counter()
    for meter in match.places:
        by_zone[meter.location] += _free_places(accounts, meter)
    return Headroom(
        cap=min(rooms, key=lambda room: (room.most, not room.is_from_error), default=Room()),
        tightest=min(rooms, key=lambda room: room.likely, default=Room()),
        # A regional MIG spreads its VMs without regard to where the places are.
        reserved=len(profile.zones) * min(by_zone[zone] for zone in profile.zones),
        places_in_use=int(sum(accounts.tallies[meter].used for meter in match.places)),
    )


def _of_named_reservations(accounts: Accounts, profile: Profile, match: Match) -> Iterator[Room]:
    named = list(profile.named_reservations)
    if not named or not profile.may_use_reservations:
        return
    if all(meter in accounts.refusals for meter in named):
        refusals = [accounts.refusals[meter] for meter in named]
        free = sum(_whole(each.free) for each in refusals)
        yield Room(free, free, refusals[0].reason, named[0], is_from_error=True)
    if not match.is_complete:
        return
    found = [meter for meter in named if meter in accounts.tallies]
    if not found:
        yield Room(0, 0, f"{named[0]} does not exist", named[0], is_missing=True)
        return
    # One that seems not to match still counts towards the cap, in case Google sees it otherwise.
    most = sum(_whole(accounts.tallies[meter].free) for meter in found)
    tally = accounts.tallies[found[0]]
    reason = f"{found[0]} has {tally.used:g} of its {tally.limit:g} usable places taken"
    yield Room(most, most, reason, found[0])
    if match.missed and not match.places:
        meter, difference = match.missed[0]
        yield Room(math.inf, 0, f"it differs from its {meter} in {difference}", meter)


def _of_need(accounts: Accounts, profile: Profile, need: Need, match: Match) -> Iterator[Room]:
    own = [meter for meter in match.places if meter.project == profile.project]
    spared = sum(_free_places(accounts, meter) for meter in own) if need.is_reservable else 0
    # Another's reservation holds none of our quota. But a project can be named by its number.
    is_unsure = need.is_reservable and (not match.is_complete or len(own) < len(match.places))

    def rooms_by(meter: Meter) -> Iterator[Room]:
        if refusal := accounts.refusals.get(meter):
            count = _whole(refusal.free / need.amount) + spared
            yield Room(count, count, refusal.reason, meter, is_from_error=True)
        if tally := accounts.tallies.get(meter):
            likely = most = _whole(tally.free / need.amount) + spared
            if is_unsure:  # Whatever is not ours may be a reservation that waits for these VMs.
                most = max(likely, _whole((tally.limit - tally.ours) / need.amount))
            reason = f"{meter} has {tally.used:g} of {tally.limit:g} used"
            yield Room(most if need.is_certain else math.inf, likely, reason, meter)

    candidates = [list(rooms_by(meter)) for meter in accounts.meters_for(need)]
    # Whichever of them applies, no more can be had than the most generous allows.
    ceiling = max(min((room.most for room in rooms), default=math.inf) for rooms in candidates)
    for rooms in candidates:
        yield from (replace(room, most=max(room.most, ceiling)) for room in rooms)
    if need.preemptible:  # An error settles that it applies, whatever its limit reads.
        yield from (room for room in rooms_by(need.preemptible) if room.is_from_error)


def _free_places(accounts: Accounts, meter: Meter) -> int:
    refusal = accounts.refusals.get(meter)
    return _whole(min(accounts.tallies[meter].free, refusal.free if refusal else math.inf))


def _whole(count: float) -> int:
    return max(math.floor(count), 0)
