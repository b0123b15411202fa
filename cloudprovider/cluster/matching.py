"""Which Node is which machine's. No I/O.

A wrong match would have the autoscaler drain one node and delete another's machine. So a Node is a
machine's only on one of these grounds, the strongest first, and only if no other machine has as
good a claim:

- It has the machine's provider id.
- It has the machine's address, and its name in some form.
- It has the address alone. Addresses are used again, and repeat from network to network. So the
  Node must be live and no older than the machine, on a network where other machines are ours.
- It has the name alone. Names repeat too, so the machine must have booted before the Node came, and
  they must not have different addresses.

A wrong "no Node" would cost a machine as well. So a Node that only resembles a machine stays its
candidate, and one that is nobody's is kept as a stray, for `proof` to account for.
"""

import enum
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.node_names import (
    domain_of,
    embedded_names,
    is_internal,
    machine_names,
)
from cloudprovider.kubernetes.roles import has_control_plane_role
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

    def differ(self, node: ClusterNode, instance: Instance) -> bool:
        """Whether both have known addresses, and none in common."""
        own = self.addresses.get(instance.id)
        if not own or all(map(_VPN_ADDRESS.match, node.addresses)):
            return False
        return set(node.addresses).isdisjoint(own)


@dataclass(frozen=True, slots=True)
class Matches:
    """Each mapping is by the id of an instance."""

    nodes: Mapping[str, ClusterNode]
    grounds: Mapping[str, Ground]
    rivals: Mapping[str, Sequence[ClusterNode]]
    """Other Nodes that are its own, or may well be. A machine that is made again leaves one."""
    candidates: Mapping[str, Sequence[ClusterNode]]
    """For an instance with no match: those, and any with its name that seem to be another's."""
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
    judge = _Judge(likenesses, claims, clues)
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
            if is_plausible or each.has_name:
                candidates[each.instance.id].append(node)

    matched, grounds = {}, {}
    for key, own in claims.items():
        if chosen := own[0] if len(own) == 1 else _chosen(own):
            grounds[key], matched[key] = chosen
        if len(own) > 1:
            rivals[key] += (node for _, node in own if node is not matched.get(key))
            candidates[key] += (node for _, node in own)
    unmatched = {key: found for key, found in candidates.items() if key not in matched}
    return Matches(matched, grounds, dict(rivals), unmatched, strays)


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
        likenesses: Mapping[str, Sequence[_Likeness]],
        with_id: Collection[str],
        clues: Clues,
    ) -> None:
        self._clues = clues
        self._with_id = set(with_id)
        every = [each for some in likenesses.values() for each in some]
        ours = self._with_id.union(e.instance.id for e in every if e.has_address and e.embeds_name)
        self._networks = {clues.networks.get(each, "") for each in ours} if every else set()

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
        if likeness.has_address and likeness.embeds_name:
            return True
        is_anothers = clues.owners.get(node.name, instance.machine) != instance.machine
        if is_anothers and not likeness.has_name:  # A new machine of its name would take it over.
            return False
        if likeness.has_address:
            is_elsewhere = (
                self._networks and clues.networks.get(instance.id, "") not in self._networks
            )
            return not (is_elsewhere or clues.predates(node, instance))
        is_elsewhere = clues.differ(node, instance) or _names_another(node, instance)
        return not (is_elsewhere or clues.predates(node, instance))

    def _ground(self, likeness: _Likeness) -> Ground | None:
        node, instance = likeness.node, likeness.instance
        if likeness.has_address and likeness.embeds_name:
            return Ground.ADDRESS_AND_NAME
        if self._clues.owners.get(node.name) == instance.machine:
            return Ground.ADDRESS if likeness.has_address else Ground.NAME
        if not self.is_plausible(likeness) or _names_another(node, instance):
            return None
        if likeness.has_address:
            is_worker = not has_control_plane_role(node.labels, node.taints)
            return Ground.ADDRESS if is_worker and node.is_ready is not False else None
        has_booted = instance.state is not InstanceState.CREATING
        return Ground.NAME if likeness.has_name and has_booted else None


def _chosen(own: Sequence[tuple[Ground, ClusterNode]]) -> tuple[Ground, ClusterNode] | None:
    """The present one of several Nodes that a machine has a claim on."""
    if proved := [each for each in own if each[0] > Ground.NAME]:
        return max(proved, key=lambda each: (bool(each[1].is_ready), each[1].created, each[1].name))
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


def id_names_another(node: ClusterNode, instance: Instance) -> bool:
    """It is only a hint, since a boot script may have put the id together wrongly."""
    scheme, _, path = node.provider_id.partition("://")
    parts = path.split("/")
    names = {instance.name, *machine_names(node.name)}
    if not path or (len(parts) == 1 and not names.isdisjoint(machine_names(path))):
        return False  # It has no id, or one such as k3s://NAME that only repeats its name.
    if scheme == "talos":
        return False  # Talos falls back on the node's address.
    own_scheme, _, own_path = instance.machine.partition("://")
    own_parts = own_path.split("/")
    if (scheme, len(parts)) != (own_scheme, len(own_parts)):
        return True
    # Boot scripts leave a part empty, give a project's number, or give a zone's region.
    return instance.name not in embedded_names(parts[-1]) or not all(
        not part or part.isdecimal() or part in (own, own.rpartition("-")[0])
        for part, own in zip(parts[:-1], own_parts, strict=False)
    )
