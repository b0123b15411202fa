"""Holds each group against the cluster's Nodes. No I/O.

A pass takes the groups and the Nodes as they are. It says what to report of each group, which Nodes
need labels, and which may have outlived their machines.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from cloudprovider.cluster import findings
from cloudprovider.cluster.labels import NodeLabels, Tier, labels_for, missing_labels
from cloudprovider.cluster.learning import Knowledge, LearnedNode, combine, learn, waits_for_gpu
from cloudprovider.cluster.matching import Matches, match
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.templates import Correction, correct
from cloudprovider.kubernetes.observation import Observation
from cloudprovider.model import Declaration, Instance, NodeGroup, NodeState, NodeTemplate
from cloudprovider.status.snapshot import NodeReport

_T = TypeVar("_T")

_STARTUP_TIME = timedelta(minutes=15)  # The autoscaler's own.


@dataclass(frozen=True, slots=True)
class Result:
    observations: Mapping[str, Observation] = field(default_factory=dict)
    reports: Mapping[str, NodeReport] = field(default_factory=dict)
    learned: Knowledge = field(default_factory=dict)
    """What this pass has learned that is new."""
    unlabelled: Sequence[NodeLabels] = ()
    orphans: Sequence[tuple[ClusterNode, str]] = ()
    """Nodes that are not Ready, each with the id of its machine, which has left our groups."""


@dataclass(frozen=True, slots=True)
class _Owner:
    group_id: str
    instance: Instance
    provider_id: str
    """The Node's."""


