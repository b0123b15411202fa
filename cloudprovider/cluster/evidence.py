"""Gathers what `proof` needs to know of each machine, from one sighting of the Nodes to the next.

No I/O. All of it may be lost: a new server knows less, and so deletes less.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cloudprovider.cluster.machines import Reading
from cloudprovider.cluster.matching import Clues, Ground, match
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.owners import Owners, StaleNode, stale_nodes
from cloudprovider.cluster.proof import WAIT, Evidence
from cloudprovider.cluster.purchases import Purchases
from cloudprovider.cluster.sources import Sighting
from cloudprovider.cluster.strays import Stray, Strays, first_unaccounted
from cloudprovider.model import STARTUP_TIME, Instance, InstanceState, NodeGroup
from cloudprovider.runtime.clock import Clock

# In seconds, and all guesses.
_SIBLING_HOLDS = 3600.0  # For how long a Node vouches for the machines that boot like its own.
_JOINS_WITHIN = 30.0  # Reading the address of every new machine would be a waste.
_MEMBERS_LAG = 10.0  # A Node may show this much earlier than that its machine runs.


@dataclass(slots=True)
class _Record:
    """Of one machine. Times are on `Clock.monotonic`."""

    origin: str | None
    serial: int
    appeared: float | None
    """None if it was there when its group was first seen."""
    ordered_at: float | None = None
    has_joined: bool = False
    was_resembled: bool = False
    lacks_node: bool = False
    """A source that shows every Node has shown none for it, and none has been matched since."""
    absent_since: float | None = None
    last_booting: float = -math.inf
    last_remade: float | None = None
    """When it was last seen to boot after it had had a Node."""
    successor: ClusterNode | None = None
    """A Node that is nobody's, and that came once its own had gone silent."""
    twins: Sequence[tuple[ClusterNode, float]] = ()
    """If it has had several Nodes at once: each, with when it was last seen."""

    def absent_for(self, now: float) -> float:
        return 0.0 if self.absent_since is None else now - self.absent_since


@dataclass(slots=True)
class _Siblings:
    """What the Nodes show of the machines that boot alike in one group."""

    joined_at: float
    have_ids: bool = False
    have_addresses: bool = False
    example: Instance | None = None


