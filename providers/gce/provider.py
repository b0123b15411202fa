"""The Compute Engine provider, and the only door to it: `migscaler` imports nothing behind it."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import Any, Self

from cloudprovider.cluster.outline import Outline
from cloudprovider.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    ProviderError,
    UnavailableError,
)
from cloudprovider.fleet import Fleet
from cloudprovider.model import CreationFailure, Machine, Node, NodeGroup, Pod, Supply
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers
from providers.gce.capacity.tracker import CapacityTracker
from providers.gce.compute.client import Compute
from providers.gce.compute.credentials import find_access
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config import Draft, GceConfig
from providers.gce.config.machines import MachineSettings
from providers.gce.config.settings import GceSettings
from providers.gce.groups.advice import about_catalog, cure_for
from providers.gce.groups.authors import Authors
from providers.gce.groups.discovery import Discovery, selector_for
from providers.gce.groups.failures import FailureReader
from providers.gce.groups.group import Group
from providers.gce.groups.inventory import Readiness
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.refresher import Refresher
from providers.gce.groups.state import GroupState
from providers.gce.making.bases import Bases
from providers.gce.making.changes import Tasks
from providers.gce.making.copier import Copier
from providers.gce.making.leftovers import Leftovers
from providers.gce.making.maker import Maker
from providers.gce.making.remover import Remover
from providers.gce.model.machines import GPU_TYPES
from providers.gce.model.names import MigRef, parse_gce_id
from providers.gce.prices.update import PriceRefresher, load_prices
from providers.gce.scaling.deletions import DeletionBatcher
from providers.gce.scaling.operations import ForeignDeletions, OperationPoller
from providers.gce.scaling.pools import PoolReader
from providers.gce.scaling.sender import Scaler, Sender
from providers.gce.status import access
from providers.gce.status.findings import findings_of, problems_of, summary_of
from providers.gce.status.snapshot import GceStatus, metrics_of

__all__ = [
    "GceProvider",
    "GceStatus",
    "GroupState",
    "connect",
    "draft_for",
    "findings_of",
    "get_catalog_page",
    "leftovers_of",
    "metrics_of",
    "problems_of",
    "projects_of",
    "summary_of",
]

log = logging.getLogger(__name__)

_TICK = 0.5
_STARTING_TICK = 0.05
_LARGE_FLEET = 100
_LONGEST_STEP = 30.0  # A guess, with room for a machine that is short of CPU.
_LONGEST_JOB = 1800.0  # Several listings that each take as long as they may.


def connect(config: GceConfig, clock: Clock) -> Compute:
    """Finds the credentials, and makes no call yet. Raises InputError."""
    settings, conf = config.settings, config.gce_conf
    found = find_access(settings.credentials, conf.token_url, conf.token_body)
    return Compute(found, settings.api_endpoint, settings.calls_per_minute, clock)


def draft_for(
    settings: GceSettings, cluster: Outline, projects: Sequence[str], clock: Clock
) -> Draft:
    """Entries and pools for this cluster's MIGs. Raises InputError or ProviderError."""
    from providers.gce import survey  # A server has no use for it.

    found = find_access(settings.credentials)
    with closing(
        Compute(found, settings.api_endpoint, settings.calls_per_minute, clock)
    ) as compute:
        return survey.draft(compute, cluster, projects, clock.now())


def leftovers_of(config: GceConfig, cluster_id: str, clock: Clock) -> tuple[Leftovers, set[str]]:
    """With the projects to look in. Raises InputError."""
    compute = connect(config, clock)
    return Leftovers(compute, cluster_id, clock), projects_of(config, compute)


def projects_of(config: GceConfig, compute: Compute) -> set[str]:
    """Those in which migscaler may have made something. Raises InputError."""
    projects = selector_for(config, compute.credentials_project).projects
    return {*filter(None, (*projects, config.settings.project))}


def get_catalog_page(compute: Compute, url: str, query: Mapping[str, str]) -> Mapping[str, Any]:
    try:
        return compute.get_json(url, query)
    except ComputeError as error:
        raise UnavailableError(about_catalog(error)) from error


