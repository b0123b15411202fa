"""Which of the marked MIGs are this cluster's groups. No entry selects one. No I/O, and no lock."""

from collections.abc import Callable, Collection, Mapping

from cloudprovider.problems import Problem
from providers.gce.config.settings import GroupEntry
from providers.gce.model.marks import Mark
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Mig

_LARGEST_MIG = 1000


class MadeGroups:
    def __init__(self) -> None:
        self.cluster = ""
        """Its id, once that has been read."""
        self.marks: dict[MigRef, Mark] = {}
        self._entries: dict[MigRef, tuple[GroupEntry | None, GroupEntry]] = {}
        """Each with its base's. Groups compare entries by identity."""
        self.strangers: frozenset[MigRef] = frozenset()
        """Copies of our bases that were made for another cluster."""

    def see(self, found: Mapping[MigRef, Mig], existing: Collection[MigRef]) -> None:
        self.marks = {r: e for r, e in self.marks.items() if r in existing and r not in found}
        self.marks |= {ref: mig.mark for ref, mig in found.items() if mig.mark}
        self._entries = {ref: each for ref, each in self._entries.items() if ref in self.marks}
        self.strangers = self.strangers.intersection(self.marks)

    def entry_for(
        self, ref: MigRef, entry_of: Callable[[MigRef], GroupEntry | None]
    ) -> GroupEntry | None:
        """None unless it is ours. Until the cluster is known, that goes by whose its base is."""
        mark = self.marks[ref]
        of_base = entry_of(mark.base) if mark.base else None
        if not (mark.cluster == self.cluster if self.cluster else of_base):
            self.strangers |= {ref} if of_base else set()
            return None
        if ref not in self._entries or self._entries[ref][0] is not of_base:
            self._entries[ref] = of_base, copy_entry(of_base) if of_base else _orphan(ref, mark)
        return self._entries[ref][1]


def about_stranger(ref: MigRef) -> Problem:
    text = "is a copy of one of your bases, made for another cluster, so it is left alone"
    cure = "If that cluster is gone, delete this MIG and its instance template"
    return Problem(str(ref), text, cure, code="foreign_copy")


def copy_entry(base: GroupEntry) -> GroupEntry:
    """The floors stay with the base."""
    return base.model_copy(
        update={"min": 0, "signals": (), "price": None, "max": min(base.max, _LARGEST_MIG)}
    )


def _orphan(ref: MigRef, mark: Mark) -> GroupEntry:
    return GroupEntry.model_construct(mig=ref, max=0, pool=mark.pool or None)
