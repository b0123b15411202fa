"""Whether a group can grow, by how much, at what price, and if not, why.

The autoscaler backs off a group that gets no machine, and does not say so. The times here follow
its defaults, so that a floor does not return to a group which it still refuses to grow. It backs
off by group id alone, so it learns of one stock-out once for each group. Here a stock-out holds for
every group with the same offering.
"""

import enum
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.history import cure_for
from cloudprovider.model import FailureCause, InstanceState
from cloudprovider.planner.health import Health
from cloudprovider.problems import Problem
from cloudprovider.runtime.damper import doubled

LONGEST_BACKOFF = 6
"""Times the first."""
_FORGOTTEN_AFTER = 36  # Likewise.


class Obstacle(enum.StrEnum):
    """The code of a problem that makes a group unlikely to grow for a while."""

    STOCK_OUT = "stock_out"
    FAILURE = "failure"
    STALLED = "stalled"
    """Nothing failed, but the autoscaler leaves the group below its minimum."""


class Prospects(NamedTuple):
    room: int
    """How many machines every limit allows. If none, the group's limits name the reason."""
    price: float
    """USD an hour for one."""
    reserved: int
    """How many of them are already paid for."""
    priority: int
    obstacle: Problem | None
    risk: str

    @property
    def has_failed(self) -> bool:
        return self.obstacle is not None and self.obstacle.code != Obstacle.STALLED

    @property
    def doubts(self) -> tuple[bool, bool]:
        """About getting a machine that stays. Lower is better."""
        return self.obstacle is not None, bool(self.risk)

    @property
    def preference(self) -> tuple[int, float]:
        """Among groups with the same doubts, for one node. Lower is better."""
        return -self.priority, self.price


class Backoff(NamedTuple):
    problem: Problem
    failed_at: float
    repeats: int
    machines: frozenset[str]
    """The names of those that had been asked for by then."""

    def is_active(self, first: float, now: float) -> bool:
        return now < self.failed_at + doubled(first, self.repeats, first * LONGEST_BACKOFF)


Backoffs = Mapping[Hashable, Backoff]
"""By a group's id, or by an offering."""

STALLED = Problem(
    "autoscaler",
    "the autoscaler does not grow it to its minimum",
    "Give the autoscaler --enforce-node-group-min-size, or see its log",
    code=Obstacle.STALLED,
)


def back_off(
    backoffs: Backoffs,
    groups: Sequence[Health],
    changed: Sequence[tuple[Health, Health | None]],
    first: float,
    now: float,
) -> tuple[Backoffs, dict[str, Problem]]:
    """The backoffs after what has `changed`, and by group id those that are active.

    One ends early once a machine that was asked for later is usable.
    """
    failures = [failure for pair in changed for failure in _new_failures(*pair, now)]
    if not (backoffs or failures):
        return {}, {}
    affected = defaultdict[Hashable, list[Health]](list)
    for each in groups:
        affected[each.facts.provided.id].append(each)
        affected[each.facts.provided.offering].append(each)
    kept = {k: e for k, e in backoffs.items() if now < e.failed_at + first * _FORGOTTEN_AFTER}
    for key, time, problem in failures:
        last = kept.get(key)
        repeats = last.repeats + (not last.is_active(first, time)) if last else 0
        names = frozenset(e.name for group in affected[key] for e in group.facts.provided.instances)
        kept[key] = Backoff(problem, max(time, last.failed_at) if last else time, repeats, names)
    obstacles: dict[str, Problem] = {}
    for key, backoff in list(kept.items()):
        if any(_has_later_machine(each, backoff) for each in affected[key]):
            del kept[key]
        elif backoff.is_active(first, now):
            obstacles |= {each.facts.provided.id: backoff.problem for each in affected[key]}
    return kept, obstacles


def _new_failures(
    health: Health, before: Health | None, now: float
) -> Iterator[tuple[Hashable, float, Problem]]:
    group, failure = health.facts.provided, health.facts.failure

    def own(text: str, cure: str) -> Problem:
        return Problem(group.name, text, cure, code=Obstacle.FAILURE)

    if duds := sorted(health.duds - (before.duds if before else set())):
        text = f"its new machine {duds[0]} {health.unusable[duds[0]]}"
        yield group.id, now, own(text, "Read that VM's serial console, or its Node's events")
    if not failure or (before and failure == before.facts.failure):
        return
    if not (creation := failure.creation):
        cure = "It is tried again after a while. Its history has the cause"
        yield group.id, failure.time, own("its last increase failed", cure)
    elif creation.cause is FailureCause.STOCK_OUT and (offering := group.offering):
        text, cure = f"{offering} is out of stock", cure_for(creation)
        yield offering, failure.time, Problem(str(offering), text, cure, code=Obstacle.STOCK_OUT)
    else:
        text = f"its last new machine failed with {creation.code}"
        yield group.id, failure.time, own(text, cure_for(creation))


def _has_later_machine(health: Health, backoff: Backoff) -> bool:
    # After a stock-out, to have got a machine is enough.
    faulty = () if backoff.problem.code == Obstacle.STOCK_OUT else health.faulty_since
    return any(
        e.state is InstanceState.RUNNING and e.name not in backoff.machines and e.name not in faulty
        for e in health.facts.provided.instances
    )
