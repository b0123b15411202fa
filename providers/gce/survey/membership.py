"""Which MIGs are this cluster's workers. No I/O.

A wrong "yes" is costly: the autoscaler deletes VMs that do not become its Nodes, and drains a
control plane like any other group. A wrong "no" costs one line of configuration. So a MIG with VMs
needs a Node, one without needs evidence that points only to the workers, and the rest are left out.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from cloudprovider.cluster.matching import match
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.outline import Outline
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubernetes.nodes import has_control_plane_role
from cloudprovider.model import Instance
from providers.gce.model.members import is_leaving, is_running, is_standby, state_of
from providers.gce.model.names import GCE_IDS, region_of
from providers.gce.model.resources import Member, VmSpec
from providers.gce.prediction import metadata
from providers.gce.survey import names
from providers.gce.survey.reading import Found

_CONTROL_PLANE = "the control plane's"
_NO_NODES = "whose VMs are not this cluster's Nodes"
_AMBIGUOUS = "whose VMs have the names of Nodes that may be other machines'"
_ELSEWHERE = "empty or still booting, and seemingly set up to join another cluster"
_UNKNOWN = "empty or still booting, with no sign of which cluster they join"

_Traits = set[Hashable]


@dataclass(frozen=True, slots=True, eq=False)
class Worker:
    found: Found
    nodes: Mapping[Member, ClusterNode] = field(default_factory=dict)


def workers(
    migs: Sequence[Found],
    cluster: Outline,
    is_booting: Callable[[Found, Member], bool] = lambda *_: False,
) -> tuple[list[Worker], list[str]]:
    """The workers' MIGs, and notes on what is left out. A VM that is booting shows nothing yet."""
    nodes = cluster.nodes
    instances = {found: {m: _instance(found, m) for m in found.members} for found in migs}
    matches = match([each for own in instances.values() for each in own.values()], nodes)
    roles_are_shown = any(map(_has_role, nodes))
    chosen: list[Worker] = []
    idle: list[Found] = []
    with_nodes: list[Found] = []
    left_out = defaultdict[str, list[Found]](list)
    strays = {node.name for node in nodes if not _has_role(node)}
    for found, own in instances.items():
        matched = {m: matches.nodes[each.id] for m, each in own.items() if each.id in matches.nodes}
        candidates = [node for each in own.values() for node in matches.candidates.get(each.id, ())]
        strays -= {node.name for node in matched.values()}
        with_nodes += [found] if matched else []
        if any(map(_has_role, (*matched.values(), *candidates))) or (
            matched and not roles_are_shown and _seems_control_plane(found)
        ):
            left_out[_CONTROL_PLANE].append(found)
        elif found.problem:
            left_out[found.problem].append(found)
        elif matched:
            chosen.append(Worker(found, matched))
        elif candidates:
            left_out[_AMBIGUOUS].append(found)
        elif any(_has_vm(found, e) and not is_booting(found, e) for e in found.members):
            left_out[_NO_NODES].append(found)
        else:
            idle.append(found)
    others = [found for why, each in left_out.items() if why != _CONTROL_PLANE for found in each]
    clusters = _own_clusters(with_nodes, migs, cluster)
    of_workers = {trait for each in chosen for trait in _traits(each.found)}
    of_control_plane = {trait for each in left_out[_CONTROL_PLANE] for trait in _traits(each)}
    of_others = {trait for each in others for trait in _traits(each)}
    for found in idle:
        if why := _against(found, of_workers, of_control_plane, of_others, clusters):
            left_out[why].append(found)
        else:
            chosen.append(Worker(found))
    notes = [f"Left out, {why}: {_named(each)}" for why, each in left_out.items() if each]
    if strays:
        notes.append(f"Nodes in none of these MIGs: {names.listed(sorted(strays))}")
    return sorted(chosen, key=lambda each: each.found.mig.ref), notes


