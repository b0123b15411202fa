"""Why a node is still here, or when it went and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cloudprovider.cluster.objects import Node
from cloudprovider.cluster.reads import Drain
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.nodes import DRAINING, SCALE_DOWN_DISABLED, UNNEEDED, machine_names
from cloudprovider.kubernetes.resources import utilization
from cloudprovider.model import NodeState
from cloudprovider.planner.limits import Source
from cloudprovider.planner.replacing.reasons import WORDS
from cloudprovider.planner.replacing.stage import State
from cloudprovider.problems import Problem
from cloudprovider.runtime.words import counted
from cloudprovider.status.document import (
    Document,
    GroupStatus,
    MachineState,
    MachineStatus,
    cure_for_min,
)
from cloudprovider.status.replacing import NodeProgress
from cloudprovider.why.answer import Answer, Line, history_of, moment
from cloudprovider.why.objects import Event

_STATES = {
    State.DUE: "It is due to be replaced, {}, and waits for its turn",
    State.WAITING: "It is being replaced, {}, and waits until its pods have room on Ready nodes",
    State.LEAVING: "It is being replaced, {}, and the autoscaler may now drain it",
}
_MOST_PODS = 3
_UNJUDGED = ("whether its pods fit elsewhere", "the autoscaler's delays")

_Verdict = tuple[str, str, str]
"""A status, a text and a cure."""


@dataclass(frozen=True, slots=True)
class Seen:
    """What the cluster shows. Each part is empty if it could not be read."""

    node: Node | None = None
    is_absent: bool = False
    drain: Drain | None = None
    events: Sequence[Event] = ()


def why_node(name: str, seen: Seen, document: Document) -> Answer:
    node, history = seen.node, history_of(seen.events)
    if not (found := _find(name, node.provider_id if node else "", document)):
        return Answer(*(_deleted(name, seen, document) or _not_ours(seen)), history=history)
    group, machine = found
    size = f"has {counted(group.size, 'node')}, and a min of {group.min.size}: {group.min.reason}"
    lines = [Line(group.path, "group", size)]
    if machine.is_outdated:
        cure = f"`migscaler replace node/{name}`, or set replace.outdated on a pool"
        lines.append(
            Line("template", "outdated", "its VM is on an earlier instance template", cure)
        )
    if machine.state is MachineState.DELETING:
        verdict = _deleted(name, seen, document) or ("", "Its VM is being deleted", "")
        return Answer("deleting", verdict[1], "Wait", lines, history)
    verdict, *others = _causes(group, machine, seen)
    for progress in document.replacing:
        for own in (each for each in progress.nodes if each.machine == machine.name):
            lines = [replace(each, cure="") for each in lines]
            lines.append(Line(progress.subject, "replacing", progress.summary))
            if verdict[0] != "draining":
                verdict = _of_replacing(own, seen.drain, is_dry=document.dry_run)
            return Answer(*verdict, lines, history)
    if node and verdict[0] not in ("unmatched", "draining"):
        verdict = _unseen(node) or verdict
    lines += (Line("also", *each) for each in others[:-1])
    doomed = (each for each in document.would_delete if each.subject == machine.name)
    lines += (Line("dry run", each.code, f"it {each.text}", each.cure) for each in doomed)
    return Answer(*verdict, lines, history, _UNJUDGED)


def _deleted(name: str, seen: Seen, document: Document) -> _Verdict | None:
    """The server's memory may have been lost, or be the other replica's. Events last an hour."""
    for each in document.deleted:
        if each.name in machine_names(name):
            when = moment(each.time, document.time)
            return "deleted", f"Its VM was deleted {each.why}, at {when}", ""
    for event in (each for each in seen.events if each.reason == "VMDeleted"):
        return "deleted", f"At {moment(event.time, document.time)}: {event.message}", ""
    return None


def _not_ours(seen: Seen) -> _Verdict:
    if seen.is_absent:
        cure = "Check the name. If it was deleted earlier, the log's audit lines say why"
        return "unknown", "No Node has this name, nor any VM of migscaler's groups", cure
    text = "It is in none of migscaler's groups, so the autoscaler leaves it alone"
    return "not_ours", text, "If it should scale, add its MIG to node_groups"


def _of_replacing(own: NodeProgress, drain: Drain | None, *, is_dry: bool) -> _Verdict:
    since = f"since {WORDS[own.reason]}"
    if own.blocker:
        names = _named(
            [each for each in (drain.blockers if drain else ()) if each.code == own.code]
        )
        text = f"It is due to be replaced, {since}, but is blocked by {own.blocker}{names}"
        return "blocked", text, own.cure
    if is_dry:
        return own.state, f"It would be replaced, {since}, but for the dry run", "End the dry run"
    return own.state, _STATES[own.state].format(since), "Wait"


def _named(blockers: Sequence[Problem]) -> str:
    pods = ", ".join(each.subject for each in blockers[:_MOST_PODS])
    more = f", and {len(blockers) - _MOST_PODS} more" * (len(blockers) > _MOST_PODS)
    return f" ({pods}{more})" if pods else ""


def _unseen(node: Node) -> _Verdict | None:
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


def _causes(group: GroupStatus, machine: MachineStatus, seen: Seen) -> Iterator[_Verdict]:
    """The weightiest first. The last holds if no other does."""
    node = seen.node
    taints = {each.key for each in node.taints} if node else set()
    if machine.node is NodeState.UNMATCHED or (node and node.provider_id != machine.provider_id):
        text = f"The autoscaler cannot tie it to its VM, whose id is {machine.provider_id}"
        yield "unmatched", text, "Give the node that provider id; `migscaler check` says more"
    if DRAINING in taints:
        yield "draining", "The autoscaler is draining it", "Wait, or see which pods are slow to end"
    if group.size <= group.min.size:
        limit = "" if group.min.source == Source.PAUSE else f"at its min of {group.min.size}: "
        yield "held", f"{group.name} is {limit}{group.min.reason}", cure_for_min(group.min)
    if UNNEEDED in taints:
        cure = "Wait for its unneeded time, 10 minutes by default"
        yield "unneeded", "The autoscaler finds it unneeded", cure
    if node:
        yield from _of_node(node, seen.drain, group)
    text = f"migscaler does not hold it: {group.name} is above its min, so the autoscaler decides"
    yield "not_held", text, "With --v=4, its log says why it keeps the node"


def _of_node(node: Node, drain: Drain | None, group: GroupStatus) -> Iterator[_Verdict]:
    if node.annotations.get(SCALE_DOWN_DISABLED) == "true":
        yield "disabled", f"It has the annotation {SCALE_DOWN_DISABLED}", "Remove that"
    blockers = drain.blockers if drain else ()
    for text, cure in dict.fromkeys((each.text, each.cure) for each in blockers):
        names = _named([each for each in blockers if each.text == text])
        yield "blocked", f"Its drain is blocked by {text}{names}", cure
    ignored, threshold = drain.own if drain and group.ignores_daemon_sets else {}, group.threshold
    if drain and (share := utilization(drain.requests, node.allocatable, ignored)) > threshold:
        text = f"Its pods request {share:.0%} of it, and by default one above {threshold:.0%} stays"
        yield "busy", text, "To have it go all the same, use `migscaler replace`"
    if node.is_cordoned:
        text = "It is cordoned, so it gets no new pod. But it goes only once it is unneeded"
        yield "cordoned", text, "Drain it, uncordon it, or use `migscaler replace`"