class Records:
    """The attributes without an underscore are as of the last `update`."""

    def __init__(self, reading_of: Callable[[Instance], Reading | None], clock: Clock) -> None:
        self._reading_of = reading_of
        self._clock = clock
        self._owners = Owners()
        self._records: dict[str, _Record] = {}
        self._known_groups: set[str] = set()
        self._siblings: dict[tuple[str, str | None], _Siblings] = {}
        self._strays = Strays(clock)
        self._clues = Clues()
        self.sighting = Sighting()
        self.matches = match((), ())
        self.proved: dict[str, ClusterNode] = {}
        """The matches that no address which is yet to be read could overturn."""
        self.node_ids: Mapping[str, Mapping[str, str]] = {}
        self.stale: Sequence[StaleNode] = ()

    def update(self, groups: Sequence[NodeGroup], sighting: Sighting, bought: Purchases) -> None:
        now = self._clock.monotonic()
        has_gap = now > self.sighting.shows_absence_until
        members = [(group, each) for group in groups for each in group.instances]
        self.sighting, instances = sighting, [each for _, each in members]
        self._follow_machines(groups, bought, now)
        self._clues = self._gather_clues(groups)
        self.matches = match(instances, sighting.nodes.values(), self._clues)
        self.proved = {e.id: self.matches.nodes[e.id] for e in instances if self._is_proved(e)}
        self._owners.remember(groups, self.proved)
        self._strays.update(self.matches.strays, sighting, self._clues.owners)
        self._siblings = {
            key: _Siblings(each.joined_at)
            for key, each in self._siblings.items()
            if now - each.joined_at < _SIBLING_HOLDS
        }
        for group, instance in members:
            self._note(group, instance, now, has_gap=has_gap)
        for group, instance in members:
            self._records[instance.id].successor = self._successor(group, instance)
        self.node_ids = self._owners.node_ids(groups, sighting.nodes, self.matches)
        self.stale = list(stale_nodes(groups, self.matches, self.proved, self._clues.owners))

    def evidence(self, group: NodeGroup, instance: Instance) -> Evidence:
        """Of the machine itself. Its group's standing is left to the caller."""
        now, sighting = self._clock.monotonic(), self.sighting
        record = self._records.get(instance.id) or _Record(instance.origin, instance.serial, now)
        own, reading = self._own(instance), self._reading_of(instance)
        nodes = own or tuple(self.matches.candidates.get(instance.id, ()))
        live = (each for each in own if self._may_be_live(each, own, instance))
        is_named = bool(own) and instance.name in own[0].name
        return Evidence(
            is_ours=self.is_ours(group, instance),
            is_current=now <= sighting.current_until,
            shows_absence=now <= sighting.shows_absence_until,
            nodes=nodes,
            live=(*live, *self._missing_twins(record, own), *filter(None, [record.successor])),
            unaccounted=None if nodes else self._unaccounted(group, instance),
            is_address_read=is_named or bool(reading and reading.is_final),
            absent_for=record.absent_for(now),
            has_never_joined=record.ordered_at is not None and not record.was_resembled,
        )

    def is_ours(self, group: NodeGroup, instance: Instance) -> bool:
        record = self._records.get(instance.id)
        if record and (record.has_joined or record.ordered_at is not None):
            return True
        return instance.origin is not None and (group.id, instance.origin) in self._siblings

    def lacks_node(self, instance: Instance) -> bool:
        return instance.state is InstanceState.RUNNING and self._records[instance.id].lacks_node

    def is_absent(self, instance: Instance) -> bool:
        """No Node even resembles it."""
        return self._records[instance.id].absent_since is not None

    def has_twins(self, instance: Instance) -> bool:
        record = self._records[instance.id]
        return bool(record.twins or record.successor)

    def is_unread(self, instance: Instance) -> bool:
        return self._reading_of(instance) is None

    def age(self, instance: Instance) -> float:
        """In seconds. Infinite if it is not known."""
        born = self._born(instance)
        born = self._records[instance.id].appeared if born is None else born
        return math.inf if born is None else self._clock.monotonic() - born

    def unjoined_purchases(self, groups: Sequence[NodeGroup]) -> Purchases:
        found = {}
        for group in groups:
            for instance in group.instances:
                record = self._records[instance.id]
                if record.ordered_at is not None and not record.was_resembled:
                    found[group.id, instance.name] = record.ordered_at
        return found

    def wanting_addresses(self, group: NodeGroup) -> Iterator[Instance]:
        """The machines whose addresses could make a match, or overturn one."""
        now = self._clock.monotonic()
        for each in (e for e in group.instances if e.state is InstanceState.RUNNING):
            ground, node = self.matches.grounds.get(each.id), self.matches.nodes.get(each.id)
            if self._records[each.id].successor:
                yield from self._with_sibling(group, each)
            elif node and each.id not in self.matches.rivals:
                is_annotated = node.is_ready and node.machine_id == each.machine
                if each.name not in node.name or not (ground is Ground.ID or is_annotated):
                    yield each
            elif node or each.id in self.matches.candidates:
                yield each
            elif self.lacks_node(each) and (
                not self.is_ours(group, each) or self._unaccounted(group, each)
            ):
                yield from self._with_sibling(group, each)
            elif self._records[each.id].absent_for(now) >= _JOINS_WITHIN:
                yield each

    def _with_sibling(self, group: NodeGroup, instance: Instance) -> Iterator[Instance]:
        """A sibling shows whether Nodes have their machines' addresses at all."""
        yield instance
        if (siblings := self._siblings.get((group.id, instance.origin))) and siblings.example:
            yield siblings.example

    def _follow_machines(self, groups: Sequence[NodeGroup], bought: Purchases, now: float) -> None:
        before, self._records = self._records, {}
        for group in groups:
            appeared = now if group.id in self._known_groups else None
            for each in group.instances:
                record = before.get(each.id) or _Record(
                    each.origin, each.serial, appeared, each.ordered_at
                )
                is_changed = each.origin is not None and record.origin not in (None, each.origin)
                if is_changed and record.serial != each.serial:
                    # It has been made again from other boot data, perhaps for another cluster.
                    record = _Record(each.origin, each.serial, now, was_resembled=True)
                    record.last_remade = now
                elif each.origin is not None and not is_changed:
                    record.origin, record.serial = each.origin, each.serial
                if bought and record.ordered_at is None and not record.was_resembled:
                    record.ordered_at = bought.get((group.id, each.name))
                if each.state is InstanceState.CREATING:
                    record.last_booting = now
                    record.last_remade = now if record.has_joined else record.last_remade
                self._records[each.id] = record
        self._known_groups = {group.id for group in groups}

    def _gather_clues(self, groups: Sequence[NodeGroup]) -> Clues:
        addresses, networks = {}, {}
        for group in groups:
            for each in group.instances:
                networks[each.id] = group.declaration.network if group.declaration else ""
                if reading := self._reading_of(each):
                    addresses[each.id] = reading.machine.addresses
        owners = self._owners.machines(self.sighting.nodes)
        return Clues(addresses, networks, owners, self._came_first, self.sighting.is_live)

    def _is_proved(self, instance: Instance) -> bool:
        if (ground := self.matches.grounds.get(instance.id)) is not Ground.NAME:
            return ground is not None
        reading, name = self._reading_of(instance), self.matches.nodes[instance.id].name
        return (
            bool(reading and reading.is_final) or self._clues.owners.get(name) == instance.machine
        )

    def _note(self, group: NodeGroup, instance: Instance, now: float, *, has_gap: bool) -> None:
        record, sighting = self._records[instance.id], self.sighting
        is_matched = instance.id in self.matches.nodes
        is_resembled = is_matched or instance.id in self.matches.candidates
        record.was_resembled |= is_resembled
        if record.twins or instance.id in self.matches.rivals:
            own = self._own(instance)
            missing = (e for e in record.twins if e[0].name not in sighting.nodes)
            record.twins = [e for e in missing if now - e[1] < WAIT]
            record.twins += [(each, now) for each in own if len(own) > 1 or record.twins]
        if node := self.proved.get(instance.id):
            record.has_joined = True
            siblings = self._siblings.setdefault((group.id, instance.origin), _Siblings(now))
            siblings.joined_at = now
            if not siblings.example and instance.state is InstanceState.RUNNING:
                siblings.example = instance
            siblings.have_ids |= self.matches.grounds[instance.id] is Ground.ID
            siblings.have_addresses |= self._clues.share_address(node, instance)
        is_shown = now <= sighting.shows_absence_until
        # Anyone may call us, so without a view only the autoscaler's own word counts.
        is_said = sighting.has_view or record.lacks_node or instance.id in sighting.unregistered
        record.lacks_node = not is_matched and (record.lacks_node or (is_shown and is_said))
        is_absent = is_shown and record.lacks_node and not is_resembled
        if not is_absent or instance.state is InstanceState.CREATING:
            record.absent_since = None
        elif has_gap or record.absent_since is None:
            record.absent_since = now

    def _own(self, instance: Instance) -> tuple[ClusterNode, ...]:
        """Its Node first, if it has a match."""
        node = self.matches.nodes.get(instance.id)
        return (*filter(None, [node]), *self.matches.rivals.get(instance.id, ()))

    def _missing_twins(self, record: _Record, own: Sequence[ClusterNode]) -> Iterator[ClusterNode]:
        """Someone may have deleted the wrong one of two, whose kubelet will register it again."""
        for node, _ in record.twins if own else ():
            is_newest = all(node.created >= each.created for each in own)
            if node.name not in self.sighting.nodes and node.is_ready is not False and is_newest:
                yield node

    def _may_be_live(self, node: ClusterNode, own: Sequence[ClusterNode], vm: Instance) -> bool:
        if node.is_ready is None or self._clock.monotonic() > self.sighting.view_until:
            # A machine that is made again may get a new address, which its new Node then has.
            has_moved = any(self._clues.share_address(each, vm) for each in own)
            return not (has_moved and self._clues.differ(node, vm))
        is_newest = all(node.created >= each.created for each in own)
        age = (self._clock.now() - node.created).total_seconds()
        return node.is_ready or (is_newest and age < STARTUP_TIME)

    def _unaccounted(self, group: NodeGroup, instance: Instance) -> ClusterNode | None:
        """A Node that is nobody's, and that may be that of a machine which has none."""
        return self._first_unaccounted(group, instance, self._strays.after(self._born(instance)))

    def _successor(self, group: NodeGroup, instance: Instance) -> ClusterNode | None:
        """A machine that is made again may register under a name that shows nothing."""
        node = self.matches.nodes.get(instance.id)
        if node is None or node.is_ready:
            return None
        if node.is_ready is False:
            strays = self._strays.come_to_life(self._clock.instant(node.since), math.inf)
        elif (remade := self._records[instance.id].last_remade) is not None:
            strays = self._strays.come_to_life(remade, remade + STARTUP_TIME)
        else:
            return None
        return self._first_unaccounted(group, instance, strays)

    def _first_unaccounted(
        self, group: NodeGroup, instance: Instance, strays: Iterable[Stray]
    ) -> ClusterNode | None:
        siblings = self._siblings.get((group.id, instance.origin)) or _Siblings(0)
        by_id, by_address = siblings.have_ids, siblings.have_addresses
        return first_unaccounted(strays, instance, self._clues, by_id=by_id, by_address=by_address)

    def _came_first(self, node: ClusterNode, instance: Instance) -> bool:
        """Reason enough not to match them. It is no proof, since a read of the machine may lag."""
        reading, born = self._reading_of(instance), self._born(instance)
        if reading and reading.machine.created and self._clues.share_address(node, instance):
            return node.since <= reading.machine.created
        last_booting = self._records[instance.id].last_booting - _MEMBERS_LAG
        return self._strays.since(node) <= max(last_booting, -math.inf if born is None else born)

    def _born(self, instance: Instance) -> float | None:
        """A time before which it can have registered no Node."""
        reading, record = self._reading_of(instance), self._records.get(instance.id)
        created = reading.machine.created if reading else None
        if record and record.ordered_at is not None:
            return record.ordered_at
        return self._clock.instant(created) if created else None
