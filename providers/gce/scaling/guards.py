"""Decides what a request may send to Compute Engine. Every guard on a change is here.

Each looks at a view of a ledger that has just been read, and changes nothing. Where a change of
unknown outcome could go either way, it is counted the way that keeps the limit safe.
"""

import random
import string
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime

from cloudprovider.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from providers.gce.groups.advice import stop_redistributing
from providers.gce.groups.changes import Change, Kind
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.model import members
from providers.gce.model.names import MigRef, ProviderIdFormat
from providers.gce.model.resources import Mig

MOST_PER_CALL = 1000
_LARGEST_MIG = 4000


class NotYetError(UnavailableError):
    """An earlier change has to show in reads first. Worth waiting for."""

    def __init__(
        self, ref: MigRef, why: str = "an earlier change has not taken effect yet"
    ) -> None:
        super().__init__(f"{ref}: {why}; nothing was changed, try again")


def takes_names(mig: Mig) -> bool:
    """Whether to grow by createInstances, which is relative and so cannot undo another change."""
    forbidden = mig.autoscaled or mig.proactive_updates or mig.redistribution_is_on
    # Allowed, perhaps, but our names would bypass the pool, the numbering or the bulk policy.
    unwanted = mig.grows_from_standby or "#" in mig.base_name or mig.grows_in_bulk
    return not forbidden and not unwanted


def growth(ledger: LedgerView, count: int, maximum: int, *, by_name: bool) -> Change:
    mig, size, listed = ledger.mig, ledger.target_size, len(ledger.counted)
    if size + count > maximum:
        raise FailedPreconditionError(
            f"{mig.ref}: {count} more would make {size + count}, above its max of {maximum}; "
            "ask for fewer, or raise max in node_groups"
        )
    if count > _LARGEST_MIG:
        raise FailedPreconditionError(
            f"{mig.ref}: {count} more cannot be added, since no MIG holds over {_LARGEST_MIG}; "
            "ask for fewer"
        )
    if ledger.most + count > maximum:
        raise NotYetError(mig.ref)
    # Someone else's increase is of unknown size, so it may have taken all the room.
    if ledger.has_unseen_change or ledger.foreign - {Kind.DELETE}:
        raise NotYetError(mig.ref)
    if by_name and count <= MOST_PER_CALL:
        return Change(Kind.CREATE, _new_names(ledger, count, 4))
    # A size is absolute. Worked out from a read that misses a change, it could be a decrease,
    # and Compute Engine would choose which VMs to delete.
    if ledger.most > mig.target_size or ledger.maybe_leaving or ledger.foreign:
        raise NotYetError(mig.ref)
    # From a size that was read just before a deletion showed, it would buy those VMs back.
    is_shrinking = any(not change.grows for change in ledger.changes) or any(
        map(members.is_leaving, ledger.members.values())
    )
    if is_shrinking and listed < mig.target_size:
        raise NotYetError(mig.ref)
    # Five characters, so that a placeholder is never the name of a real VM.
    return Change(Kind.RESIZE, _new_names(ledger, count, 5), size=mig.target_size + count)


def names_for(
    ledger: LedgerView,
    provider_ids: Sequence[str],
    id_format: ProviderIdFormat,
    is_in_another_group: Callable[[str], bool],
) -> list[str]:
    """The members that these ids name, without those already gone. One foreign id refuses all."""
    mig = ledger.mig
    project = mig.project_id or mig.ref.project
    resizes = [set(c.names) for c in ledger.changes if c.kind is Kind.RESIZE and not c.failure]
    found = []
    for provider_id in provider_ids:
        name = id_format.name_in(provider_id, project, mig.zones) or ""
        if member := ledger.members.get(name):
            # The same name in another zone is a member that has since been created elsewhere.
            if not member.zone or id_format.format(project, member.zone, name) == provider_id:
                found.append(name)
        elif name in ledger.arriving:
            found.append(name)
        elif any(name in placeholders for placeholders in resizes):
            raise FailedPreconditionError(
                f"{mig.ref}: {name} stood in for a VM that now has a name of its own, so nothing "
                "was deleted; NodeGroupNodes lists the names"
            )
        elif not ledger.may_have_had(name) or is_in_another_group(provider_id):
            raise InvalidArgumentError(
                f"{provider_id[:300]!r} is not a node of {mig.ref}, so nothing was deleted; "
                "NodeGroupForNode names a node's group"
            )
        elif ledger.lacks_members and not ledger.has_seen_leave(name):
            raise NotYetError(mig.ref, "Compute Engine lists fewer members than the MIG's size")
    return found


