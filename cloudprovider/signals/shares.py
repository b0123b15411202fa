"""Splits one signal's request among the groups of a discovery entry. No I/O."""

from collections.abc import Mapping, Sequence

from cloudprovider.model import NodeGroup
from cloudprovider.pools.pool import expected


class EvenShares:
    """An even split, except that a group which cannot grow passes the rest of its share on.

    It does not take that back while the others hold the nodes, which would buy them twice.
    """

    def __init__(self) -> None:
        self._passed_over: set[str] = set()

    def of(self, nodes: int, groups: Sequence[NodeGroup]) -> dict[str, int]:
        limits = {group.id: group.max_size for group in groups}
        even = split(nodes, limits)
        has = {group.id: min(expected(group), group.max_size) for group in groups}
        is_met = sum(has.values()) >= nodes
        still = {key for key in self._passed_over & has.keys() if is_met and has[key] < even[key]}
        self._passed_over = still | {group.id for group in groups if group.obstacle}
        shares = split(nodes, limits | {key: has[key] for key in self._passed_over})
        # What nobody else can take is left to those that cannot grow now, for when they can.
        room = {key: limit - shares[key] for key, limit in limits.items()}
        rest = split(nodes - sum(shares.values()), room)
        return {key: share + rest[key] for key, share in shares.items()}


def split(nodes: int, limits: Mapping[str, int]) -> dict[str, int]:
    """Deal nodes to groups one at a time, in the order of their ids, passing over the full ones.

    Present sizes play no part. So replicas agree, a share never moves because a group grew, and
    no share falls when the request rises.
    """
    shares: dict[str, int] = {}
    for name in sorted(limits, key=limits.__getitem__):
        if limits[name] * (len(limits) - len(shares)) > nodes:
            break
        shares[name] = limits[name]
        nodes -= limits[name]
    roomy = sorted(limits.keys() - shares.keys())
    for place, name in enumerate(roomy):
        shares[name] = nodes // len(roomy) + (place < nodes % len(roomy))
    return shares