class GceProvider:
    """Raises InputError. It reads nothing from Compute Engine until it is stepped."""

    gpu_types = GPU_TYPES

    def __init__(
        self,
        config: GceConfig,
        fleet: Fleet,
        compute: Compute,
        workers: Workers,
        clock: Clock,
        *,
        dry_run: bool = False,
    ) -> None:
        self.gpu_label = config.settings.gpu_label
        self._fleet = fleet
        self._compute = compute
        self._workers = workers
        self._clock = clock
        prices, problems = load_prices(config.prices), ProblemLog(log)
        self._selector = selector_for(config, compute.credentials_project)
        self._discovery = Discovery(
            self._selector, config.settings.provider_id, fleet, compute, workers, problems, clock
        )
        self._refresher = Refresher(
            self._discovery, prices, self.gpu_label, compute, workers, problems, clock
        )
        get_page = partial(get_catalog_page, compute)
        self._prices = PriceRefresher(
            config.prices, prices, get_page, self._refresher.use_prices, workers, clock
        )
        lister = OperationLister(compute, problems, clock)
        self._failures = FailureReader(compute, lister, workers, clock)
        self._foreign_deletions = ForeignDeletions(lister, workers, clock)
        self._authors = Authors(fleet.history, lister, workers, clock)
        self._capacity = CapacityTracker(
            config.settings, self._discovery, compute, lister, workers, problems, clock
        )
        sender = Sender(compute, lister, workers, clock, dry_run=dry_run)
        self._scaler = Scaler(sender, clock)
        self._pools = PoolReader(compute, lister, sender, workers, clock)
        self._deletions = DeletionBatcher(sender, fleet, workers, clock)
        self._operations = OperationPoller(compute, sender, fleet, workers, clock)
        bases = Bases(self._refresher, self.gpu_label, compute, workers, problems, clock)
        self._copier = Copier(
            bases,
            Maker(bases, sender, fleet, compute, clock),
            Remover(self._discovery, sender, fleet, compute, problems, clock),
            Tasks(workers, clock),
            self._discovery,
            self._capacity,
            fleet,
            clock,
        )
        self._copier.settings = config.machines
        self._readiness = Readiness()
        self._loop_began = threading.Event()
        self._publishing_unread = threading.Lock()
        self._stepped_at = clock.monotonic()

    @classmethod
    def create(
        cls, config: GceConfig, fleet: Fleet, clock: Clock, *, dry_run: bool = False
    ) -> Self:
        return cls(
            config, fleet, connect(config, clock), Workers(clock=clock), clock, dry_run=dry_run
        )

    # The `Provider` interface.

    def refresh(self) -> None:
        self._loop_began.set()

    def increase(self, group_id: str, count: int, deadline: float) -> None:
        group = self._group(group_id)
        try:
            self._scaler.increase(group, count, deadline)
        except ProviderError as error:
            self._capacity.increase_refused(group, error.__cause__)
            raise
        finally:
            # The autoscaler's next call may be for a group that shares a quota with this one.
            self._capacity.update()

    def delete(self, group_id: str, provider_ids: Sequence[str], deadline: float) -> None:
        self.queue_deletion(group_id, provider_ids, deadline).result()

    def queue_deletion(
        self, group_id: str, provider_ids: Sequence[str], deadline: float
    ) -> Future[None]:
        return self._deletions.queue(self._group(group_id), provider_ids, deadline)

    def decrease(self, group_id: str, count: int, deadline: float) -> None:
        self._scaler.decrease(self._group(group_id), count, deadline)

    def read_pool(self, pool: str, deadline: float) -> int:
        groups = [each for each in self._discovery.groups() if each.state.entry.pool == pool]
        unshown = self._pools.read(groups, deadline)
        self._publish_unread()
        return unshown

    def supply_after(self, group_id: str, growing: Mapping[str, int]) -> Supply:
        refs = {MigRef.parse(key): count for key, count in growing.items()}
        return self._capacity.supply_after(self._group(group_id), refs)

    def read_failures(self, deadline: float) -> Mapping[str, tuple[CreationFailure, float]]:
        return self._failures.read(self._discovery.groups(), deadline)

    @property
    def needs_cluster_id(self) -> bool:
        return self._copier.is_needed and not self._discovery.made.cluster

    def use_cluster_id(self, cluster_id: str) -> None:
        self._discovery.use_cluster_id(cluster_id)

    def add_variant(self, group_id: str, reason: str) -> None:
        self._copier.add(group_id, reason)

    def node_price(self, node: Node) -> float:
        region = self._selector.default_region
        return self._prices.prices.of_labels(node.labels, region, self.gpu_label).hourly

    def pod_price(self, pod: Pod) -> float:
        return self._prices.prices.of_pod(pod, self._selector.default_region)

    def read_machine(self, machine_id: str) -> Machine | None:
        if not (vm := parse_gce_id(machine_id)):
            raise InvalidArgumentError("cannot read a VM whose id is malformed; correct its Node")
        try:
            return self._compute.get_vm(*vm)
        except ComputeError as error:
            if error.cause is Cause.MISSING:
                return None
            kind = FailedPreconditionError if error.cause is Cause.FORBIDDEN else UnavailableError
            cure = cure_for(error, vm[0], "Check gce.credentials")
            raise kind(f"cannot use compute.instances.get ({error}). {cure}") from error

    # Running it.

    def run(self, stop: threading.Event) -> None:
        """Keep the fleet and the prices current until `stop` is set."""
        while not stop.is_set():
            self.step()
            self._prices.step()
            self._stepped_at = self._clock.monotonic()
            # A small fleet is ready soon. In a large one, each step is work taken from the reads.
            is_brief = (
                not self._fleet.is_provider_ready and len(self._discovery.groups()) < _LARGE_FLEET
            )
            self._loop_began.wait(_STARTING_TICK if is_brief else _TICK)

    def is_stuck(self) -> bool:
        """Whether `run` or a job has stopped. Calls have deadlines, so no outage causes that."""
        return (
            self._clock.monotonic() - self._stepped_at > _LONGEST_STEP
            or self._workers.longest_running() > _LONGEST_JOB
        )

    def step(self) -> None:
        """Start whatever background work is due. Never waits for Compute Engine."""
        self._workers.step()
        for group in self._discovery.groups():
            self._operations.step(group)
        self._read_groups()
        if self._copier.is_needed:
            self._copier.act()
        if self._fleet.is_provider_ready:
            self._foreign_deletions.step(self._discovery.groups())
            self._authors.step(self._discovery.group)

    def read_once(self) -> None:
        """Read every group once, for a command that reports on them."""
        for _ in (
            "list the MIGs",
            "read each group",
            "read others' reservations, and what each base can become",
            "judge the result",
        ):
            self._read_groups()
            self._workers.wait()

    def reconfigure(self, config: GceConfig) -> None:
        """Apply new entries and prices. Raises InputError, and then nothing has changed."""
        selector = selector_for(config, self._compute.credentials_project)
        if config.prices != self._prices.settings:
            self._prices.use(config.prices, load_prices(config.prices))
        self._selector = selector
        self._copier.settings = config.machines
        self._capacity.reconfigure(config.settings)
        self._discovery.reselect(selector)
        self._publish_unread()

    def reload_prices(self) -> None:
        """Read the price file again. Raises InputError, and then nothing has changed."""
        self._prices.use(self._prices.settings, load_prices(self._prices.settings))

    # Looking at it.

    def status(self) -> GceStatus:
        return GceStatus(
            taken_at=self._clock.monotonic(),
            inventory=self._discovery.inventory(),
            calls=self._compute.call_counts(),
            calls_delayed=self._compute.calls_delayed,
            abandoned_deletions=self._operations.abandoned_deletions,
            prices_date=self._prices.prices.table.date,
            capacity=self._capacity.report(),
            wall_time=self._clock.now(),
            making=[*self._copier.findings()],
        )

    def variants(self, group_id: str) -> list[NodeGroup]:
        """The other machines that its template could boot. It makes calls. Raises ProviderError."""
        state = self._group(group_id).state
        settings = self._copier.settings.get(state.entry.pool or "") or MachineSettings()
        try:
            return self._copier.bases.in_place(state, settings)
        except ComputeError as error:
            raise UnavailableError(f"its instance template cannot be read ({error})") from error

    def check_credentials(self) -> Problem:
        return access.check_credentials(self._compute)

    def check_permissions(self) -> Iterator[Problem]:
        """After `read_once`. It makes calls, but changes nothing."""
        return access.check_permissions(self._compute, self._discovery.inventory())

    def _read_groups(self) -> None:
        # Polling as each loop begins means that the next one sees what changed before this one.
        self._discovery.poll(soon=self._loop_began.is_set())
        self._loop_began.clear()
        self._refresher.step(is_ready=self._fleet.is_provider_ready)
        self._capacity.step(is_ready=self._fleet.is_provider_ready)
        if self._copier.is_needed:
            self._copier.read()
        is_reached = not self._fleet.is_provider_ready and self._readiness.is_reached(
            self._discovery.inventory(), self._clock.monotonic()
        )
        self._publish_unread()
        if is_reached:
            self._fleet.mark_ready()

    def _publish_unread(self) -> None:
        with self._publishing_unread:  # So that an older list never lands last.
            has_pools = any(entry.pool for entry in self._selector.entries)
            self._fleet.set_unread([*self._discovery.inventory().unread()] if has_pools else ())

    def _group(self, group_id: str) -> Group:
        group = self._discovery.group(MigRef.parse(group_id))
        if group is None or not group.state.is_listed:
            raise NotFoundError(f"{group_id} is no longer a node group; nothing was changed")
        return group
