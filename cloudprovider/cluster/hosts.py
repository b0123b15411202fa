"""Puts each Node together with the pods that run on it, for replacing nodes.

That takes every pod of the cluster. So they are watched only while some node may be replaced.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from cloudprovider.cluster.autoscaler import Autoscaler, in_common
from cloudprovider.cluster.draining import BoundPod, Budget, Role, blocker_of
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.pods import Terms, shared, with_volumes
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.view import BOUND_PODS, DISRUPTION_BUDGETS, VOLUMES, View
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


def is_concerned(node: ClusterNode) -> bool:
    """Someone has asked to replace it, or it has something of ours that may have to go."""
    is_annotated = marks.is_requested(node.annotations) or marks.MARK in node.annotations
    return is_annotated or marks.AVOID in node.taints


class Residents:
    """The views of what runs on the nodes. They last until it is closed. One thread calls it."""

    def __init__(self, session: Session) -> None:
        self._session, self._clock = session, session.clock
        self._pods = View(BOUND_PODS, session)
        self._budgets = View(DISRUPTION_BUDGETS, session)
        self._volumes = View(VOLUMES, session)
        self._views: list[View[Any]] = [self._pods, self._budgets, self._volumes]
        self._last: dict[str, tuple[object, frozenset[str], Host]] = {}
        """By the Node's name: what its host was made from, and the names of its movable pods."""
        self.threads: list[threading.Thread] = []

    def start(self) -> None:
        self.threads = [
            threading.Thread(target=e.run, name="cluster", daemon=True) for e in self._views
        ]
        for thread in self.threads:
            thread.start()

    def read_once(self) -> None:
        for view in self._views:
            view.read_once()

    def close(self) -> None:
        self._session.close()

    def problems(self) -> Iterator[Problem]:
        for view in self._views:
            if problem := view.problem:
                yield problem.at(f"cannot read the {view.noun}")

    def hosts(
        self, nodes: Mapping[str, ClusterNode], ids: Mapping[str, str]
    ) -> dict[str, Host] | None:
        """None unless all is current. `ids` has the instance's id, by the name of each of ours."""
        if not all(each.is_fresh for each in self._views):
            return None
        pods, now = self._pods.objects() or {}, self._clock.now()
        by_node = defaultdict[str, dict[str, BoundPod]](dict)
        for name, pod in pods.items():
            by_node[pod.node][name] = pod
        budgets = defaultdict[str, list[Budget]](list)
        for budget in (self._budgets.objects() or {}).values():
            budgets[budget.namespace].append(budget)
        autoscaler = in_common([each.autoscaler for each in pods.values() if each.autoscaler])
        places = dict((self._volumes.objects() or {}).values())
        before, self._last, found = self._last, {}, {}
        for name, node in nodes.items():
            own = by_node[name]
            concerned = {each.namespace: budgets.get(each.namespace) for each in own.values()}
            volumes = {k: places.get(k) for e in own.values() for k in _claims(e)}
            inputs = node, own, concerned, volumes, autoscaler, now.hour, now.minute // 10
            if not (last := before.get(name)) or last[0] != inputs:
                movable = frozenset(key for key, each in own.items() if each.role is Role.MOVABLE)
                blocker = _blocker(node, own, budgets, autoscaler, now)
                changed = self._changed(node, own, movable, last)
                last = inputs, movable, _host(node, own, places, blocker, changed, self._clock)
            self._last[name], found[ids.get(name, name)] = last, last[2]
        return found

    def _changed(
        self,
        node: ClusterNode,
        pods: Mapping[str, BoundPod],
        movable: frozenset[str],
        last: tuple[object, frozenset[str], Host] | None,
    ) -> float:
        """At first sight, only what has come shows, and not what has gone."""
        if not last:
            return self._clock.instant(max([node.since, *(pods[key].created for key in movable)]))
        return last[2].changed if movable == last[1] else self._clock.monotonic()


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
    sizes, is_closed = (
        (node.capacity, node.allocatable),
        is_unready or is_draining or node.is_cordoned,
    )
    return Host(
        node=NodeTemplate(node.name, node.labels, node.taints, *sizes, unschedulable=is_closed),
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
