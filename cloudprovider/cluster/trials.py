"""Proposes trials: one VM in a group whose node is in doubt, for a pod that fits no group. No I/O.

The planner chooses among the proposals. Whoever then buys the VM, and for whatever reason, its Node
settles the doubt. So a trial is spent once any VM runs in a group that it was proposed for. That
needs no record of who offered what, and so holds across restarts and replicas.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from cloudprovider.cluster.learning import LearnedNode
from cloudprovider.cluster.templates import placed
from cloudprovider.kubernetes.leeway import Leeway
from cloudprovider.kubernetes.scheduling import Needs
from cloudprovider.model import Certainty, InstanceState, NodeGroup, NodeTemplate
from cloudprovider.planner.facts import Trial

# All guesses.
_PODS_FOR_A_GROUP = 3  # The autoscaler may turn one down, for what only it can see.
_MOST_GROUPS_FOR_A_POD = 20
_MOST_COMPARISONS = 50_000  # In one step. Pods that are left over come in the next.


class Candidate(NamedTuple):
    """A group that has no node to go by, and whose template may be wrong."""

    group_id: str
    name: str
    price: float
    template: NodeTemplate
    leeways: Sequence[tuple[str, Leeway]]
    """Each under the key of its trial, the narrowest first."""


class _Proposal(NamedTuple):
    rank: tuple[float, ...]
    """The likeliest is lowest."""
    group_id: str
    key: str
    template: NodeTemplate
    changes: Sequence[str]


def candidate_of(
    group: NodeGroup, template: NodeTemplate, learned: LearnedNode | None
) -> Candidate | None:
    """`template` is the group's own, once `learned` has corrected it."""
    if not (declaration := group.declaration):
        return None
    key = declaration.content
    if learned:
        leeway = _back_to(group.template, template)
        # A controller may have set these. The next node's having them too is a trial of its own.
        later = {
            each.key: (*leeway.labels.get(each.key, ()), placed(each.value, declaration))
            for each in learned.changes
            if each.kind == "label" and each.key not in declaration.remove_labels
        }
        wider = replace(leeway, labels={**leeway.labels, **later})
        leeways = [(key, leeway), *[(f"{key}.later", wider)] * bool(later)]
    elif template.certainty is Certainty.UNSURE or not declaration.has_boot_data:
        machine_type = group.offering.machine_type if group.offering else ""
        leeway = Leeway.unsure(declaration.doubted, declaration.zone, machine_type)
        leeways = [(key, replace(leeway, labels=dict.fromkeys(declaration.remove_labels, ())))]
    else:
        return None
    return Candidate(group.id, group.name, group.hourly_price, template, leeways)


def _back_to(predicted: NodeTemplate, learned: NodeTemplate) -> Leeway:
    """Each thing that was learned may be as it was predicted."""
    keys = predicted.labels.keys() | learned.labels.keys()
    return Leeway(
        labels={key: (predicted.labels.get(key),) for key in keys},
        doubted=frozenset(each.key for each in learned.taints if each not in predicted.taints),
        resources=predicted.allocatable,
    )


class Proposer:
    """One thread calls it."""

    def __init__(self) -> None:
        self._inputs: object = None
        self._by_needs: dict[Needs, list[_Proposal]] = {}
        self._watched: dict[str, set[str]] = {}
        """By group id, the keys of the trials that its next VM spends."""

    def spent(self, groups: Sequence[NodeGroup]) -> set[str]:
        """The keys of the trials that have had their VM since they were proposed."""
        watched, self._watched, spent = self._watched, {}, set()
        for group in (each for each in groups if each.id in watched):
            if any(e.state is InstanceState.RUNNING and e.is_current for e in group.instances):
                content = group.declaration.content if group.declaration else ""
                spent |= {key for key in watched[group.id] if key.partition(".")[0] == content}
            elif group.target_size:
                self._watched[group.id] = watched[group.id]
        return spent

    def propose(
        self,
        waiting: Mapping[str, Needs],
        candidates: Sequence[Candidate],
        templates: Sequence[NodeTemplate],
        tried: Collection[str],
    ) -> list[Trial]:
        """The likeliest first. `waiting` is by the pod's name. `templates` has every group's."""
        pods: dict[Needs, str] = {}
        for name, needs in waiting.items() if candidates else ():
            pods.setdefault(needs, name)
        inputs = candidates, templates, frozenset(tried)
        known = self._by_needs if inputs == self._inputs else {}
        self._inputs, self._by_needs = inputs, {each: known[each] for each in pods if each in known}
        new = [each for each in pods if each not in known]
        for needs in new[: max(_MOST_COMPARISONS // max(len(templates), 1), 1)]:
            fits = any(map(needs.fits, templates))
            found = [] if fits else [p for each in candidates for p in _proposals(needs, each)]
            found.sort(key=lambda each: (each.key in tried, each[:2]))
            self._by_needs[needs] = found[:_MOST_GROUPS_FOR_A_POD]
        return list(self._trials(pods, tried))

    def _trials(self, pods: Mapping[Needs, str], tried: Collection[str]) -> Iterator[Trial]:
        pairs = ((each, pods[needs]) for needs, some in self._by_needs.items() for each in some)
        counts = Counter[tuple[str, str]]()
        for each, pod in sorted(pairs, key=lambda pair: (pair[0][:2], pair[1])):
            counts[each.group_id, each.key] += 1
            if counts[each.group_id, each.key] <= _PODS_FOR_A_GROUP:
                self._watched.setdefault(each.group_id, set()).add(each.key)
                may_have = " and ".join(each.changes)
                reason = f"pod {pod} fits no group, and a node here may have {may_have}"
                yield Trial(each.group_id, each.template, reason, is_spent=each.key in tried)


def _proposals(needs: Needs, candidate: Candidate) -> Iterator[_Proposal]:
    for key, leeway in candidate.leeways:
        if assumed := leeway.assume(needs, candidate.template):
            # A group is often named after its label, as `batch-a` is after `pool=batch`.
            wanted = assumed.node.labels.items() - candidate.template.labels.items()
            alike = _words(candidate.name) & {w for pair in wanted for w in _words(" ".join(pair))}
            is_blind = candidate.template.certainty is Certainty.READ
            rank = leeway.is_open, -len(alike), is_blind, len(assumed.changes), candidate.price
            yield _Proposal(rank, candidate.group_id, key, *assumed)
            return


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]{2,}", text.lower()))
