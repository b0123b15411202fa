"""How many of a group's members take quota, now and lately. No I/O."""

from collections import deque
from dataclasses import dataclass

from cloudprovider.model import InstanceState
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.model import members

USAGE_LAG = 60.0
"""A guess at how long a quota's usage or a reservation's count may take to follow a VM."""
_REMEMBERED = 3 * USAGE_LAG  # With the time that a read may take.


@dataclass(frozen=True, slots=True)
class Count:
    vms: int = 0
    """Those that are on, up to the moment when they are gone."""
    awaited: int = 0
    """Members that have no VM yet and have not failed, with those that no read shows yet."""

    @property
    def total(self) -> int:
        return self.vms + self.awaited


def count_of(ledger: LedgerView) -> Count:
    vms = 0
    awaited = sum(change.reported and not change.failure for change in ledger.arriving.values())
    for name, member in ledger.members.items():
        if members.has_live_vm(member) or member.status == "STOPPING":
            vms += 1
        elif members.state_of(member) is InstanceState.CREATING and name not in ledger.leaving:
            awaited += not members.failure_of(member)
    return Count(vms, awaited)


class History:
    """One group's counts."""

    def __init__(self, count: Count) -> None:
        self.count = count
        self._earlier: deque[tuple[float, Count]] = deque()
        """Each with the time at which it ended."""

    def advance(self, count: Count, now: float) -> None:
        if count != self.count:
            self._earlier.append((now, self.count))
            self.count = count
        while self._earlier and self._earlier[0][0] < now - _REMEMBERED:
            self._earlier.popleft()

    def shown_range(self, read_at: float) -> tuple[int, int]:
        """The fewest and the most VMs that a read which began at this time can have counted."""
        lately = (each for end, each in self._earlier if end >= read_at - USAGE_LAG)
        counts = [self.count.vms, self.count.total, *(each.vms for each in lately)]
        return min(counts), max(counts)
