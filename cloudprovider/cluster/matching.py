"""Which Node is which machine's. No I/O.

A provider id settles it. Failing that a name does, but only if it fits no other machine, no other
Node fits the machine, and the Node's own id does not name some other machine. A wrong match would
have the autoscaler drain one node and delete another's machine.

So a machine may have candidates and no match. It is then never deleted as unregistered.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.node_names import machine_names
from cloudprovider.model import Instance


@dataclass(frozen=True, slots=True)
class Matches:
    """Both are by the id of the instance."""

    nodes: Mapping[str, ClusterNode]
    candidates: Mapping[str, Sequence[ClusterNode]]
    """For an instance with no match, the Nodes that may be its own."""


def match(instances: Collection[Instance], nodes: Iterable[ClusterNode]) -> Matches:
    by_id = {each.id: each for each in instances}
    by_id |= {each.machine_id: each for each in instances if each.machine_id}
    with_id: defaultdict[str, list[ClusterNode]] = defaultdict(list)
    others = []
    for node in nodes:
        if instance := by_id.get(node.provider_id):
            with_id[instance.id].append(node)
        else:
            others.append(node)
    # Nodes that share an id are one machine's, which has changed its name.
    matched = {key: max(found, key=_liveness) for key, found in with_id.items()}

    by_name: defaultdict[str, list[Instance]] = defaultdict(list)
    for instance in instances if others else ():
        if instance.id not in matched:
            by_name[instance.name].append(instance)
    candidates: defaultdict[str, list[ClusterNode]] = defaultdict(list)
    ambiguous = set()
    for node in others:
        named = (each for name in machine_names(node.name) for each in by_name.get(name, ()))
        fitting = [each for each in named if not _names_another_machine(node, each)]
        for instance in fitting:
            candidates[instance.id].append(node)
        if len(fitting) > 1:
            ambiguous.add(node.name)
    for key, found in candidates.items():
        # A machine that is recreated under its old name leaves a Node that is no longer Ready.
        live = [node for node in found if node.is_ready] or found
        if len(live) == 1 and live[0].name not in ambiguous:
            matched[key] = live[0]
    return Matches(matched, {key: found for key, found in candidates.items() if key not in matched})


def _liveness(node: ClusterNode) -> tuple[object, ...]:
    return node.is_ready, node.created, node.name


def _names_another_machine(node: ClusterNode, instance: Instance) -> bool:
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
