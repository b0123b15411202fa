"""Decides what a request may send to Compute Engine. Every guard on a change is here.

Each function looks at a ledger that has just been read, and changes nothing. Where a change of
unknown outcome could go either way, it is counted the way that keeps the limit safe.
"""

import random
import string
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from cloudprovider.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from providers.gce.groups.advice import stop_redistributing
from providers.gce.groups.ledger import Change, Kind, Ledger, name_stem
from providers.gce.model import members
from providers.gce.model.names import ProviderIdFormat
from providers.gce.model.resources import Mig

MOST_PER_CALL = 1000


class NotYetError(UnavailableError):
    """An earlier change has to show in reads first. Worth waiting for."""

    def __init__(self, mig: Mig) -> None:
        super().__init__(
            f"{mig.ref}: an earlier change has not taken effect yet; nothing was changed, try again"
        )


@dataclass(frozen=True, slots=True)
class Removal:
    members: tuple[str, ...] = ()
    """To delete in Compute Engine."""
    failures: tuple[str, ...] = ()
    """Failed increases to forget."""

    def __add__(self, other: "Removal") -> "Removal":
        return Removal(self.members + other.members, self.failures + other.failures)


def takes_names(mig: Mig) -> bool:
    """Whether to grow by createInstances, which is relative and so cannot undo another change."""
    forbidden = mig.autoscaled or mig.proactive_updates or mig.redistributes
    # Allowed, perhaps, but our names would bypass the pool, the numbering or the bulk policy.
    unwanted = mig.grows_from_standby or "#" in mig.base_name or mig.grows_in_bulk
    return not forbidden and not unwanted


def growth(ledger: Ledger, count: int, maximum: int, *, by_name: bool) -> Change:
    mig, size = ledger.mig, ledger.target_size()
    if size + count > maximum:
        raise FailedPreconditionError(
            f"{mig.ref}: {count} more would make {size + count}, above its max of {maximum}; "
            "ask for fewer, or raise max in node_groups"
        )
    # Deletions free no room until they show, since they may yet fail.
    present = max(len(ledger.counted()), mig.target_size)
    pending = sum(change.failure is None for _, change in ledger.arriving())
    if present + pending + count > maximum or ledger.hides_change():
        raise NotYetError(mig)
    if by_name and count <= MOST_PER_CALL:
        return Change(Kind.CREATE, _new_names(ledger, count, 4))
    # A size is absolute. Worked out from a read that misses a change, it could be a decrease,
    # and Compute Engine would choose the victims.
    if pending or ledger.leaving(shown_only=False) or len(ledger.counted()) > mig.target_size:
        raise NotYetError(mig)
    # From a size that was read just before a deletion showed, it would buy those VMs back.
    is_shrinking = any(not change.grows for change in ledger.changes) or any(
        map(members.is_leaving, ledger.members.values())
    )
    if is_shrinking and len(ledger.counted()) < mig.target_size:
        raise NotYetError(mig)
    # Five characters, so that a stand-in is never the name of a real VM.
    return Change(Kind.RESIZE, _new_names(ledger, count, 5), size=mig.target_size + count)


def names_for(
    ledger: Ledger,
    provider_ids: Sequence[str],
    spelling: ProviderIdFormat,
    is_managed_elsewhere: Callable[[str], bool],
) -> list[str]:
    """The members that these ids name, without those already gone. A stranger refuses them all."""
    mig, arriving = ledger.mig, dict(ledger.arriving())
    project = mig.project_id or mig.ref.project
    found = []
    for provider_id in provider_ids:
        name = spelling.name_in(provider_id, project, mig.zones) or ""
        if member := ledger.members.get(name):
            # The same name in another zone is a member that has since been created elsewhere.
            if not member.zone or spelling.format(project, member.zone, name) == provider_id:
                found.append(name)
        elif name in arriving:
            found.append(name)
        elif any(
            c.kind is Kind.RESIZE and not c.failure and name in c.names for c in ledger.changes
        ):
            raise FailedPreconditionError(
                f"{mig.ref}: {name} stood in for a VM that now has a name of its own, so nothing "
                "was deleted; NodeGroupNodes lists the names"
            )
        elif not ledger.may_have_had(name) or is_managed_elsewhere(provider_id):
            raise InvalidArgumentError(
                f"{provider_id[:300]!r} is not a node of {mig.ref}, so nothing was deleted; "
                "NodeGroupForNode names a node's group"
            )
    return found


