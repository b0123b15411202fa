"""Moves one pool's nodes to its better groups, a few at a time.

The autoscaler never adds a node in order to remove one. So each try leads it through both halves:

1. A raised minimum makes it grow the better group.
2. Once those nodes are ready, a raised utilization threshold makes it drain the worse group's
   nodes, if their pods fit elsewhere. The minimum stays, or it would remove the empty nodes first.

Dropping both undoes a try: the autoscaler then removes whatever stayed empty.

The second half also runs alone, which buys nothing and *fills* the room that better groups have.
It does so after each move, before more is bought. And since nothing is stored and a restart may
come between the two halves, a pool begins with it.
"""

import enum
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cloudprovider.model import InstanceState, NodeState
from cloudprovider.planner import moves
from cloudprovider.planner.facts import Facts, Failure, Pool
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Floor, Source
from cloudprovider.planner.moves import Kind, Movable, Move, better_than, worse_than
from cloudprovider.planner.room import Room
from cloudprovider.runtime.damper import doubled
from cloudprovider.runtime.words import counted

_MOST_NEW = 3
_LONGEST_WAIT = 8  # Times the period.
_SPARE_NODES_GONE = 1800.0  # Three times what the autoscaler takes by default.


class _Patience(NamedTuple):
    """The autoscaler acts only in its loops, so a short period still leaves it enough of them."""

    seconds: float
    loops: int


_ONE_STEP = _Patience(900.0, 45)  # It takes 5 minutes to look again at a node it could not drain.
_FILL_AT_START = _Patience(300.0, 12)
_FILL_AFTER_MOVE = _Patience(60.0, 5)


class Result(enum.StrEnum):
    MOVED = "moved"
    NO_MACHINES = "no_machines"
    PODS_STAYED = "pods_stayed"
    NOT_TRIED = "not_tried"


_WHY = {
    Result.NO_MACHINES: "its new nodes did not come",
    Result.PODS_STAYED: "the autoscaler did not drain the old nodes, and its log says why",
    Result.NOT_TRIED: "the autoscaler did not grow it. It may be backed off, or the autoscaler "
    "may lack --enforce-node-group-min-size",
}


class _Moment(NamedTuple):
    time: float
    loops: int


class _Try(NamedTuple):
    move: Move
    old: frozenset[str]
    """The source's machines at its start."""
    known: frozenset[str]
    """The target's."""
    size: int
    """The target's at its start."""
    failure: Failure | None
    """The target's latest, when last looked at."""
    arriving: int
    since: _Moment
    """Of its last progress."""
    bought: frozenset[str] = frozenset()
    """With those that have failed or gone."""
    ready_at: float = math.inf
    gone: int = 0


class _Fill(NamedTuple):
    patience: _Patience
    since: _Moment | None = None
    """Of its last progress. None until the autoscaler calls this replica."""
    left: int = 0
    """The worse groups' nodes."""


@dataclass(slots=True)
class Moving:
    """What is remembered of one pool. Only a copy is ever changed."""

    attempt: _Try | None = None
    fill: _Fill | None = field(default=_Fill(_FILL_AT_START))
    state: str = ""
    """What it is doing, in words."""
    results: Mapping[Result, int] = field(default_factory=lambda: dict.fromkeys(Result, 0))
    last_try_at: float = -math.inf
    failed_tries: int = 0
    failed_at: Mapping[str, float] = field(default_factory=dict)
    """By target."""
    spare: frozenset[str] = frozenset()
    """The machines that the last try bought in vain."""
    first_seen: Mapping[str, float] = field(default_factory=dict)


