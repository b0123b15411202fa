"""Why a pod has no node."""

import enum
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from cloudprovider.cluster.objects import EXPENDABLE_BELOW, Pod
from cloudprovider.kubernetes.leeway import Leeway
from cloudprovider.kubernetes.scheduling import Needs
from cloudprovider.model import Certainty, NodeState
from cloudprovider.planner.limits import Source
from cloudprovider.planner.prospects import LONGEST_BACKOFF, Obstacle
from cloudprovider.runtime.words import counted
from cloudprovider.status.document import (
    Document,
    GroupEvent,
    GroupStatus,
    MachineState,
    MachineStatus,
    cure_for_max,
)
from cloudprovider.why.answer import Answer, Line, backoff_cure, history_of, moment
from cloudprovider.why.autoscaler import AutoscalerStatus
from cloudprovider.why.fit import Fit
from cloudprovider.why.scheduling import Miss, distance_of
from cloudprovider.why.surroundings import Surroundings

_SILENT = timedelta(minutes=2)
_REGISTERING = timedelta(minutes=2)  # A guess, for a server that does not see the Nodes.
_DESCRIBE = "Unless a trial VM is bought there soon, describe its nodes under the entry's template"
_UNJUDGED = ("the autoscaler's limits for the whole cluster",)
_OVERDUE = timedelta(minutes=2)  # A dozen of its loops.


class Status(enum.StrEnum):
    """Of one group for one pod, the most hopeful first."""

    ON_ITS_WAY = "on_its_way"
    CAN_GROW = "can_grow"
    HELD = "held"
    UNSURE = "unsure"
    RULED_OUT = "ruled_out"


class _Judged(NamedTuple):
    line: Line
    group: GroupStatus
    distance: float = 0.0
    """How far the group is from fitting."""
    doubt: str = ""
    """What may keep the pod off a node that seems to fit it."""

    @property
    def is_doubted(self) -> bool:
        return bool(self.doubt) and self.line.status in (Status.ON_ITS_WAY, Status.CAN_GROW)

    @property
    def order(self) -> tuple[int, bool, float, int, float]:
        status = Status.CAN_GROW if self.is_doubted else Status(self.line.status)
        hope, group = list(Status).index(status), self.group
        return hope, self.is_doubted, self.distance, -group.priority, group.node_price

    @property
    def shown(self) -> Line:
        if not self.is_doubted:
            return self.line
        cure = "The pod's events show what the autoscaler makes of it"
        return Line(self.line.subject, Status.UNSURE, f"{self.doubt}. Else {self.line.text}", cure)


def why_pod(
    pod: Pod, around: Surroundings, document: Document, autoscaler: AutoscalerStatus | None
) -> Answer:
    history = history_of(around.events)
    if answer := _needs_no_new_node(pod):
        return replace(answer, history=history)
    fit = Fit(pod.spec, around)
    judged = [_judge(fit, group, document, autoscaler) for group in document.groups]
    judged += [_judge_copies(fit, each) for each in document.groups if each.copies]
    lines = [each.shown for each in sorted(judged, key=lambda each: each.order)]
    verdict = _verdict(lines, document, autoscaler)
    if around.blockers and verdict[0] not in (Status.HELD, Status.RULED_OUT):
        verdict = around.blockers[0].code, around.blockers[0].text, around.blockers[0].cure
    elif verdict[0] == Status.CAN_GROW:
        verdict = _despite(lines[0], around, document.time) or verdict
    lines += (Line("pod", e.code, e.text, e.cure) for e in around.blockers if e.text != verdict[1])
    return Answer(*verdict, lines, history, _UNJUDGED)


def _despite(best: Line, around: Surroundings, now: datetime) -> tuple[str, str, str] | None:
    """If the autoscaler has had its chance to grow that group."""
    text = f"Cannot tell what stops it: {best.subject.rpartition('/')[2]} could grow for it, but"
    cure = "Unless that has just changed, read the autoscaler's log, with --v=4"
    last = next((each for each in around.events if each.reason.endswith("ScaleUp")), None)
    if last and last.reason == "NotTriggerScaleUp":
        said = f"at {moment(last.time, now)}, the autoscaler said: {last.message}"
        return Status.UNSURE, f"{text} {said}", cure
    if around.waiting_since and now - around.waiting_since > _OVERDUE:
        return (
            Status.UNSURE,
            f"{text} it has waited since {moment(around.waiting_since, now)}",
            cure,
        )
    return None


