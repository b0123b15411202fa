"""How replacing nodes is going, for people. It names budgets, but no pod."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cloudprovider.kubernetes.marks import Reason
from cloudprovider.planner.plan import Plan
from cloudprovider.planner.replacing.setbacks import HALTED
from cloudprovider.planner.replacing.stage import Replacing, State
from cloudprovider.planner.replacing.targets import NEEDS_ROOM
from cloudprovider.problems import Level, Problem
from cloudprovider.runtime.words import counted

_MOST_CAUSES = 3


@dataclass(frozen=True, slots=True)
class NodeProgress:
    node: str
    machine: str
    """Its VM's name."""
    reason: Reason
    state: State
    blocker: str = ""
    """It follows "blocked by"."""
    code: str = ""
    cure: str = ""


@dataclass(frozen=True, slots=True)
class Progress:
    pool: str
    """Empty for the groups that are in none."""
    summary: str
    nodes: Sequence[NodeProgress]
    """Those under way first, and then the blocked ones."""

    @property
    def subject(self) -> str:
        return f"pool {self.pool}" if self.pool else "groups in no pool"

    def problems(self) -> Iterator[Problem]:
        """The causes that will not pass by themselves."""
        lasting = (each for each in self.nodes if each.code in (HALTED, NEEDS_ROOM))
        for (text, cure, code), count in Counter(
            (e.blocker, e.cure, e.code) for e in lasting
        ).items():
            level = Level.FAILURE if code == HALTED else Level.WARNING
            words = f"replacing {counted(count, 'node')} is blocked by {text}"
            yield Problem(self.subject, words, cure, level, code=code)


def progress_in(plan: Plan) -> list[Progress]:
    return [
        Progress(name, _summary(each, is_dry=plan.facts.dry_run), _nodes(each))
        for name, each in sorted(plan.memory.replacing.items())
        if each.candidates
    ]


def _nodes(replacing: Replacing) -> list[NodeProgress]:
    nodes = []
    for name, machine, reason, state, blocker in replacing.candidates.values():
        cause = (blocker.text, blocker.code, blocker.cure) if blocker else ("", "", "")
        nodes.append(NodeProgress(name, machine, reason, state, *cause))
    order = State.LEAVING, State.WAITING, State.BLOCKED, State.DUE
    return sorted(nodes, key=lambda each: (order.index(each.state), each.node))


def _summary(replacing: Replacing, *, is_dry: bool) -> str:
    nodes, done = replacing.candidates.values(), replacing.done
    parts = [f"{done} of {done + len(nodes)} replaced" if done else f"{len(nodes)} to replace"]
    parts[0] += ", but for the dry run" * is_dry
    if under_way := sum(each.state in (State.WAITING, State.LEAVING) for each in nodes):
        parts.append(f"{under_way} under way")
    causes = Counter(each.blocker.text for each in nodes if each.blocker).most_common()
    parts += [f"{count} blocked by {text}" for text, count in causes[:_MOST_CAUSES]]
    if others := sum(count for _, count in causes[_MOST_CAUSES:]):
        parts.append(f"{others} blocked otherwise")
    return "; ".join(parts)
