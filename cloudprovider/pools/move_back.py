"""Moves one pool's nodes to its better groups, a few at a time. No I/O.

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
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cloudprovider.fleet import GroupStatus
from cloudprovider.limits import Floor, Source
from cloudprovider.model import GroupOptions, InstanceState, NodeGroup, NodeState
from cloudprovider.pools.moves import Movable, Move, is_better, possible_moves
from cloudprovider.pools.pool import expected, running
from cloudprovider.runtime.words import counted

log = logging.getLogger(__name__)

_MOST_NEW = 3
_LONGEST_WAIT = 8  # Times the period.
_PROVISION_TIME = 900.0  # The autoscaler's default.
_SPARE_NODES_GONE = 1800.0  # Three times what the autoscaler takes by default.
_SILENCE = 300.0  # With no loop for this long, the autoscaler is using another replica.


class Moment(NamedTuple):
    time: float
    loops: int


class _Limit(NamedTuple):
    """The autoscaler acts only in its loops, so a short period still leaves it enough of them."""

    seconds: float
    loops: int

    def is_over(self, since: Moment, now: Moment, period: float) -> bool:
        elapsed = now.time - since.time
        return elapsed >= self.seconds or (
            elapsed >= period and now.loops - since.loops >= self.loops
        )


_ONE_STEP = _Limit(900.0, 45)  # It takes 5 minutes to look again at a node that it could not drain.
_FILL_AT_START = _Limit(300.0, 12)
_FILL_AFTER_MOVE = _Limit(60.0, 5)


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


@dataclass(frozen=True, slots=True)
class Steering:
    """What the autoscaler is to be told, by group id."""

    floors: Mapping[str, Floor] = field(default_factory=dict)
    options: Mapping[str, GroupOptions] = field(default_factory=dict)


@dataclass(slots=True)
class _Try:
    move: Move
    """With the two groups as they were at its start."""
    arriving: int
    failures: int
    """The target's count, when last looked at."""
    since: Moment
    """Of its last progress."""
    ready_at: float = math.inf
    gone: int = 0


@dataclass(slots=True)
class _Fill:
    limit: _Limit
    since: Moment
    """Of its last progress."""
    left: int = 0
    """The worse groups' nodes."""


