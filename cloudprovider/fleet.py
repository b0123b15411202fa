"""Where all that is known of the node groups is gathered. It decides nothing.

A provider puts groups in, the cluster adds what its Nodes show, signals add their requests, and the
autoscaler's calls add what they have met. `facts` hands the whole to the planner. Nothing that the
planner decides is ever written back here.
"""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cloudprovider.history import History
from cloudprovider.kubernetes.hosts import Host
from cloudprovider.kubernetes.observation import Observation, Ties
from cloudprovider.model import CreationFailure, NodeGroup, Unread
from cloudprovider.planner.facts import Facts, Failure, FloorRequest, GroupFacts, Trial, Waiting
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.owners import OwnerIndex

_PRETENDED_LOOPS = 30  # Well within the autoscaler's provision time, at its usual pace.


class Fleet:
    """Any thread may call. No other lock is taken under this one's."""

    def __init__(
        self, *, dry_run: bool = False, sees_cluster: bool = False, clock: Clock | None = None
    ) -> None:
        """With `sees_cluster`, it is not ready until `mark_observed` has been called too."""
        self._clock = clock or Clock()
        self._lock = threading.Lock()
        self._groups: dict[str, GroupFacts] = {}
        self._others = Facts(dry_run=dry_run)
        self._unobserved = Observation() if sees_cluster else None
        self._is_observed = not sees_cluster
        self._pretended_until: dict[str, int] = {}
        self._owners = OwnerIndex()
        self._watchers: list[Callable[[str | None], None]] = []
        self.dry_run = dry_run
        self.is_provider_ready = False
        self.history = History(self._clock)
        self.deletion_guards: list[Callable[[str, Collection[str]], None]] = []
        """What `confirm_deletion` calls."""
        self.confirm_increase: Callable[[str, float], None] = lambda *_: None
        """As `confirm_deletion`, for VMs in the fleet whose order is late. It takes a deadline."""
        self.is_unused: Callable[[str], bool] = lambda _: False
        """Whether a copy has stood idle, and the autoscaler has not been offered it lately."""

    @property
    def ready(self) -> bool:
        """False until the provider has heard from its cloud: before that, empty means unknown."""
        return self.is_provider_ready and self._is_observed

    def facts(self) -> Facts:
        with self._lock:
            groups = dict(sorted(self._groups.items()))
            return replace(self._others, groups=groups, is_ready=self.ready)

    def groups(self) -> list[NodeGroup]:
        """In the order of their ids, as their provider put them."""
        return list(self.facts().provided)

    def get(self, group_id: str) -> NodeGroup | None:
        found = self._groups.get(group_id)
        return found.provided if found else None

    def owner_of(self, provider_id: str) -> str | None:
        """The id of the group that has this instance."""
        return self._owners.owner(provider_id)

    def confirm_deletion(self, group_id: str, instance_ids: Collection[str]) -> None:
        """Raises ProviderError if one must stay.

        The server has asked that before it calls a provider. One that reads its cloud afresh, or
        sends a deletion again later, asks again just before it sends.
        """
        for guard in self.deletion_guards:
            guard(group_id, instance_ids)

    def watch(self, watcher: Callable[[str | None], None]) -> None:
        """It hears of each change before the call that made it returns, and must not wait.

        It gets the group's id, or None for a change to the whole fleet.
        """
        self._watchers.append(watcher)

    # From the provider. It puts each group from one thread at a time.

    def put(self, group: NodeGroup) -> None:
        creation = self.history.group_put(group)
        with self._changing(group.id):
            own = self._groups.get(group.id) or GroupFacts(group, self._unobserved)
            failure = Failure(self._clock.monotonic(), creation) if creation else own.failure
            self._store(replace(own, provided=group, failure=failure))

    def remove(self, group_id: str) -> None:
        self.history.group_removed(group_id)
        with self._changing(group_id):
            self._groups.pop(group_id, None)
            self._owners.assign(group_id, ())

    def set_unread(self, unread: Sequence[Unread]) -> None:
        self._set(unread=tuple(unread))

    def set_variants(
        self, variants: Mapping[str, Sequence[NodeGroup]], *, is_crowded: bool
    ) -> None:
        by_id = {base: {each.id: each for each in some} for base, some in variants.items()}
        self._set(variants=by_id, is_crowded=is_crowded)

    def mark_ready(self) -> None:
        with self._changing(None):
            self.is_provider_ready = True

    # From the cluster and the signals.

    def set_observation(self, group_id: str, observation: Observation) -> None:
        self._set_of(group_id, observation=observation)

    def set_ties(self, group_id: str, ties: Ties) -> None:
        self._set_of(group_id, ties=ties)

    def mark_observed(self) -> None:
        """Every group has its observation, or the cluster could not be read."""
        if not self._is_observed:
            with self._changing(None):
                self._is_observed = True

    def set_requests(self, requests: Sequence[FloorRequest]) -> None:
        self._set(requests=tuple(requests))

    def set_waiting(self, waiting: Waiting | None) -> None:
        self._set(waiting=waiting)

    def set_hosts(self, hosts: Mapping[str, Host] | None) -> None:
        self._set(hosts=hosts)

    def set_pauses(self, keys: frozenset[str] | None) -> None:
        self._set(pauses=keys)

    def set_trials(self, trials: Sequence[Trial]) -> None:
        self._set(trials=tuple(trials))

    # From the autoscaler's calls.

    def begin_loop(self, provision_time: float | None = None) -> None:
        """With the autoscaler's own provision time, once its calls have shown that."""
        loops, time = self._others.loops + 1, provision_time or self._others.provision_time
        self._set(loops=loops, last_loop=self._clock.monotonic(), provision_time=time)
        for group_id, until in list(self._pretended_until.items()):
            if loops >= until:
                del self._pretended_until[group_id]
                self._set_of(group_id, pretended=0)

    def pretend(self, group_id: str, added: int) -> None:
        """In a dry run. If the size stayed, the autoscaler would ask again at once, without end."""
        if own := self._groups.get(group_id):
            self._pretended_until[group_id] = self._others.loops + _PRETENDED_LOOPS
            self._set_of(group_id, pretended=max(own.pretended + added, 0))

    def note_failure(self, group_id: str, creation: CreationFailure | None, time: float) -> None:
        """One that no instance in the fleet has shown. Without `creation`, an increase failed."""
        own = self._groups.get(group_id)
        # The same failure may be read again, with a time that differs a little.
        if own and (not own.failure or time > own.failure.time + 1):
            self._set_of(group_id, failure=Failure(time, creation))

    def note_refusal(self, group_id: str, provider_ids: Collection[str] | None) -> None:
        """A deletion of these instances was refused or, with None, a decrease."""
        if not (own := self._groups.get(group_id)):
            return
        failed = {each.id: each.name for each in own.provided.instances if each.failure}
        names = [failed[key] for key in (provider_ids or failed) if key in failed]
        if names or provider_ids is None:
            refusals = own.refusals.and_another(own.provided, names, self._others.loops)
            self._set_of(group_id, refusals=refusals)

    def _set(self, **fields: Any) -> None:
        if _differs(self._others, fields):
            with self._changing(None):
                self._others = replace(self._others, **fields)

    def _set_of(self, group_id: str, **fields: Any) -> None:
        if (own := self._groups.get(group_id)) and _differs(own, fields):
            with self._changing(group_id):
                if own := self._groups.get(group_id):
                    self._store(replace(own, **fields))

    def _store(self, own: GroupFacts) -> None:
        group = own.provided
        self._groups[group.id] = own
        self._owners.assign(group.id, (*group.provider_ids, *own.ties.node_ids.values()))

    @contextlib.contextmanager
    def _changing(self, group_id: str | None) -> Iterator[None]:
        with self._lock:
            yield
        for watcher in self._watchers:
            watcher(group_id)


def _differs(value: object, fields: dict[str, Any]) -> bool:
    return any(getattr(value, name) != each for name, each in fields.items())
