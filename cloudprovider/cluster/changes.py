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

_SETTLED = 120.0  # Seconds. A guess. A label that takes longer counts again once it has come.
_MOST = 300  # A guess, above the labels of node-feature-discovery and a GPU's together.


class Change(NamedTuple):
    kind: Kind
    key: str
    value: str
    """A label's value, a whole taint, or how many there are of a device."""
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
        last = changes.get(key)
        if last:
            is_news = last.value != value and node.created > last.seen and is_young(node, now)
        else:  # On an old node too, a new controller may have added it.
            is_news = len(changes) < _MOST and (key[0] != "taint" or is_young(node, now))
        if is_news:
            changes[key] = Change(*key, value, max(now, node.created))
    return tuple(sorted(changes.values()))


def repeated(changes: Iterable[Change], kind: Kind) -> dict[str, str]:
    return {each.key: each.value for each in changes if each.is_repeated and each.kind == kind}
