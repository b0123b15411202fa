"""Follows the Nodes that are no machine's, since any of them may be one's after all. No I/O."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cloudprovider.cluster.matching import Clues, has_machine_id, id_names_another
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.proof import WAIT
from cloudprovider.cluster.sources import Sighting
from cloudprovider.model import Instance
from cloudprovider.runtime.clock import Clock

_CLOCK_SKEW = 300.0  # A guess, in seconds.
_OTHER_CLOUDS = ("aws:", "azure:", "digitalocean:", "hcloud:", "openstack:", "vsphere:")


@dataclass(slots=True)
class Stray:
    """Times are on `Clock.monotonic`."""

    node: ClusterNode
    seen_since: float
    """From when we have seen it as it is."""
    last_seen: float
    has_id: bool


class Strays:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._sighting = Sighting()
        self._strays: dict[str, Stray] = {}
        """By name. One that has gone is kept for a while, since it may come back."""
        self._newest_first: list[tuple[float, Stray]] = []

    def update(
        self, nodes: Sequence[ClusterNode], sighting: Sighting, owners: Mapping[str, str]
    ) -> None:
        now, before, self._sighting = self._clock.monotonic(), self._strays, sighting
        self._strays = {
            name: each
            for name, each in before.items()
            if name not in sighting.nodes and now - each.last_seen < WAIT
        }
        # One that is Ready although its machine has gone may have been taken over.
        for node in (each for each in nodes if each.is_ready or each.name not in owners):
            old = before.get(node.name)
            since = old.seen_since if old and _is_unchanged(node, old.node) else now
            self._strays[node.name] = Stray(node, since, now, has_machine_id(node))
        dated = ((self.since(each.node), each) for each in self._strays.values())
        self._newest_first = sorted(dated, key=lambda pair: pair[0], reverse=True)

    def since(self, node: ClusterNode) -> float:
        """A time by which it was as it is. If it became Ready later, a new kubelet may have it."""
        since, stray = self._clock.instant(node.since) + _CLOCK_SKEW, self._strays.get(node.name)
        return min(since, stray.seen_since) if stray and _is_unchanged(node, stray.node) else since

    def after(self, time: float | None) -> Iterator[Stray]:
        """Those that may have come after it. All of them, if it is not known."""
        for since, stray in self._newest_first:
            if time is not None and since <= time:
                return
            yield stray

    def come_to_life(self, start: float, end: float) -> Iterator[Stray]:
        """Those that are live, and have been so since about that span of time."""
        start -= _CLOCK_SKEW
        for each in self.after(start):
            since = self._clock.instant(each.node.since)
            if self._sighting.is_live(each.node) and start < since < end:
                yield each


def first_unaccounted(
    strays: Iterable[Stray], machine: Instance, clues: Clues, *, by_id: bool, by_address: bool
) -> ClusterNode | None:
    """The first that nothing shows to be another machine's.

    Neither an id nor an address does so alone: a boot script may get the one wrong, and a VPN
    replaces the other. `by_id` and `by_address` say which the machine's siblings show to be right.
    """
    for stray in strays:
        node = stray.node
        has_other_id = stray.has_id and (
            machine.name not in node.provider_id or id_names_another(node, machine)
        )
        is_accounted = (
            (has_other_id and by_id)
            or node.provider_id.startswith(_OTHER_CLOUDS)
            or ((has_other_id or by_address) and clues.differ(node, machine))
        )
        if not is_accounted:
            return node
    return None


def _is_unchanged(node: ClusterNode, seen: ClusterNode) -> bool:
    """It may have gone silent since, but no kubelet has started to report for it."""
    return node.created == seen.created and (not node.is_ready or node.since == seen.since)
