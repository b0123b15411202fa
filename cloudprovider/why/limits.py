"""Why a node is still here, as far as migscaler holds it, and why its group has its limits."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from cloudprovider.cluster.objects import Node
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.nodes import DRAINING, SCALE_DOWN_DISABLED, UNNEEDED, machine_names
from cloudprovider.model import Certainty, InstanceState, NodeState
from cloudprovider.planner.replacing.reasons import WORDS
from cloudprovider.planner.replacing.stage import State
from cloudprovider.problems import Problem
from cloudprovider.runtime.words import counted
from cloudprovider.status.document import (
    Document,
    GroupStatus,
    MachineStatus,
    cure_for_max,
    cure_for_min,
)
from cloudprovider.status.replacing import NodeProgress
from cloudprovider.why.answer import Answer, Line, backoff_cure
from cloudprovider.why.autoscaler import AutoscalerStatus

_PREDICTIONS = {
    Certainty.LEARNED: "learned from a real node",
    Certainty.READ: "read from its instance template",
    Certainty.UNSURE: "unsure, until it has had a node",
}
_STATES = {
    State.DUE: "It is due to be replaced, {}, and waits for its turn",
    State.WAITING: "It is being replaced, {}, and waits until its pods have room on Ready nodes",
    State.LEAVING: "It is being replaced, {}, and the autoscaler may now drain it",
}
_MOST_PODS = 3
_UNJUDGED = (
    "its utilization",
    "whether its pods can move",
    "disruption budgets",
    "the autoscaler's delays",
)


def why_node(
    name: str,
    node: Node | None,
    document: Document,
    read_blockers: Callable[[], Iterable[Problem]] = tuple,
) -> Answer:
    """`node` is None if the cluster could not be read, or has no such Node.

    The document names no pod, so `read_blockers` gives those that would stop the node's drain.
    """
    if not (found := _find(name, node.provider_id if node else "", document)):
        text = "It is in none of migscaler's groups, so the autoscaler leaves it alone"
        return Answer("not_ours", text, "If it should scale, add its MIG to node_groups")
    group, machine = found
    size = f"has {counted(group.size, 'node')}, and a min of {group.min.size}: {group.min.reason}"
    lines = [Line(group.path, "group", size)]
    if machine.is_outdated:
        cure = f"`migscaler replace node/{name}`, or set replace.outdated on a pool"
        lines.append(
            Line("template", "outdated", "its VM is on an earlier instance template", cure)
        )
    verdict = _verdict(group, machine, node)
    for progress in document.replacing:
        for own in (each for each in progress.nodes if each.machine == machine.name):
            lines = [replace(e, cure="") for e in lines]
            lines.append(Line(progress.subject, "replacing", progress.summary))
            is_going = verdict[0] in ("deleting", "draining")
            return Answer(
                *(
                    verdict
                    if is_going
                    else _of_replacing(own, read_blockers, is_dry=document.dry_run)
                ),
                lines,
            )
    if node and verdict[0] in ("held", "not_held") and (unseen := _unseen(node)):
        return Answer(*unseen, lines)
    return Answer(*verdict, lines, not_judged=_UNJUDGED)


def _of_replacing(
    own: NodeProgress, read_blockers: Callable[[], Iterable[Problem]], *, is_dry: bool
) -> tuple[str, str, str]:
    since = f"since {WORDS[own.reason]}"
    if own.blocker:
        pods = [each.subject for each in read_blockers() if each.code == own.code]
        more = f", and {len(pods) - _MOST_PODS} more" * (len(pods) > _MOST_PODS)
        names = f" ({', '.join(pods[:_MOST_PODS])}{more})" if pods else ""
        text = f"It is due to be replaced, {since}, but is blocked by {own.blocker}{names}"
        return "blocked", text, own.cure
    if is_dry:
        return own.state, f"It would be replaced, {since}, but for the dry run", "End the dry run"
    return own.state, _STATES[own.state].format(since), "Wait"


def _unseen(node: Node) -> tuple[str, str, str] | None:
    if not (marks.is_requested(node.annotations) or marks.MARK in node.annotations):
        return None
    text = "It is annotated to be replaced, but the server has not taken that up"
    return "unseen", text, "That needs `cluster` in its configuration; `migscaler check` says more"


def _find(
    name: str, provider_id: str, document: Document
) -> tuple[GroupStatus, MachineStatus] | None:
    pairs = [(group, machine) for group in document.groups for machine in group.machines]
    by_id = (pair for pair in pairs if pair[1].provider_id == provider_id)
    by_name = (pair for each in machine_names(name) for pair in pairs if pair[1].name == each)
    return next(by_id, None) or next(by_name, None)


def _verdict(group: GroupStatus, machine: MachineStatus, node: Node | None) -> tuple[str, str, str]:
    taints = {each.key for each in node.taints} if node else set()
    if machine.state is InstanceState.DELETING:
        return "deleting", "Its VM is being deleted", "Wait"
    if machine.node is NodeState.UNMATCHED or (node and node.provider_id != machine.provider_id):
        text = f"The autoscaler cannot tie it to its VM, whose id is {machine.provider_id}"
        return "unmatched", text, "Give the node that provider id; `migscaler check` says more"
    if DRAINING in taints:
        return (
            "draining",
            "The autoscaler is draining it",
            "Wait, or see which pods are slow to end",
        )
    if group.size <= group.min.size:
        text = f"{group.name} is at its min of {group.min.size}: {group.min.reason}"
        return "held", text, cure_for_min(group.min)
    if node and node.annotations.get(SCALE_DOWN_DISABLED) == "true":
        return "disabled", f"It has the annotation {SCALE_DOWN_DISABLED}", "Remove that"
    if UNNEEDED in taints:
        return (
            "unneeded",
            "The autoscaler finds it unneeded",
            "Wait for its unneeded time, 10 minutes by default",
        )
    text = f"migscaler does not hold it: {group.name} is above its min, so the autoscaler decides"
    return "not_held", text, "With --v=4, its log says why it keeps the node"


def why_group(
    group: GroupStatus, document: Document, autoscaler: AutoscalerStatus | None
) -> Answer:
    low, high = group.min, group.max
    at_min, at_max = 0 < low.size >= group.size, group.size >= high.size
    lines = [
        Line("min", low.source, f"{low.size}: {low.reason}", cure_for_min(low) * at_min),
        Line("max", high.source, f"{high.size}: {high.reason}", cure_for_max(high) * at_max),
    ]
    for pool in (each for each in document.pools if each.name == group.pool):
        most = "no max" if pool.max is None else f"a max of {pool.max}"
        text = f"{pool.name} has {counted(pool.size, 'node')}, a min of {pool.min} and {most}"
        lines.append(Line("pool", "pool", f"{text}; {pool.moving}" if pool.moving else text))
        lines += [Line("pool", each.key, str(each)) for each in pool.budgets]
    if count := sum(each.is_outdated for each in group.machines):
        text = f"{counted(count, 'VM')} on an earlier instance template"
        lines.append(Line("template", "outdated", text))
    if group.base:
        lines.append(Line("base", "base", f"migscaler makes it as a copy of {group.base}"))
    if group.choice:
        lines.append(Line("machine", "choice", group.choice))
    lines.append(Line("prediction", group.prediction, _PREDICTIONS[group.prediction]))
    if autoscaler and group.id in autoscaler.backoffs:
        text = f"has backed it off: {autoscaler.backoffs[group.id]}"
        lines.append(Line("autoscaler", "backoff", text, backoff_cure(document)))
    lines += [Line("note", "note", each) for each in group.remarks]
    lines += [Line("trouble", "trouble", each.text, each.cure) for each in group.trouble]
    history = [
        Line(f"{each.time:%Y-%m-%dT%H:%M:%SZ}", each.kind, each.text, each.cure)
        for each in group.history
    ]
    status = "at_max" if at_max else "at_min" if at_min else "within_limits"
    verdict = (
        f"{group.path} has {counted(group.size, 'node')}, and may have {low.size} to {high.size}"
    )
    return Answer(status, verdict, lines=lines, history=history)
