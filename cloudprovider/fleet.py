"""The node groups as the autoscaler should see them now.

A provider puts groups in, signals raise their minimums, and the gRPC edge watches.
"""

import logging
import threading
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Protocol

from cloudprovider.limits.unremovable import LOOPS_HIDDEN, Leftovers, failed_ids
from cloudprovider.model import Node, NodeGroup

log = logging.getLogger(__name__)

_TEMPLATE_PREFIX = "template-node-for-"


@dataclass(frozen=True, slots=True)
class Floor:
    """A minimum that demand asks for, on top of the configured one."""

    size: int
    reason: str


class Watcher(Protocol):
    """Hears of each change in order, before the call that made it returns."""

    def group_changed(self, group: NodeGroup) -> None: ...

    def group_removed(self, group_id: str) -> None: ...

    def fleet_ready(self) -> None: ...


def _held_at(group: NodeGroup, size: int, reason: str) -> NodeGroup:
    return replace(
        group,
        min_size=max(group.min_size, size),
        max_size=max(group.max_size, group.target_size),
        notes=(*group.notes, reason),
    )


class Fleet:
    def __init__(self, *, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._lock = threading.Lock()
        self._provided: dict[str, NodeGroup] = {}
        self._floors: dict[str, Floor] = {}
        self._leftovers: dict[str, Leftovers] = {}
        self._failures: dict[str, Counter[bool]] = {}
        self._reported: dict[str, NodeGroup] = {}
        self._watchers: list[Watcher] = []
        self._ready = False

    @property
    def ready(self) -> bool:
        """False until the provider has heard from its cloud: before that, empty means unknown."""
        return self._ready

    def groups(self) -> list[NodeGroup]:
        """Every group, by id, with the minimum in force."""
        with self._lock:
            return [group for _, group in sorted(self._reported.items())]

    def get(self, group_id: str) -> NodeGroup | None:
        return self._reported.get(group_id)

    def failures(self, group_id: str) -> Counter[bool]:
        """How many of its instances have failed so far, by whether resources had run out."""
        with self._lock:
            return Counter(self._failures.get(group_id, ()))

    def group_like(self, node: Node) -> NodeGroup | None:
        """The group that a node belongs to, or that the autoscaler imagines it in."""
        # An imagined node is named after the group's id, followed by one or more suffixes.
        if node.name.startswith(_TEMPLATE_PREFIX) and len(node.name) < 1000:
            stem = node.name.removeprefix(_TEMPLATE_PREFIX)
            while stem := stem.rpartition("-")[0]:
                if found := self.get(stem):
                    return found
        for group in tuple(self._provided.values()):
            if any(instance.id == node.provider_id for instance in group.instances):
                return self.get(group.id)
        return None

    def watch(self, watcher: Watcher) -> None:
        """Tell `watcher` the present state, and then every change."""
        with self._lock:
            self._watchers.append(watcher)
            for group in self._reported.values():
                watcher.group_changed(group)
            if self._ready:
                watcher.fleet_ready()

    def put(self, group: NodeGroup) -> None:
        with self._lock:
            known = failed_ids(self._provided[group.id]) if group.id in self._provided else ()
            self._failures.setdefault(group.id, Counter()).update(
                each.failure.out_of_resources
                for each in group.instances
                if each.failure and each.id not in known
            )
            self._provided[group.id] = group
            self._report(group.id)

    def remove(self, group_id: str) -> None:
        with self._lock:
            self._floors.pop(group_id, None)
            self._leftovers.pop(group_id, None)
            self._failures.pop(group_id, None)
            if self._provided.pop(group_id, None):
                del self._reported[group_id]
                for watcher in self._watchers:
                    watcher.group_removed(group_id)

    def set_floor(self, group_id: str, floor: Floor | None) -> None:
        """Raise a group's reported minimum, or stop doing so. Its provider never sees this."""
        with self._lock:
            if group_id not in self._provided or self._floors.get(group_id) == floor:
                return
            if floor is None:
                del self._floors[group_id]
            else:
                self._floors[group_id] = floor
            self._report(group_id)

    def note_refusal(self, group_id: str, provider_ids: Collection[str] | None) -> None:
        """A deletion of these instances was refused or, with None, a decrease."""
        with self._lock:
            if not (group := self._provided.get(group_id)):
                return
            failed = failed_ids(group)
            if provider_ids is not None and failed.isdisjoint(provider_ids):
                return
            leftovers = self._leftovers.setdefault(group_id, Leftovers())
            leftovers.add(group, failed if provider_ids is None else provider_ids)
            before = self._reported[group_id].target_size
            self._report(group_id)
            if surplus := before - self._reported[group_id].target_size:
                log.warning(
                    "%s: %d of its instances have no machine and cannot be removed, so they are "
                    "left out of its size and may be bought twice; the audit lines say why",
                    group.path or group.name,
                    surplus,
                )

    def begin_loop(self) -> None:
        """The autoscaler has called Refresh."""
        with self._lock:
            for group_id, leftovers in list(self._leftovers.items()):
                leftovers.loops_since += 1
                if leftovers.loops_since == LOOPS_HIDDEN:
                    self._report(group_id)
                elif leftovers.are_forgotten:
                    del self._leftovers[group_id]

    def mark_ready(self) -> None:
        with self._lock:
            if not self._ready:
                self._ready = True
                for watcher in self._watchers:
                    watcher.fleet_ready()

    def _report(self, group_id: str) -> None:
        group = self._provided[group_id]
        if leftovers := self._leftovers.get(group_id):
            group = leftovers.taken_from(group)
        if group.hold:
            # Failed instances are about to be deleted, and must not be bought back for a minimum.
            group = _held_at(group, group.target_size - len(failed_ids(group)), group.hold)
        floor = self._floors.get(group_id)
        # The autoscaler grows a group to its minimum without looking at its maximum.
        if floor and (size := min(floor.size, group.max_size)) > group.min_size:
            note = f"minimum {size} held by {floor.reason}"
            group = replace(group, min_size=size, notes=(note, *group.notes))
        if self._dry_run:
            group = _held_at(group, group.target_size, "dry run: its size is its minimum")
        if self._reported.get(group_id) != group:
            self._reported[group_id] = group
            for watcher in self._watchers:
                watcher.group_changed(group)