class MoveBack:
    """Not thread-safe."""

    def __init__(self, pool: str, period: float) -> None:
        self.period = period
        self.results = Counter[Result]()
        self.state = ""
        """What it is doing, in words."""
        self._pool = pool
        self._try: _Try | None = None
        self._fill: _Fill | None = None
        self._last_loop = Moment(-math.inf, 0)
        self._last_try_at = -math.inf
        self._failed_tries = 0
        self._failed_at: dict[str, float] = {}
        """By target."""
        self._spare: set[str] = set()
        """The names of the machines that the last try bought in vain."""
        self._first_seen: dict[str, float] = {}

    def step(self, statuses: Sequence[GroupStatus], now: Moment) -> Steering:
        groups = {each.group.id: each for each in statuses}
        self._first_seen = {
            each.name: self._first_seen.get(each.name, now.time)
            for status in statuses
            for each in status.group.instances
        }
        if now.time - self._last_loop.time > _SILENCE:
            self._try, self._fill = None, _Fill(_FILL_AT_START, now)
        if now.loops != self._last_loop.loops:
            self._last_loop = now
        self.state = ""
        if self._try:
            self._advance(self._try, groups, now)
        if self._fill and (steering := self._filling(self._fill, statuses, now)):
            return steering
        if not self._try:
            self._begin(statuses, now)
        return self._steering(self._try, now) if self._try else Steering()

    def _filling(
        self, fill: _Fill, statuses: Sequence[GroupStatus], now: Moment
    ) -> Steering | None:
        sources = [each.group for each in statuses if self._movable(each, math.inf).with_the_floor]
        targets = [each.group for each in statuses if expected(each.group)]
        pairs = [(s, t) for s in sources for t in targets if is_better(t, s)]
        if not pairs and now.time - self._last_loop.time > _SILENCE:
            return Steering()  # The other replica may yet begin a move.
        left = sum({source.id: running(source) for source, _ in pairs}.values())
        fill.since, fill.left = now if left < fill.left else fill.since, left
        if not pairs or fill.limit.is_over(fill.since, now, self.period):
            self._fill = None
            return None
        self.state = "filling the room that its better groups have"
        reason = f"pool {self._pool}: {self.state}"
        return Steering(
            {target.id: Floor(expected(target), reason, Source.MOVE_BACK) for _, target in pairs},
            {source.id: self._draining for source, _ in pairs},
        )

    def _begin(self, statuses: Sequence[GroupStatus], now: Moment) -> None:
        # A node that is younger than the period may be for a short burst, and go by itself.
        movable = {each.group.id: self._movable(each, now.time - self.period) for each in statuses}
        groups = [each.group for each in statuses]
        if not (moves := possible_moves(groups, movable, 1 if self._failed_tries else _MOST_NEW)):
            if not any(running(s) and is_better(t, s) for s in groups for t in groups):
                self._failed_tries = 0
            return
        waited = now.time - self._last_try_at
        if waited < self._wait or (
            self._spare & self._first_seen.keys() and waited < _SPARE_NODES_GONE
        ):
            self.state = "waiting after a try that failed"
            return
        move = min(moves, key=lambda each: self._failed_at.get(each.target.id, -math.inf))
        target = statuses[groups.index(move.target)]
        self._try = _Try(move, move.arriving, sum(target.failures.values()), now)
        log.info("pool %s: moving %s", self._pool, _words(move))

    def _advance(self, attempt: _Try, groups: Mapping[str, GroupStatus], now: Moment) -> None:
        move = attempt.move
        if move.source.id not in groups or move.target.id not in groups:
            self._try = None
            return
        source, target = groups[move.source.id].group, groups[move.target.id]
        new = _staying(target.group) - _names(move.target)
        if (gone := len(_staying(move.source) - _staying(source))) > attempt.gone:
            attempt.gone, attempt.since = gone, now
        if attempt.ready_at == math.inf:
            result = self._await_nodes(attempt, target, new, now)
        else:
            result = (
                Result.PODS_STAYED if _ONE_STEP.is_over(attempt.since, now, self.period) else None
            )
        have_left = gone >= max(move.leaving * attempt.arriving // move.arriving, 1)
        if have_left and new:
            self._end(move, Result.MOVED, new, now)
        elif result:
            self._end(move, result, new, now)
        elif have_left:
            self._try = None  # They went by themselves, so nothing need be bought.

    def _await_nodes(
        self, attempt: _Try, status: GroupStatus, new: Collection[str], now: Moment
    ) -> Result | None:
        target, before = status.group, attempt.move.target
        if (failures := sum(status.failures.values())) > attempt.failures:
            attempt.failures = failures
            attempt.arriving = min(attempt.arriving, expected(target) - before.target_size)
        if attempt.arriving <= 0:
            return Result.NO_MACHINES
        states = [
            e.node for e in target.instances if e.name in new and e.state is InstanceState.RUNNING
        ]
        unseen = states.count(NodeState.UNKNOWN) + states.count(NodeState.UNREAD)
        if states.count(NodeState.READY) + unseen >= attempt.arriving:
            # A drain that is judged before the new node is Ready is not judged again for minutes.
            attempt.ready_at, attempt.since = now.time + (self._pause if unseen else 0), now
        elif not new and _ONE_STEP.is_over(attempt.since, now, self.period):
            return Result.NOT_TRIED
        elif now.time - attempt.since.time >= (
            target.options.max_node_provision_time or _PROVISION_TIME
        ):
            return Result.NO_MACHINES
        return None

    def _end(self, move: Move, result: Result, new: set[str], now: Moment) -> None:
        self._try = None
        self.results[result] += 1
        if result is Result.MOVED:
            self._failed_tries, self._last_try_at, self._spare = 0, -math.inf, set()
            self._failed_at.pop(move.target.id, None)
            self._fill = _Fill(_FILL_AFTER_MOVE, now)
            log.info(
                "pool %s: has moved nodes from %s to %s",
                self._pool,
                move.source.name,
                move.target.name,
            )
            return
        self._failed_tries += result is not Result.NOT_TRIED
        self._last_try_at, self._spare = now.time, new
        self._failed_at[move.target.id] = now.time
        log.warning(
            "pool %s: the move to %s is undone, and the next try is in %gs or more: %s",
            self._pool,
            move.target.name,
            self._wait,
            _WHY[result],
        )

    def _steering(self, attempt: _Try, now: Moment) -> Steering:
        move = attempt.move
        self.state = f"moving {_words(move)}"
        size = move.target.target_size + attempt.arriving
        floor = Floor(size, f"pool {self._pool}: {self.state}", Source.MOVE_BACK)
        options = {move.source.id: self._draining} if now.time >= attempt.ready_at else {}
        return Steering({move.target.id: floor}, options)

    def _movable(self, status: GroupStatus, seen_by: float) -> Movable:
        group = status.group
        old = sum(
            each.state is InstanceState.RUNNING and self._first_seen[each.name] <= seen_by
            for each in group.instances
        )
        own = status.limits.minimum_without(Source.POOL_MIN, Source.MOVE_BACK)
        own = max(own, group.supply.prepaid)
        freely, with_the_floor = (
            max(min(old, running(group) - kept), 0) for kept in (max(own, group.min_size), own)
        )
        return Movable(freely, with_the_floor)

    @property
    def _wait(self) -> float:
        return float(self.period * min(2**self._failed_tries, _LONGEST_WAIT))

    @property
    def _pause(self) -> float:
        return min(self.period / 4, 60.0)

    @property
    def _draining(self) -> GroupOptions:
        # Both sets of nodes are paid for meanwhile, so the usual ten minutes are too long.
        # A threshold of 1 would spare a full node: before 1.32.6, usage had to be below it.
        return GroupOptions(
            scale_down_utilization_threshold=2.0,
            scale_down_gpu_utilization_threshold=2.0,
            scale_down_unneeded_time=self._pause,
        )


def _names(group: NodeGroup) -> set[str]:
    return {each.name for each in group.instances}


def _staying(group: NodeGroup) -> set[str]:
    return {
        e.name for e in group.instances if e.state is not InstanceState.DELETING and not e.failure
    }


def _words(move: Move) -> str:
    leaving = counted(move.leaving, "node")
    return f"{leaving} of {move.source.name} to {move.arriving} of {move.target.name}"
