"""Keeps each group's members and predicted node current, reading as little as it can.

Members are read again when the MIG has changed or is changing, and in a slow resync that catches
what leaves no trace on the MIG. Each read is a job of its own, so none can hold up another.
"""

import math
import threading
import zlib
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cachetools import TTLCache

from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Queue, Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.groups import advice
from providers.gce.groups.changes import ReadStamp
from providers.gce.groups.discovery import Discovery
from providers.gce.groups.group import STALE_AFTER, Group
from providers.gce.groups.state import GroupState, NextNode, Part, PricedVm, making_only, priced_vms
from providers.gce.model.machines import is_custom, known_machine
from providers.gce.model.names import MigRef, region_of
from providers.gce.model.resources import Image, MachineType, Mig, VmKind, VmSpec
from providers.gce.prediction.node import Prediction, predict
from providers.gce.prediction.vms import images_needed, machines_needed
from providers.gce.prices.pricelist import Price, PriceList

_T = TypeVar("_T")

_TEMPLATE_LIFE = 10.0  # Only long enough to be shared, since its metadata is large and secret.
_CATALOGUE_LIFE = 1800.0

_Cache = TTLCache[Hashable, Future[Any], float]
_SHORTEST_WAIT = 5.0
_SPACING = 0.5
RESYNC = 600.0
_PREDICTION_LIFE = 3600.0
_RETRY_OLD_TEMPLATE = 60.0


class VmSpecReader:
    """Reads what node prediction needs, and shares each read among the groups that want it."""

    def __init__(self, compute: Compute, clock: Clock) -> None:
        self._compute = compute
        self._lock = threading.Lock()
        self._templates: _Cache = TTLCache(math.inf, _TEMPLATE_LIFE, clock.monotonic)
        self._catalogue: _Cache = TTLCache(math.inf, _CATALOGUE_LIFE, clock.monotonic)

    def read(self, mig: Mig, seen_at: float) -> tuple[VmSpec, ComputeError | None]:
        """The MIG's next VM, and any passing error that left a gap in that. Raises ComputeError.

        A template's name can be deleted and used again. So a read is shared only among the MIGs of
        one listing, which `seen_at` dates.
        """
        project = mig.ref.project
        get_template = partial(self._compute.get_template, mig.template, project)
        template = self._shared(self._templates, (mig.template, project, seen_at), get_template)
        machines = tuple(self._machine(mig, name) for name in machines_needed(mig, template))
        images: dict[str, Image] = {}
        gap = None
        for url in images_needed(mig, template):
            get_image = partial(self._compute.get_image, url, project)
            try:
                images[url] = self._shared(self._catalogue, (url, project), get_image)
            except ComputeError as error:
                # Prediction copes without it, and says so.
                gap = error if error.transient else gap
        return VmSpec(mig, template, machines, images), gap

    def has_gvnic(self, spec: VmSpec) -> bool:
        """Of its boot image. False if that may not be read. Raises a passing ComputeError."""
        url = next((each.source_image for each in spec.template.disks if each.boot), "")
        key = url, spec.mig.ref.project
        try:
            read = partial(self._compute.get_image, *key)
            return bool(url) and self._shared(self._catalogue, key, read).has_gvnic
        except ComputeError as error:
            if error.transient:
                raise
            return False

    def expire(self) -> None:
        """Drop old templates now, and not only when the next one is read."""
        with self._lock:
            self._templates.expire()

    def _machine(self, mig: Mig, name: str) -> MachineType:
        known = known_machine(name)
        if known and is_custom(name):
            return known
        get = partial(self._compute.get_machine_type, mig.ref.project, mig.zones[0], name)
        try:
            return self._shared(self._catalogue, name, get)  # It is the same in every zone.
        except ComputeError:
            if known:
                return known
            raise

    def _shared(self, cache: _Cache, key: Hashable, read: Callable[[], _T]) -> _T:
        """Futures are cached, so that groups which ask together share a failure as well."""
        mine: Future[_T] = Future()
        with self._lock:
            future: Future[_T] = cache.get(key) or cache.setdefault(key, mine)
        if future is mine:
            try:
                future.set_result(read())
            except Exception as error:
                with self._lock:
                    cache.pop(key, None)
                future.set_exception(error)
        return future.result()


