"""Reads a pool's groups before one of them changes, since others may have changed them."""

import concurrent.futures
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.client import Compute
from providers.gce.groups.changes import Kind, ReadStamp
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import GroupState
from providers.gce.model.names import MigRef
from providers.gce.scaling.sender import Sender

MOST_READ_ONE_BY_ONE = 30
"""Each takes three calls. Of a larger pool, lists show which groups need them."""
_SHARE_OF_TIME = 1 / 3  # Of what is left. The change itself takes two more round trips.


class PoolReader:
    def __init__(
        self,
        compute: Compute,
        lister: OperationLister,
        sender: Sender,
        workers: Workers,
        clock: Clock,
    ) -> None:
        self._compute = compute
        self._lister = lister
        self._sender = sender
        self._workers = workers
        self._clock = clock

    def read(self, groups: Sequence[Group], deadline: float) -> int:
        """How many VMs the groups may have beyond what the fleet has of them.

        One that cannot be read in time counts as it was last read, and holds up no other.
        """
        groups = wanted = [group for group in groups if group.state.is_selected]
        if len(groups) > MOST_READ_ONE_BY_ONE:
            wanted = self._changing(groups, deadline)
        are_read = self._in_time((partial(self._sender.read, each) for each in wanted), deadline)
        fresh = {group for group, is_read in zip(wanted, are_read, strict=True) if is_read}
        return sum(_unpublished(group.state, is_fresh=group in fresh) for group in groups)

    def _changing(self, groups: Sequence[Group], deadline: float) -> list[Group]:
        refs, began = [each.state.ref for each in groups], self._clock.monotonic()
        busy: set[MigRef] = set()

        def find_busy(place: MigRef, by: float) -> None:
            """A MIG may read as stable while an operation is under way."""
            recent = (
                e for e in self._lister.near(place, by) or () if e.ended > began or not e.done
            )
            busy.update(replace(place, name=each.mig) for each in recent)

        jobs = [partial(self._list, each, groups) for each in {ref.project for ref in refs}]
        jobs += (partial(find_busy, each) for each in {replace(ref, name="") for ref in refs})
        self._in_time(jobs, deadline)
        return [e for e in groups if e.state.ref in busy or _may_be_changing(e.state, began)]

    def _list(self, project: str, groups: Sequence[Group], _: float) -> None:
        stamp, by_ref = ReadStamp(self._clock.monotonic()), {e.state.ref: e for e in groups}
        for mig in (mig for page in self._compute.list_migs(project) for mig in page.migs):
            if group := by_ref.pop(mig.ref, None):
                group.mig_read(mig, stamp)

    def _in_time(self, jobs: Iterable[Callable[[float], object]], deadline: float) -> list[bool]:
        """Runs them at once, each with its own deadline, and says which have succeeded by that."""
        now = self._clock.monotonic()
        seconds = max(deadline - now, 0) * _SHARE_OF_TIME
        reads = [self._workers.start(partial(job, now + seconds)) for job in jobs]
        done = concurrent.futures.wait(reads, seconds).done
        return [each in done and not each.exception() for each in reads]


def _may_be_changing(state: GroupState, listed_at: float) -> bool:
    # Google does not promise that a project's listing has its regional MIGs.
    is_unlisted = state.ref.regional and state.mig_read_at < listed_at
    is_settled = state.ledger.is_settled and not state.ledger.foreign
    return state.members_outdated or is_unlisted or not is_settled


def _unpublished(state: GroupState, *, is_fresh: bool) -> int:
    ledger, most = state.ledger, state.ledger.most
    # Someone else's increase is of unknown size, but another replica keeps to the group's max.
    if is_fresh and (ledger.has_unseen_change or ledger.foreign - {Kind.DELETE}):
        most = max(most, state.entry.max)
    return max(most - (state.size + state.unshown if state.is_listed else ledger.most), 0)