class Step:
    """One step of one pool. `room` is what its max and its floors leave."""

    def __init__(
        self,
        pool: Pool,
        groups: Sequence[GroupPlan],
        room: Room,
        before: Moving,
        facts: Facts,
        now: float,
    ) -> None:
        assert pool.move_back
        self.moving = replace(before, state="")
        self.lines: list[tuple[int, str]] = []
        """For the log, each with its level."""
        self._pool, self._period, self._room = pool.name, pool.move_back, room
        self._groups = {each.group.id: each for each in groups}
        self._kinds = {each.group.id: Kind.of(each.group) for each in groups}
        self._is_called = facts.is_called(now)
        self._now = _Moment(now, facts.loops)

    def run(self) -> list[GroupPlan]:
        """The groups that it steers."""
        moving, now = self.moving, self._now.time
        names = (each.name for plan in self._groups.values() for each in plan.group.instances)
        moving.first_seen = {name: moving.first_seen.get(name, now) for name in names}
        is_recent = now - moving.last_try_at < _SPARE_NODES_GONE
        moving.spare = moving.spare.intersection(moving.first_seen if is_recent else ())
        if not self._is_called:  # The other replica may be in the middle of a move.
            moving.attempt, moving.fill = None, _Fill(_FILL_AT_START)
        if moving.attempt:
            self._advance(moving.attempt)
        if moving.fill and (steered := self._fill(moving.fill)):
            return steered
        if not moving.attempt and not moving.fill:
            self._begin()
        return list(self._steer(moving.attempt)) if moving.attempt else []

    def _fill(self, fill: _Fill) -> list[GroupPlan]:
        groups, kinds = self._groups, self._kinds
        sources = [key for key, plan in groups.items() if self._movable(plan)]
        targets = [key for key, plan in groups.items() if plan.expected]
        worst_first = sorted({kinds[key] for key in sources}, reverse=True)
        best_first = sorted({kinds[key] for key in targets})
        better = {new for new in best_first if any(worse_than(new, worst_first))}
        worse = {old for old in worst_first if any(better_than(old, best_first))}
        sources = [key for key in sources if kinds[key] in worse]
        if self._is_called:
            left = sum(groups[key].running for key in sources)
            since = self._now if left < fill.left or not fill.since else fill.since
            is_over = not sources or self._is_over(fill.patience, since)
            self.moving.fill = None if is_over else _Fill(fill.patience, since, left)
        if not (sources and self.moving.fill):
            return []
        self.moving.state = "filling the room that its better groups have"
        steered = {key: _draining(groups[key], self._pause) for key in sources}
        for key in (key for key in targets if kinds[key] in better):
            plan = steered.get(key, groups[key])
            steered[key] = self._held(plan, plan.expected + len(plan.unusable))
        return list(steered.values())

    def _begin(self) -> None:
        moving, groups, kinds = self.moving, self._groups, self._kinds
        # A node that is younger than the period may be for a short burst, and go by itself.
        seen_by = self._now.time - self._period
        movable = {k: m for k, plan in groups.items() if (m := self._movable(plan, seen_by))}
        most_new = 1 if moving.failed_tries else _MOST_NEW
        move = moves.best(groups, kinds, movable, moving.failed_at, most_new, self._room)
        if move and (moving.spare or self._now.time - moving.last_try_at < self._wait):
            moving.state = "waiting after a try that failed"
        elif move:
            source, target = groups[move.source], groups[move.target]
            known = frozenset(each.name for each in target.group.instances)
            size, failure = target.limits.size, target.health.facts.failure
            moving.attempt = _Try(
                move, _staying(source), known, size, failure, move.arriving, self._now
            )
            self._log(logging.INFO, f"moving {self._words(move)}")
        elif moving.failed_tries:
            worst_first = sorted({kinds[k] for k in groups if groups[k].running}, reverse=True)
            if not any(any(worse_than(new, worst_first)) for new in set(kinds.values())):
                moving.failed_tries = 0

    def _advance(self, attempt: _Try) -> None:
        move = attempt.move
        if move.source not in self._groups or move.target not in self._groups:
            self.moving.attempt = None
            return
        source, target = self._groups[move.source], self._groups[move.target]
        bought = {each.name for each in target.group.instances} - attempt.known
        new, gone = _staying(target) - attempt.known, len(attempt.old - _staying(source))
        attempt = attempt._replace(bought=attempt.bought | bought)
        if gone > attempt.gone:
            attempt = attempt._replace(gone=gone, since=self._now)
        result = None
        if attempt.ready_at == math.inf:
            attempt, result = self._await_nodes(attempt, target, new)
        elif self._is_over(_ONE_STEP, attempt.since):
            result = Result.PODS_STAYED
        self.moving.attempt = attempt
        if new and gone >= max(move.leaving * attempt.arriving // move.arriving, 1):
            self._end(move, Result.MOVED, new)
        elif result:
            self._end(move, result, new)
        elif not self._has_reason(attempt, source, target):
            self.moving.attempt = None
            if attempt.bought:
                self._back_off(move, new, is_failure=True)
            self._log(logging.INFO, f"the move to {target.group.name} is no longer worth making")

    def _await_nodes(
        self, attempt: _Try, target: GroupPlan, new: frozenset[str]
    ) -> tuple[_Try, Result | None]:
        if (failure := target.health.facts.failure) != attempt.failure:
            attempt = attempt._replace(failure=failure, arriving=min(attempt.arriving, len(new)))
        if not attempt.arriving:
            return attempt, Result.NO_MACHINES
        arrived = (e for e in target.group.instances if e.name in new)
        states = [each.node for each in arrived if each.state is InstanceState.RUNNING]
        unseen = states.count(NodeState.UNKNOWN) + states.count(NodeState.UNREAD)
        if states.count(NodeState.READY) + unseen >= attempt.arriving:
            # A drain that is judged before the new node is Ready is not judged again for minutes.
            ready_at = self._now.time + (self._pause if unseen else 0)
            return attempt._replace(ready_at=ready_at, since=self._now), None
        if not new and self._is_over(_ONE_STEP, attempt.since):
            return attempt, Result.NOT_TRIED
        is_late = self._now.time - attempt.since.time >= target.health.provision_time
        return attempt, Result.NO_MACHINES if is_late else None

    def _has_reason(self, attempt: _Try, source: GroupPlan, target: GroupPlan) -> bool:
        """Until something is bought, all the nodes that it is for must still be there to move."""
        move, movable = attempt.move, self._movable(source)
        least = 1 if attempt.bought else move.leaving
        is_better = self._kinds[move.target].is_better(self._kinds[move.source])
        has_nodes = movable is not None and movable.with_the_floor >= least
        # Its own machines may have taken the last of a quota, which makes the target risky.
        is_open = not target.group.hold if attempt.bought else moves.can_receive(target)
        return is_better and has_nodes and is_open

    def _end(self, move: Move, result: Result, new: frozenset[str]) -> None:
        moving = self.moving
        source, target = (self._groups[key].group.name for key in (move.source, move.target))
        moving.attempt = None
        moving.results = {**moving.results, result: moving.results[result] + 1}
        if result is Result.MOVED:
            moving.failed_tries, moving.last_try_at, moving.spare = 0, -math.inf, frozenset()
            moving.failed_at = {k: time for k, time in moving.failed_at.items() if k != move.target}
            moving.fill = _Fill(_FILL_AFTER_MOVE)
            self._log(logging.INFO, f"has moved nodes from {source} to {target}")
            return
        self._back_off(move, new, is_failure=result is not Result.NOT_TRIED)
        text = f"the move to {target} is undone, and the next try is in {self._wait:g}s or more"
        self._log(logging.WARNING, f"{text}: {_WHY[result]}")

    def _back_off(self, move: Move, spare: frozenset[str], *, is_failure: bool) -> None:
        moving = self.moving
        moving.failed_tries += is_failure
        moving.last_try_at, moving.spare = self._now.time, spare
        moving.failed_at = {**moving.failed_at, move.target: self._now.time}

    def _steer(self, attempt: _Try) -> Iterator[GroupPlan]:
        move = attempt.move
        self.moving.state = f"moving {self._words(move)}"
        target = self._groups[move.target]
        # A machine that the target loses meanwhile is not bought again.
        to_buy = max(min(move.arriving - len(attempt.bought), self._room.of(target.group)), 0)
        size = min(attempt.size + attempt.arriving, target.limits.size + int(to_buy))
        yield self._held(target, size)
        if self._now.time >= attempt.ready_at:
            yield _draining(self._groups[move.source], self._pause)

    def _movable(self, plan: GroupPlan, seen_by: float = math.inf) -> Movable | None:
        if not (running := plan.running):
            return None
        old, first_seen = running, self.moving.first_seen
        if seen_by < math.inf:
            old = sum(
                each.state is InstanceState.RUNNING and first_seen[each.name] <= seen_by
                for each in plan.group.instances
            )
        own = max(plan.limits.minimum_without(Source.POOL_MIN), plan.group.supply.prepaid)
        if (with_the_floor := min(old, running - own)) <= 0:
            return None
        return Movable(max(min(with_the_floor, running - plan.limits.minimum), 0), with_the_floor)

    def _held(self, plan: GroupPlan, size: int) -> GroupPlan:
        reason = f"pool {self._pool}: {self.moving.state}"
        return plan.bounded(Floor(size, reason, Source.MOVE_BACK))

    def _is_over(self, patience: _Patience, since: _Moment) -> bool:
        elapsed, loops = self._now.time - since.time, self._now.loops - since.loops
        return elapsed >= patience.seconds or (elapsed >= self._period and loops >= patience.loops)

    def _words(self, move: Move) -> str:
        source, target = (self._groups[key].group.name for key in (move.source, move.target))
        return f"{counted(move.leaving, 'node')} of {source} to {move.arriving} of {target}"

    def _log(self, level: int, text: str) -> None:
        self.lines.append((level, f"pool {self._pool}: {text}"))

    @property
    def _wait(self) -> float:
        return doubled(self._period, self.moving.failed_tries, self._period * _LONGEST_WAIT)

    @property
    def _pause(self) -> float:
        return min(self._period / 4, 60.0)


def _staying(plan: GroupPlan) -> frozenset[str]:
    instances = plan.group.instances
    return frozenset(
        e.name for e in instances if e.state is not InstanceState.DELETING and not e.failure
    )


def _draining(plan: GroupPlan, pause: float) -> GroupPlan:
    # Both sets of nodes are paid for meanwhile, so the usual ten minutes are too long.
    # A threshold of 1 would spare a full node: before 1.32.6, usage had to be below it.
    options = replace(
        plan.options,
        scale_down_utilization_threshold=2.0,
        scale_down_gpu_utilization_threshold=2.0,
        scale_down_unneeded_time=pause,
    )
    return plan._replace(options=options)