def _needs_no_new_node(pod: Pod) -> Answer | None:
    spec = pod.spec
    if node := spec.node_name:
        return Answer("has_node", f"It has a node, {node}", "If it does not run, see its events")
    if gates := [each.name for each in spec.scheduling_gates]:
        text = f"It is held back by the scheduling gate {', '.join(gates)}"
        return Answer("gated", text, "Ask the controller that set the gate")
    if spec.priority < EXPENDABLE_BELOW:
        text = f"Its priority is {spec.priority}, and the autoscaler buys nothing below -10"
        return Answer("expendable", text, "Raise it, or lower --expendable-pods-priority-cutoff")
    if node := pod.nominated_node:
        return Answer("nominated", f"It is to run on {node}, once other pods have left", "Wait")
    return None


def _judge(
    fit: Fit, group: GroupStatus, document: Document, autoscaler: AutoscalerStatus | None
) -> _Judged:
    if not group.next_node.is_known:
        text = "its template cannot be read, so the autoscaler grows it only by copying a real node"
        line = Line(group.path, Status.RULED_OUT, text, "`migscaler check` has the cure")
        return _Judged(line, group, 1)
    node = group.next_node.as_template()
    if found := fit.misses(node, group):
        return _Judged(_missed(fit.needs, group, found), group, distance_of(found))
    status, text, cure = _chance(group, document, autoscaler)
    if overdue := next((e for e in group.machines if _is_overdue(e, group, document.time)), None):
        minutes = group.provision_time / 60
        text += f"; also, {overdue.name} has no Node after more than {minutes:.3g} minutes"
        cure = ". ".join(filter(None, (cure, "Read that VM's serial console")))
    doubt = next(fit.doubts(node, group), "")
    return _Judged(Line(group.path, status, text, cure), group, doubt=doubt)


def _judge_copies(fit: Fit, base: GroupStatus) -> _Judged:
    subject, copies = f"a copy of {base.name}", sorted(base.copies, key=lambda each: each.price)
    nodes = [each.next_node(base.next_node).as_template() for each in copies]
    empty = replace(base, machines=(), zone="")
    misses = [fit.misses(node, empty) for node in nodes]
    if not (fitting := [n for n, found in enumerate(misses) if not found]):
        found = min(misses, key=distance_of)
        cure = "Correct the pod, or allow more in the pool's `machines`"
        line = Line(subject, Status.RULED_OUT, _told_misses(found), cure)
        return _Judged(line, base, distance_of(found))
    if (first := next((n for n in fitting if copies[n].has_room), None)) is None:
        text = "each machine that it fits has failed lately, or has no room under a limit"
        cure = "Wait, or raise the pool's limits or the quotas"
        return _Judged(Line(subject, Status.HELD, text, cure), base)
    text = f"it fits {counted(len(fitting), 'machine')}; the cheapest is {copies[first].machine}"
    doubt = next(fit.doubts(nodes[first], empty), "")
    return _Judged(Line(subject, Status.CAN_GROW, text), base, doubt=doubt)


def _told_misses(found: list[Miss]) -> str:
    return "; also, ".join(each.text for each in found)


def _missed(needs: Needs, group: GroupStatus, found: list[Miss]) -> Line:
    node, status = group.next_node, Status.RULED_OUT
    text, cure = _told_misses(found), max(found).cure
    leeway = Leeway.unsure(frozenset(node.doubted), group.zone, group.machine_type)
    if group.prediction is Certainty.UNSURE and leeway.assume(needs, node.as_template()):
        status, cure = Status.UNSURE, _DESCRIBE
        text = f"its prediction is unsure: {group.doubts[0]}. As predicted, {text}"
    if group.trial:
        text += f"; also, {group.trial}"
        cure = "Wait for that VM's Node" if status is Status.UNSURE else cure
    return Line(group.path, status, text, cure)