class SharedBackoff:
    """When to try a failed background read again.

    A fixed wait would do for one group. But one missing permission or one outage fails them all,
    and their retries would then use up our own rate limit and the project's. A growing wait is
    frugal, but slow to notice the cure. So reads that keep failing alike take turns, and when one
    of them works, all the others are due at once.

    A `kind` is whatever reads that fail alike have in common. Any thread may call.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_tries: dict[Hashable, float] = {}
        self._recovered: set[Hashable] = set()

    def next_try(self, kind: Hashable, now: float, *, is_first: bool) -> float:
        if is_first:  # It may be a passing fault, which should not queue behind lasting ones.
            return now + _SHORTEST_WAIT
        with self._lock:
            when = max(now + _SHORTEST_WAIT, self._last_tries.get(kind, now) + _SPACING)
            self._last_tries[kind] = when
            return when

    def note_recovery(self, kind: Hashable) -> None:
        with self._lock:
            self._last_tries.pop(kind, None)
            self._recovered.add(kind)

    def take_recoveries(self) -> set[Hashable]:
        """The kinds of failure from which a read has recovered since the last call."""
        with self._lock:
            recovered, self._recovered = self._recovered, set()
            return recovered


class Refresher:
    def __init__(
        self,
        discovery: Discovery,
        prices: PriceList,
        gpu_label: str,
        compute: Compute,
        workers: Workers,
        problems: ProblemLog,
        clock: Clock,
    ) -> None:
        self.prices = prices
        self._discovery = discovery
        self._gpu_label = gpu_label
        self._compute = compute
        self.specs = VmSpecReader(compute, clock)
        self._workers = workers
        self._problems = problems
        self._clock = clock
        self._backoff = SharedBackoff()
        self._idle: dict[GroupState, float] = {}
        """Until when each state needs nothing, so that an idle group costs a step one look-up."""

    def step(self, *, is_ready: bool) -> None:
        """Start the reads that are due. Those that only the cost needs wait until `is_ready`."""
        now = self._clock.monotonic()
        self.specs.expire()
        recovered = self._backoff.take_recoveries()
        idle, self._idle = self._idle, {}
        for group in self._discovery.groups():
            state = group.state
            until = self._idle[state] = idle.get(state) or _idle_until(state)
            if now < until:
                continue
            for part, is_due, job in (
                (Part.MEMBERS, _members_are_due, self._read_members),
                (Part.TEMPLATE, _template_is_due, self._read_template),
            ):
                error = state.unreadable.get(part)
                if is_due(state, now) or (error and (part, error.kind) in recovered):
                    self._workers.submit((part, group), partial(job, group), queue=_queue(state))
            if is_ready and _kinds_due(group.state, now):
                price = partial(self._price_other_kinds, group)
                self._workers.submit(("cost", group), price, queue=Queue.RETRY)
            group.time_passed()

    def use_prices(self, prices: PriceList) -> None:
        self.prices = prices
        for group in self._discovery.groups():
            group.prices_changed(prices, partial(self._price, group.state.ref))

    def _read_members(self, group: Group) -> None:
        stamp, state = ReadStamp(self._clock.monotonic()), group.state
        ref = state.ref
        resync = RESYNC * (1 if state.ledger.has_members else _jitter(ref))
        group.members_read_began(next_due=stamp.time + resync)
        for topic, finding in advice.about_settings(state.ledger.mig).items():
            self._advise(ref, topic, finding)
        try:
            members = () if _has_no_members(state) else self._compute.list_members(ref)
        except ComputeError as error:
            if error.cause is Cause.MISSING:
                self._discovery.confirm(ref)
            is_first = Part.MEMBERS not in state.unreadable
            group.members_read_failed(error, self._retry_at(Part.MEMBERS, error, is_first))
            self._report(state, Part.MEMBERS, error)
        else:
            group.members_read(members, stamp)
            self._report(state, Part.MEMBERS, None)
            self._advise(ref, "deletion", advice.about_deletions(ref, members))
            old = advice.about_old_template(group.state.ledger.mig, members)
            self._advise(ref, "old template", old, cause=state.ledger.mig.template)

    def _read_template(self, group: Group) -> None:
        state = group.state
        ref, entry, old = state.ref, state.entry, state.next_node
        failure: ComputeError | None = None
        url, prices, priced = state.ledger.mig.template, self.prices, {}
        try:
            spec, retry_for = self.specs.read(state.ledger.mig, state.mig_read_at)
        except ComputeError as error:
            failure = retry_for = error
            # The last prediction still holds through an outage, or if it is of the same template.
            holds = old and (error.transient or old.inputs == state.prediction_inputs)
            prediction = state.prediction if holds else None
            url, template = (old.template_url, old.template) if old else ("", None)
        else:
            prediction = predict(
                spec, entry.template, entry.options, self._gpu_label, state.id_format
            )
            template, priced = replace(spec.template, metadata={}), priced_vms(spec, prices)
            text = ". ".join(map(str, prediction.warnings))
            self._advise(ref, "prediction", Problem(str(ref), text) if text else None)
        expires = self._clock.monotonic() + _PREDICTION_LIFE * _jitter(ref)
        if retry_for:
            is_first = failure is not None and Part.TEMPLATE not in state.unreadable
            expires = self._retry_at(Part.TEMPLATE, retry_for, is_first)
        price = self._price(ref, prediction)
        node = NextNode(prediction, price, state.prediction_inputs, expires, url, template)
        group.template_read(node, failure, priced)
        self._catch_up(group, prices)
        self._report(state, Part.TEMPLATE, failure)

    def _price_other_kinds(self, group: Group) -> None:
        state, prices = group.state, self.prices
        for kind in _kinds_due(state, self._clock.monotonic()):
            try:
                spec, _ = self.specs.read(making_only(state.ledger.mig, kind), state.mig_read_at)
            except ComputeError as error:
                wait = _RETRY_OLD_TEMPLATE if error.transient else _PREDICTION_LIFE
                group.vms_priced({kind: PricedVm(retry_at=self._clock.monotonic() + wait)})
            else:
                group.vms_priced(priced_vms(spec, prices))
        self._catch_up(group, prices)

    def _catch_up(self, group: Group, used: PriceList) -> None:
        """New prices may have come during a read, too early to find its result."""
        if used is not self.prices:
            group.prices_changed(self.prices, partial(self._price, group.state.ref))

    def _retry_at(self, part: Part, error: ComputeError, is_first: bool) -> float:
        now = self._clock.monotonic()
        return self._backoff.next_try((part, error.kind), now, is_first=is_first)

    def _price(self, ref: MigRef, prediction: Prediction | None) -> Price:
        if prediction:
            return self.prices.of_machine(prediction.hardware)
        # No pod fits the group's placeholder node, so this price decides nothing. It must not be 0.
        labels = {"node.kubernetes.io/instance-type": "n2-standard-4"}
        guess = self.prices.of_labels(labels, region_of(ref.location), self._gpu_label)
        return Price(
            tuple(replace(part, estimate="a guess at the machine") for part in guess.parts)
        )

    def _advise(
        self, ref: MigRef, topic: str, finding: Problem | None, cause: str | None = None
    ) -> None:
        if finding:
            self._problems.report(ref, topic, str(finding), cause=cause)
        else:
            self._problems.clear(ref, topic)

    def _report(self, before: GroupState, part: Part, error: ComputeError | None) -> None:
        """Log that reading a part has begun or ceased to fail."""
        ref = before.ref
        if error is None:
            if last := before.unreadable.get(part):
                self._backoff.note_recovery((part, last.kind))
                self._problems.clear(ref, part, f"{ref}: its {part} can be read again")
        # In an outage the project's one line says it all, and a line a group would bury that.
        elif not (error.transient and self._discovery.is_listing_failing(ref.project)):
            text = str(advice.unreadable(ref, part, error))
            self._problems.report(ref, part, text, cause=error.kind)


def _idle_until(state: GroupState) -> float:
    if not state.is_selected or state.is_removed:
        return math.inf
    node = state.next_node
    is_busy = state.members_outdated or state.unreadable or state.stale_since
    if is_busy or not node or node.inputs != state.prediction_inputs:
        return -math.inf
    pricing = (_pricing_due_at(state, kind) for kind in state.kinds_to_price)
    return min(state.members_due_at, node.expires, state.mig_read_at + STALE_AFTER, *pricing)


def _pricing_due_at(state: GroupState, kind: VmKind) -> float:
    priced = state.priced.get(kind)
    return priced.retry_at if priced else -math.inf


def _kinds_due(state: GroupState, now: float) -> list[VmKind]:
    """The group's own template comes first, since reading it prices most kinds."""
    if _template_is_due(state, now) or Part.TEMPLATE in state.unreadable:
        return []
    return [kind for kind in state.kinds_to_price if now >= _pricing_due_at(state, kind)]


def _queue(state: GroupState) -> Queue:
    if state.unreadable or state.stale_since:
        return Queue.RETRY
    # The autoscaler is waiting for the VMs that it has asked for.
    return Queue.IMMEDIATE if state.ledger.changes else Queue.NORMAL


def _has_no_members(state: GroupState) -> bool:
    """The MIG says so, and the ledger has nothing that this might lag behind."""
    ledger = state.ledger
    return state.is_planned or (ledger.mig.is_empty and not ledger.members and not ledger.changes)


def _members_are_due(state: GroupState, now: float) -> bool:
    is_failing = Part.MEMBERS in state.unreadable
    return now >= state.members_due_at or (state.members_outdated and not is_failing)


def _template_is_due(state: GroupState, now: float) -> bool:
    node = state.next_node
    is_due = not node or now >= node.expires or node.inputs != state.prediction_inputs
    return is_due and not state.is_planned


def _jitter(ref: MigRef) -> float:
    """A factor from 0.5 to 1, so that groups which started together do not fall due together."""
    return 0.5 + zlib.crc32(ref.id.encode()) / 2**33
