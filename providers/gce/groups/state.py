"""One group at one moment, and how that appears to the autoscaler as a node group."""

import enum
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from sys import intern

from cloudprovider.model import (
    Cost,
    CreationFailure,
    Declaration,
    FailureCause,
    GroupOptions,
    Instance,
    InstanceState,
    NodeGroup,
    Offering,
    Supply,
)
from providers.gce.compute.errors import ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.changes import UNKNOWN_LAG
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.model import members
from providers.gce.model.machines import family_of
from providers.gce.model.names import GCE_IDS, MigRef, ProviderIdFormat
from providers.gce.model.resources import (
    Hardware,
    InstanceTemplate,
    Member,
    Mig,
    Selection,
    VmKind,
    VmSpec,
)
from providers.gce.prediction.node import Prediction, unschedulable_node
from providers.gce.prediction.vms import possible_vms
from providers.gce.prices.pricelist import Price, PriceList

_NOT_BACK = CreationFailure(
    "PREEMPTED",
    "It was preempted, and Compute Engine has not brought it back.",
    FailureCause.STOCK_OUT,
)
_FREE = Cost()


@dataclass(frozen=True, slots=True)
class PricedVm:
    """What each kind of VM in a group costs, since an old one keeps the machine it was made with.

    The kinds that a MIG makes now are priced whenever its template is read, and stay known after it
    has got another. So only a canary's template, or one from before a restart, needs a read of its
    own.

    Without `hardware` it could not be read, and has no `cost`.
    """

    hardware: Hardware | None = None
    cost: Cost | None = None
    retry_at: float = math.inf

    def at(self, prices: PriceList) -> "PricedVm":
        if not (hardware := self.hardware):
            return self
        hourly = prices.of_machine(hardware).hourly
        on_demand = prices.of_machine(replace(hardware, spot=False)) if hardware.spot else None
        saving = on_demand.hourly - hourly if on_demand else 0.0
        return replace(self, cost=Cost(hourly, hardware.spot, saving, cpus=hardware.machine.cpus))


def priced_vms(spec: VmSpec, prices: PriceList) -> dict[VmKind, PricedVm]:
    """Each kind that the MIG may make."""
    priced = {}
    for vm in possible_vms(spec, claims_arm=False):
        kind = VmKind(spec.mig.template, vm.machine.name if spec.mig.selections else "")
        priced[kind] = PricedVm(vm.hardware).at(prices)
    return priced


def making_only(mig: Mig, kind: VmKind) -> Mig:
    """The MIG as it would be if all its VMs were of this kind."""
    if not (name := kind.machine_type):
        return replace(mig, template=kind.template, selections=())
    disks = next((each.disks for each in mig.selections if name in each.machine_types), ())
    return replace(mig, template=kind.template, selections=(Selection((name,), disks),))


class Part(enum.StrEnum):
    """What is read apart from a group's MIG."""

    MEMBERS = "members"
    TEMPLATE = "instance template"


@dataclass(frozen=True, slots=True, eq=False)
class NextNode:
    """What the group's next VM becomes, and what it costs."""

    prediction: Prediction | None
    """None if the instance template cannot be read."""
    list_price: Price
    inputs: object = field(repr=False)
    """`GroupState.prediction_inputs` as they were, to tell when it is out of date."""
    expires: float
    template_url: str = ""
    """Of the instance template that `prediction` was made from."""
    template: InstanceTemplate | None = None
    """That template, without its metadata."""


@dataclass(frozen=True, slots=True)
class Capacity:
    """What the quotas, the reservations and its spot losses mean for a group."""

    supply: Supply = field(default_factory=Supply)
    preemptions: int = 0
    lost: frozenset[str] = frozenset()
    """Preempted members that are not coming back, and report no error of their own."""
    cure: str = ""
    """For when the supply has no room."""


