"""Which Node is which machine's. No I/O.

A wrong match would have the autoscaler drain one node and delete another's machine. So a Node is a
machine's only on one of these grounds, the strongest first, and only if no other machine has as
good a claim:

- It has the machine's provider id.
- It has the machine's address, and its name in some form.
- It has the address alone. Addresses are used again, and repeat from network to network. So the
  Node must be no older than the machine, and something more must show that the machine is ours.
- It has the name alone. Names repeat too, so the machine must have booted before the Node came, and
  they must not have different addresses.

A wrong "no Node" would cost a machine as well. So a Node that only resembles a machine stays its
candidate, and one that is nobody's is kept as a stray, for `proof` to account for.
"""

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.nodes import (
    domain_of,
    embedded_names,
    has_control_plane_role,
    is_internal,
    machine_names,
)
from cloudprovider.model import Instance, InstanceState

_VPN_ADDRESS = re.compile(r"100\.(?:6[4-9]|[7-9][0-9]|1[01][0-9]|12[0-7])\.")  # As Tailscale's.


class Ground(enum.IntEnum):
    NAME = 1
    ADDRESS = 2
    ADDRESS_AND_NAME = 3
    ID = 4


@dataclass(frozen=True, slots=True)
class Clues:
    """What is known beyond the two lists. Each mapping is by the id of an instance."""

    addresses: Mapping[str, Collection[str]] = field(default_factory=dict)
    networks: Mapping[str, str] = field(default_factory=dict)
    owners: Mapping[str, str] = field(default_factory=dict)
    """By the name of a Node, the machine that it has been proved to belong to."""
    predates: Callable[[ClusterNode, Instance], bool] = lambda node, instance: False
    """Whether the Node was there, as it is now, before the machine could have registered it."""
    is_live: Callable[[ClusterNode], bool] = lambda node: bool(node.is_ready)
    """Whether it is Ready, or else has been seen to register."""

    def share_address(self, node: ClusterNode, instance: Instance) -> bool:
        return not set(node.addresses).isdisjoint(self.addresses.get(instance.id, ()))

    def differ(self, node: ClusterNode, instance: Instance) -> bool:
        """Whether both have known addresses, and none in common."""
        if not self.addresses.get(instance.id) or all(map(_VPN_ADDRESS.match, node.addresses)):
            return False
        return not self.share_address(node, instance)


@dataclass(frozen=True, slots=True)
class Matches:
    """Each mapping is by the id of an instance."""

    nodes: Mapping[str, ClusterNode]
    grounds: Mapping[str, Ground]
    rivals: Mapping[str, Sequence[ClusterNode]]
    """Other Nodes that are its own, or may well be. A machine that is made again leaves one."""
    candidates: Mapping[str, Sequence[ClusterNode]]
    """For an instance with no match: those, and any that it may have taken over."""
    strays: Sequence[ClusterNode]
    """The Nodes that are no machine's."""


@dataclass(frozen=True, slots=True)
class _Likeness:
    """A Node without one of our ids, and a machine that it has something in common with."""

    node: ClusterNode
    instance: Instance
    has_name: bool
    embeds_name: bool
    has_address: bool


def match(
    instances: Collection[Instance], nodes: Iterable[ClusterNode], clues: Clues | None = None
) -> Matches:
    clues = clues or Clues()
    by_id = {each.id: each for each in instances}
    by_id |= {each.machine_id: each for each in instances if each.machine_id}
    claims: defaultdict[str, list[tuple[Ground, ClusterNode]]] = defaultdict(list)
    others = []
    for node in nodes:
        if instance := by_id.get(node.provider_id):
            claims[instance.id].append((Ground.ID, node))
        else:
            others.append(node)

    likenesses = _likenesses(instances, others, clues)
    judge = _Judge(instances, likenesses, claims, clues)
    rivals: defaultdict[str, list[ClusterNode]] = defaultdict(list)
    candidates: defaultdict[str, list[ClusterNode]] = defaultdict(list)
    strays = []
    for node in others:
        alike = likenesses.get(node.name, ())
        if best := judge.best_of(alike):
            claims[best[1].id].append((best[0], node))
            continue
        strays.append(node)
        for each in alike:
            if is_plausible := judge.is_plausible(each):
                rivals[each.instance.id].append(node)
            if is_plausible or judge.may_be_taken_over(each):
                candidates[each.instance.id].append(node)

    matched, grounds = {}, {}
    for key, own in claims.items():
        if chosen := own[0] if len(own) == 1 else _chosen(by_id[key], own, clues):
            grounds[key], matched[key] = chosen
        if len(own) > 1:
            rivals[key] += (node for _, node in own if node is not matched.get(key))
            candidates[key] += (node for _, node in own)
    for instance, node in _taken_over(instances, claims, others, clues):
        (rivals if instance.id in claims else candidates)[instance.id].append(node)
    unmatched = {key: found for key, found in candidates.items() if key not in matched}
    return Matches(matched, grounds, dict(rivals), unmatched, strays)


