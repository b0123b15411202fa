"""The one owner of a group's state.

Others read `state`, which is immutable, and tell the group what has happened by calling the method
for that event. Each event is applied under the group's lock. The result is then published to the
fleet, outside that lock and before the method returns.
"""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from providers.gce.compute.errors import ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.changes import Change, ReadStamp
from providers.gce.groups.ledger import Ledger
from providers.gce.groups.state import Capacity, GroupState, NextNode, Part, PricedVm
from providers.gce.model.members import awaits_capacity, failure_from
from providers.gce.model.names import ProviderIdFormat
from providers.gce.model.resources import Member, Mig, Operation, VmKind
from providers.gce.prediction.node import Prediction
from providers.gce.prices.pricelist import Price, PriceList

STALE_AFTER = 30.0
_UNREACHABLE_AFTER = 120.0


class Group:
    """Any thread may call."""

    def __init__(
        self,
        mig: Mig,
        stamp: ReadStamp,
        entry: GroupEntry,
        id_format: ProviderIdFormat,
        fleet: Fleet,
        clock: Clock,
        on_publish: Callable[["Group"], None] = lambda group: None,
    ) -> None:
        self._fleet = fleet
        self._on_publish = on_publish
        self._clock = clock
        self._lock = threading.Lock()
        self._ledger = Ledger(mig, stamp)
        self._state = GroupState(self._ledger.view, entry, id_format, stamp.time, stamp.time)
        self._selection_round = 0
        self._publishing = threading.Lock()
        self._published: object = None

    @property
    def state(self) -> GroupState:
        return self._state

    def reason_for(self, change: Change) -> str:
        history, key = self._fleet.history, self._state.ref.id
        if change.grows:
            return f"ordered {history.reason_for(key)}"
        if change.only_without_vm:
            return "cancelled as never created"
        return f"deleted {history.reason_for(key, change.names)}"

    # From discovery.

    def selection_made(self, entry: GroupEntry | None, round_number: int) -> None:
        """The entry that selects it, if any. Of two rounds that cross, the later one stands."""
        with self._lock:
            state = self._state
            if round_number < self._selection_round:
                return
            self._selection_round = round_number
            if entry is (state.entry if state.is_selected else None):
                return  # As for nearly every group in every round.
            if entry is None:
                self._set(deselected_at=self._clock.monotonic(), members_outdated=True)
            else:
                self._set(deselected_at=None, entry=entry)
        self._publish()

    def mig_read(self, mig: Mig, stamp: ReadStamp) -> None:
        if self._state.is_planned and self._state.ledger.most:
            return  # It may be listed before it can take those VMs.
        with self._event():
            before, node = self._state.ledger.mig, self._state.next_node
            is_moving = self._ledger.observe_mig(mig, stamp) or not self._ledger.view.is_settled
            # Between two reads, it may have left its template and got a new one of the same name.
            if (
                node
                and mig.fingerprint != before.fingerprint
                and mig.target_size == before.target_size
            ):
                self._set(next_node=replace(node, expires=stamp.time))
            self._set(
                is_planned=False,
                mig_read_at=max(self._state.mig_read_at, stamp.time),
                members_outdated=self._state.members_outdated or is_moving,
            )

    # From the maker and the remover.

    def planned(self, like: GroupState) -> None:
        with self._event() as now:
            self._ledger.observe_members((), ReadStamp(now))
            self._set(is_planned=True, next_node=like.next_node, priced=like.priced)

    def made(self, mig: Mig, stamp: ReadStamp) -> None:
        """Its next node stays as it was predicted, until its own template has been read."""
        with self._event():
            self._ledger.observe_mig(mig, stamp)
            priced = {VmKind(mig.template, ""): each for each in self._state.priced.values()}
            self._set(
                is_planned=False, mig_read_at=stamp.time, members_outdated=True, priced=priced
            )
            if node := self._state.next_node:
                inputs = self._state.prediction_inputs
                self._set(next_node=replace(node, inputs=inputs, expires=stamp.time))

    def removal_changed(self, *, is_removed: bool) -> None:
        with self._event():
            self._set(is_removed=is_removed)

    # From the refresher.

    def time_passed(self) -> None:
        state = self._state
        age = 0 if state.is_planned else self._clock.monotonic() - state.mig_read_at
        is_stale, is_unreachable = age > STALE_AFTER, age > _UNREACHABLE_AFTER
        if (is_stale, is_unreachable) != (bool(state.stale_since), state.is_unreachable):
            with self._event():
                since = self._clock.now() - timedelta(seconds=age) if is_stale else None
                self._set(stale_since=since, is_unreachable=is_unreachable)
                if not is_stale:  # Members may have come and gone unseen.
                    self._set(members_outdated=True)

    def members_read_began(self, next_due: float) -> None:
        with self._event():
            self._set(members_outdated=False, members_due_at=next_due)

    def members_read(self, listed: Collection[Member], stamp: ReadStamp) -> None:
        with self._event():
            if not self._ledger.observe_members(listed, stamp):
                self._set(members_outdated=True)
            self._set(unreadable=self._unreadable_with(Part.MEMBERS, None))

    def members_read_failed(self, error: ComputeError, retry_at: float) -> None:
        with self._event():
            unreadable = self._unreadable_with(Part.MEMBERS, error)
            self._set(unreadable=unreadable, members_due_at=retry_at)

    def template_read(
        self,
        node: NextNode,
        error: ComputeError | None,
        priced: Mapping[VmKind, PricedVm] | None = None,
    ) -> None:
        """`priced` has the kinds of VM that the template makes."""
        with self._event():
            self._set(next_node=node, unreadable=self._unreadable_with(Part.TEMPLATE, error))
            if priced:
                in_use = self._state.kinds_to_price
                kept = {kind: each for kind, each in self._state.priced.items() if kind in in_use}
                self._set(priced={**kept, **priced})

    def vms_priced(self, priced: Mapping[VmKind, PricedVm]) -> None:
        with self._event():
            self._set(priced={**self._state.priced, **priced})

    def prices_changed(
        self, prices: PriceList, price_of: Callable[[Prediction | None], Price]
    ) -> None:
        with self._event():
            self._set(priced={kind: each.at(prices) for kind, each in self._state.priced.items()})
            if node := self._state.next_node:
                self._set(next_node=replace(node, list_price=price_of(node.prediction)))

    # From the capacity tracker.

    def capacity_changed(self, capacity: Capacity) -> None:
        if capacity != self._state.capacity:
            with self._event():
                # A MIG that does not repair stays stable, so nothing else prompts a read.
                if capacity.preemptions > self._state.capacity.preemptions:
                    self._set(members_outdated=True)
                self._set(capacity=capacity)

    # From scaling.

    def read_for_change(
        self,
        mig: Mig,
        listed: Collection[Member],
        operations: Sequence[Operation] | None,
        stamp: ReadStamp,
    ) -> bool:
        """False if the read began too early to be trusted, and must be made again."""
        with self._event():
            if self._ledger.observe_mig(mig, stamp):
                self._set(members_outdated=True)
            is_trusted = self._ledger.observe_members(listed, stamp)
            self._ledger.observe_operations(operations, stamp)
            return is_trusted

    def change_planned(self, change: Change) -> None:
        with self._event() as now:
            self._ledger.begin(change, now)

    def change_accepted(self, change: Change, operation: Operation) -> None:
        with self._event() as now:
            self._ledger.accept(change, operation, now)
            self._set(members_outdated=True)

    def change_refused(self, change: Change, why: str, code: str = "REFUSED") -> None:
        with self._event() as now:
            self._ledger.refuse(change, failure_from(code, why), now)

    def outcome_lost(self, change: Change, *, may_arrive_late: bool) -> None:
        with self._event() as now:
            self._ledger.mark_unknown(change, now, may_arrive_late=may_arrive_late)
            self._set(members_outdated=True)

    def names_refused(self, retry_at: float) -> None:
        with self._event():
            self._set(resize_only_until=retry_at)

    def failures_cleared(self, names: Collection[str]) -> None:
        with self._event() as now:
            self._ledger.clear_failures(names, now)

    def operation_read(self, change: Change, operation: Operation) -> None:
        with self._event() as now:
            self._ledger.observe_operation(change, operation, now)
            if operation.done:
                self._set(members_outdated=True)

    def check_postponed(self, change: Change) -> None:
        with self._event() as now:
            self._ledger.check_later(change, now)

    def failure_logged(self, change: Change) -> None:
        with self._event():
            self._ledger.stop_checking(change)

    def deletion_replanned(self, failed: Change, successor: Change) -> None:
        with self._event():
            self._ledger.begin_again(failed, successor)

    def deletion_abandoned(self, failed: Change) -> None:
        with self._event():
            self._ledger.drop(failed)
            self._set(members_outdated=True)

    @contextlib.contextmanager
    def _event(self) -> Iterator[float]:
        with self._lock:
            yield self._clock.monotonic()
            if self._ledger.view is not self._state.ledger:
                self._set(ledger=self._ledger.view, waiting_since=self._waiting_since())
        self._publish()

    def _waiting_since(self) -> Mapping[str, datetime]:
        listed, known = self._ledger.view.members, self._state.waiting_since
        if listed is self._state.ledger.members:
            return known
        now = self._clock.now()
        return {n: known.get(n, now) for n, member in listed.items() if awaits_capacity(member)}

    def _set(self, **fields: Any) -> None:
        self._state = replace(self._state, **fields)

    def _unreadable_with(
        self, part: Part, error: ComputeError | None
    ) -> Mapping[Part, ComputeError]:
        parts = {**self._state.unreadable, part: error}
        return {each: failure for each, failure in parts.items() if failure}

    def _publish(self) -> None:
        # One thread at a time, each with the latest state, so an older one never lands last.
        with self._publishing:
            state = self._state
            if not state.is_listed:
                if self._published:
                    self._fleet.remove(state.ref.id)
                    self._on_publish(self)
                self._published = None
            elif state.published_parts != self._published:
                self._fleet.put(state.node_group())
                self._published = state.published_parts
                self._on_publish(self)
