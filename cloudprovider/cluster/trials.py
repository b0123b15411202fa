"""Proposes trials: one VM in a group whose node is in doubt, for a pod that fits no group. No I/O.

The planner chooses among the proposals. Whoever then buys the VM, and for whatever reason, its Node
settles the doubt. So a trial is spent once any VM runs in a group that it was proposed for. That
needs no record of who offered what, and so holds across restarts and replicas.

There may be thousands of pods and of groups. So each step asks of a few more pods whether any trial
could help them, and makes proposals for a few of those that it could. Both take turns.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from cloudprovider.cluster.doubts import Candidate
from cloudprovider.cluster.tried import content_of
from cloudprovider.kubernetes.leeway import Assumption
from cloudprovider.kubernetes.scheduling import Needs
from cloudprovider.model import STARTUP_TIME, Certainty, InstanceState, NodeGroup, NodeTemplate
from cloudprovider.planner.facts import Trial

# All guesses.
_PODS_FOR_A_GROUP = 3  # The autoscaler may turn one down, for what only it can see.
_PODS_AT_ONCE = 20
_PAIRS_AT_ONCE = 3000  # Of a pod and a group.
_TURN = 300.0  # Seconds.


class Groups(NamedTuple):
    """The templates are as real nodes have corrected them."""

    candidates: Sequence[Candidate] = ()
    with_room: Sequence[NodeTemplate] = ()
    """Of all the groups that are below their own max."""
    full: Sequence[NodeTemplate] = ()


@dataclass(slots=True)
class _Watch:
    """Of a group for which a trial has been proposed."""

    keys: set[str] = field(default_factory=set)
    running_since: float | None = None


class Proposer:
    """One thread calls it."""

    def __init__(self) -> None:
        self._waiting: Mapping[str, Needs] = {}
        self._pods: dict[str, Needs] = {}
        """One for each of the needs."""
        self._judged: dict[str, tuple[int, bool]] = {}
        """By pod, the earliest first: in which round, and whether a trial could help it."""
        self._round, self._inputs = 0, (Groups(), frozenset[str]())
        self._proposed: tuple[object, list[tuple[str, Trial]]] = None, []
        self._watched: dict[str, _Watch] = {}

    def spent(
        self, groups: Sequence[NodeGroup], keys: Mapping[str, Callable[[], str]], now: float
    ) -> set[str]:
        """The keys of the trials that have had their VM, and of what that VM has confirmed."""
        watched, self._watched, spent = self._watched, {}, set()
        for group in groups:
            if not ((watch := watched.get(group.id)) and group.target_size and group.declaration):
                continue
            content = group.declaration.content
            if any(e.state is InstanceState.RUNNING for e in group.instances):
                watch.running_since = now if watch.running_since is None else watch.running_since
                spent |= {key for key in watch.keys if content_of(key) == content}
                spent.add(keys[group.id]())
            if watch.running_since is None or now < watch.running_since + STARTUP_TIME:
                self._watched[group.id] = watch
        return spent

    def propose(
        self, waiting: Mapping[str, Needs], groups: Groups, tried: Collection[str], now: float
    ) -> list[Trial]:
        """The likeliest first. `waiting` is by the pod's name."""
        self._see(waiting if groups.candidates else {}, groups, frozenset(tried))
        chosen = self._choose(int(now // _TURN))
        if self._proposed[0] != (inputs := (self._round, [*chosen.items()])):
            self._proposed = inputs, self._trials(chosen)
        for key, each in self._proposed[1]:
            self._watched.setdefault(each.group_id, _Watch()).keys.add(key)
        # A trial is under way until its Node has come, even if its pod or its server has gone.
        starting = [
            Trial(each.group_id, each.template, "", is_spent=True)
            for each in groups.candidates
            if each.has_machine
            and (each.group_id in self._watched or (chosen and each.leeway.is_open))
        ]
        return [*(each for _, each in self._proposed[1]), *starting]

    def _see(self, waiting: Mapping[str, Needs], groups: Groups, tried: frozenset[str]) -> None:
        if (groups, tried) != self._inputs:
            self._round += 1
        self._inputs = groups, tried
        if waiting != self._waiting:
            first: dict[Needs, str] = {}
            for name, needs in waiting.items():
                first.setdefault(needs, name)
            before, self._pods = self._pods, {name: needs for needs, name in first.items()}
            same = {name for name, needs in self._pods.items() if before.get(name) == needs}
            new = {name: (-1, False) for name in self._pods if name not in same}
            self._waiting = waiting
            self._judged = new | {name: each for name, each in self._judged.items() if name in same}
        due = (name for name, (at, _) in self._judged.items() if at != self._round)
        for name in list(islice(due, self._pods_at_once())):
            del self._judged[name]
            keys = (key for _, key, _ in self._options(self._pods[name]))
            self._judged[name] = self._round, any(key not in tried for key in keys)

    def _choose(self, turn: int) -> dict[str, Needs]:
        names = [name for name, (_, can_help) in self._judged.items() if can_help]
        names.sort(key=lambda name: hashlib.sha256(f"{turn} {name}".encode()).digest())
        return {
            name: self._pods[name] for name in names[: min(self._pods_at_once(), _PODS_AT_ONCE)]
        }

    def _pods_at_once(self) -> int:
        groups = self._inputs[0]
        # To see whether a pod fits takes a tenth as long as to see whether it might.
        pairs = len(groups.candidates) + (len(groups.with_room) + len(groups.full)) // 10
        return max(_PAIRS_AT_ONCE // max(pairs, 1), 1)

    def _options(self, needs: Needs) -> Iterator[tuple[Candidate, str, Assumption]]:
        groups = self._inputs[0]
        if any(map(needs.fits, groups.with_room)):
            return
        # A full group is the likelier home of a label. But it says nothing for a learned fact.
        has_home = any(map(needs.fits, groups.full))
        for each in groups.candidates:
            is_of_use = not (has_home and each.leeway.is_open) and not needs.fits(each.template)
            if is_of_use and (found := each.assume(needs)):
                yield each, *found

    def _trials(self, pods: Mapping[str, Needs]) -> list[tuple[str, Trial]]:
        """Each with its key."""
        counts, ranked = Counter[str](), []
        for name, needs in pods.items():
            for each, key, assumed in self._options(needs):
                counts[key + each.group_id] += 1
                if counts[key + each.group_id] <= _PODS_FOR_A_GROUP:
                    may_have = " and ".join(assumed.changes)
                    reason = f"pod {name} fits no group, and a node here may have {may_have}"
                    trial = Trial(each.group_id, assumed.node, reason, key in self._inputs[1])
                    ranked.append((_rank(each, assumed), key, trial))
        return [(key, trial) for _, key, trial in sorted(ranked, key=lambda each: each[0])]


def _rank(candidate: Candidate, assumed: Assumption) -> tuple[bool, int, bool, int, float, str]:
    """The likeliest is lowest. A group is often named after its label, as `batch-a` is."""
    wanted = assumed.node.labels.items() - candidate.template.labels.items()
    alike = _words(candidate.name) & _words(" ".join(map(" ".join, wanted)))
    has_no_clue = candidate.template.certainty is Certainty.READ
    is_guess, changes = candidate.leeway.is_open, len(assumed.changes)
    return is_guess, -len(alike), has_no_clue, changes, candidate.price, candidate.group_id


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]{2,}", text.lower()))
