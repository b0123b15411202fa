"""Says where a group's machines and the cluster's Nodes cannot be tied together. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from cloudprovider.cluster.evidence import Records
from cloudprovider.cluster.matching import Matches
from cloudprovider.cluster.proof import Doubt, Objection
from cloudprovider.kubernetes.observation import Standing, Ties
from cloudprovider.model import Instance, InstanceState, NodeGroup
from cloudprovider.problems import Problem, failure, fine
from cloudprovider.runtime.words import counted

LEFT_ALONE = "left alone"
TOPICS = (LEFT_ALONE, "untied", "twins", "kept")

_WAIT_FOR_ID = timedelta(minutes=3)  # A guess. A cloud controller sets it after registration.


def report(
    group: NodeGroup, records: Records, ties: Ties, kept: Mapping[str, Objection], now: datetime
) -> tuple[dict[str, Problem], tuple[Problem, ...]]:
    """The warnings by their topic, and the details that only `check` shows."""
    subject, matches = group.label, records.matches
    running = [each for each in group.instances if each.state is InstanceState.RUNNING]
    if ties.standing is Standing.UNDECIDED:
        return {}, ()
    if ties.standing is not Standing.OURS:
        return {LEFT_ALONE: _left_alone(subject, running, ties.standing, matches)}, ()
    tied, untied, absent = [], [], []
    for each in running:
        node = matches.nodes.get(each.id)
        if node and node.provider_id == ties.node_ids.get(each.id, each.id):
            tied.append(each)
        elif node or (each.id in matches.candidates and not records.is_unread(each)):
            untied.append(each)
        elif records.lacks_node(each):
            absent.append(each)
    lasting = [each for each in untied if not _may_yet_get_id(each, matches, now)]
    found = (
        _of_untied(subject, lasting, matches),
        _of_twins(group, [each for each in tied if each.id in ties.withheld], records),
        _of_kept(subject, absent, kept),
    )
    warnings = {topic: each for topic, each in zip(TOPICS[1:], found, strict=True) if each}
    details = [*_of_matches(subject, tied, absent, ties)]
    details += filter(None, [None if lasting else _of_untied(subject, untied, matches)])
    return warnings, tuple(details)


def _left_alone(
    subject: str, running: Sequence[Instance], standing: Standing, matches: Matches
) -> Problem:
    text = "is left alone, since its VMs ran without becoming nodes of this cluster"
    if running:
        text = (
            f"is left alone: it has {counted(len(running), 'running VM')}, such as "
            f"{running[0].name}, and none is a node of this cluster"
        )
    cure = (
        "If it is another cluster's, narrow its entry in node_groups. "
        "If not, see why its VMs do not join"
    )
    if standing is Standing.BOOTING:
        cure = f"Its VMs are new, so they may yet join. {cure}"
    if alike := next((n for e in running for n in matches.candidates.get(e.id, ())), None):
        text += f". Node {alike.name} resembles one, but may be another machine's"
        cure += ". If that Node is its own, set gce.provider_id to the form of its id"
        cure += ", or give migscaler the view of the cluster" if alike.is_ready is None else ""
    return failure(subject, text, cure, code="left_alone")


def _may_yet_get_id(instance: Instance, matches: Matches, now: datetime) -> bool:
    node = matches.nodes.get(instance.id)
    return node is not None and not node.provider_id and now - node.created < _WAIT_FOR_ID


def _of_untied(subject: str, instances: Sequence[Instance], matches: Matches) -> Problem | None:
    if not instances:
        return None
    first = instances[0]
    node = matches.nodes.get(first.id)
    if node is None:
        nodes = sorted(
            f"{n.name} ({n.provider_id or 'no id'})" for n in matches.candidates[first.id]
        )
        why = f"{' or '.join(nodes[:3])} resembles it, but may be another machine's node"
    elif node.provider_id:
        why = f"node {node.name} shares its provider id with another node"
    else:
        why = f"node {node.name} has no provider id"
    return Problem(
        subject,
        f"the autoscaler cannot tie {len(instances)} of its VMs to their nodes, so they are kept "
        f"and never scaled down. For {first.name}, {why}",
        f"Run a cloud controller, or give its kubelet --provider-id={first.machine}",
        code="untied",
    )


def _of_twins(group: NodeGroup, instances: Sequence[Instance], records: Records) -> Problem | None:
    if not instances:
        return None
    first = instances[0]
    names = sorted({each.name for each in records.evidence(group, first).live})
    return Problem(
        group.label,
        f"{len(instances)} of its VMs have several nodes, so they are not scaled down. "
        f"For {first.name}, {' or '.join(names[:3])} may be the live one",
        "Delete the dead Node, if it stays. With the view of the cluster, migscaler does that",
        code="twins",
    )


def _of_kept(
    subject: str, absent: Sequence[Instance], kept: Mapping[str, Objection]
) -> Problem | None:
    lasting = (Doubt.NOT_OURS, Doubt.UNACCOUNTED)
    found = [each for each in absent if each.id in kept and kept[each.id].doubt in lasting]
    if not found:
        return None
    first = kept[found[0].id]
    text = f"{len(found)} of its VMs are kept although the autoscaler asks to delete them"
    return Problem(subject, f"{text}. {found[0].name} {first.text}", first.cure, code="kept")


def _of_matches(
    subject: str, tied: Sequence[Instance], absent: Sequence[Instance], ties: Ties
) -> Iterator[Problem]:
    if absent:
        text = f"{len(absent)} of its running VMs have no node, such as {absent[0].name}"
        cure = "Unless they have just booted, see why they do not join"
        yield Problem(subject, text, cure, code="no_node")
    if tied:
        renamed = [ties.node_ids[each.id] for each in tied if each.id in ties.node_ids]
        ids = f", {len(renamed)} under ids such as {renamed[0]}" if renamed else ""
        yield fine(subject, f"{len(tied)} of its VMs have their nodes{ids}")
