"""Which Node is which machine's. No I/O.

A provider id settles it. Failing that a name does, but only if it fits no other machine, no other
Node fits the machine, and the Node's own id does not name some other machine. A wrong match would
have the autoscaler drain one node and delete another's machine.

A wrong "no Node" would cost a machine too, and an id that seems to name another may only be
mistyped. So every Node with its name stays a candidate, and keeps it from deletion as unregistered.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.node_names import domain_of, is_internal, machine_names
from cloudprovider.model import Instance


@dataclass(frozen=True, slots=True)
class Matches:
    """Both are by the id of the instance."""

    nodes: Mapping[str, ClusterNode]
    candidates: Mapping[str, Sequence[ClusterNode]]
    """For an instance with no match, the Nodes with its name."""


def match(instances: Collection[Instance], nodes: Iterable[ClusterNode]) -> Matches:
    by_id = {each.id: each for each in instances}
    by_id |= {each.machine_id: each for each in instances if each.machine_id}
    matched: dict[str, ClusterNode] = {}
    others = []
    for node in nodes:
        if instance := by_id.get(node.provider_id):
            # Nodes that share an id are one machine's, which has changed its name.
            matched[instance.id] = max(matched.get(instance.id, node), node, key=_liveness)
        else:
            others.append(node)

    by_name: defaultdict[str, list[Instance]] = defaultdict(list)
    for instance in instances if others else ():
        if instance.id not in matched:
            by_name[instance.name].append(instance)
    candidates: defaultdict[str, list[ClusterNode]] = defaultdict(list)
    fitting: defaultdict[str, list[ClusterNode]] = defaultdict(list)
    claims = Counter[str]()
    for node in others:
        for instance in (e for name in machine_names(node.name) for e in by_name.get(name, ())):
            candidates[instance.id].append(node)
            if not _id_names_another(node, instance) and not _domain_names_another(node, instance):
                fitting[instance.id].append(node)
                claims[node.name] += 1
    for key, found in fitting.items():
        if (sole := _sole_node(found)) and claims[sole.name] == 1:
            matched[key] = sole
    return Matches(matched, {key: found for key, found in candidates.items() if key not in matched})


def _sole_node(nodes: Sequence[ClusterNode]) -> ClusterNode | None:
    # A machine that is recreated under its old name leaves a Node that is no longer Ready. But
    # under another domain, the Ready one may as well be some other machine's.
    domains = {"" if is_internal(each.name) else domain_of(each.name) for each in nodes}
    live = ([each for each in nodes if each.is_ready] if len(domains) == 1 else []) or nodes
    return live[0] if len(live) == 1 else None


def _domain_names_another(node: ClusterNode, instance: Instance) -> bool:
    """An internal domain is made of the zone and project, as in `ZONE.c.PROJECT.internal`."""
    if not is_internal(node.name):
        return False
    own = re.split(r"[/:.]", instance.machine)
    return not set(domain_of(node.name).split(".")) <= {*own, "c", "internal"}


def _liveness(node: ClusterNode) -> tuple[object, ...]:
    return node.is_ready, node.created, node.name


def _id_names_another(node: ClusterNode, instance: Instance) -> bool:
    scheme, _, path = node.provider_id.partition("://")
    parts = path.split("/")
    if not path or (len(parts) == 1 and instance.name in machine_names(path)):
        return False  # It has no id, or one such as k3s://NAME that only repeats its name.
    if scheme == "talos":
        return False  # Talos falls back on the node's address.
    own_scheme, _, own_path = instance.machine.partition("://")
    own_parts = own_path.split("/")
    if (scheme, len(parts)) != (own_scheme, len(own_parts)):
        return True
    # Boot scripts leave a part empty, give a project's number, or give a zone's region.
    return instance.name not in machine_names(parts[-1]) or not all(
        not part or part.isdecimal() or part in (own, own.rpartition("-")[0])
        for part, own in zip(parts[:-1], own_parts, strict=False)
    )
