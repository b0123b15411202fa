"""Holds each group's template against its Nodes. No I/O.

A pass takes the groups with their Nodes, as `membership` has matched them. It says what is learned,
what to report of each group, which Nodes need labels, and where a trial could tell more.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from cloudprovider.cluster.changes import is_settled, is_young
from cloudprovider.cluster.doubts import candidate_of, key_of
from cloudprovider.cluster.labels import NodeLabels, Tier, labels_for, missing_labels
from cloudprovider.cluster.learning import (
    Knowledge,
    LearnedNode,
    combine,
    is_typical,
    learn,
    waits_for_gpu,
)
from cloudprovider.cluster.membership import Roster
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.templates import Correction, correct
from cloudprovider.cluster.trials import Groups
from cloudprovider.kubernetes.nodes import DRAINING
from cloudprovider.kubernetes.observation import NodeReport, Observation
from cloudprovider.model import (
    Declaration,
    Instance,
    InstanceState,
    NodeGroup,
    NodeState,
    NodeTemplate,
)
from cloudprovider.problems import Problem

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Result:
    observations: Mapping[str, Observation] = field(default_factory=dict)
    reports: Mapping[str, NodeReport] = field(default_factory=dict)
    learned: Knowledge = field(default_factory=dict)
    """What this pass has learned that is new."""
    unlabelled: Sequence[NodeLabels] = ()
    trial_keys: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    """Each gives the key for what is now known of a group. Few are ever asked for."""
    for_trials: Groups = field(default_factory=Groups)


class Reconciler:
    """One pass at a time."""

    def __init__(self, gpu_label: str, *, label_nodes: bool | None) -> None:
        """`label_nodes` is as in the settings."""
        self._gpu_label = gpu_label
        self._label_nodes = label_nodes
        self._memo: dict[Hashable, tuple[object, Any]] = {}
        self._last_memo = self._memo
        self._began: datetime | None = None
        self._arrived: dict[str, ClusterNode] = {}
        """The young nodes that have taught what they joined with."""

    def run(
        self,
        roster: Roster,
        known: Knowledge,
        now: datetime,
        *,
        is_fresh: bool,
        outdated_ids: Collection[str] = (),
    ) -> Result:
        """Unless the view is fresh, a Node that it lacks may yet exist."""
        self._last_memo, self._memo = self._memo, {}
        self._began = self._began or now.replace(microsecond=0)
        self._arrived = {key: each for key, each in self._arrived.items() if is_young(each, now)}
        groups = roster.groups
        nodes = {key: node for key, node in roster.proved.items() if node.is_ready is not None}
        live = {
            key: each for group in groups for key, each in self._learn(group, nodes, known, now)
        }
        latest, teachers = {**known, **live}, _by_content(known) | _by_content(live)
        observations, reports = {}, {}
        unlabelled: list[NodeLabels] = []
        candidates, templates = [], {}
        keys: dict[str, Callable[[], str]] = {}
        for group in groups:
            learned, is_borrowed = None, False
            if group.declaration:
                content = group.declaration.content
                learned = latest.get((group.id, content))
                if is_borrowed := not learned and content in teachers:
                    learned = self._once(("combine", content), combine, teachers[content])
            correction, labels = self._once(
                ("template", group.id),
                self._template,
                group.name,
                Tier.of(group),
                group.template,
                group.declaration,
                learned,
                is_borrowed,
            )
            observations[group.id] = _observe(
                group, correction.template, roster, nodes, now, is_fresh
            )
            templates[group.id] = correction.template
            keys[group.id] = partial(key_of, *(arguments := (group, correction.template, learned)))
            if not group.base and _has_only_newcomers(group, nodes, now):
                candidates.append(self._once(("trial", group.id), candidate_of, *arguments))
            has_gpu = self._gpu_label in group.template.labels
            # A sibling's nodes are reported with the sibling.
            own = Correction(group.template) if is_borrowed else correction
            warnings = tuple(replace(each, subject=group.label) for each in own.differences)
            details = tuple(replace(each, subject=group.label) for each in own.oversized)
            if has_gpu and not labels:
                details += tuple(_without_gpu_label(group, nodes, self._gpu_label))
            reports[group.id] = NodeReport(warnings, details, learned.node if learned else "")
            if self._label_nodes is not False:
                unlabelled += missing_labels(group, nodes, labels, self._gpu_label, outdated_ids)
        news = {key: each for key, each in live.items() if each != known.get(key)}
        for_trials = Groups(
            list(filter(None, candidates)),
            with_room=[templates[e.id] for e in groups if e.target_size < e.max_size],
            full=[templates[e.id] for e in groups if e.target_size >= e.max_size],
        )
        return Result(observations, reports, news, unlabelled, keys, for_trials)

    def _learn(
        self, group: NodeGroup, matched: Mapping[str, ClusterNode], known: Knowledge, now: datetime
    ) -> Iterator[tuple[tuple[str, str], LearnedNode]]:
        if not (declaration := group.declaration):
            return
        key = group.id, declaration.content
        nodes = [
            (node, each.zone)
            for each in group.instances
            if each.is_current and (node := matched.get(each.id)) and is_typical(node)
        ]
        previous, young = known.get(key), [node for node, _ in nodes if is_young(node, now)]
        # One that came before this server did may have changed since, and may have taught already.
        since = min(filter(None, (self._began, previous.newest if previous else None)))
        arrivals = {
            node.name
            for node in young
            if (node.created > since or node.created == self._began)
            and not ((seen := self._arrived.get(node.name)) and seen.created == node.created)
        }
        self._arrived |= {node.name: node for node in young}
        ages = len(young), sum(is_settled(node, now) for node in young)
        arguments = nodes, arrivals, group.template, declaration, previous
        if learned := self._once(("learn", group.id, ages), partial(learn, now=now), *arguments):
            yield key, learned

    def _template(
        self,
        name: str,
        tier: Tier,
        predicted: NodeTemplate,
        declaration: Declaration | None,
        learned: LearnedNode | None,
        is_borrowed: bool,
    ) -> tuple[Correction, Mapping[str, str]]:
        """With our own labels, which are also returned by themselves."""
        correction = Correction(predicted)
        if declaration and learned:
            correction = correct(
                predicted, declaration, learned, self._gpu_label, is_borrowed=is_borrowed
            )
        if not declaration or not self._label_nodes:
            return correction, {}
        labels, template = labels_for(name, predicted, declaration, tier), correction.template
        template = replace(template, labels={**template.labels, **labels})
        return replace(correction, template=template), labels

    def _once(self, key: Hashable, function: Callable[..., _T], *arguments: object) -> _T:
        """The last pass's result, if the arguments are the same. Few groups change between two."""
        memo = self._memo.get(key) or self._last_memo.get(key)
        if memo is None or memo[0] != arguments:
            memo = arguments, function(*arguments)
        self._memo[key] = memo
        result: _T = memo[1]
        return result


