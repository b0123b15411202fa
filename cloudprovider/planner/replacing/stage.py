"""The planner's stage for replacing nodes. Each pool has one replacement at a time."""

import enum
import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cloudprovider.history import Notice
from cloudprovider.kubernetes.marks import Mark, Reason
from cloudprovider.model import InstanceState
from cloudprovider.planner.facts import Pool
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Floor, Source
from cloudprovider.planner.machines.listing import plan_unmade
from cloudprovider.planner.replacing import reasons
from cloudprovider.planner.replacing.choice import Choice, Chooser
from cloudprovider.planner.replacing.executor import Executor, Replacement, Result
from cloudprovider.planner.replacing.landing import Place
from cloudprovider.planner.replacing.orders import Order, to_buy
from cloudprovider.planner.replacing.savings import allowance_for
from cloudprovider.planner.replacing.scope import Member, Moment, Scope
from cloudprovider.planner.replacing.setbacks import Setbacks
from cloudprovider.problems import Problem
from cloudprovider.runtime.words import counted

_JUST_CALLED = 30.0  # Seconds. After that, another replica may be the one to decide.
_LONGEST_BETWEEN_CHOICES = 60.0
_LONGEST_BLIND = 120.0  # For which a replacement holds its groups while the hosts are not known.
_NEVER = Moment(-math.inf, -1)
_CLOSED = Problem("", "the window, which is closed", "Wait for it to open", code="window")


class State(enum.StrEnum):
    DUE = "due"
    BLOCKED = "blocked"
    WAITING = "waiting"
    """For new nodes, or for its turn."""
    LEAVING = "leaving"
    """The autoscaler may drain it, or is doing so."""


class Candidate(NamedTuple):
    name: str
    """Its Node's."""
    machine: str
    reason: Reason
    state: State
    blocker: Problem | None = None


class Wish(NamedTuple):
    """What a Node should have, and has not."""

    mark: Mark | None
    is_avoided: bool


@dataclass(slots=True)
class Replacing:
    """What is remembered of one scope. Only a copy is ever changed."""

    job: Replacement | None = None
    choice: Choice = field(default_factory=Choice)
    chosen_at: Moment = _NEVER
    chosen_from: object = None
    setbacks: Setbacks = field(default_factory=Setbacks)
    results: Mapping[tuple[Reason, Result], int] = field(default_factory=dict)
    """How many nodes, so far."""
    done: int = 0
    """How many have been replaced since there last was no candidate."""
    candidates: Mapping[str, Candidate] = field(default_factory=dict)
    """By the instance's id, as are the wishes."""
    wishes: Mapping[str, Wish] = field(default_factory=dict)
    told: frozenset[tuple[str, str]] = frozenset()
    """Each candidate with the code of each blocker that has been logged."""
    is_halted: bool = False
    seen_at: float = -math.inf
    """When the hosts were last known."""

    def at_rest(self) -> "Replacing":
        """For while the hosts are not known."""
        return replace(self, candidates={}, wishes={}, chosen_from=None)


