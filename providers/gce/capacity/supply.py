"""What one group can have, from its kind of VM's headroom and its members that wait. No I/O."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from cloudprovider.history import FAILURE_CURES
from cloudprovider.model import FailureCause, Supply
from providers.gce.capacity.accounts import Count
from providers.gce.capacity.headroom import Headroom
from providers.gce.capacity.needs import Meter, Profile
from providers.gce.capacity.preemptions import Losses
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.groups.state import Capacity, GroupState
from providers.gce.model import members
from providers.gce.model.names import MigRef

TRIAL_EVERY = 600.0
# Several of the autoscaler's loops, and yet short, so that a burst of pods seldom meets a trial.
TRIAL_LASTS = 60.0
_DISTRUSTED_FOR = 3600.0

# These three are guesses.
LONGEST_RECREATION = timedelta(minutes=3)
"""After this, a spot member that still has no VM is not just slow."""
LONG_QUEUE = timedelta(minutes=10)
_CLOCK_SKEW = timedelta(minutes=1)


class Trials:
    """Lets a capped group try for one VM now and then, in case the reading is wrong.

    If the VM comes, readings cap that kind of VM no more, until an error shows them right after
    all. Nothing here locks or does I/O.
    """

    def __init__(self) -> None:
        self._full_since: dict[Meter, float] = {}
        self._awaited: dict[MigRef, int] = {}
        """How many VMs each group on trial has if it succeeds."""
        self._distrusted_until: dict[Profile, float] = {}

    def trusts(self, profile: Profile) -> bool:
        return profile not in self._distrusted_until

    def is_open(self, meter: Meter, now: float) -> bool:
        """Whether the groups that this meter stops may have one VM between them."""
        since = self._full_since.setdefault(meter, now)
        return (now - since) % TRIAL_EVERY >= TRIAL_EVERY - TRIAL_LASTS

    def keep(self, full: Collection[Meter], now: float) -> None:
        """Forget the meters that stop no group any more."""
        self._full_since = {m: since for m, since in self._full_since.items() if m in full}
        self._distrusted_until = {p: t for p, t in self._distrusted_until.items() if now < t}

    def begin(self, ref: MigRef, meter: Meter, count: Count, now: float) -> None:
        self._full_since[meter] = now
        self._awaited[ref] = count.total

    def has_succeeded(self, ref: MigRef, profile: Profile, count: Count, now: float) -> bool:
        """True once, when the group's trial has brought a VM."""
        awaited = self._awaited.get(ref)
        if awaited is None or count.vms < awaited <= count.total:
            return False
        del self._awaited[ref]
        if count.vms >= awaited:
            self._distrusted_until[profile] = now + _DISTRUSTED_FOR
        return count.vms >= awaited

    def refused(self, profile: Profile) -> None:
        self._distrusted_until.pop(profile, None)


@dataclass(frozen=True, slots=True)
class LowestPrices:
    """Among all groups, in USD an hour."""

    of_node: float
    of_cpu: float

    @classmethod
    def among(cls, states: Iterable[GroupState]) -> "LowestPrices":
        prices = list(map(_prices, states))
        return cls(*(min((each[i] for each in prices), default=math.inf) for i in (0, 1)))

    def undercut(self, state: GroupState) -> bool:
        of_node, of_cpu = _prices(state)
        return self.of_node < of_node or self.of_cpu < of_cpu


def least_increase(state: GroupState) -> int:
    is_all_or_none = state.prediction and state.prediction.options.zero_or_max_node_scaling
    return max(state.entry.max - state.size, 1) if is_all_or_none else 1


def capacity_of(
    state: GroupState,
    headroom: Headroom,
    losses: Losses,
    lowest: LowestPrices,
    now: datetime,
    *,
    is_on_trial: bool,
) -> Capacity:
    room, shortage = headroom.cap.most, headroom.cap.reason
    if is_on_trial:
        room = least_increase(state)
    # The autoscaler gives all its pods to the group that wins, and the free places would win them
    # for dear machines too. Once they are taken, the next loop chooses again at full price.
    if least_increase(state) <= headroom.reserved < room and lowest.undercut(state):
        room = headroom.reserved
        shortage = f"grows by its {room} reserved places first, since other groups are cheaper"
    # A limit that does not bind is left out, so that a change in one group republishes no other.
    binds = state.size + room < state.entry.max
    risk = "" if headroom.tightest.likely else headroom.tightest.reason
    supply = Supply(
        room=int(room) if binds else None,
        shortage=shortage if binds else "",
        reserved=int(min(headroom.reserved, room)),
        risk=risk or losses.risk or _queue_risk(state, now),
        prepaid=min(headroom.places_in_use, state.size),
        budget=repr(headroom.cap.meter) if binds and room == headroom.cap.most else "",
    )
    is_full = not room and headroom.cap.meter and headroom.cap.meter.is_reservation
    cure = FAILURE_CURES[FailureCause.RESERVATION if is_full else FailureCause.QUOTA]
    cure = members.NO_RESERVATION if headroom.cap.is_missing else cure
    return Capacity(supply, losses.total, _lost_members(state, losses.confirmed, now), cure)


def supply_of(headroom: Headroom) -> Supply:
    """For a group that has no members."""
    cap, tightest = headroom.cap, headroom.tightest
    return Supply(
        room=None if cap.most == math.inf else int(cap.most),
        shortage=cap.reason,
        reserved=int(min(headroom.reserved, cap.most)),
        risk="" if tightest.likely else tightest.reason,
    )


def _prices(state: GroupState) -> tuple[float, float]:
    assert state.prediction
    return state.hourly_price, state.hourly_price / max(state.prediction.hardware.machine.cpus, 1)


def _lost_members(state: GroupState, preempted: Collection[str], now: datetime) -> frozenset[str]:
    """Spot members that will not get their VM back soon, although they report no error."""
    if not state.prediction or not state.prediction.hardware.spot:
        return frozenset()
    listed = state.ledger.members
    overdue = (
        name
        for name, since in state.waiting_since.items()
        if listed[name].action == "RECREATING" and now - since >= LONGEST_RECREATION
    )
    # Only where an operation confirms it, since someone may have stopped the VM on purpose.
    unrepaired = (
        name
        for name in (() if state.ledger.mig.repairs else preempted)
        if name in listed and members.is_down_unasked(listed[name], state.ledger.mig)
    )
    return frozenset((*overdue, *unrepaired))


def _queue_risk(state: GroupState, now: datetime) -> str:
    since = min(state.queued_since.values(), default=now)
    if now - since < LONG_QUEUE:
        return ""
    return f"its VMs have been queued since {since:%Y-%m-%dT%H:%M:%SZ}"


def ended_runs(before: LedgerView, after: LedgerView, now: datetime) -> list[str]:
    """The VMs that have begun to leave at their run limit."""
    due = [each for each in before.counted if each.run_ends and each.run_ends <= now + _CLOCK_SKEW]
    staying = {each.name for each in after.counted} if due else ()
    return [each.name for each in due if each.name not in staying]