def boot_of(found: Found) -> BootSettings:
    return metadata.read(VmSpec(found.mig, found.template, ()))


def _against(
    found: Found, workers: _Traits, control_plane: _Traits, others: _Traits, own: set[Hashable]
) -> str:
    """Why a MIG that has no VM is left out, if it is, by what it shares with those that have some.

    `own` is as `_own_clusters` gives it.
    """
    traits, clusters = _traits(found), _clusters(found)
    shared = traits & workers
    only_with_workers = shared - control_plane - others
    if clusters and own and clusters.isdisjoint(own):
        return _ELSEWHERE
    if (traits - shared) & control_plane:
        return _CONTROL_PLANE
    # One script may serve both roles, and then a sibling's Nodes have shown what it makes.
    boots_as_worker = only_with_workers and shared - {_name(found)}
    if names.suggests_control_plane(found.mig.ref) and _name(found) not in shared:
        return _CONTROL_PLANE
    if _boots_control_plane(found) and not boots_as_worker:
        return _CONTROL_PLANE
    if clusters and clusters <= own and _starts_kubelet(found):
        return ""
    return "" if only_with_workers and not (traits - shared) & others else _UNKNOWN


def _traits(found: Found) -> _Traits:
    mig, digest = found.mig, found.affiliation.boot_digest
    traits = {_name(found), ("template", mig.template, mig.overrides_digest)}
    return traits | ({("boot", _place(found), digest, mig.overrides_digest)} if digest else set())


def _name(found: Found) -> Hashable:
    return "name", _place(found), names.family(found.mig.ref)


def _place(found: Found) -> Hashable:
    """Staging and production often differ in nothing else."""
    return found.mig.ref.project, region_of(found.mig.ref.location), found.affiliation.network


def _clusters(found: Found) -> set[Hashable]:
    """Each with its network, outside which a private address means nothing."""
    if found.mig.boot or "kube-env" in found.mig.metadata:
        return set()  # The MIG replaces what its template boots from.
    return {(found.affiliation.network, each) for each in found.affiliation.clusters}


def _own_clusters(own: Sequence[Found], migs: Sequence[Found], cluster: Outline) -> set[Hashable]:
    networks = {each.affiliation.network for each in own or migs if not each.problem}
    addresses: set[Hashable] = {(each, server) for each in networks for server in cluster.servers}
    if own:
        return addresses.union(*map(_clusters, own))
    # No VM shows which network is the cluster's, and another may use the same private address.
    in_use = (_clusters(each) for each in migs if any(_has_vm(each, m) for m in each.members))
    return addresses.difference(*in_use) if len(networks) == 1 else set()


def _starts_kubelet(found: Found) -> bool:
    """A bastion or a CI runner may name the API server too."""
    return bool(boot_of(found).distribution) or "kube-env" in found.template.metadata


def _boots_control_plane(found: Found) -> bool:
    stated = boot_of(found).stated
    taints = (taint.value for taint in stated.taints.values())
    return found.affiliation.is_control_plane or has_control_plane_role(stated.labels, taints)


def _seems_control_plane(found: Found) -> bool:
    return _boots_control_plane(found) or names.suggests_control_plane(found.mig.ref)


def _has_role(node: ClusterNode) -> bool:
    return has_control_plane_role(node.labels, node.taints)


def _has_vm(found: Found, member: Member) -> bool:
    """One that should have a Node. A VM that has stopped counts, unless it is on standby."""
    exists = is_running(member) or member.status not in ("", "PENDING")
    return exists and not is_leaving(member) and not is_standby(member, found.mig)


def _instance(found: Found, member: Member) -> Instance:
    zone = member.zone or found.mig.zones[0]
    return Instance(
        GCE_IDS.format(found.mig.ref.project, zone, member.name), member.name, state_of(member)
    )


def _named(migs: Sequence[Found]) -> str:
    return names.listed([f"{each.mig.ref.name} ({each.mig.ref.location})" for each in migs])
