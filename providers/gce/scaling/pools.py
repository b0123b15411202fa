"""Reads a pool's groups before one of them grows, since others may have changed them."""

import concurrent.futures
from collections.abc import Sequence
from functools import partial

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.groups.changes import Kind
from providers.gce.groups.group import Group
from providers.gce.groups.state import GroupState
from providers.gce.scaling.sender import Sender

MOST_GROUPS_READ = 30
"""Each takes three calls. A larger pool goes by the background reads."""
_SHARE_OF_TIME = 1 / 3  # The change itself takes two more round trips.


class PoolReader:
    def __init__(self, sender: Sender, workers: Workers, clock: Clock) -> None:
        self._sender = sender
        self._workers = workers
        self._clock = clock

    def read(self, groups: Sequence[Group], deadline: float) -> int:
        """How many VMs the groups may have beyond their published sizes.

        One that cannot be read in time counts as it was last read, and holds up no other.
        """
        groups = [group for group in groups if group.state.is_selected]
        if len(groups) > MOST_GROUPS_READ:
            return sum(_unpublished(group.state, is_fresh=False) for group in groups)
        now = self._clock.monotonic()
        seconds = max(deadline - now, 0) * _SHARE_OF_TIME
        reads = [self._workers.start(partial(self._sender.read, g, now + seconds)) for g in groups]
        done = concurrent.futures.wait(reads, seconds).done
        return sum(
            _unpublished(group.state, is_fresh=read in done and not read.exception())
            for group, read in zip(groups, reads, strict=True)
        )


def _unpublished(state: GroupState, *, is_fresh: bool) -> int:
    ledger = state.ledger
    # Deletions free no room until they show, since they may yet fail.
    pending = sum(change.failure is None for change in ledger.arriving.values())
    most = max(len(ledger.counted), ledger.mig.target_size) + pending
    # Someone else's increase is of unknown size, but another replica keeps to the group's max.
    if is_fresh and (ledger.has_unseen_change or ledger.foreign - {Kind.DELETE}):
        most = max(most, state.entry.max)
    return max(most - (state.size if state.is_listed else 0), 0)
