"""One MIG as last read, plus our own changes that reads do not show yet.

The problem: Compute Engine shows an accepted change at once, when its operation ends, or a little
later still, and a MIG's size and its members are read apart. The obvious cure, adding our pending
deltas to `targetSize`, fails because no read says whether it already includes them.

So changes are kept by name. "These members, plus those names, minus these names" is right
whether or not the list has caught up, and while a change is recent the size is counted from that.
A name is no longer added or taken away once a read shows it. Reads that began before that moment
are then thrown away, so that a slow one cannot roll the change back.

Nothing here locks or does I/O. `Group` owns the ledger, and others see only its `view`.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from cloudprovider.model import CreationFailure
from providers.gce.groups.changes import (
    LAG,
    LONGEST_OPERATION,
    UNKNOWN_LAG,
    Change,
    Kind,
    ReadStamp,
    next_order,
)
from providers.gce.groups.foreign import ForeignOperations
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.model import members
from providers.gce.model.resources import Member, Mig, Operation

_FAILURE_SHOWN = 1800.0  # The autoscaler clears a failure in its next loop, if it is running.
_DEPARTED_OWNED = 300.0
_MOST_REMEMBERED = 500


class Ledger:
    def __init__(self, mig: Mig, stamp: ReadStamp) -> None:
        self.view = LedgerView(mig)
        self._mig_read = stamp
        self._members_read = ReadStamp(-math.inf, 0)
        self._earliest_trusted = 0
        """The order of the earliest read of the members that cannot roll a change back."""
        self._unexplained_since: float | None = None
        self._foreign = ForeignOperations()

    # Reads.

    def observe_mig(self, mig: Mig, stamp: ReadStamp) -> bool:
        """Take in a read, unless a later one came first. True if anything differs."""
        if stamp.order < self._mig_read.order:
            return False
        if mig.target_size != self.view.mig.target_size:
            self._foreign.size_changed(old_size_read_at=self._mig_read.time)
        self._mig_read = stamp
        if differs := mig is not self.view.mig and mig != self.view.mig:
            self._set(mig=mig)
        return differs

    def observe_members(self, listed: Iterable[Member], stamp: ReadStamp) -> bool:
        """Take in a read. False if it began too early to be trusted."""
        if stamp.order < self._earliest_trusted:
            return False
        if stamp.order >= self._members_read.order:
            self._members_read = stamp
            fresh = {member.name: self._with_template(member) for member in listed}
            gone = [
                member
                for name, member in self.view.members.items()
                if name not in fresh or members.is_leaving(fresh[name])
            ]
            before = self.view
            self._set(members=fresh, has_members=True)
            self._remember(gone, stamp.time)
            for change in self.view.changes:
                self._reconcile(change, min(stamp.time, self._mig_read.time))
            self._note_orders(before)
        # Also when a later read came first: that one may have been judged against an older MIG.
        self._look_for_unseen_change(stamp.time)
        return True

    def observe_operations(self, listed: Sequence[Operation] | None, stamp: ReadStamp) -> None:
        """Take in the MIG's recent operations, after the reads that were made beside them."""
        self._set(foreign=self._foreign.pending(listed, self.view, stamp.time))

    def _note_orders(self, before: LedgerView) -> None:
        """A resize names nobody, so new members are ours only if it accounts for them all."""
        view = self.view
        ordered = {name: time for name, time in view.ordered.items() if name in view.members}
        resized: list[float] = []
        for change in (each for each in before.changes if each.grows):
            if change.kind is Kind.CREATE:
                ordered |= dict.fromkeys(change.unseen.intersection(view.members), change.began)
            elif after := view.find(change):
                resized += [change.began] * len(change.unseen - after.unseen)
        new = (
            {e.name for e in view.counted} - {e.name for e in before.counted} if resized else set()
        )
        if len(new := new - ordered.keys()) <= len(resized):
            ordered |= dict.fromkeys(new, min(resized, default=0))
        if ordered != view.ordered:
            self._set(ordered=ordered)

    def _with_template(self, member: Member) -> Member:
        """One that is leaving names no template, but its VM costs the same until it stops."""
        before = None if member.template else self.view.members.get(member.name)
        return replace(member, template=before.template) if before else member

    # The life of a change. Each method takes any earlier value of the change.

    def begin(self, change: Change, now: float) -> None:
        """Record a change before it is sent, so that the limits count it whatever happens next."""
        if self.view.find(change):
            self._update(change, is_deferred=False)
        else:
            expires = now + LONGEST_OPERATION
            change = replace(change, began=now, expires=expires, unseen=frozenset(change.names))
            self._set(changes=(*self.view.changes, change))

    def begin_again(self, failed: Change, successor: Change) -> None:
        """Replace a failed deletion. The autoscaler believes it done, so it stays reported."""
        self.drop(failed)
        self.begin(replace(successor, reported=True, acknowledged=True), failed.began)

    def drop(self, change: Change) -> None:
        self.view = self.view.without(change)

    def refuse(self, change: Change, why: CreationFailure, now: float) -> None:
        """Compute Engine certainly did not take the change."""
        if (current := self.view.find(change)) and current.acknowledged:
            self._fail(current, why, now)
        else:
            self.drop(change)

    def accept(self, change: Change, operation: Operation, now: float) -> None:
        expires = now + LONGEST_OPERATION
        self._update(
            change, reported=True, acknowledged=True, operation=operation.name, expires=expires
        )
        self._set(accepted=(*self.view.accepted, change.request_id)[-_MOST_REMEMBERED:])
        self.observe_operation(change, operation, now)

    def mark_unknown(self, change: Change, now: float, *, may_arrive_late: bool) -> None:
        """Nobody can say what became of the change, so only reads can settle it."""
        if current := self.view.find(change):
            self._update(
                current,
                # An increase that lands unannounced makes the autoscaler grow a second group too.
                reported=current.reported or current.grows,
                arrived_by=math.inf if may_arrive_late else now,
                operation="",
                expires=now + UNKNOWN_LAG,
                next_check=math.inf,
            )

    def check_later(self, change: Change, now: float) -> None:
        """Soon while the change is young, then less and less often."""
        if current := self.view.find(change):
            self._update(current, next_check=now + min(max((now - current.began) / 2, 0.5), 10.0))

    def stop_checking(self, change: Change) -> None:
        self._update(change, next_check=math.inf)

    def observe_operation(self, change: Change, operation: Operation, now: float) -> None:
        if not (current := self.view.find(change)):
            return
        if not operation.done:
            self.check_later(current, now)
        elif operation.error:
            # Whatever reads have shown of it may have been undone.
            self._update(current, unseen=frozenset(current.names))
            self._fail(current, members.failure_from(*operation.error), now)
        elif operation.skipped & current.unseen:
            self._fail(current, CreationFailure("SKIPPED", "passed over with a warning"), now)
        else:
            self._update(
                current, operation="", next_check=math.inf, succeeded=True, expires=now + LAG
            )

    def clear_failures(self, names: Collection[str], now: float) -> None:
        """Forget failed increases, which exist nowhere but here."""
        if not names:
            return
        self._remember([Member(name, action="CREATING") for name in names], now)
        for change in self.view.changes:
            if change.grows and change.failure:
                self._update(change, unseen=change.unseen.difference(names))

    def _look_for_unseen_change(self, read_at: float) -> None:
        """An unstable MIG whose members are all idle has accepted a change that does not show yet.

        Where operations cannot be listed, this is the only sign of someone else's change. It is
        heeded for a while only, in case it has some other cause.
        """
        view = self.view
        is_explained = view.mig.stable or any(c.operation or c.unseen for c in view.changes)
        if is_explained or not view.members_are_idle:
            self._unexplained_since = None
        elif self._unexplained_since is None:
            self._unexplained_since = read_at
        since = self._unexplained_since
        is_recent = since is not None and self._members_read.time < since + UNKNOWN_LAG
        if is_recent != view.has_unseen_change:
            self._set(has_unseen_change=is_recent)

    def _reconcile(self, change: Change, read_at: float) -> None:
        if seen := self._seen(change):
            self._update(change, unseen=change.unseen - seen)
            self._earliest_trusted = next_order()
        if not change.acknowledged and read_at > change.arrived_by and self.view.mig.stable:
            # Nothing is scheduled, so it was very likely never applied.
            self._update(change, reported=False)
        is_seen = change.unseen <= seen
        if change.failure and is_seen:
            self.drop(change)
        elif read_at >= change.expires:
            if is_seen or not change.acknowledged:
                self.drop(change)
            elif change.grows and (change.succeeded or change.failure):
                self.drop(change)  # Someone else removed them, or nobody came to clear them.
            elif not change.failure:
                failure = CreationFailure("NOT_APPLIED", "it was accepted but never took effect")
                self._fail(change, failure, read_at)

    def _seen(self, change: Change) -> frozenset[str]:
        """The names whose change the latest read shows for the first time."""
        listed = self.view.members
        if change.kind is Kind.CREATE:
            return change.unseen.intersection(listed)
        if change.kind is Kind.RESIZE:
            # After a failure, any new members come from some later change.
            missing = max(change.size - len(self.view.counted), 0)
            return frozenset(() if change.failure else sorted(change.unseen)[missing:])
        return frozenset(
            name for name in change.unseen if name not in listed or members.is_leaving(listed[name])
        )

    def _fail(self, change: Change, failure: CreationFailure, now: float) -> None:
        wait = 0 if change.grows else 2 ** (change.attempt - 1) - 1
        expires = now + _FAILURE_SHOWN
        self._update(change, failure=failure, operation="", expires=expires, next_check=now + wait)
        self._earliest_trusted = next_order()

    def _remember(self, gone: Collection[Member], now: float) -> None:
        """The autoscaler goes on asking about members that have left, and may delete them again."""
        view = self.view
        departed = {name: kept for name, kept in view.departed.items() if kept[1] > now}
        departed |= {
            member.name: (member, now + _DEPARTED_OWNED)
            for member in gone
            if members.never_had_vm(member) or members.failure_of(member)
        }
        former = (*view.former, *(each.name for each in gone if not view.may_have_had(each.name)))
        self._set(departed=departed, former=former[-_MOST_REMEMBERED:])

    def _update(self, change: Change, **fields: Any) -> None:
        self._set(
            changes=tuple(
                replace(each, **fields) if each.request_id == change.request_id else each
                for each in self.view.changes
            )
        )

    def _set(self, **fields: Any) -> None:
        self.view = replace(self.view, **fields)