def _taken_over(
    instances: Collection[Instance],
    claims: Mapping[str, Sequence[tuple[Ground, ClusterNode]]],
    others: Sequence[ClusterNode],
    clues: Clues,
) -> Iterator[tuple[Instance, ClusterNode]]:
    """Nodes at the address of a machine that has no Node there by any ground.

    A Node that is taken over keeps its id, and so seems to be its former machine's.
    """
    by_address = {
        address: each
        for each in instances
        for address in clues.addresses.get(each.id, ())
        if all(clues.differ(node, each) for _, node in claims.get(each.id, ()))
    }
    if not by_address:
        return
    claimed = [n for e in instances for _, n in claims.get(e.id, ()) if e.name not in n.name]
    # For a machine without any claim, the judge has weighed the others already.
    for nodes, needs_claim in ((claimed, False), (others, True)):
        for node in (each for each in nodes if each.is_ready is not False):
            found = (by_address[each] for each in node.addresses if each in by_address)
            yield from ((each, node) for each in found if each.id in claims or not needs_claim)


def _likenesses(
    instances: Collection[Instance], nodes: Sequence[ClusterNode], clues: Clues
) -> dict[str, list[_Likeness]]:
    """By the name of a Node."""
    by_name: defaultdict[str, list[Instance]] = defaultdict(list)
    by_address: defaultdict[str, list[Instance]] = defaultdict(list)
    for instance in instances if nodes else ():
        by_name[instance.name].append(instance)
        for address in clues.addresses.get(instance.id, ()):
            by_address[address].append(instance)
    found = {}
    for node in nodes:
        exact = by_name.keys() & machine_names(node.name)
        names = exact or by_name.keys() & embedded_names(node.name)
        at_address = {e.id: e for each in node.addresses for e in by_address.get(each, ())}
        alike = {e.id: e for name in sorted(names) for e in by_name[name]} | at_address
        found[node.name] = [
            _Likeness(node, each, each.name in exact, each.name in names, each.id in at_address)
            for each in alike.values()
        ]
    return found


class _Judge:
    """Weighs each likeness in the light of all the others."""

    def __init__(
        self,
        instances: Collection[Instance],
        likenesses: Mapping[str, Sequence[_Likeness]],
        with_id: Mapping[str, Sequence[tuple[Ground, ClusterNode]]],
        clues: Clues,
    ) -> None:
        self._clues = clues
        self._with_id = set(with_id)
        every = [each for some in likenesses.values() for each in some]
        instances = instances if any(each.has_address for each in every) else ()
        by_id = [(each, node) for each in instances for _, node in with_id.get(each.id, ())]
        by_both = [e.instance for e in every if e.has_address and e.embeds_name]
        self._settled = {e.id for e in by_both} | {e.id for e, n in by_id if not clues.differ(n, e)}
        """The machines that have a Node at their address by a stronger ground."""
        owned = [e for e in every if clues.owners.get(e.node.name) == e.instance.machine]
        ours = self._with_id.union(self._settled, (each.instance.id for each in owned))
        self._networks = {self._kind(each)[0] for each in instances if each.id in ours}
        self._nameless = {self._kind(e.instance) for e in owned if not e.embeds_name}
        """The kinds of machine whose Nodes are known to be named otherwise than they are."""
        named = [e.instance for e in owned if e.embeds_name]
        named += (each for each, node in by_id if each.name in node.name)
        self._named = set(map(self._kind, named + by_both))
        """Those whose Nodes are named after them."""
        running = [each for each in instances if each.state is InstanceState.RUNNING]
        at_address = {e.instance.id for e in every if not e.embeds_name and self._may_be_own(e)}
        self._running = Counter(map(self._kind, running))
        self._at_address = Counter(self._kind(each) for each in running if each.id in at_address)

    def best_of(self, alike: Sequence[_Likeness]) -> tuple[Ground, Instance] | None:
        """The machine that one Node belongs to, if any has the strongest claim alone."""
        # A machine that has a Node by its id yields to one that has none.
        ranked = sorted(
            (ground, each.instance.id not in self._with_id, index)
            for index, each in enumerate(alike)
            if (ground := self._ground(each))
        )
        if not ranked or (len(ranked) > 1 and ranked[-1][:2] == ranked[-2][:2]):
            return None
        return ranked[-1][0], alike[ranked[-1][2]].instance

    def is_plausible(self, likeness: _Likeness) -> bool:
        """Whether nothing shows that the Node is another machine's."""
        node, instance, clues = likeness.node, likeness.instance, self._clues
        is_anothers = clues.owners.get(node.name, instance.machine) != instance.machine
        if not likeness.has_address:
            is_elsewhere = clues.differ(node, instance) or _names_another(node, instance)
            is_elsewhere |= is_anothers and not likeness.has_name
            return not (is_elsewhere or clues.predates(node, instance))
        if likeness.embeds_name:
            return True
        if not self.may_be_taken_over(likeness):
            return False
        if node.is_ready:
            return True  # On one network, an address is one live machine's.
        is_leftover = instance.id in self._settled and not clues.is_live(node)
        return not (is_anothers or is_leftover or clues.predates(node, instance))

    def may_be_taken_over(self, likeness: _Likeness) -> bool:
        """A kubelet uses any Node that already has its name, which an address may decide."""
        node, instance, clues = likeness.node, likeness.instance, self._clues
        if likeness.has_name or not likeness.has_address:
            return likeness.has_name
        network, origin = kind = self._kind(instance)
        if self._networks and network not in self._networks:
            return False
        if node.is_ready or not clues.predates(node, instance):
            return True
        owner = clues.owners.get(node.name)
        has_owners_name = owner is not None and owner.rpartition("/")[2] in node.name
        would_have_own_name = origin is not None and kind in self._named
        return not (node.is_ready is False or has_owners_name or would_have_own_name)

    def _ground(self, likeness: _Likeness) -> Ground | None:
        node, instance = likeness.node, likeness.instance
        if likeness.has_address and likeness.embeds_name:
            return Ground.ADDRESS_AND_NAME
        if self._clues.owners.get(node.name) == instance.machine:
            return Ground.ADDRESS if likeness.has_address else Ground.NAME
        if not self._may_be_own(likeness):
            return None
        if likeness.has_address:
            return Ground.ADDRESS if self._is_ours(likeness) else None
        has_booted = instance.state is not InstanceState.CREATING
        return Ground.NAME if likeness.has_name and has_booted else None

    def _may_be_own(self, likeness: _Likeness) -> bool:
        node, instance = likeness.node, likeness.instance
        if not self.is_plausible(likeness) or _names_another(node, instance):
            return False
        return not likeness.has_address or not (
            node.is_ready is False
            or has_control_plane_role(node.labels, node.taints)
            or self._clues.predates(node, instance)
        )

    def _is_ours(self, likeness: _Likeness) -> bool:
        """Whether more than one address in common shows the machine to be of this cluster."""
        network, origin = kind = self._kind(likeness.instance)
        found, running = self._at_address[kind], self._running[kind]
        if not self._clues.is_live(likeness.node):
            # It may be dead, and its address have passed to another machine, of any cluster.
            if origin is not None and kind in self._nameless:
                return True
            return found == running > 1 and not self._named
        is_bought = likeness.instance.ordered_at is not None
        return is_bought or network in self._networks or 2 * found > running

    def _kind(self, instance: Instance) -> tuple[str, str | None]:
        """Equal for machines that join the same cluster."""
        return self._clues.networks.get(instance.id, ""), instance.origin


