"""Says where a group's template and its Nodes disagree, with the cures. No I/O."""

from collections.abc import Mapping
from dataclasses import replace

from cloudprovider.cluster.learning import LearnedNode
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.templates import Correction
from cloudprovider.kubernetes.observation import NodeReport
from cloudprovider.model import InstanceState, NodeGroup
from cloudprovider.problems import Problem


def report(
    group: NodeGroup,
    nodes: Mapping[str, ClusterNode],
    correction: Correction,
    learned: LearnedNode | None,
    *,
    is_borrowed: bool,
    needed_label: str | None,
) -> NodeReport:
    """`needed_label` is the GPU label, if the group has GPUs and `label_nodes` is not set."""
    subject = group.path or group.name
    # A sibling's nodes are reported with the sibling.
    warnings = [] if is_borrowed else [replace(e, subject=subject) for e in correction.differences]
    details = [] if is_borrowed else [replace(e, subject=subject) for e in correction.oversized]
    running = (e for e in group.instances if e.state is InstanceState.RUNNING and e.is_current)
    own = filter(None, (nodes.get(each.id) for each in running))
    if needed_label and (bare := [each.name for each in own if needed_label not in each.labels]):
        text = (
            f"{len(bare)} of its nodes, such as {bare[0]}, lack the GPU label {needed_label}, so "
            "the autoscaler buys more while their drivers install"
        )
        cure = "A server adds it, unless cluster.label_nodes is false. Or correct gce.gpu_label"
        details.append(Problem(subject, text, cure, code="no_gpu_label"))
    return NodeReport(tuple(warnings), tuple(details), learned.node if learned else "")
