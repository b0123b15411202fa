"""What is not to be tried again yet, after a replacement that has failed."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import Pods
from cloudprovider.kubernetes.marks import Reason
from cloudprovider.model import NodeGroup
from cloudprovider.planner.prospects import LONGEST_BACKOFF
from cloudprovider.planner.replacing.executor import NOT_GROWN, Replacement, Result
from cloudprovider.planner.replacing.scope import Scope
from cloudprovider.problems import Problem
from cloudprovider.runtime.damper import doubled

HALTED = "halted"
MOST_DUDS = 2
LONG_WAIT = 6 * 3600.0
# In seconds, and all guesses.
_PROBATION = 900.0
_AFTER_REFUSAL, _AFTER_CALLING_OFF = (1800.0, 4 * LONG_WAIT), (10.0, 600.0)
"""The first wait, and the longest."""
_SPARE_NODES_GONE = 1800.0  # Three times what the autoscaler takes by default.


class _Count(NamedTuple):
    times: int = 0
    last: float = -math.inf


class _Refusal(NamedTuple):
    problem: Problem
    pods: Pods | None
    """It holds until those change. With None, it holds for `until` alone."""
    is_requested: bool
    until: float
    repeats: int


@dataclass(frozen=True, slots=True)
class Setbacks:
    duds: Mapping[str, _Count] = field(default_factory=dict)
    """By a template's content, the machines in a row that did not become nodes that work."""
    on_probation: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    """By the id of each new node: its content, and until when it must stay Ready."""
    stalls: Mapping[str, _Count] = field(default_factory=dict)
    """By the id of each group that the autoscaler did not grow."""
    refusals: Mapping[str, _Refusal] = field(default_factory=dict)
    """By the id of an old node."""
    spare: frozenset[str] = frozenset()
    """The names of the machines that were bought in vain."""
    spare_until: float = -math.inf

    def is_halted(self, now: float) -> bool:
        return any(_halts(each, now) for each in self.duds.values())

    def obstacle(self, group: NodeGroup, scope: Scope) -> Problem | None:
        """Why nothing is to be bought in it."""
        now, first = scope.now.time, scope.facts.first_backoff
        if self.duds and _halts(self.duds.get(scope.content_of(group), _Count()), now):
            text = "an instance template whose new nodes do not become Ready"
            cure = "Read a new VM's serial console, and give the group a template that works"
            return Problem(group.label, text, cure, code=HALTED)
        times, last = self.stalls.get(group.id, _Count())
        if times and now < last + doubled(first, times - 1, first * LONGEST_BACKOFF):
            return _as_wait(NOT_GROWN)
        return None

    def refused(self, scope: Scope) -> dict[str, Problem]:
        now, hosts = scope.now.time, scope.hosts
        refusals = self.refusals.items()
        return {k: e.problem for k, e in refusals if now < e.until or e.pods == hosts[k].pods}

    def followed(self, scope: Scope) -> "Setbacks":
        """With what has happened since. To annotate a node anew is to ask for another try."""
        if not (self.duds or self.on_probation or self.refusals or self.spare):
            return self
        hosts, now = scope.hosts, scope.now.time
        watched = {key: each for key, each in self.on_probation.items() if key in hosts}
        failed = {key: each[0] for key, each in watched.items() if hosts[key].is_starting}
        passed = {key: each[0] for key, each in watched.items() if now >= each[1]}
        contents = {scope.content_of(each.group) for each in scope.groups.values()}
        duds = {k: e for k, e in self.duds.items() if k in contents and k not in passed.values()}
        names = (each.name for _, each in scope.instances() if now < self.spare_until)
        return replace(
            self,
            duds=_counted(duds, failed.values(), now),
            on_probation={k: e for k, e in watched.items() if k not in failed and k not in passed},
            refusals={
                key: each
                for key, each in self.refusals.items()
                if key in hosts and hosts[key].is_requested == each.is_requested
            },
            spare=self.spare.intersection(names),
        )

    def after(self, job: Replacement, scope: Scope) -> "Setbacks":
        """One that is over."""
        now, ending = scope.now.time, job.ending
        new = {
            k: (scope.content_of(e.group), now + _PROBATION) for e in job.orders for k in e.ready
        }
        grown = {each.group.id for each in job.orders if each.bought}
        stalled = {each.group.id for each in job.orders if each.unbought and ending is NOT_GROWN}
        after = replace(
            self,
            duds=_counted(self.duds, map(scope.content_of, job.duds), now),
            on_probation={**self.on_probation, **new},
            stalls=_counted({k: e for k, e in self.stalls.items() if k not in grown}, stalled, now),
        )
        if not ending:
            return after
        if not job.kept:
            spare = frozenset(e.name for _, e in scope.instances() if e.id in job.bought)
            after = replace(after, spare=spare, spare_until=now + _SPARE_NODES_GONE)
        if ending is NOT_GROWN or (ending.code == Result.NO_MACHINES and not new):
            return after  # What holds for the group is enough.
        refusals = {k: self._refusal(k, job, ending, scope) for k in job.old if k not in job.kept}
        return replace(after, refusals={**self.refusals, **refusals})

    def _refusal(self, key: str, job: Replacement, ending: Problem, scope: Scope) -> _Refusal:
        """The same pods would fare no better, so a saving is not tried again until they change."""
        host, last = scope.hosts[key], self.refusals.get(key)
        repeats = last.repeats + 1 if last else 0
        has_stayed = ending.code == Result.PODS_STAYED
        is_dear = has_stayed or ending.code == Result.NO_MACHINES
        first, longest = _AFTER_REFUSAL if is_dear else _AFTER_CALLING_OFF
        is_optional = job.old[key] in (Reason.MOVE_BACK, Reason.CHEAPER)
        pods = host.pods if has_stayed and is_optional else None
        until = scope.now.time + doubled(first, repeats, longest)
        return _Refusal(_as_wait(ending), pods, host.is_requested, until, repeats)


def _halts(duds: _Count, now: float) -> bool:
    return duds.times >= MOST_DUDS and now < duds.last + LONG_WAIT


def _counted(counts: Mapping[str, _Count], keys: Iterable[str], now: float) -> dict[str, _Count]:
    found = dict(counts)
    for key in keys:
        found[key] = _Count(found.get(key, _Count()).times + 1, now)
    return found


def _as_wait(ending: Problem) -> Problem:
    return replace(ending, text=f"a wait after the last try, in which {ending.text}")
