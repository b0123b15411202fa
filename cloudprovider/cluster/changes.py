"""What a node has got or lost since it joined. No I/O.

That may be the template's doing too: a controller labels each new node, or a boot script taints it
a little later. Or it is someone's hand, or a fault. The Node does not say which. But only the first
kind happens again, so a change counts once a node that was made later has had it while young.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.model import STARTUP_TIME

Kind = Literal["label", "taint", "device"]

_SETTLED = 540.0  # Seconds. Just before the autoscaler may remove a node that nothing needs.
_MOST = 300  # A guess, above the labels of node-feature-discovery and a GPU's together.


class Change(NamedTuple):
    kind: Kind
    key: str
    value: str
    """A label's value, a whole taint, or a count that is lower than expected."""
    seen: datetime
    """When it was first."""
    is_repeated: bool = False


def is_young(node: ClusterNode, now: datetime) -> bool:
    return (now - node.created).total_seconds() < STARTUP_TIME


def is_settled(node: ClusterNode, now: datetime) -> bool:
    return (now - node.created).total_seconds() >= _SETTLED


def updated(
    known: Iterable[Change], found: Mapping[tuple[Kind, str], str], node: ClusterNode, now: datetime
) -> tuple[Change, ...]:
    """`found` is how the newest node differs from what was learned."""
    changes = {(each.kind, each.key): each for each in known}
    for key, change in changes.items():
        # What happens to an old node says nothing of new ones.
        if node.created > change.seen and is_young(node, now):
            has_it = found.get(key) == change.value
            if has_it or change.kind != "label" or is_settled(node, now):
                changes[key] = change._replace(is_repeated=has_it)
    for key, value in found.items():
        # A label on an old node may come from a new controller, which is reason for a trial.
        if is_young(node, now) or (key[0] == "label" and key not in changes):
            last = changes.get(key)
            if not last or (last.value != value and node.created > last.seen):
                changes[key] = Change(*key, value, max(now, node.created))
    newest = sorted(changes.values(), key=lambda each: each.seen, reverse=True)[:_MOST]
    return tuple(sorted(newest))


def repeated(changes: Iterable[Change], kind: Kind) -> dict[str, str]:
    return {each.key: each.value for each in changes if each.is_repeated and each.kind == kind}