def removal(
    ledger: Ledger, names: Sequence[str], minimum: int, alongside: Collection[str] = ()
) -> Removal:
    """`alongside` are members that other requests are about to delete in the same call."""
    mig, arriving = ledger.mig, dict(ledger.arriving())
    if any(name in arriving and not arriving[name].failure for name in names):
        raise NotYetError(mig)
    under_way = ledger.leaving(shown_only=True) | set(alongside)
    victims = [
        member
        for name in names
        if (member := ledger.members.get(name))
        and not members.is_leaving(member)
        and name not in under_way
    ]
    if parked := [each.name for each in victims if members.is_standby(each, mig)]:
        raise FailedPreconditionError(
            f"{mig.ref}: {parked[0]} is in the standby pool, which migscaler leaves alone"
        )
    doomed = {each.name for each in victims}
    if victims:
        if any(change.kind is Kind.RESIZE and not change.failure for change in arriving.values()):
            raise NotYetError(mig)  # Landing second, the absolute size would undo the deletion.
        _guard_balance(ledger, doomed, under_way)
        _guard_minimum(ledger, doomed, under_way, minimum)
    return Removal(tuple(sorted(doomed)), tuple(name for name in names if name in arriving))


def cancellation(ledger: Ledger, count: int) -> Removal:
    """Picks members that have no VM. A resize would let Compute Engine pick, running or not."""
    mig, leaving = ledger.mig, ledger.leaving(shown_only=True)
    shown = [(name, change) for name, change in ledger.arriving() if change.shown]
    unborn = [ledger.members[name] for name in sorted(ledger.unborn() - leaving)]
    # Those least likely to get a VM before the deletion lands go first.
    names = [name for name, change in shown if change.failure]
    names += [member.name for member in sorted(unborn, key=lambda member: not member.errors)]
    names += [name for name, change in shown if not change.failure]
    if len(names) < count:
        raise FailedPreconditionError(
            f"{mig.ref}: cannot cancel {count}, since only {len(names)} of its "
            f"{ledger.target_size()} have no VM; use NodeGroupDeleteNodes to remove VMs"
        )
    return removal(ledger, names[:count], minimum=0)


def _guard_minimum(ledger: Ledger, doomed: set[str], under_way: set[str], minimum: int) -> None:
    counted = ledger.counted()
    # A size below the member count means deletions that the member list does not show yet.
    unlisted = max(len(counted) - ledger.mig.target_size, 0)
    # A VM that is booting is protected too, but cannot stand in for one that runs.
    for is_protected in (members.is_running, members.has_live_vm):
        protected = {member.name for member in counted if is_protected(member)}
        if not minimum or protected.isdisjoint(doomed):
            continue
        left = protected - doomed - under_way
        if len(left) < minimum:
            raise FailedPreconditionError(
                f"{ledger.mig.ref}: that would leave {len(left)} working VMs, below its min of "
                f"{minimum}; nothing was deleted. Lower min in node_groups to go further"
            )
        surely_left = len(left - ledger.leaving(shown_only=False)) - unlisted
        if surely_left < minimum or ledger.hides_change():
            raise NotYetError(ledger.mig)


def _guard_balance(ledger: Ledger, doomed: set[str], under_way: set[str]) -> None:
    """Where the MIG evens out its zones, only VM-less members go, and only if that stays even."""
    mig = ledger.mig
    if not mig.redistributes:
        return
    gone = doomed | under_way | ledger.leaving(shown_only=False)
    zones = Counter(member.zone for member in ledger.counted() if member.name not in gone)
    sizes = [zones[zone] for zone in mig.zones]
    harmless = all(members.never_had_vm(ledger.members[name]) for name in doomed)
    if not harmless or zones[""] or max(sizes) - min(sizes) > 1:
        raise FailedPreconditionError(
            f"{mig.ref}: it redistributes VMs among its zones, so this deletion could cost VMs "
            f"that nobody named. To let it shrink, run: {stop_redistributing(mig.ref)}"
        )


def _new_names(ledger: Ledger, count: int, length: int) -> tuple[str, ...]:
    stem = name_stem(ledger.mig)[: 62 - length]
    taken = {*ledger.members, *ledger.departed, *(name for name, _ in ledger.arriving())}
    names: set[str] = set()
    while len(names) < count:
        suffix = "".join(random.choices(string.ascii_lowercase + string.digits, k=length))
        if (name := f"{stem}-{suffix}") not in taken:
            names.add(name)
    return tuple(sorted(names))
