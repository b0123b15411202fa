"""Says where a group and its Nodes disagree, with the cures. No I/O."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from cloudprovider.cluster.learning import LearnedNode
from cloudprovider.cluster.matching import Matches
from cloudprovider.cluster.templates import Correction
from cloudprovider.model import Instance, InstanceState, NodeGroup, NodeState
from cloudprovider.status.findings import Finding, fine
from cloudprovider.status.snapshot import NodeReport

_WAIT_FOR_ID = timedelta(minutes=3)  # A guess. A cloud controller sets it after registration.


def report(
    group: NodeGroup,
    matches: Matches,
    states: Mapping[str, NodeState],
    correction: Correction,
    learned: LearnedNode | None,
    now: datetime,
    *,
    is_borrowed: bool,
    needed_label: str | None,
) -> NodeReport:
    """`needed_label` is the GPU label, if the group has GPUs and we do not label its nodes."""
    subject = group.path or group.name
    running = [each for each in group.instances if each.state is InstanceState.RUNNING]
    unmatched = [each for each in running if states.get(each.id) is NodeState.UNMATCHED]
    # A sibling's nodes are reported with the sibling.
    differences = () if is_borrowed else correction.differences
    oversized = () if is_borrowed else correction.oversized
    lasting = [each for each in unmatched if not _may_yet_get_id(each, matches, now)]
    warnings = [*_of_unmatched(subject, lasting, matches)]
    warnings += [Finding(subject, *each) for each in differences]
    details = [*_of_matches(subject, running, matches, states)]
    details += _of_unmatched(subject, [each for each in unmatched if each not in lasting], matches)
    details += [Finding(subject, *each) for each in oversized]
    nodes = (matches.nodes.get(each.id) for each in running if each.is_current)
    if needed_label and (bare := [n.name for n in nodes if n and needed_label not in n.labels]):
        text = (
            f"{len(bare)} of its nodes, such as {bare[0]}, lack the GPU label {needed_label}, so "
            "the autoscaler buys more while their drivers install"
        )
        details.append(Finding(subject, text, "Set cluster.label_nodes, or correct gce.gpu_label"))
    return NodeReport(tuple(warnings), tuple(details), learned.node if learned else "")


def _may_yet_get_id(instance: Instance, matches: Matches, now: datetime) -> bool:
    node = matches.nodes.get(instance.id)
    return node is not None and not node.provider_id and now - node.created < _WAIT_FOR_ID


def _of_unmatched(subject: str, instances: list[Instance], matches: Matches) -> Iterator[Finding]:
    if not instances:
        return
    first = instances[0]
    node = matches.nodes.get(first.id)
    if node is None:
        nodes = sorted(
            f"{n.name} ({n.provider_id or 'no id'})" for n in matches.candidates[first.id]
        )
        why = f"{' or '.join(nodes[:3])} has its name, but may be another machine's node"
    elif node.provider_id:
        why = f"node {node.name} shares its provider id with another node"
    else:
        why = f"node {node.name} has no provider id"
    yield Finding(
        subject,
        f"the autoscaler cannot tie {len(instances)} of its VMs to their nodes, so they are kept "
        f"and never scaled down. For {first.name}, {why}",
        f"Run a cloud controller, or give its kubelet --provider-id={first.machine}",
    )


def _of_matches(
    subject: str, running: list[Instance], matches: Matches, states: Mapping[str, NodeState]
) -> Iterator[Finding]:
    if absent := [each.name for each in running if states.get(each.id) is NodeState.ABSENT]:
        yield Finding(
            subject,
            f"{len(absent)} of its running VMs have no node, such as {absent[0]}",
            "Unless they have just booted, see why they do not join: the autoscaler deletes them",
        )
    tied = [
        (each, matches.nodes[each.id])
        for each in running
        if each.id in matches.nodes and states.get(each.id) is not NodeState.UNMATCHED
    ]
    if tied:
        renamed = [node.provider_id for each, node in tied if node.provider_id != each.id]
        ids = f", {len(renamed)} under ids such as {renamed[0]}" if renamed else ""
        yield fine(subject, f"{len(tied)} of its VMs have their nodes{ids}")
