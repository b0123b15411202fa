"""One MIG as last read, with the changes that reads do not show yet laid over it.

The problem: Compute Engine shows an accepted change at once, when its operation ends, or a little
later still, and a MIG's size and its members are read apart. The obvious cure, adding our pending
deltas to `targetSize`, fails because no read says whether it already includes them.

So changes are kept by name. "These members, plus those names, minus these names" is right
whether or not the list has caught up, and while a change is recent the size is counted from that.
A name stops being laid over once a read shows it. Reads that began before that moment are then
thrown away, so that a slow one cannot roll the change back.

Nothing here locks or does I/O.
"""

import enum
import itertools
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cloudprovider.model import CreationFailure
from providers.gce.model import members
from providers.gce.model.resources import Member, Mig, Operation

# All in seconds, and all guesses: Compute Engine documents no bound on any of them.
LAG = 15.0
"""How long after its operation ends a change may take to show."""
DOUBT = 60.0
"""How long a change whose outcome is unknown may take to show."""
_LONGEST_OPERATION = 600.0
_FAILURE_SHOWN = 1800.0  # The autoscaler clears a failure in its next loop, if it is running.
_DEPARTED_OWNED = 300.0

_sequence = itertools.count(1)


@dataclass(frozen=True, slots=True)
class ReadStamp:
    """When a read began."""

    time: float
    order: int = field(default_factory=_sequence.__next__)


class Kind(enum.Enum):
    CREATE = "createInstances"
    RESIZE = "resize"
    DELETE = "deleteInstances"


@dataclass(eq=False)
class Change:
    kind: Kind
    names: tuple[str, ...]
    """For a resize, stand-ins for the names that Compute Engine will choose."""
    size: int = 0
    """For a resize, the size asked for."""
    only_unborn: bool = False
    """A cancellation. Nobody named its members, so it must spare any that gets a VM."""
    request_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    unseen: set[str] = field(init=False)
    """The names whose change no read has shown yet."""
    shown: bool = False
    """Reads include it. One that is not shown still counts against the limits."""
    acknowledged: bool = False
    operation: str = ""
    """The operation to follow; empty once it has ended or cannot be followed."""
    succeeded: bool = False
    failure: CreationFailure | None = None
    expires: float = float("inf")
    """A read that begins after this is the last word on the change."""
    arrived_by: float = float("inf")
    """For an unknown outcome: when the request had certainly reached Compute Engine, if ever."""
    next_look: float = float("inf")
    """When the follower should attend to it."""
    attempt: int = 1
    began: float = 0.0

    def __post_init__(self) -> None:
        self.unseen = set(self.names)

    @property
    def grows(self) -> bool:
        return self.kind is not Kind.DELETE