@dataclass(frozen=True, slots=True, eq=False)
class GroupState:
    """Times are on `Clock.monotonic`, except `stale_since`."""

    ledger: LedgerView
    entry: GroupEntry
    id_format: ProviderIdFormat
    mig_read_at: float
    members_due_at: float
    """When the members are read again even if nothing suggests a change."""
    members_outdated: bool = True
    deselected_at: float | None = None
    """When the configuration ceased to select it."""
    next_node: NextNode | None = None
    unreadable: Mapping[Part, ComputeError] = field(default_factory=dict)
    """The parts whose last read failed."""
    stale_since: datetime | None = None
    is_unreachable: bool = False
    """Stale for so long that a deletion would surely fail."""
    resize_only_until: float = float("-inf")
    """createInstances was refused, though the MIG's settings gave no warning of that."""
    capacity: Capacity = Capacity()
    waiting_since: Mapping[str, datetime] = field(default_factory=dict)
    """When each member that awaits capacity was first seen to. Compute Engine does not say."""
    priced: Mapping[VmKind, PricedVm] = field(default_factory=dict)
    is_planned: bool = False
    """Its MIG is yet to be made, so there is nothing to read."""
    is_removed: bool = False
    """The deletion of its MIG may have been accepted."""

    @property
    def ref(self) -> MigRef:
        return self.ledger.mig.ref

    @property
    def size(self) -> int:
        return self.ledger.target_size

    @property
    def unshown(self) -> int:
        """A doubt that the next read will settle is waited for, and takes no room from a pool."""
        is_lasting = self.stale_since or Part.MEMBERS in self.unreadable
        return max(self.ledger.most - self.size, 0) if is_lasting else 0

    @property
    def prediction(self) -> Prediction | None:
        return self.next_node.prediction if self.next_node else None

    @property
    def queued_since(self) -> Mapping[str, datetime]:
        listed, waiting = self.ledger.members, self.waiting_since.items()
        return {name: since for name, since in waiting if members.is_queued(listed[name])}

    @property
    def prediction_inputs(self) -> object:
        mig, entry = self.ledger.mig, self.entry
        return mig.id, mig.template, mig.zones, mig.overrides_digest, entry.template, entry.options

    @property
    def kinds_to_price(self) -> Collection[VmKind]:
        """Beside its template's: those of its VMs and, for a pool's budget, its canary's."""
        kinds, canary = self.ledger.vm_kinds, self.ledger.mig.canary
        return {*kinds, VmKind(canary, "")} if canary and self.entry.pool else kinds

    @property
    def hourly_price(self) -> float:
        """USD for one node: the entry's own price, or else the list price. 0 until it is known."""
        return self.entry.price or (self.next_node.list_price.hourly if self.next_node else 0.0)

    @property
    def is_selected(self) -> bool:
        return self.deselected_at is None

    def can_be_forgotten(self, now: float) -> bool:
        """A group that comes back must still know of the changes that were under way."""
        if self.deselected_at is None:
            return False
        # A call that was in flight may not have recorded its change yet.
        ends = (self.deselected_at + UNKNOWN_LAG, *(each.expires for each in self.ledger.changes))
        return now >= max(ends)

    @property
    def is_listed(self) -> bool:
        """A group appears only once every read about it can be answered."""
        is_wanted = self.is_selected and not self.is_removed
        return is_wanted and self.next_node is not None and self.ledger.has_members

    @property
    def is_loading(self) -> bool:
        """A read that it needs is yet to be made, or has failed in a way that will pass."""
        if any(error.transient for error in self.unreadable.values()):
            return True
        return not (self.is_listed or self.is_removed) and Part.MEMBERS not in self.unreadable

    @property
    def published_parts(self) -> object:
        """All that `node_group` depends on. Comparing these is far cheaper than calling it."""
        staleness = self.stale_since, self.is_unreachable
        read = self.ledger, self.next_node, self.priced, self.unreadable
        return read, self.entry, self.is_planned, staleness, self.capacity

    def provider_ids(self, names: Iterable[str]) -> list[str]:
        """Of those that are members, and are not on their way out."""
        listed = filter(None, map(self.ledger.members.get, names))
        return [self._provider_id(e, self.id_format) for e in listed if not members.is_leaving(e)]

    def node_group(self) -> NodeGroup:
        notes = [f"cannot read its {part}" for part in self.unreadable]
        if self.stale_since:
            notes.append(f"stale: last read at {self.stale_since:%Y-%m-%dT%H:%M:%SZ}")
        if queued := self.queued_since:
            first = min(queued.values())
            notes.append(f"{len(queued)} queued for capacity since {first:%Y-%m-%dT%H:%M:%SZ}")
        if self.is_planned and self.size:
            notes.append("its MIG is being made")
        prediction, mark = self.prediction, self.ledger.mig.mark
        return NodeGroup(
            id=self.ref.id,
            name=self.ref.name,
            path=str(self.ref),
            entry=self.entry.key,
            min_size=self.entry.min,
            max_size=self.entry.max,
            target_size=self.size,
            instances=tuple(self._instances()),
            template=prediction.node if prediction else unschedulable_node(self.ledger.mig),
            options=prediction.options if prediction else GroupOptions(),
            hourly_price=self.hourly_price,
            notes=tuple(notes),
            hold=self._hold(),
            departed=tuple(
                self._provider_id(each, self.id_format) for each, _ in self.ledger.departed.values()
            ),
            declaration=self._declaration(),
            pool=self.entry.pool or "",
            priority=self.entry.priority,
            offering=self._offering(),
            supply=self.capacity.supply,
            preemptions=self.capacity.preemptions,
            unshown=self.unshown,
            maybe_leaving=self.ledger.unsure_to_stay,
            dearest=self._dearest(),
            base=mark.base.id if mark and mark.base else "",
            base_path=str(mark.base) if mark and mark.base else "",
            reason=mark.reason if mark else "",
            is_paused=self.entry.paused,
        )

    def _dearest(self) -> Cost:
        """Compute Engine may pick among several machines. The default is for an unknown one."""
        node, canary = self.next_node, self.ledger.mig.canary
        is_current = node and node.prediction and node.inputs == self.prediction_inputs
        urls = {self.ledger.mig.template, canary} - {""}
        known = {
            kind: e.cost for kind, e in self.priced.items() if kind.template in urls and e.cost
        }
        is_known = is_current and urls == {kind.template for kind in known}
        costs = known.values() if is_known else ()
        hourly = self.entry.price or max((each.hourly for each in costs), default=0.0)
        return Cost(hourly, cpus=max((each.cpus for each in costs), default=0))

    def _offering(self) -> Offering | None:
        if self.prediction is None:
            return None
        zones, hardware = self.ledger.mig.zones, self.prediction.hardware
        zone = zones[0] if len(zones) == 1 else self.ref.location
        # These two have a stock of their own, and are the ways round an ordinary stock-out.
        stock = "reserved" if self.capacity.supply.reserved else ""
        stock = "flex-start" if hardware.flex_start else stock
        name = hardware.machine.name
        return Offering(zone, name, hardware.spot, stock, family_of(name))

    def _declaration(self) -> Declaration | None:
        if self.prediction is None:
            return None
        template = self.next_node.template if self.next_node else None
        network = template.network if template else ""
        return replace(
            self.prediction.declaration, configured_price=self.entry.price, network=network
        )

    def _hold(self) -> str:
        if self.ledger.mig.redistributes:
            return "does not shrink while the MIG redistributes its VMs"
        error = self.unreadable.get(Part.MEMBERS)
        if self.is_unreachable or (error and not error.transient):
            return "does not shrink while it cannot be read"
        return ""

    def _instances(self) -> Iterator[Instance]:
        ledger, template = self.ledger, self._current_template()
        for name, member in ledger.members.items():
            if name in ledger.leaving:
                yield self._instance(member, InstanceState.DELETING, None, template)
            elif not members.is_standby(member, ledger.mig):
                state, failure = members.state_of(member), members.failure_of(member)
                if name in self.capacity.lost and self._is_still_down(member):
                    state, failure = InstanceState.CREATING, failure or _NOT_BACK
                yield self._instance(member, state, failure, template)
        for name, change in ledger.arriving.items():
            if change.reported:
                yield self._instance(Member(name), InstanceState.CREATING, change.failure, template)

    def _is_still_down(self, member: Member) -> bool:
        """The capacity follows the members by a moment, in which a VM may have come back."""
        is_off = member.status in ("", "TERMINATED")
        return is_off and members.is_down_unasked(member, self.ledger.mig)

    def _current_template(self) -> str | None:
        """The template whose VMs are as the prediction describes, if that is certain of any."""
        node, mig = self.next_node, self.ledger.mig
        is_current = node and node.inputs == self.prediction_inputs and mig.overrides_are_applied
        return mig.template if is_current and node and node.template_url == mig.template else None

    def _instance(
        self,
        member: Member,
        state: InstanceState,
        failure: CreationFailure | None,
        current_template: str | None,
    ) -> Instance:
        is_renamed = self.id_format != GCE_IDS
        return Instance(
            id=self._provider_id(member, self.id_format),
            name=member.name,
            state=state,
            failure=failure,
            machine_id=self._provider_id(member, GCE_IDS) if is_renamed else "",
            zone=member.zone,
            is_current=member.template == current_template,
            is_outdated=members.is_outdated(member, self.ledger.mig),
            waiting_since=self.waiting_since.get(member.name)
            if members.is_queued(member)
            else None,
            cost=self._cost(member),
            is_off=not members.has_live_vm(member),
            origin=self._origin(member),
            serial=member.vm_id,
            ordered_at=self.ledger.ordered_at(member.name),
        )

    def _origin(self, member: Member) -> str | None:
        mig = self.ledger.mig
        is_known = member.template and mig.overrides_are_applied
        return intern(member.template + mig.overrides_digest) if is_known else None

    def _cost(self, member: Member) -> Cost:
        is_placeholder = member.name not in self.ledger.members
        if is_placeholder or not members.has_live_vm(member):
            return _FREE
        priced, own_price = self.priced.get(member.kind), self.entry.price
        if priced and priced.cost:
            own = replace(priced.cost, hourly=own_price, spot_saving=0.0) if own_price else None
            return own or priced.cost
        is_spot = bool(self.prediction and self.prediction.hardware.spot)
        return Cost(self.hourly_price, is_spot, is_guess=not own_price)

    def _provider_id(self, member: Member, id_format: ProviderIdFormat) -> str:
        mig = self.ledger.mig
        # A regional member may have no zone yet. It has no node either, so any zone will do.
        zone = member.zone or mig.zones[0]
        return id_format.format(mig.project_id or mig.ref.project, zone, member.name)
