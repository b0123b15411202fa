"""One managed MIG: its ledger, its prediction, and how the two appear as a node group."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from cloudprovider.errors import ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.model import GroupOptions, Instance, InstanceState, NodeGroup
from providers.gce.compute.errors import ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.ledger import Ledger, ReadStamp
from providers.gce.model import members
from providers.gce.model.names import ProviderIdFormat
from providers.gce.model.resources import Member, Mig
from providers.gce.prediction import Prediction, unschedulable_node
from providers.gce.prices import Price

MEMBERS, TEMPLATE = "members", "instance template"
"""The parts of a group that are read apart from its MIG."""


@dataclass(eq=False)
class Deletion:
    """One DeleteNodes call, waiting to be sent together with any others."""

    provider_ids: tuple[str, ...]
    deadline: float
    settled: bool = False
    error: ProviderError | None = None


@dataclass(frozen=True, slots=True)
class Forecast:
    prediction: Prediction | None
    """None if the instance template cannot be read."""
    price: Price
    basis: object = field(repr=False)
    """What it was made from, to tell when it is out of date."""
    expires: float


class Group:
    """Change its attributes only inside `editing`, which publishes the result."""

    def __init__(
        self,
        mig: Mig,
        stamp: ReadStamp,
        entry: GroupEntry,
        spelling: ProviderIdFormat,
        fleet: Fleet,
    ) -> None:
        self.ref = mig.ref
        self.entry = entry
        self.ledger = Ledger(mig, stamp)
        self.forecast: Forecast | None = None
        self.unreadable: dict[str, ComputeError] = {}
        """The parts whose last read failed."""
        self.heard_at = stamp.time
        """When its MIG was last read."""
        self.stale_since: datetime | None = None
        self.is_cut_off = False
        """Stale for so long that a deletion would surely fail."""
        self.needs_members = True
        self.sweep_at = stamp.time
        self.names_after = stamp.time
        """When to try createInstances again, after a refusal that the MIG's settings hid."""
        self.deletions: list[Deletion] = []
        self.spelling = spelling
        self._fleet = fleet
        self._lock = threading.RLock()
        self._turn = threading.Condition()
        self._turn_taken = False
        self._retired = False

    @property
    def listed(self) -> bool:
        """A group appears only once every read about it can be answered."""
        return bool(self.forecast and self.ledger.members_read and not self._retired)

    @property
    def is_waiting(self) -> bool:
        """A read that it needs is yet to be made, or has failed in a way that will pass."""
        with self._lock:
            if any(error.transient for error in self.unreadable.values()):
                return True
            return not self.listed and MEMBERS not in self.unreadable

    @contextlib.contextmanager
    def reading(self) -> Iterator[Ledger]:
        with self._lock:
            yield self.ledger

    @contextlib.contextmanager
    def editing(self) -> Iterator[Ledger]:
        with self._lock:
            try:
                yield self.ledger
            finally:
                if self.forecast and self.listed:
                    self._fleet.put(self._describe(self.forecast))

    @contextlib.contextmanager
    def turn(self, wait: float, unless: Callable[[], bool] = lambda: False) -> Iterator[bool]:
        """The right to send a change. False if `wait` seconds pass, or `unless` comes true."""
        with self._turn:
            self._turn.wait_for(lambda: unless() or not self._turn_taken, max(wait, 0))
            granted = not unless() and not self._turn_taken
            self._turn_taken |= granted
        try:
            yield granted
        finally:
            if granted:
                with self._turn:
                    self._turn_taken = False
                    self._turn.notify_all()

    def retire(self) -> None:
        with self._lock:
            self._retired = True
            self._fleet.remove(self.ref.id)

    def provider_id(self, member: Member) -> str:
        mig = self.ledger.mig
        # A regional member may have no zone yet. It has no node either, so any zone will do.
        zone = member.zone or mig.zones[0]
        return self.spelling.format(mig.project_id or self.ref.project, zone, member.name)

    def _describe(self, forecast: Forecast) -> NodeGroup:
        mig, prediction = self.ledger.mig, forecast.prediction
        notes = [f"cannot read its {what}" for what in self.unreadable]
        if self.stale_since:
            notes.append(f"stale: last read at {self.stale_since:%Y-%m-%dT%H:%M:%SZ}")
        return NodeGroup(
            id=self.ref.id,
            name=self.ref.name,
            path=str(self.ref),
            entry=self.entry.key,
            min_size=self.entry.min,
            max_size=self.entry.max,
            target_size=self.ledger.target_size(),
            instances=tuple(self._instances()),
            template=prediction.node if prediction else unschedulable_node(mig),
            options=prediction.options if prediction else GroupOptions(),
            hourly_price=self.entry.price or forecast.price.hourly,
            notes=tuple(notes),
            hold=self._hold(),
            departed=tuple(self.provider_id(m) for m, _ in self.ledger.departed.values()),
        )

    def _hold(self) -> str:
        if self.ledger.mig.redistributes:
            return "does not shrink while the MIG redistributes its VMs"
        error = self.unreadable.get(MEMBERS)
        if self.is_cut_off or (error and not error.transient):
            return "does not shrink while it cannot be read"
        return ""

    def _instances(self) -> Iterator[Instance]:
        leaving = self.ledger.leaving(shown_only=True)
        for name, member in self.ledger.members.items():
            if name in leaving:
                yield Instance(self.provider_id(member), name, InstanceState.DELETING)
            elif not members.is_standby(member, self.ledger.mig):
                state, failure = members.state_of(member), members.failure_of(member)
                yield Instance(self.provider_id(member), name, state, failure)
        for name, change in self.ledger.arriving():
            if change.shown:
                provider_id = self.provider_id(Member(name))
                yield Instance(provider_id, name, InstanceState.CREATING, change.failure)
