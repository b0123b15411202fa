"""What is not to be tried again yet, after a replacement that was undone."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import Pods
from cloudprovider.kubernetes.marks import Reason
from cloudprovider.planner.prospects import LONGEST_BACKOFF
from cloudprovider.planner.replacing.executor import Replacement, Result
from cloudprovider.planner.replacing.scope import Scope
from cloudprovider.planner.replacing.targets import content_of
from cloudprovider.problems import Problem
from cloudprovider.runtime.damper import doubled

MOST_DUDS = 2
LONG_WAIT = 6 * 3600.0
_SPARE_NODES_GONE = 1800.0  # Three times what the autoscaler takes by default.


class _Duds(NamedTuple):
    machines: int
    time: float
    """Of the last."""


class _Refusal(NamedTuple):
    problem: Problem
    pods: Pods | None
    """It holds until those change. With None, it holds for `until` alone."""
    is_requested: bool
    until: float
    repeats: int


@dataclass(frozen=True, slots=True)
class Setbacks:
    duds: Mapping[str, _Duds] = field(default_factory=dict)
    """By a template's content, the machines in a row that did not become nodes."""
    refusals: Mapping[str, _Refusal] = field(default_factory=dict)
    """By the id of an old node."""
    pause: Problem | None = None
    paused_until: float = -math.inf
    pauses: int = 0
    spare: frozenset[str] = frozenset()
    """The names of the machines that were bought in vain."""
    spare_until: float = -math.inf

    def halted(self, now: float) -> set[str]:
        return {
            k for k, e in self.duds.items() if e.machines >= MOST_DUDS and now < e.time + LONG_WAIT
        }

    def refused(self, scope: Scope) -> dict[str, Problem]:
        """To annotate a node anew is to ask for another try."""
        return {
            key: each.problem
            for key, each in self.refusals.items()
            if (host := scope.hosts.get(key)) and host.is_requested == each.is_requested
            if scope.now.time < each.until or each.pods == host.pods
        }

    def pruned(self, scope: Scope) -> "Setbacks":
        if not (self.duds or self.refusals or self.spare):
            return self
        hosts, contents = scope.hosts, {content_of(e.group, scope) for e in scope.groups.values()}
        names = (each.name for _, each in scope.instances() if scope.now.time < self.spare_until)
        return replace(
            self,
            duds={key: each for key, each in self.duds.items() if key in contents},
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
        worked = {content_of(each.group, scope) for each in job.orders if each.ready}
        duds = {key: each for key, each in self.duds.items() if key not in worked}
        for key, count in Counter(content_of(each, scope) for each in job.duds).items():
            duds[key] = _Duds(count + (duds[key].machines if key in duds else 0), now)
        if not ending:
            return replace(self, duds=duds, pause=None, pauses=0)
        spare = frozenset(e.name for _, e in scope.instances() if e.id in job.bought)
        after = replace(self, duds=duds, spare=spare, spare_until=now + _SPARE_NODES_GONE)
        if ending.code == Result.NOT_TRIED:
            first = scope.facts.first_backoff
            until = now + doubled(first, self.pauses, first * LONGEST_BACKOFF)
            return replace(after, pause=ending, paused_until=until, pauses=self.pauses + 1)
        if ending.code == Result.NO_MACHINES and (job.duds or not job.bought & scope.hosts.keys()):
            return after  # The group's own backoff holds.
        refusals = {key: self._refusal(key, job, ending, scope) for key in job.old}
        return replace(after, refusals={**self.refusals, **refusals})

    def _refusal(self, key: str, job: Replacement, ending: Problem, scope: Scope) -> _Refusal:
        """The same pods would fare no better, so a saving is not tried again until they change."""
        host, last = scope.hosts[key], self.refusals.get(key)
        repeats = last.repeats + 1 if last else 0
        has_stayed = ending.code == Result.PODS_STAYED
        first = 1800.0 if has_stayed or job.bought else 10.0
        is_optional = job.old[key] in (Reason.MOVE_BACK, Reason.CHEAPER)
        pods = host.pods if has_stayed and is_optional else None
        until = scope.now.time + doubled(first, repeats, 4 * LONG_WAIT if first > 10 else 600.0)
        problem = replace(ending, text=f"a wait after its last try, in which {ending.text}")
        return _Refusal(problem, pods, host.is_requested, until, repeats)
