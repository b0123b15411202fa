"""How much of each quota and reservation is in use, once all our changes have taken effect.

The problem: usage is read once a minute, and no reading says which of our VMs it includes. Adding
our recent changes to it counts some of them twice, and caps a group for nothing. Leaving them out
hands the same room to two groups.

So each meter has an expected use, which moves with every change in our groups. A reading does not
replace that, but bounds it: the truth lies between the reading less our recent deletions, and the
reading plus our recent creations. Once the groups have been still for a minute, the bounds meet.

A quota error is a reading too: it says that less than one such VM's worth is left.

Nothing here locks or does I/O.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from cloudprovider.model import InstanceState
from providers.gce.capacity import matching
from providers.gce.capacity.matching import Match
from providers.gce.capacity.needs import Meter, Need, Profile
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.model import members
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Quota, ReservationList

USAGE_LAG = 60.0
"""A guess at how long a quota's usage or a reservation's count may take to follow a VM."""
_REMEMBERED = 3 * USAGE_LAG  # With the time that a read may take.
HELD_FOR = 300.0
"""After an error that no reading explains. It is the autoscaler's own first backoff."""
_A_LITTLE = 1e-6


@dataclass(frozen=True, slots=True)
class Count:
    vms: int = 0
    """Those that are on, up to the moment when they are gone."""
    awaited: int = 0
    """Members that have no VM yet and have not failed, with those that no read shows yet."""

    @property
    def total(self) -> int:
        return self.vms + self.awaited


def count_of(ledger: LedgerView) -> Count:
    vms = 0
    awaited = sum(change.reported and not change.failure for change in ledger.arriving.values())
    for name, member in ledger.members.items():
        if members.has_live_vm(member) or member.status == "STOPPING":
            vms += 1
        elif members.state_of(member) is InstanceState.CREATING and name not in ledger.leaving:
            awaited += not members.failure_of(member)
    return Count(vms, awaited)


class History:
    """One group's counts."""

    def __init__(self, count: Count) -> None:
        self.count = count
        self._earlier: deque[tuple[float, Count]] = deque()
        """Each with the time at which it ended."""

    def advance(self, count: Count, now: float) -> None:
        if count != self.count:
            self._earlier.append((now, self.count))
            self.count = count
        while self._earlier and self._earlier[0][0] < now - _REMEMBERED:
            self._earlier.popleft()

    def shown_range(self, read_at: float) -> tuple[int, int]:
        """The fewest and the most VMs that a read which began at this time can have counted."""
        lately = (each for end, each in self._earlier if end >= read_at - USAGE_LAG)
        counts = [self.count.vms, self.count.total, *(each.vms for each in lately)]
        return min(counts), max(counts)


@dataclass(slots=True)
class Tally:
    limit: float
    used: float
    ours: float = 0.0
    """What our groups take of it, or would without their reservations."""

    @property
    def free(self) -> float:
        return max(self.limit - self.used, 0)


@dataclass(slots=True)
class Refusal:
    """What an error has said of a meter."""

    free: float
    """At most. It moves with our changes."""
    amount: float
    """What the VM that failed would have taken."""
    time: float
    reason: str
    limit: float | None


@dataclass(slots=True)
class _Share:
    """Our VMs at the time of a reading, or what they take of one meter."""

    total: float = 0.0
    awaited: float = 0.0
    maybe_missing: float = 0.0
    maybe_surplus: float = 0.0


@dataclass(slots=True)
class _Consumer:
    profile: Profile
    history: History