class Removal:
    """What one or more requests may remove together. Each costs only as much as its own names."""

    def __init__(self, ledger: LedgerView, minimum: int) -> None:
        self.members: list[str] = []
        """To delete in Compute Engine."""
        self.failures: list[str] = []
        """Failed increases to forget."""
        self._ledger = ledger
        self._minimum = minimum
        self._leaving = set(ledger.leaving)
        staying = [member for member in ledger.counted if member.name not in ledger.leaving]
        # A VM that is booting is protected too, but cannot take the place of one that runs.
        self._protected = [
            {member.name for member in staying if is_protected(member)}
            for is_protected in (members.is_running, members.has_live_vm)
        ]
        self._in_doubt = ledger.maybe_leaving - ledger.leaving
        self._zone_sizes = Counter(m.zone for m in staying if m.name not in self._in_doubt)

    def add(self, names: Collection[str]) -> "Removal":
        """Raises ProviderError, and then adds nothing."""
        ledger, arriving = self._ledger, self._ledger.arriving
        if any(name in arriving and not arriving[name].failure for name in names):
            raise NotYetError(ledger.mig.ref)
        targets = {
            name
            for name in names
            if (member := ledger.members.get(name))
            and not members.is_leaving(member)
            and name not in self._leaving
        }
        if targets:
            self._guard_standby(targets)
            self._guard_resize()
            zone_sizes = self._guard_balance(targets)
            self._guard_minimum(targets)
            self._zone_sizes = zone_sizes
            self._leaving |= targets
            for protected in self._protected:
                protected -= targets
        self.members += sorted(targets)
        self.failures += [name for name in names if name in arriving]
        return self

    def _guard_standby(self, targets: set[str]) -> None:
        mig, listed = self._ledger.mig, self._ledger.members
        if standby := sorted(name for name in targets if members.is_standby(listed[name], mig)):
            raise FailedPreconditionError(
                f"{mig.ref}: {standby[0]} is in the standby pool, which migscaler leaves alone"
            )

    def _guard_resize(self) -> None:
        """If a resize took effect after the deletion, its absolute size would undo that."""
        ledger = self._ledger
        if Kind.RESIZE in ledger.foreign or any(
            each.kind is Kind.RESIZE and each.unseen and not each.failure for each in ledger.changes
        ):
            raise NotYetError(ledger.mig.ref)

    def _guard_balance(self, targets: set[str]) -> Counter[str]:
        """Where the MIG evens out its zones, only members without a VM go, and only evenly."""
        ledger, mig = self._ledger, self._ledger.mig
        left = self._zone_sizes - Counter(ledger.members[n].zone for n in targets - self._in_doubt)
        sizes = [left[zone] for zone in mig.zones]
        if mig.redistributes and (
            not targets <= ledger.without_vm or left[""] or max(sizes) - min(sizes) > 1
        ):
            raise FailedPreconditionError(
                f"{mig.ref}: it redistributes VMs among its zones, so this deletion could cost VMs "
                f"that nobody named. To let it shrink, run: {stop_redistributing(mig.ref)}"
            )
        if mig.redistributes and ledger.foreign:
            raise NotYetError(mig.ref)
        return left

    def _guard_minimum(self, targets: set[str]) -> None:
        ledger, minimum = self._ledger, self._minimum
        # A size below the member count means deletions that the member list does not show yet.
        unlisted = max(len(ledger.counted) - ledger.mig.target_size, 0)
        for protected in self._protected:
            if not minimum or not (going := protected & targets):
                continue
            left = len(protected) - len(going)
            if left < minimum:
                raise FailedPreconditionError(
                    f"{ledger.mig.ref}: that would leave {left} working VMs, below its min of "
                    f"{minimum}; nothing was deleted. Lower min in node_groups to go further"
                )
            surely_left = left - len((protected & self._in_doubt) - going) - unlisted
            if surely_left < minimum or ledger.has_unseen_change or Kind.DELETE in ledger.foreign:
                raise NotYetError(ledger.mig.ref)


def cancellation(ledger: LedgerView, count: int, queued_since: Mapping[str, datetime]) -> Removal:
    """Picks members that have no VM. A resize would let Compute Engine pick, running or not."""
    reported = {name: change for name, change in ledger.arriving.items() if change.reported}
    without_vm = ledger.without_vm - ledger.leaving
    queued = sorted(without_vm & queued_since.keys(), key=lambda name: (queued_since[name], name))
    others = sorted(without_vm.difference(queued))
    # Those least likely to get a VM before the deletion takes effect go first.
    names = [name for name, change in reported.items() if change.failure]
    names += [name for name in others if ledger.members[name].errors]
    names += reversed(queued)
    names += [name for name in others if not ledger.members[name].errors]
    names += [name for name, change in reported.items() if not change.failure]
    if len(names) < count:
        raise FailedPreconditionError(
            f"{ledger.mig.ref}: cannot cancel {count}, since only {len(names)} of its "
            f"{ledger.target_size} have no VM; use NodeGroupDeleteNodes to remove VMs"
        )
    return Removal(ledger, minimum=0).add(names[:count])


def may_be_removed(ledger: LedgerView, cluster_id: str) -> bool:
    """Whether the MIG itself may be deleted, which would take any VM with it."""
    mig = ledger.mig
    is_ours = bool(cluster_id and mig.mark and mig.mark.cluster == cluster_id)
    is_changing = ledger.changes or ledger.foreign or ledger.has_unseen_change
    return is_ours and mig.is_empty and ledger.has_members and not (ledger.members or is_changing)


def _new_names(ledger: LedgerView, count: int, length: int) -> tuple[str, ...]:
    stem = ledger.mig.name_stem[: 62 - length]
    taken = {*ledger.members, *ledger.departed, *ledger.arriving}
    names: set[str] = set()
    while len(names) < count:
        suffix = "".join(random.choices(string.ascii_lowercase + string.digits, k=length))
        if (name := f"{stem}-{suffix}") not in taken:
            names.add(name)
    return tuple(sorted(names))
