"""Tells a group whose running machines are not this cluster's. No I/O.

A pattern easily matches another cluster's group. Sparing its machines is not enough: one that we
bought there would join that cluster, and then look like one of ours that has failed to boot.
"""

from collections.abc import Sequence

from cloudprovider.cluster.evidence import Records
from cloudprovider.cluster.matching import Matches
from cloudprovider.cluster.proof import WAIT
from cloudprovider.kubernetes.observation import Standing
from cloudprovider.model import Instance, NodeGroup
from cloudprovider.runtime.clock import Clock


class Standings:
    def __init__(self, records: Records, clock: Clock) -> None:
        self._records = records
        self._clock = clock
        self._standings: dict[str, Standing] = {}
        self._foreign: dict[str, tuple[str, float, float]] = {}
        """By group id: the content with which it was seen to be foreign, from when, and until."""

    def of(self, group_id: str) -> Standing:
        return self._standings.get(group_id, Standing.OURS)

    def update(self, groups: Sequence[NodeGroup]) -> None:
        before, self._foreign = self._foreign, {}
        standings = {}
        now, matches = self._clock.monotonic(), self._records.matches
        for group in groups:
            if any(_has_node(each, matches) for each in group.instances):
                continue
            standing = self._by_its_machines(group)
            content, since, until = before.get(group.id, ("", now, now))
            if group.declaration and group.declaration.content != content:
                content, since, until = group.declaration.content, now, now
            if standing is Standing.FOREIGN:
                until = now
            elif until - since >= WAIT:
                standing = Standing.FOREIGN  # Its owner may have scaled it to zero for the night.
            if standing is Standing.FOREIGN:
                self._foreign[group.id] = content, since, until
            standings[group.id] = standing
        self._standings = standings

    def _by_its_machines(self, group: NodeGroup) -> Standing:
        records = self._records
        unproved = [
            e
            for e in group.instances
            if records.lacks_node(e) and not e.is_off and not records.is_ours(group, e)
        ]
        if not unproved:
            return Standing.OURS
        if any(map(records.is_unread, unproved)):
            # A machine that it has just added is no reason to doubt an earlier answer.
            before = self.of(group.id)
            return Standing.UNDECIDED if before is Standing.OURS else before
        is_new = all(records.age(each) < WAIT for each in unproved)
        return Standing.BOOTING if is_new else Standing.FOREIGN


def _has_node(instance: Instance, matches: Matches) -> bool:
    """An address in common is too weak a sign, unless it has made a match."""
    rivals = matches.rivals.get(instance.id, ())
    return instance.id in matches.nodes or any(instance.name in each.name for each in rivals)