def _chance(
    group: GroupStatus, document: Document, autoscaler: AutoscalerStatus | None
) -> tuple[Status, str, str]:
    """For a group that the pod fits."""
    now, backoff = document.time, timedelta(seconds=document.backoff)
    if coming := [each for each in group.machines if _is_coming(each, group, now)]:
        cure = "Wait. If a VM runs and gets no Ready node, read its serial console"
        return Status.ON_ITS_WAY, _on_their_way(coming, now), cure
    is_chosen_for = group.max.source == Source.MACHINES
    if group.size >= group.max.size and not is_chosen_for:
        limit = "" if group.max.source == Source.PAUSE else f"at its max of {group.max.size}: "
        text = f"it is {limit}{group.max.reason}"
        return Status.HELD, text, cure_for_max(group)
    setbacks = (each for each in group.history if each.hinders_growth)
    last = next((each for each in setbacks if now - each.time < backoff * LONGEST_BACKOFF), None)
    if autoscaler and group.id in autoscaler.backoffs:
        cause = _told(last, now) if last else autoscaler.backoffs[group.id] or "no cause is given"
        cure = last.cure if last and last.cure else backoff_cure(document)
        return Status.HELD, f"the autoscaler has backed it off: {cause}", cure
    if autoscaler and group.id in autoscaler.unhealthy:
        text = "the autoscaler calls it unhealthy, since too many of its nodes are not Ready"
        return Status.HELD, text, "Mend or delete those nodes"
    is_failing = any(each.failure for each in group.machines)
    if last and (is_failing or (not autoscaler and now - last.time < backoff)):
        return Status.HELD, _told(last, now), last.cure
    if group.obstacle and group.obstacle is not Obstacle.STALLED:
        return Status.HELD, f"it is tried last, since {group.obstacle_reason}", group.obstacle_cure
    risk = f", but is tried late, since {group.risk}" if group.risk else ""
    room = f"has room for {group.max.size - group.size} more"
    outlook = "grows if its machine is chosen" if is_chosen_for else room
    return Status.CAN_GROW, f"it fits, and {outlook}{risk}", ""


def _is_coming(machine: MachineStatus, group: GroupStatus, now: datetime) -> bool:
    if (
        machine.failure
        or machine.state in (MachineState.DELETING, MachineState.STOPPED)
        or _is_overdue(machine, group, now)
    ):
        return False
    if machine.node in (NodeState.UNKNOWN, NodeState.UNREAD):
        is_new = machine.since is not None and now - machine.since < _REGISTERING
        return machine.state is MachineState.CREATING or is_new
    return machine.node in (NodeState.ABSENT, NodeState.STARTING)


def _is_overdue(machine: MachineStatus, group: GroupStatus, now: datetime) -> bool:
    """The autoscaler no longer waits for such a VM, and keeps it if the group is at its min."""
    is_unregistered = machine.state is MachineState.RUNNING and machine.node is NodeState.ABSENT
    return is_unregistered and (now - (machine.since or now)).total_seconds() > group.provision_time


def _on_their_way(machines: list[MachineStatus], now: datetime) -> str:
    first = min(machines, key=lambda each: each.since or now)
    if first.is_queued:
        stage = "is queued for capacity"
    elif first.state is MachineState.CREATING:
        stage = "is being created"
    else:
        stages = {
            NodeState.ABSENT: "runs, and has no Node yet",
            NodeState.STARTING: "is not Ready yet",
        }
        stage = stages.get(first.node, "has just started")
    count = "a VM is on its way" if len(machines) == 1 else f"{len(machines)} VMs are on their way"
    since = f" since {moment(first.since, now)}" if first.since else ""
    return f"{count}{since}: {first.name} {stage}"


def _told(event: GroupEvent, now: datetime) -> str:
    start = f"from {event.since:%H:%M:%S} until" if event.since else "at"
    return f"{start} {moment(event.time, now)}, {event.text}"


def _verdict(
    lines: list[Line], document: Document, autoscaler: AutoscalerStatus | None
) -> tuple[str, str, str]:
    if not lines:
        return "no_groups", "There is no node group", "`migscaler check` says why"
    best = lines[0]
    name = best.subject.rpartition("/")[2]
    match best.status:
        case Status.ON_ITS_WAY:
            return best.status, f"It fits {name}, where {best.text}", best.cure
        case Status.HELD:
            return (
                best.status,
                f"Every group that it fits is held back. For {name}, {best.text}",
                best.cure,
            )
        case Status.UNSURE:
            return best.status, f"Cannot tell whether it fits {name}, as {best.text}", best.cure
        case Status.RULED_OUT:
            return best.status, f"It fits no group. The nearest is {name}: {best.text}", best.cure
    could = f"{name} could grow for it"
    if document.dry_run:
        return "dry_run", f"{could}, but this is a dry run", "End the dry run"
    if autoscaler and not autoscaler.is_cluster_healthy:
        text = f"{could}, but the autoscaler has stopped, since too many nodes are not Ready"
        return "cluster_unhealthy", text, "Mend or delete those nodes"
    signs = [each for each in (document.last_loop, autoscaler and autoscaler.time) if each]
    if not signs or document.time - max(signs) > _SILENT:
        seen = (
            f"was last seen at {moment(max(signs), document.time)}"
            if signs
            else "has not been seen"
        )
        return (
            "no_autoscaler",
            f"{could}, but the autoscaler {seen}",
            "Check that it runs, and read its log",
        )
    cure = "If it does not within a minute, ask again"
    return best.status, f"{could}, and nothing here stops the autoscaler", cure