class Reconciler:
    """One pass at a time."""

    def __init__(self, gpu_label: str, *, label_nodes: bool) -> None:
        self._gpu_label = gpu_label
        self._label_nodes = label_nodes
        self._owners: dict[str, _Owner] = {}
        """By the name of a Node, for as long as that Node exists."""
        self._memo: dict[Hashable, tuple[object, Any]] = {}
        self._last_memo = self._memo

    def run(
        self,
        groups: Sequence[NodeGroup],
        nodes: Mapping[str, ClusterNode],
        known: Knowledge,
        now: datetime,
        *,
        is_fresh: bool,
    ) -> Result:
        """Unless `nodes` is fresh, a Node that it lacks may yet exist."""
        self._last_memo, self._memo = self._memo, {}
        instances = [each for group in groups for each in group.instances]
        matches = match(instances, nodes.values())
        node_ids = self._node_ids(groups, nodes, matches)
        live = {key: each for group in groups for key, each in self._learn(group, matches, known)}
        teachers = _by_content(known) | _by_content(live)
        observations, reports = {}, {}
        unlabelled: list[NodeLabels] = []
        for group in groups:
            ids = node_ids[group.id]
            without_node = NodeState.ABSENT if is_fresh else NodeState.UNREAD
            states = {
                each.id: _state(each, group, matches, ids, now) or without_node
                for each in group.instances
            }
            learned, is_borrowed = self._source(group, live, known, teachers)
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
            observations[group.id] = Observation(ids, states, group.template, correction.template)
            needs_gpu_label = self._gpu_label in group.template.labels and not labels
            reports[group.id] = findings.report(
                group,
                matches,
                states,
                correction,
                learned,
                now,
                is_borrowed=is_borrowed,
                needed_label=self._gpu_label if needs_gpu_label else None,
            )
            if labels:
                unlabelled += missing_labels(group, matches.nodes, labels, self._gpu_label)
        news = {key: each for key, each in live.items() if each != known.get(key)}
        return Result(
            observations, reports, news, unlabelled, self._orphans(instances, nodes, matches)
        )

    def _node_ids(
        self, groups: Sequence[NodeGroup], nodes: Mapping[str, ClusterNode], matches: Matches
    ) -> dict[str, dict[str, str]]:
        """For each group, the instances whose Nodes have other ids than the provider gives."""
        self._owners = {
            name: owner
            for name, owner in self._owners.items()
            if name in nodes and nodes[name].provider_id == owner.provider_id
        }
        present = set()
        found: dict[str, dict[str, str]] = {group.id: {} for group in groups}
        uses = Counter(node.provider_id for node in nodes.values())
        for group in groups:
            for instance in group.instances:
                present.add(instance.id)
                if node := matches.nodes.get(instance.id):
                    self._owners[node.name] = _Owner(group.id, instance, node.provider_id)
                    is_its_own = (
                        uses[node.provider_id] == 1 or node.provider_id == instance.machine_id
                    )
                    if node.provider_id not in ("", instance.id) and is_its_own:
                        found[group.id][instance.id] = node.provider_id
        # The autoscaler may ask again for a deletion that has been carried out.
        for owner in self._owners.values():
            is_renamed = owner.provider_id not in ("", owner.instance.id)
            if is_renamed and owner.instance.id not in present and uses[owner.provider_id] == 1:
                found.get(owner.group_id, {})[owner.instance.id] = owner.provider_id
        return found

    def _learn(
        self, group: NodeGroup, matches: Matches, known: Knowledge
    ) -> Iterator[tuple[tuple[str, str], LearnedNode]]:
        if not (declaration := group.declaration):
            return
        key = group.id, declaration.content
        nodes = [
            (node, each.zone)
            for each in group.instances
            if each.is_current and (node := matches.nodes.get(each.id))
        ]
        arguments = nodes, group.template, declaration, known.get(key)
        if learned := self._once(("learn", group.id), learn, *arguments):
            yield key, learned

    def _source(
        self,
        group: NodeGroup,
        live: Knowledge,
        known: Knowledge,
        teachers: Mapping[str, Sequence[LearnedNode]],
    ) -> tuple[LearnedNode | None, bool]:
        """What the group's own nodes showed, or else its siblings', and whether it is theirs."""
        if not group.declaration:
            return None, False
        content = group.declaration.content
        if own := live.get((group.id, content)) or known.get((group.id, content)):
            return own, False
        if siblings := teachers.get(content):
            return self._once(("combine", content), combine, siblings), True
        return None, False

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

    def _orphans(
        self, instances: Sequence[Instance], nodes: Mapping[str, ClusterNode], matches: Matches
    ) -> list[tuple[ClusterNode, str]]:
        present = {each.machine for each in instances}
        claimed = {node.name for node in matches.nodes.values()}
        claimed.update(node.name for some in matches.candidates.values() for node in some)
        orphans = []
        for node in nodes.values():
            if not node.is_ready and node.name not in claimed:
                owner = self._owners.get(node.name)
                machine = owner.instance.machine if owner else node.machine_id
                if machine and machine not in present:
                    orphans.append((node, machine))
        return orphans

    def _once(self, key: Hashable, function: Callable[..., _T], *arguments: object) -> _T:
        """The last pass's result, if the arguments are the same. Few groups change between two."""
        memo = self._memo.get(key) or self._last_memo.get(key)
        if memo is None or memo[0] != arguments:
            memo = arguments, function(*arguments)
        self._memo[key] = memo
        result: _T = memo[1]
        return result


def _by_content(knowledge: Knowledge) -> dict[str, list[LearnedNode]]:
    found = defaultdict(list)
    for (_, content), learned in sorted(knowledge.items()):
        found[content].append(learned)
    return found


def _state(
    instance: Instance,
    group: NodeGroup,
    matches: Matches,
    node_ids: Mapping[str, str],
    now: datetime,
) -> NodeState | None:
    """None if no Node is known for it."""
    node = matches.nodes.get(instance.id)
    if node is None:
        return NodeState.UNMATCHED if instance.id in matches.candidates else None
    if node.provider_id != node_ids.get(instance.id, instance.id):
        return NodeState.UNMATCHED
    is_young = now - node.created < _STARTUP_TIME
    if is_young and (
        not node.is_ready or (instance.is_current and waits_for_gpu(node, group.template))
    ):
        return NodeState.STARTING
    return NodeState.READY if node.is_ready else NodeState.NOT_READY
