"""Whether a pod fits a group's next node, with its volumes and beside that node's own pods."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from cloudprovider.cluster.objects import DaemonSet, PodSpec
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL, ZONE_LABEL
from cloudprovider.kubernetes.nodes import machine_names
from cloudprovider.kubernetes.scheduling import room_beside
from cloudprovider.model import NodeTemplate
from cloudprovider.status.document import GroupStatus, MachineState
from cloudprovider.why import scheduling
from cloudprovider.why.scheduling import Miss, is_zone
from cloudprovider.why.surroundings import Surroundings

_LIKELY_FREE = Decimal("0.75")  # A guess at the least share of a node that its own pods leave.
_REGIONAL = "A regional MIG cannot promise a zone, so add a zonal MIG in that one"


class Fit:
    def __init__(self, spec: PodSpec, around: Surroundings) -> None:
        self._spec, self._around = spec, around
        self._own = self.needs = spec.needs()
        for terms in around.volumes.values():
            self.needs = self.needs.within(terms)
        self._daemon_sets = [(each, each.spec.needs()) for each in around.daemon_sets]
        self._static = {
            name: pods for node, pods in around.static_pods.items() for name in machine_names(node)
        }

    def misses(self, node: NodeTemplate, group: GroupStatus) -> list[Miss]:
        static = next((self._static[e.name] for e in group.machines if e.name in self._static), [])
        taken = [*static, *(each.spec for each in self._daemons_on(node))]
        room = room_beside(node.allocatable, (each.needs() for each in taken))
        found = scheduling.misses(self._own, node, room)
        for claim, terms in self._around.volumes.items():
            found += scheduling.volume_misses(claim, terms, node)
        for port in sorted(self._spec.host_ports() & {p for e in taken for p in e.host_ports()}):
            text = f"a DaemonSet's or a static pod has the host port {port[0]} on each node"
            found.append(Miss(0.5, text, "Use another port"))
        if not _is_regional(group):
            return found
        if _has_nodes(group) and all(each.is_of_zone for each in found):
            return []
        return [each._replace(cure=_REGIONAL) if each.is_of_zone else each for each in found]

    def doubts(self, node: NodeTemplate, group: GroupStatus) -> Iterator[str]:
        """What may yet keep it off a node that it does not miss."""
        yield from self._around.doubts
        yield from _unjudged(self._spec, self._daemons_on(node))
        if not self._around.has_all_neighbours:
            room = room_beside(node.allocatable, (e.spec.needs() for e in self._daemons_on(node)))
            likely = {name: room.get(name, 0) * _LIKELY_FREE for name in ("cpu", "memory")}
            if self.needs.lacking(likely).keys() & likely:
                yield "it needs most of a node, and the DaemonSets cannot be read"
            if self._spec.host_ports():
                yield "it has a host port, and the DaemonSets cannot be read"
        rules = (each for some in self.needs.alternatives() for each in some if each.values)
        if _is_regional(group) and _has_nodes(group) and any(is_zone(e.key) for e in rules):
            yield "it needs a zone, and the autoscaler copies any one node of this regional MIG"
        if any(each.is_outdated for each in group.machines):
            yield "the autoscaler may copy a node that is on an earlier template"

    def _daemons_on(self, node: NodeTemplate) -> list[DaemonSet]:
        return [each for each, needs in self._daemon_sets if needs.admits(node)]


def _unjudged(spec: PodSpec, daemon_sets: Sequence[DaemonSet]) -> Iterator[str]:
    """On a new node, a rule about the node alone can only meet the DaemonSets' pods."""
    if spec.affinity.attractions:
        yield "it has a pod affinity"
    for term in spec.affinity.repulsions:
        selector = term.label_selector
        meets = selector and any(selector.matches(each.labels) for each in daemon_sets)
        if term.topology_key != HOSTNAME_LABEL or meets:
            yield f"it has a pod anti-affinity over {term.topology_key}"
    for key in {each.key for each in spec.needs().spread} - {HOSTNAME_LABEL}:
        yield f"it has a strict spread over {key}"
    if spec.resource_claims:
        yield "it has resource claims, whose devices the protocol does not carry"


def _is_regional(group: GroupStatus) -> bool:
    return group.next_node.labels.get(ZONE_LABEL, "").rpartition("-")[0] == group.zone != ""


def _has_nodes(group: GroupStatus) -> bool:
    return any(each.state is MachineState.RUNNING for each in group.machines)