def _chosen(
    instance: Instance, own: Sequence[tuple[Ground, ClusterNode]], clues: Clues
) -> tuple[Ground, ClusterNode] | None:
    """The present one of several Nodes that a machine has a claim on."""

    def rank(claim: tuple[Ground, ClusterNode]) -> tuple[object, ...]:
        ground, node = claim
        has_moved = clues.differ(node, instance)
        return bool(node.is_ready), not has_moved, ground, node.created, node.name

    if proved := [each for each in own if each[0] > Ground.NAME]:
        return max(proved, key=rank)
    # Under another domain, the Ready one may as well be some other machine's.
    domains = {"" if is_internal(node.name) else domain_of(node.name) for _, node in own}
    live = [each for each in own if each[1].is_ready]
    return live[0] if len(domains) == len(live) == 1 else None


def _names_another(node: ClusterNode, instance: Instance) -> bool:
    return id_names_another(node, instance) or _domain_names_another(node, instance)


def _domain_names_another(node: ClusterNode, instance: Instance) -> bool:
    """An internal domain is made of the zone and project, as in `ZONE.c.PROJECT.internal`."""
    if not is_internal(node.name):
        return False
    own = re.split(r"[/:.]", instance.machine)
    return not set(domain_of(node.name).split(".")) <= {*own, "c", "internal"}


def has_machine_id(node: ClusterNode) -> bool:
    """False for an id such as k3s://NAME, which only repeats the Node's name."""
    scheme, _, path = node.provider_id.partition("://")
    if not path or scheme == "talos":  # Talos falls back on the node's address.
        return False
    return "/" in path or set(machine_names(node.name)).isdisjoint(machine_names(path))


def id_names_another(node: ClusterNode, instance: Instance) -> bool:
    """It is only a hint, since a boot script may have put the id together wrongly."""
    scheme, _, path = node.provider_id.partition("://")
    parts = path.split("/")
    if not has_machine_id(node) or (len(parts) == 1 and instance.name in machine_names(path)):
        return False
    own_scheme, _, own_path = instance.machine.partition("://")
    own_parts = own_path.split("/")
    if (scheme, len(parts)) != (own_scheme, len(own_parts)):
        return True
    # Boot scripts leave a part empty, give a project's number, or give a zone's region.
    return instance.name not in embedded_names(parts[-1]) or not all(
        not part or part.isdecimal() or part in (own, own.rpartition("-")[0])
        for part, own in zip(parts[:-1], own_parts, strict=False)
    )
