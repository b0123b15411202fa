"""Puts each Node together with the pods that run on it, for replacing nodes. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from cloudprovider.cluster.autoscaler import SCALE_DOWN_FLAGS, Autoscaler, in_common
from cloudprovider.cluster.draining import BoundPod, Budget, Role, blocker_of
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.pods import Terms, shared, with_volumes
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.hosts import Host, Pods, less, taken_by
from cloudprovider.kubernetes.labels import ZONE_LABEL
from cloudprovider.kubernetes.nodes import DRAINING, SCALE_DOWN_DISABLED, is_starting
from cloudprovider.kubernetes.scheduling import Requirement, Workload
from cloudprovider.model import NodeTemplate
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock

_DISABLED = Problem("", f"its annotation {SCALE_DOWN_DISABLED}", "Remove that", code="disabled")
_NEWER = Problem("", f"an unreadable {marks.MARK}", "Remove that annotation", code="unreadable")


class _Made(NamedTuple):
    inputs: object
    movable: frozenset[str]
    """The names of those pods."""
    host: Host


class Hosts:
    """It remembers the last ones, to tell when a node's pods have changed, and to save work."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last: dict[str, _Made] = {}

    def of(
        self,
        nodes: Mapping[str, ClusterNode],
        pods: Mapping[str, BoundPod],
        budgets: Iterable[Budget],
        places: Mapping[str, Terms],
    ) -> dict[str, Host]:
        """By the Node's name. `places` has where each claim's volume can be attached."""
        by_node = defaultdict[str, dict[str, BoundPod]](dict)
        for name, pod in pods.items():
            by_node[pod.node][name] = pod
        by_namespace = defaultdict[str, list[Budget]](list)
        for budget in budgets:
            by_namespace[budget.namespace].append(budget)
        autoscaler = in_common([e.autoscaler for e in pods.values() if e.autoscaler is not None])
        now = self._clock.now()
        age_step = now.timestamp() // 300  # A pod's age alone can lift a blocker.
        before, self._last = self._last, {}
        for name, node in nodes.items():
            own = by_node[name]
            own_budgets = {e.namespace: by_namespace.get(e.namespace, ()) for e in own.values()}
            volumes = {key: places.get(key) for each in own.values() for key in _claims(each)}
            inputs = node, own, own_budgets, volumes, autoscaler, age_step
            if not (last := before.get(name)) or last.inputs != inputs:
                movable = frozenset(key for key, each in own.items() if each.role is Role.MOVABLE)
                blocker = _blocker(node, own, by_namespace, autoscaler, now)
                changed = self._changed(node, own, movable, last)
                last = _Made(
                    inputs, movable, _host(node, own, places, blocker, changed, self._clock)
                )
            self._last[name] = last
        return {name: each.host for name, each in self._last.items()}

    def _changed(
        self,
        node: ClusterNode,
        pods: Mapping[str, BoundPod],
        movable: frozenset[str],
        last: _Made | None,
    ) -> float:
        """At first sight, only what has come shows, and not what has gone."""
        if not last:
            return self._clock.instant(max([node.since, *(pods[key].created for key in movable)]))
        return last.host.changed if movable == last.movable else self._clock.monotonic()


def _claims(pod: BoundPod) -> Iterator[str]:
    return (f"{pod.namespace}/{claim}" for claim in pod.workload.claims)


def _blocker(
    node: ClusterNode,
    pods: Mapping[str, BoundPod],
    budgets: Mapping[str, list[Budget]],
    autoscaler: Autoscaler,
    now: datetime,
) -> Problem | None:
    """A budget comes last, since it may allow more at any moment."""
    if node.annotations.get(SCALE_DOWN_DISABLED) == "true":
        return _DISABLED
    if flags := autoscaler.off.intersection(SCALE_DOWN_FLAGS[: 1 if node.is_ready else 2]):
        return Problem("", f"the autoscaler's --{min(flags)}=false", "Remove that", code="flag")
    if (mark := marks.mark_in(node.annotations)) and not mark.reason:
        return _NEWER
    found = (
        blocker_of(name, pod, budgets.get(pod.namespace, ()), autoscaler, now)
        for name, pod in sorted(pods.items())
    )
    return min(filter(None, found), key=lambda each: each.code == "budget", default=None)


def _host(
    node: ClusterNode,
    pods: Mapping[str, BoundPod],
    places: Mapping[str, Terms],
    blocker: Problem | None,
    changed: float,
    clock: Clock,
) -> Host:
    is_draining = any(each.key == DRAINING for each in node.taints)
    is_unready = not node.is_ready or any(map(is_starting, node.taints))
    is_closed = is_unready or is_draining or node.is_cordoned
    return Host(
        node=NodeTemplate(
            node.name, node.labels, node.taints, node.capacity, node.allocatable, is_closed
        ),
        pods=_movable(node, pods, places),
        own=taken_by(Counter(each.workload for each in pods.values() if each.role is Role.OWN)),
        free=less(node.allocatable, taken_by(Counter(each.workload for each in pods.values()))),
        created=clock.instant(node.created),
        changed=changed,
        blocker=blocker,
        is_requested=marks.is_requested(node.annotations),
        mark=marks.mark_in(node.annotations),
        is_avoided=marks.AVOID in node.taints,
        is_draining=is_draining,
        is_starting=is_unready and not node.is_cordoned,
    )


def _movable(node: ClusterNode, pods: Mapping[str, BoundPod], places: Mapping[str, Terms]) -> Pods:
    own = {name: each.workload for name, each in pods.items() if each.role is Role.MOVABLE}
    sharing = Counter(each.apart for each in own.values())
    zone, found = node.labels.get(ZONE_LABEL), Counter[Workload]()
    for name, workload in with_volumes(own, places).items():
        needs = workload.needs
        if zone and pods[name].is_zonal:
            needs = needs.within(((Requirement(ZONE_LABEL, "In", (zone,)),),))
        # A spread may allow several on a node, as these show.
        found[shared(Workload(needs, workload.apart * (sharing[workload.apart] == 1)))] += 1
    return found