class Ledger:
    def __init__(self, mig: Mig, stamp: ReadStamp) -> None:
        self.mig = mig
        self.members: dict[str, Member] = {}
        self.members_read: ReadStamp | None = None
        self.changes: list[Change] = []
        self.departed: dict[str, tuple[Member, float]] = {}
        """Members that left unborn or failed, and until when they are still owned."""
        self._former: deque[str] = deque(maxlen=500)
        self._mig_read = stamp
        self._fence = 0
        self._restless_since: float | None = None

    def observe_mig(self, mig: Mig, stamp: ReadStamp) -> bool:
        """Take in a read, unless a later one came first. True if anything differs."""
        if stamp.order < self._mig_read.order:
            return False
        differs, self.mig, self._mig_read = mig != self.mig, mig, stamp
        return differs

    def observe_members(self, listed: Iterable[Member], stamp: ReadStamp) -> bool:
        """Take in a read. False if it began too early to be trusted."""
        if stamp.order < self._fence:
            return False
        if not self.members_read or stamp.order >= self.members_read.order:
            fresh = {member.name: member for member in listed}
            self.departed = {n: kept for n, kept in self.departed.items() if kept[1] > stamp.time}
            for name, member in self.members.items():
                if name not in fresh or members.is_leaving(fresh[name]):
                    self._remember(member, stamp.time)
            self.members, self.members_read = fresh, stamp
            for change in list(self.changes):
                self._reconcile(change, min(stamp.time, self._mig_read.time))
        # Also when a later read came first: that one may have been judged against an older MIG.
        is_explained = self.mig.stable or any(c.operation or c.unseen for c in self.changes)
        if is_explained or not self._members_rest():
            self._restless_since = None
        elif self._restless_since is None:
            self._restless_since = stamp.time
        return True

    def begin(self, change: Change, now: float) -> None:
        """Record a change before it is sent, so that the limits count it whatever happens next."""
        if change not in self.changes:
            change.began, change.expires = now, min(change.expires, now + _LONGEST_OPERATION)
            self.changes.append(change)

    def drop(self, change: Change) -> None:
        if change in self.changes:
            self.changes.remove(change)

    def refuse(self, change: Change, why: str, now: float) -> None:
        """Compute Engine certainly did not take the change."""
        if change.acknowledged:  # A retry, of a deletion that the autoscaler believes done.
            self._fail(change, CreationFailure("REFUSED", why), now)
        else:
            self.drop(change)

    def accept(self, change: Change, operation: Operation, now: float) -> None:
        change.shown = change.acknowledged = True
        change.operation, change.expires = operation.name, now + _LONGEST_OPERATION
        self.conclude(change, operation, now)

    def doubt(self, change: Change, now: float, *, may_arrive_late: bool) -> None:
        """Nobody can say what became of the change, so only reads can settle it."""
        # An increase that lands unannounced makes the autoscaler grow a second group as well.
        change.shown |= change.grows
        change.arrived_by = float("inf") if may_arrive_late else now
        change.operation, change.expires, change.next_look = "", now + DOUBT, float("inf")

    def look_later(self, change: Change, now: float) -> None:
        """Soon while the change is young, then less and less often."""
        change.next_look = now + min(max((now - change.began) / 2, 0.5), 10.0)

    def conclude(self, change: Change, operation: Operation, now: float) -> None:
        """Take in the state of the change's operation."""
        if not operation.done:
            self.look_later(change, now)
            return
        change.operation, change.next_look = "", float("inf")
        if operation.error:
            # Whatever reads have shown of it may have been undone.
            change.unseen = set(change.names)
            self._fail(change, members.failure_from(*operation.error), now)
        elif operation.skipped & change.unseen:
            self._fail(change, CreationFailure("SKIPPED", "passed over with a warning"), now)
        else:
            change.succeeded, change.expires = True, now + LAG

    def clear_failures(self, names: Iterable[str], now: float) -> None:
        """Forget failed increases, which exist nowhere but here."""
        for name in names:
            self._remember(Member(name, action="CREATING"), now)
            for change in self.changes:
                if change.grows and change.failure:
                    change.unseen.discard(name)

    def counted(self) -> list[Member]:
        """The members, as last read, that make up the MIG's target size."""
        return [
            member
            for member in self.members.values()
            if not members.is_leaving(member) and not members.is_standby(member, self.mig)
        ]

    def unborn(self) -> set[str]:
        return {member.name for member in self.counted() if members.never_had_vm(member)}

    def may_have_had(self, name: str) -> bool:
        """Whether a VM that is no member now could be a past one: by its name, or from memory."""
        return name.rpartition("-")[0] == name_stem(self.mig) or name in self._former

    def zones_of(self, name: str) -> tuple[str, ...]:
        """Where a member may be. Names are unique in a project, so a wrong zone names no other."""
        member = self.members.get(name)
        return (member.zone,) if member and member.zone else self.mig.zones

    def arriving(self) -> Iterator[tuple[str, Change]]:
        """Each name that an increase has promised and no read has shown."""
        for change in self.changes:
            if change.grows:
                for name in sorted(change.unseen - self.members.keys()):
                    yield name, change

    def leaving(self, *, shown_only: bool) -> set[str]:
        """Members that a deletion has named, and that reads still show as staying."""
        return {
            name
            for change in self.changes
            if not change.grows and (change.shown or not shown_only)
            for name in change.unseen
        }

    def target_size(self) -> int:
        if not self.changes:
            return self.mig.target_size
        leaving = self.leaving(shown_only=True)
        staying = sum(member.name not in leaving for member in self.counted())
        shown = [change for _, change in self.arriving() if change.shown]
        failed = sum(change.failure is not None for change in shown)
        # The MIG's own figure still reveals growth that its member list does not show yet.
        deleted = sum(len(change.names) for change in self.changes if not change.grows)
        return max(staying + len(shown) - failed, self.mig.target_size - deleted) + failed

    def is_at_rest(self) -> bool:
        """Another read of the members would show nothing new, as far as anyone can tell."""
        return (
            self.members_read is not None
            and self.mig.stable
            and not self.changes
            and len(self.counted()) == self.mig.target_size
            and self._members_rest()
        )

    def hides_change(self) -> bool:
        """The MIG says that it is changing, and neither its members nor our own changes say why.

        That is the only trace of a change that another replica, or this one before a restart,
        has had accepted. It is heeded for a while only, in case it has some other cause.
        """
        since, read = self._restless_since, self.members_read
        return since is not None and read is not None and read.time < since + DOUBT

    def _members_rest(self) -> bool:
        return all(member.action == "NONE" for member in self.members.values())

    def _reconcile(self, change: Change, read_at: float) -> None:
        if seen := self._seen(change):
            change.unseen -= seen
            self._fence = next(_sequence)
        if not change.acknowledged and read_at > change.arrived_by and self.mig.stable:
            change.shown = False  # Nothing is scheduled, so it was very likely never applied.
        if change.failure and not change.unseen:
            self.drop(change)
        elif read_at >= change.expires:
            if not change.unseen or not change.acknowledged:
                self.drop(change)
            elif change.grows and (change.succeeded or change.failure):
                self.drop(change)  # Someone else removed them, or nobody came to clear them.
            elif not change.failure:
                failure = CreationFailure("NOT_APPLIED", "it was accepted but never took effect")
                self._fail(change, failure, read_at)

    def _seen(self, change: Change) -> set[str]:
        if change.kind is Kind.CREATE:
            return change.unseen & self.members.keys()
        if change.kind is Kind.RESIZE:
            # After a failure, newcomers are some later change's.
            missing = max(change.size - len(self.counted()), 0)
            return set() if change.failure else set(sorted(change.unseen)[missing:])
        return change.unseen - {m.name for m in self.members.values() if not members.is_leaving(m)}

    def _fail(self, change: Change, failure: CreationFailure, now: float) -> None:
        change.failure, change.operation, change.expires = failure, "", now + _FAILURE_SHOWN
        change.next_look = now if change.grows else now + 2 ** (change.attempt - 1) - 1
        self._fence = next(_sequence)

    def _remember(self, member: Member, now: float) -> None:
        if members.never_had_vm(member) or members.failure_of(member):
            self.departed[member.name] = member, now + _DEPARTED_OWNED
        if not self.may_have_had(member.name):
            self._former.append(member.name)


def name_stem(mig: Mig) -> str:
    """What every new VM's name starts with, also where the base name is numbered (`vm-###`)."""
    return mig.base_name.partition("-#")[0]