@dataclass
class Accounts:
    tallies: dict[Meter, Tally] = field(default_factory=dict)
    refusals: dict[Meter, Refusal] = field(default_factory=dict)
    reservations: dict[str, ReservationList] = field(default_factory=dict)
    """By project."""
    _quotas: dict[tuple[str, str], Mapping[str, Quota]] = field(default_factory=dict)
    """As read, by project and location."""
    _groups: dict[MigRef, _Consumer] = field(default_factory=dict)
    _matches: dict[Profile, Match] = field(default_factory=dict)
    _choices: dict[Meter, Meter] = field(default_factory=dict)
    """By `Need.rival`: which of the two has been seen to apply."""

    def match(self, profile: Profile) -> Match:
        if (found := self._matches.get(profile)) is None:
            found = self._matches[profile] = matching.match(profile, self.reservations)
        return found

    def meters_for(self, need: Need) -> tuple[Meter, ...]:
        """The one that applies or, while that is not known, the candidates."""
        standard: tuple[Meter, ...] = (need.meter,)
        if need.rival:
            chosen = self._choices.get(need.rival)
            standard = (chosen,) if chosen else (need.meter, need.rival)
        if not need.preemptible:
            return standard
        if not (granted := self.tallies.get(need.preemptible)):
            return (*standard, need.preemptible)
        # Some take a limit of 0 for a ban. Even so, no more can be had than the standard allows.
        return (need.preemptible,) if granted.limit else standard

    def read_quotas_of(self, profile: Profile) -> dict[Meter, float]:
        """What a VM may take of each quota that has been read."""
        pairs = ((meter, need.amount) for need in profile.needs for meter in self.meters_for(need))
        return {meter: amount for meter, amount in pairs if meter in self.tallies}

    # Our groups.

    def group_counted(self, ref: MigRef, profile: Profile, count: Count, now: float) -> None:
        if not (group := self._groups.get(ref)):
            # The VMs of a group that is new to us are in the readings already.
            group = self._groups[ref] = _Consumer(profile, History(Count(count.vms)))
            self._choose_among_rivals(profile, has_vms=count.vms > 0)
        change = count.total - group.history.count.total
        group.profile = profile
        if change:
            self.charge(profile, change)
        group.history.advance(count, now)

    def group_removed(self, ref: MigRef) -> None:
        self._matches.pop(self._groups.pop(ref).profile, None)

    def after(self, growing: Mapping[MigRef, int]) -> "Accounts":
        """A copy, in which these groups have grown by so many."""
        tallies = {meter: replace(each) for meter, each in self.tallies.items()}
        refusals = {meter: replace(each) for meter, each in self.refusals.items()}
        accounts = replace(self, tallies=tallies, refusals=refusals)
        for ref in growing.keys() & self._groups.keys():
            accounts.charge(self._groups[ref].profile, growing[ref])
        return accounts

    def charge(self, profile: Profile, change: int) -> None:
        unreserved = change - self._move_places(profile, change)
        for need in profile.needs:
            amount = need.amount * (unreserved if need.is_reservable else change)
            meter, *others = self.meters_for(need)
            if not others and (tally := self.tallies.get(meter)):
                tally.used += amount
                tally.ours += need.amount * change
            for each in {meter, *others, need.preemptible}:
                if each and (refusal := self.refusals.get(each)):
                    refusal.free -= amount

    def _move_places(self, profile: Profile, change: int) -> float:
        """Take or free places. Returns how many, in reservations that hold their VMs' quota."""
        meters = self.match(profile).places
        if change < 0 and meters:
            # A VM that runs outside the reservations moves into the place that another frees.
            alike = (g for g in self._groups.values() if self.match(g.profile).places == meters)
            inside = sum(self.tallies[meter].used for meter in meters)
            outside = sum(group.history.count.total for group in alike) - inside
            change = min(change + max(int(outside), 0), 0)
        moved = 0.0
        left: float = change
        for meter in meters:
            tally = self.tallies[meter]
            step = max(min(left, tally.free), -tally.used)
            tally.used += step
            left -= step
            moved += step if meter.project == profile.project else 0
            if refusal := self.refusals.get(meter):
                refusal.free -= step
        return moved

    # Errors.

    def quota_exceeded(self, profile: Profile, name: str, limit: float | None, now: float) -> None:
        """`name` is the metric, or empty if the error does not tell."""
        named = ((n, m) for n in profile.needs[1:] for m in n.meters if m.name == name)
        need, meter = next(named, (profile.needs[0], profile.needs[0].meter))
        if need.rival and meter != need.preemptible:
            self._choices[need.rival] = meter
        size = "" if limit is None else f" (limit {limit:g})"
        reason = f"{meter._replace(name=name)} was exceeded{size}"
        self.refusals[meter] = Refusal(need.amount - _A_LITTLE, need.amount, now, reason, limit)

    def reservation_full(self, profile: Profile, now: float) -> None:
        for meter in profile.named_reservations:
            self.refusals[meter] = Refusal(0, 1, now, f"{meter} is full", None)

    def expire(self, now: float) -> None:
        self.refusals = {m: r for m, r in self.refusals.items() if now < r.time + HELD_FOR}

    # Readings. An empty one forgets what was known.

    def quotas_read(
        self, project: str, location: str, quotas: Mapping[str, Quota], began: float
    ) -> None:
        read = {Meter(project, location, name): quota for name, quota in quotas.items()}
        self._quotas[project, location] = quotas
        for group in self._groups.values():
            if (group.profile.project, group.profile.region) == (project, location):
                fewest, _ = group.history.shown_range(began)
                self._choose_among_rivals(group.profile, has_vms=fewest > 0)
        self._reconcile(lambda meter: meter[:2] == (project, location), read, began)

    def reservations_read(self, project: str, listed: ReservationList | None, began: float) -> None:
        if listed != self.reservations.pop(project, None):
            self._matches.clear()
        read = {}
        if listed is not None:
            self.reservations[project] = listed
            read = {matching.meter_of(r): Quota(r.places, r.in_use) for r in listed.reservations}
        self._reconcile(lambda m: m.is_reservation and m.project == project, read, began)

    def _reconcile(
        self, is_covered: Callable[[Meter], bool], read: Mapping[Meter, Quota], began: float
    ) -> None:
        old = {meter: self.tallies.pop(meter) for meter in list(filter(is_covered, self.tallies))}
        self.tallies |= {meter: Tally(each.limit, each.usage) for meter, each in read.items()}
        shares = self._shares(began) if read else {}
        for meter, quota in read.items():
            tally, share = self.tallies[meter], shares.get(meter, _Share())
            expected = old[meter].used if meter in old else quota.usage + share.awaited
            most = quota.usage + share.maybe_missing
            if meter.is_reservation:
                most = min(most, max(quota.limit, quota.usage))
            tally.used = max(min(expected, most), quota.usage - share.maybe_surplus, 0)
            tally.ours = share.total
            refusal = self.refusals.get(meter)
            if refusal and began >= refusal.time:
                is_raised = quota.limit > (math.inf if refusal.limit is None else refusal.limit)
                # A reading that explains the error knows better when there is room again.
                if is_raised or (tally.free < refusal.amount and not _is_ban(meter, quota)):
                    del self.refusals[meter]

    def _shares(self, began: float) -> Mapping[Meter, _Share]:
        counts: defaultdict[Profile, _Share] = defaultdict(_Share)
        for group in self._groups.values():
            now, (fewest, most) = group.history.count, group.history.shown_range(began)
            count = counts[group.profile]
            count.total += now.total
            count.awaited += now.awaited
            count.maybe_missing += now.total - fewest
            count.maybe_surplus += most - now.total
        shares: defaultdict[Meter, _Share] = defaultdict(_Share)
        for profile, count in counts.items():
            for meter, amount, is_sure in self._takings(profile):
                share = shares[meter]
                share.total += count.total * amount
                share.awaited += count.awaited * amount * is_sure
                share.maybe_missing += count.maybe_missing * amount
                share.maybe_surplus += count.maybe_surplus * amount
        return shares

    def _takings(self, profile: Profile) -> Iterator[tuple[Meter, float, bool]]:
        """What a VM may take of each meter, and whether it surely does."""
        places = self.match(profile).places
        for meter in places:
            yield meter, 1, len(places) == 1
        for need in profile.needs:
            meter, *others = self.meters_for(need)
            if not others:
                yield meter, need.amount, not (places and need.is_reservable)

    def _choose_among_rivals(self, profile: Profile, *, has_vms: bool) -> None:
        """A rival applies if anything uses it, and does not if our VMs leave it unused."""
        quotas = self._quotas.get((profile.project, profile.region))
        for need in profile.needs:
            if not need.rival or not quotas:
                continue
            rival = quotas.get(need.rival.name)
            if rival and rival.usage:
                self._choices[need.rival] = need.rival
            elif not rival or (has_vms and not need.preemptible):
                self._choices[need.rival] = need.meter


def _is_ban(meter: Meter, quota: Quota) -> bool:
    """As a reading, a preemptible limit of 0 sends VMs to the standard quota and stops none."""
    return meter.name.startswith("PREEMPTIBLE_") and not quota.limit