class Step:
    def __init__(self, scope: Scope, before: Replacing) -> None:
        self.replacing, self.notices = replace(before, wishes={}), list[Notice]()
        self._scope, self._facts, self._now = scope, scope.facts, scope.now
        is_just_called = scope.now.time < scope.facts.last_loop + _JUST_CALLED
        self._acts = is_just_called and not scope.facts.dry_run

    def run(self) -> list[GroupPlan]:
        """The plans that change, or are new."""
        own, scope, now = self.replacing, self._scope, self._now.time
        if self._facts.hosts is not None:
            own.seen_at = now
        if not self._facts.is_called(now) or now > own.seen_at + _LONGEST_BLIND:
            own.job = None  # Its marks stay, to be taken over.
        if self._facts.hosts is None:
            return list(self._held(own.job, ())) if own.job else []
        own.setbacks = own.setbacks.followed(scope)
        self._due = due = reasons.due_in(scope)
        self._executor = executor = Executor(scope, due, self._purchase)
        if own.job:
            before, own.job = own.job, self._with_marked(executor.followed(own.job))
            replaced = own.job.replaced[len(before.replaced) :]
            own.done += len(replaced)
            self._count(replaced, Result.MOVED)
            if executor.is_over(own.job):
                self._end(own.job)
        if not own.job:
            own.job = self._taken_over() or self._next()
        if own.job and self._acts:
            self._advance(own.job)
        own.is_halted = own.setbacks.is_halted(now)
        own.candidates = dict(self._candidates())
        own.done *= bool(own.candidates or own.job)
        self._tell_of_candidates()
        if self._acts:
            own.wishes = dict(self._wishes())
        return self._steered(own.job) if own.job else []

    def _taken_over(self) -> Replacement | None:
        """From the marks that an earlier server, or the other replica, has left."""
        if self._facts.dry_run or not (job := self._with_marked(self._new({}))).old:
            return None
        members = self._scope.members
        is_for_cost = Reason.CHEAPER in job.old.values() or all(
            e is Reason.MOVE_BACK and not self._is_outranked(members[k]) for k, e in job.old.items()
        )
        return replace(
            self._executor.followed(job),
            allowance=allowance_for(members[key] for key in job.old) if is_for_cost else math.inf,
            avoided=frozenset(key for key, each in members.items() if each.host.is_avoided),
        )

    def _is_outranked(self, member: Member) -> bool:
        return any(
            e.group.priority > member.plan.group.priority for e in self._scope.groups.values()
        )

    def _with_marked(self, job: Replacement) -> Replacement:
        marks = ((key, each.host.mark) for key, each in self._scope.members.items())
        others = {k: mark.reason for k, mark in marks if mark and mark.reason and k not in job.old}
        return replace(job, old={**job.old, **others}) if others else job

    def _new(self, old: Mapping[str, Reason]) -> Replacement:
        return Replacement(old, self._now, self._now)

    def _next(self) -> Replacement | None:
        own, scope, now = self.replacing, self._scope, self._now
        refused = own.setbacks.refused(scope)
        free = frozenset(key for key in self._due if not scope.members[key].blocker)
        inputs = free, refused.keys(), scope.pool, self._facts.closed, self._acts
        is_late = now.is_past(own.chosen_at, _between_choices(scope.pool, bool(free)), 0)
        if inputs == own.chosen_from and not is_late:
            return None
        own.choice = choice = self._chooser().choose(own.choice)
        own.chosen_at, own.chosen_from = now, inputs
        if not (choice.old and self._acts):
            return None
        for key, reason in choice.old.items():
            self._tell(key, "Replacing", f"is to be replaced, since {reasons.WORDS[reason]}")
        return replace(
            self._new(choice.old),
            allowance=choice.allowance,
            planned=choice.machines,
            avoided=choice.avoided,
        )

    def _chooser(self) -> Chooser:
        return Chooser(self._scope, self._due, self.replacing.setbacks)

    def _purchase(self, job: Replacement, places: Sequence[Place]) -> Sequence[Order] | Problem:
        return self._chooser().purchase(job, places)

    def _advance(self, before: Replacement) -> None:
        self.replacing.job = job = self._executor.advanced(before)
        for key in (each for each in job.old if each not in job.kept):
            if job.ending and not before.ending:
                level = logging.INFO if job.ending.code == Result.CALLED_OFF else logging.WARNING
                text = ". ".join(filter(None, (job.ending.text, job.ending.cure)))
                self._tell(key, "ReplacementUndone", f"stays for now, since {text}", level)
            elif key in job.leaving - before.leaving:
                self._tell(key, "Leaving", "may be drained, since its pods have room elsewhere")
            elif new := job.orders[len(before.orders) :]:
                words = " and ".join(f"{counted(e.nodes, 'node')} of {e.group.name}" for e in new)
                self._tell(key, "WaitingForNodes", f"waits for {words}")
        if job.ending and self._executor.is_over(job):
            self._end(job)

    def _end(self, job: Replacement) -> None:
        own = self.replacing
        if job.ending:
            self._count(
                (e for k, e in job.old.items() if k not in job.kept), Result(job.ending.code)
            )
        own.job, own.chosen_from = None, None
        own.setbacks = own.setbacks.after(job, self._scope)

    def _count(self, reasons: Iterable[Reason], result: Result) -> None:
        own = self.replacing
        own.results = Counter(own.results) + Counter((each, result) for each in reasons)

    def _candidates(self) -> Iterator[tuple[str, Candidate]]:
        own, scope = self.replacing, self._scope
        job, refused = own.job, own.setbacks.refused(scope)
        chosen = job.old if job and not job.ending else {}
        for key, reason in {**own.choice.named, **self._due, **chosen}.items():
            if not (member := scope.members.get(key)):
                continue
            is_closed = scope.pool.name in self._facts.closed and reason is not Reason.BY_HAND
            blocker = member.blocker
            if key in chosen:
                is_offered = job and job.is_offered and member.is_leaving and not blocker
                state = State.LEAVING if is_offered or member.host.is_draining else State.WAITING
                blocker = None if member.host.is_draining else blocker
            else:
                blocker = blocker or refused.get(key) or own.choice.problems.get(key)
                blocker = blocker or (_CLOSED if is_closed else None)
                state = State.BLOCKED if blocker else State.DUE
            yield key, Candidate(member.name, member.instance.name, reason, state, blocker)

    def _tell_of_candidates(self) -> None:
        """Once for each node and cause, since a budget may block a node after every drain."""
        own, is_dry = self.replacing, self._facts.dry_run
        told = {each for each in own.told if each[0] in own.candidates}
        for key, (_, _, reason, _, blocker) in (
            own.candidates.items() if self._acts or is_dry else ()
        ):
            if (key, code := blocker.code if blocker else "") in told:
                continue
            words = f"since {reasons.WORDS[reason]}"
            if blocker:
                subject = f" ({blocker.subject})" if blocker.subject else ""
                text = f"is due to be replaced, {words}, but is blocked by {blocker.text}{subject}"
                self._tell(key, "ReplacementBlocked", f"{text}. {blocker.cure}")
            elif is_dry:
                self._tell(key, "Replacing", f"would be replaced, but for the dry run, {words}")
            told.add((key, code))
        own.told = frozenset(told)

    def _wishes(self) -> Iterator[tuple[str, Wish]]:
        job, scope, candidates = self.replacing.job, self._scope, self.replacing.candidates
        marks = dict(job.marks(scope)) if job else {}
        if job and not job.ending:
            avoided = self._executor.avoided(job)
        else:
            # A taint stays between two replacements, so as not to be written for each.
            is_next = (not e.blocker or e.blocker.code == "budget" for e in candidates.values())
            avoided = (
                {k for k in candidates if scope.hosts[k].is_avoided} if any(is_next) else set()
            )
        for key, member in scope.members.items():
            wish = Wish(marks.get(key, member.host.mark), key in avoided)
            if wish != (member.host.mark, member.host.is_avoided):
                yield key, wish

    def _steered(self, job: Replacement) -> list[GroupPlan]:
        orders = () if job.ending or not job.old else job.orders
        plans = list(self._held(job, orders))
        hosts = self._scope.hosts
        # Unless it is offered, a node's drain would fail, and not be tried again for minutes.
        offered = {
            self._scope.members[key].plan.group.id
            for key in (job.leaving if job.is_offered else ())
            if not hosts[key].blocker
        }
        return [e._replace(is_drainable=True) if e.group.id in offered else e for e in plans]

    def _held(self, job: Replacement, orders: Sequence[Order]) -> Iterator[GroupPlan]:
        scope, wanted = self._scope, Counter[str]()
        concerned = job.old.keys() | job.receivers | job.bought
        plans = {
            key: plan
            for key, plan in scope.everyone.items()
            if any(each.id in concerned for each in plan.health.facts.provided.instances)
        }
        reason = f"replacing {counted(len(job.old) or len(job.replaced), 'node')}"
        for group, count in to_buy(orders, scope) if orders else ():
            wanted[group.id] += count
            if group.id in scope.groups:
                plans[group.id] = scope.groups[group.id]
            elif count and scope.facts.is_variant(group):
                words = reasons.WORDS[next(iter(job.old.values()))]
                choice = f"it takes the place of a node, since {words}"
                plans[group.id] = plan_unmade(group, scope.facts, self._now.time)._replace(
                    choice=choice
                )
        for key, plan in plans.items():
            size = plan.limits.size + (wanted[key] or -_being_drained(plan, scope))
            yield plan.bounded(Floor(size, reason, Source.REPLACING))

    def _tell(self, key: str, code: str, text: str, level: int = logging.INFO) -> None:
        self.notices.append(Notice(self._scope.members[key].name, level, code, text))


def _being_drained(plan: GroupPlan, scope: Scope) -> int:
    """Such a node is to go in any case, and the minimum must not buy it back."""
    staying = (e for e in plan.health.facts.provided.instances if e.state is InstanceState.RUNNING)
    hosts = (scope.hosts.get(each.id) for each in staying if each.name not in plan.leaving)
    return sum(each.is_draining for each in hosts if each)


def _between_choices(pool: Pool, has_due: bool) -> float:
    """Seconds. A search takes a while, and need only be quick beside the pool's own waits."""
    after = pool.replace.after if pool.replace.cheaper else math.inf
    longest = _LONGEST_BETWEEN_CHOICES / (6 if has_due else 1)
    return max(min(longest, after / 4, (pool.move_back or math.inf) / 4), 1.0)
