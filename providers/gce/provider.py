"""The Compute Engine provider: discovery, upkeep and scaling behind the Provider interface."""

import logging
import threading
from collections.abc import Collection, Sequence
from functools import partial

from cloudprovider.errors import NotFoundError
from cloudprovider.fleet import Fleet
from cloudprovider.model import Node, Pod
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Queue, Workers
from cloudprovider.status.logs import ProblemLog
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause
from providers.gce.config.settings import GceSettings
from providers.gce.groups.discovery import Discovery
from providers.gce.groups.group import Group
from providers.gce.groups.refresher import Upkeep
from providers.gce.groups.selection import Selector
from providers.gce.model.machines import GPU_TYPES
from providers.gce.model.names import MigRef, region_of
from providers.gce.prices import PriceList
from providers.gce.scaling.operations import Follower
from providers.gce.scaling.scaler import Scaler

log = logging.getLogger(__name__)

_STRAGGLER_WAIT = 7.0  # Long enough for one more poll.
_TICK = 0.5
_STARTING_TICK = 0.05
_LARGE_FLEET = 100


class GceProvider:
    def __init__(
        self,
        settings: GceSettings,
        selector: Selector,
        prices: PriceList,
        fleet: Fleet,
        compute: Compute,
        workers: Workers,
        clock: Clock,
        *,
        dry_run: bool = False,
    ) -> None:
        self.compute = compute
        self.troubles = ProblemLog(log)
        self.discovery = Discovery(
            selector, settings.provider_id, fleet, compute, workers, self.troubles, clock
        )
        self.upkeep = Upkeep(
            self.discovery, prices, settings.gpu_label, compute, workers, self.troubles, clock
        )
        self._settings = settings
        self._fleet = fleet
        self._workers = workers
        self._clock = clock
        self._scaler = Scaler(compute, workers, clock, self._is_managed, dry_run=dry_run)
        self.follower = Follower(compute, self._scaler, clock)
        self._loop_began = threading.Event()
        self._progress = 0, clock.monotonic()

    @property
    def gpu_label(self) -> str:
        return self._settings.gpu_label

    @property
    def gpu_types(self) -> Collection[str]:
        return GPU_TYPES

    def refresh(self) -> None:
        self._loop_began.set()

    def increase(self, group_id: str, count: int, deadline: float) -> None:
        self._scaler.increase(self._group(group_id), count, deadline)

    def delete(self, group_id: str, provider_ids: Sequence[str], deadline: float) -> None:
        self._scaler.delete(self._group(group_id), provider_ids, deadline)

    def decrease(self, group_id: str, count: int, deadline: float) -> None:
        self._scaler.decrease(self._group(group_id), count, deadline)

    def node_price(self, node: Node) -> float:
        return self.upkeep.prices.of_labels(node.labels, self._region(), self.gpu_label).hourly

    def pod_price(self, pod: Pod) -> float:
        return self.upkeep.prices.of_pod(pod, self._region())

    def run(self, stop: threading.Event) -> None:
        """Keep the fleet current until `stop` is set."""
        while not stop.is_set():
            self.step()
            # A small fleet is ready soon. In a large one, each step is work taken from the reads.
            is_brief = not self._fleet.ready and len(self.discovery.groups()) < _LARGE_FLEET
            self._loop_began.wait(_STARTING_TICK if is_brief else _TICK)

    def step(self) -> None:
        """Start whatever background work is due. Never waits for Compute Engine."""
        # Polling as each loop begins means that the next one sees what changed before this one.
        self.discovery.poll(soon=self._loop_began.is_set())
        self._loop_began.clear()
        for group in self.discovery.groups():
            if self.follower.is_needed(group):
                job = partial(self.follower.follow, group)
                self._workers.submit(("follow", group), job, queue=Queue.IMMEDIATE)
        self.upkeep.tend()
        if not self._fleet.ready and self._knows_enough():
            self._fleet.mark_ready()

    def _knows_enough(self) -> bool:
        """Whether to start answering.

        An empty or partial fleet that merely reflects an outage would be taken for the truth. But
        once some groups are known, one that stays unreadable must not keep those waiting.
        """
        with self.discovery.lock:
            return self._is_known(self.discovery.groups())

    def _is_known(self, groups: list[Group]) -> bool:
        loaded = sum(group.listed and not group.is_waiting for group in groups)
        now = self._clock.monotonic()
        if loaded != self._progress[0]:
            self._progress = loaded, now
        if loaded and now - self._progress[1] >= _STRAGGLER_WAIT:
            return True
        if any(group.is_waiting for group in groups):
            return False
        named, unread = self.discovery.selector.named, self.discovery.unread
        absent = [unread.get(ref) for ref in named if not self.discovery.group(ref)]
        if any(error is None or error.transient for error in absent):
            return False
        is_all_missing = all(error and error.cause is Cause.MISSING for error in absent)
        if self.discovery.selector.searches:
            home = self.discovery.projects[self.discovery.selector.home.project]
            if not home.whole and (not home.error or home.error.transient):
                return False
            is_all_missing &= home.whole
        # A refusal is a final answer too, but if it is all we have, "no groups" would be a lie.
        return bool(loaded) or (is_all_missing and not groups)

    def _group(self, group_id: str) -> Group:
        group = self.discovery.group(MigRef.parse(group_id))
        if group is None or not group.listed:
            raise NotFoundError(f"{group_id} is no longer a node group; nothing was changed")
        return group

    def _is_managed(self, provider_id: str) -> bool:
        return self._fleet.group_like(Node(provider_id)) is not None

    def _region(self) -> str:
        """Where to price what carries no region of its own."""
        selector = self.discovery.selector
        places = (*selector.home.locations, *(ref.location for ref in selector.named))
        return region_of(places[0]) if places else "us-central1"