def _observe(
    group: NodeGroup,
    corrected: NodeTemplate,
    roster: Roster,
    nodes: Mapping[str, ClusterNode],
    now: datetime,
    is_fresh: bool,
) -> Observation:
    without_node = NodeState.ABSENT if is_fresh else NodeState.UNREAD
    states = {e.id: _state(e, group, roster, now) or without_node for e in group.instances}
    cordoned = frozenset(key for key in states if key in nodes and nodes[key].is_cordoned)
    draining = frozenset(k for k in cordoned if any(t.key == DRAINING for t in nodes[k].taints))
    return Observation(states, group.template, corrected, cordoned, draining, is_fresh)


def _by_content(knowledge: Knowledge) -> dict[str, list[LearnedNode]]:
    found = defaultdict(list)
    for (_, content), learned in sorted(knowledge.items()):
        found[content].append(learned)
    return found


def _has_only_newcomers(group: NodeGroup, nodes: Mapping[str, ClusterNode], now: datetime) -> bool:
    """Or no machine at all. With any other, the autoscaler goes by a real node and not by ours."""
    return all(
        each.state is not InstanceState.RUNNING or each.is_current
        if (node := nodes.get(each.id)) is None
        else is_young(node, now) and not (is_typical(node) or node.is_cordoned)
        for each in group.instances
        if each.state is not InstanceState.DELETING
    )


def _without_gpu_label(
    group: NodeGroup, nodes: Mapping[str, ClusterNode], label: str
) -> Iterator[Problem]:
    running = (e for e in group.instances if e.state is InstanceState.RUNNING and e.is_current)
    own = filter(None, (nodes.get(each.id) for each in running))
    if bare := [each.name for each in own if label not in each.labels]:
        text = (
            f"{len(bare)} of its nodes, such as {bare[0]}, lack the GPU label {label}, so "
            "the autoscaler buys more while their drivers install"
        )
        cure = "A server adds it, unless cluster.label_nodes is false. Or correct gce.gpu_label"
        yield Problem(group.label, text, cure, code="no_gpu_label")


def _state(instance: Instance, group: NodeGroup, roster: Roster, now: datetime) -> NodeState | None:
    """None if no Node is known for it."""
    node = roster.matches.nodes.get(instance.id)
    if node is None:
        has_booted = instance.state is not InstanceState.CREATING
        return (
            NodeState.UNMATCHED if has_booted and instance.id in roster.matches.candidates else None
        )
    if node.provider_id != roster.ties[group.id].node_ids.get(instance.id, instance.id):
        return NodeState.UNMATCHED
    if node.is_ready is None:
        return NodeState.UNREAD
    if is_young(node, now) and (
        not node.is_ready or (instance.is_current and waits_for_gpu(node, group.template))
    ):
        return NodeState.STARTING
    return NodeState.READY if node.is_ready else NodeState.NOT_READY
