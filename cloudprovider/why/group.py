"""Why a group has its limits, and what it has met."""

from cloudprovider.model import Certainty
from cloudprovider.runtime.words import counted
from cloudprovider.status.document import Document, GroupStatus, cure_for_max, cure_for_min
from cloudprovider.why.answer import Answer, Line, backoff_cure
from cloudprovider.why.autoscaler import AutoscalerStatus

_PREDICTIONS = {
    Certainty.LEARNED: "learned from a real node",
    Certainty.READ: "read from its instance template",
    Certainty.UNSURE: "unsure, until it has had a node",
}


def why_group(
    group: GroupStatus, document: Document, autoscaler: AutoscalerStatus | None
) -> Answer:
    low, high = group.min, group.max
    at_min, at_max = 0 < low.size >= group.size, group.size >= high.size
    lines = [
        Line("min", low.source, f"{low.size}: {low.reason}", cure_for_min(low) * at_min),
        Line("max", high.source, f"{high.size}: {high.reason}", cure_for_max(group) * at_max),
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
