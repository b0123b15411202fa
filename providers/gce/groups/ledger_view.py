"""A ledger at one moment, and all that can be worked out from it. `ledger` explains the idea."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from providers.gce.groups.changes import Change, Kind
from providers.gce.model import members
from providers.gce.model.resources import Member, Mig, VmKind


@dataclass(frozen=True, eq=False)
class LedgerView:
    mig: Mig
    members: Mapping[str, Member] = field(default_factory=dict)
    """By name, as last read."""
    has_members: bool = False
    """False until they have been read once."""
    changes: tuple[Change, ...] = ()
    departed: Mapping[str, tuple[Member, float]] = field(default_factory=dict)
    """Members that left without ever becoming a node, and until when they still count as ours."""
    former: tuple[str, ...] = ()
    """The latest members to leave whose names do not show that they were this MIG's."""
    has_unseen_change: bool = False
    """The MIG says that it is changing, and neither its members nor our own changes say why."""
    foreign: frozenset[Kind] = frozenset()
    """The kinds of others' changes that may not show yet, as of the last read for a change."""
    accepted: tuple[str, ...] = ()
    """The request ids of our latest accepted changes, also those that are over."""
    ordered: Mapping[str, float] = field(default_factory=dict)
    """When each member that one of our own increases added was ordered."""

    @property
    def own_requests(self) -> set[str]:
        """The request ids by which our operations are told from others'."""
        return {*self.accepted, *(change.request_id for change in self.changes)}

    def ordered_at(self, name: str) -> float | None:
        """Also for a name that no read has shown yet, unless it is only a placeholder."""
        change = self.arriving.get(name)
        return change.began if change and change.kind is Kind.CREATE else self.ordered.get(name)

    def find(self, change: Change) -> Change | None:
        """The present state of a change, if the ledger still has it."""
        return next((each for each in self.changes if each.request_id == change.request_id), None)

    def without(self, change: Change) -> "LedgerView":
        others = tuple(each for each in self.changes if each.request_id != change.request_id)
        return replace(self, changes=others)

    @cached_property
    def counted(self) -> tuple[Member, ...]:
        """The members, as last read, that make up the MIG's target size."""
        return tuple(
            member
            for member in self.members.values()
            if not members.is_leaving(member) and not members.is_standby(member, self.mig)
        )

    @cached_property
    def without_vm(self) -> frozenset[str]:
        return frozenset(member.name for member in self.counted if members.never_had_vm(member))

    @cached_property
    def vm_kinds(self) -> frozenset[VmKind]:
        """Of the members that name their template."""
        return frozenset(member.kind for member in self.members.values() if member.template)

    @cached_property
    def arriving(self) -> Mapping[str, Change]:
        """Each name that an increase has promised and no read has shown."""
        return {
            name: change
            for change in self.changes
            if change.grows
            for name in sorted(change.unseen - self.members.keys())
        }

    @cached_property
    def leaving(self) -> frozenset[str]:
        """Members that an accepted deletion has named, and that reads still show as staying."""
        return frozenset().union(*(c.unseen for c in self.changes if not c.grows and c.reported))

    @cached_property
    def maybe_leaving(self) -> frozenset[str]:
        """The same, with the deletions whose outcome is unknown."""
        return frozenset().union(*(change.unseen for change in self.changes if not change.grows))

    @property
    def unsure_to_stay(self) -> frozenset[str]:
        """With every member, if someone else's deletion may not show yet."""
        is_unlisted = not self.changes and len(self.counted) > self.mig.target_size
        if is_unlisted or self.has_unseen_change or Kind.DELETE in self.foreign:
            return frozenset(self.members)
        return self.maybe_leaving

    @property
    def most(self) -> int:
        """The largest that the size may turn out to be. A deletion may yet fail."""
        pending = sum(change.failure is None for change in self.arriving.values())
        return max(len(self.counted), self.mig.target_size) + pending

    @cached_property
    def target_size(self) -> int:
        if not self.changes:
            return self.mig.target_size
        staying = sum(member.name not in self.leaving for member in self.counted)
        reported = [change for change in self.arriving.values() if change.reported]
        failed = sum(change.failure is not None for change in reported)
        # The MIG's own figure still reveals growth that its member list does not show yet.
        deleted = sum(len(change.names) for change in self.changes if not change.grows)
        return max(staying + len(reported) - failed, self.mig.target_size - deleted) + failed

    @cached_property
    def members_are_idle(self) -> bool:
        return all(member.action == "NONE" for member in self.members.values())

    @property
    def members_match_size(self) -> bool:
        return len(self.counted) == self.mig.target_size

    @property
    def is_settled(self) -> bool:
        """Another read of the members would show nothing new, as far as anyone can tell."""
        return (
            self.has_members
            and self.mig.stable
            and not self.changes
            and self.members_match_size
            and self.members_are_idle
        )

    @property
    def lacks_members(self) -> bool:
        """The list is shorter than the size, so absence from it does not show that a VM is gone."""
        return len(self.counted) < self.mig.target_size

    def has_seen_leave(self, name: str) -> bool:
        """Whether its absence from the list is known to mean that it is gone."""
        return name in self.departed or name in self._deleted

    @cached_property
    def _deleted(self) -> frozenset[str]:
        return frozenset().union(*(change.names for change in self.changes if not change.grows))

    def may_have_had(self, name: str) -> bool:
        """Whether a VM that is no member now could be a past one: by its name, or from memory."""
        return name.rpartition("-")[0] == self.mig.name_stem or name in self.former

    def zones_of(self, name: str) -> tuple[str, ...]:
        """Where a member may be. Names are unique in a project, so a wrong zone names no other."""
        member = self.members.get(name)
        return (member.zone,) if member and member.zone else self.mig.zones
