"""Keeps each group's members and predicted node current, reading as little as it can.

Members are read again when the MIG has changed or is changing, and in a slow sweep that catches
what leaves no trace on the MIG. Every job concerns one group, so none can hold up another.
"""

import logging
import zlib
from dataclasses import replace
from datetime import timedelta
from functools import partial

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Queue, Workers
from cloudprovider.status.findings import Finding
from cloudprovider.status.logs import ProblemLog
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.groups import advice
from providers.gce.groups.backoff import SharedBackoff
from providers.gce.groups.discovery import Discovery
from providers.gce.groups.group import MEMBERS, TEMPLATE, Forecast, Group
from providers.gce.groups.ledger import ReadStamp
from providers.gce.groups.vm_specs import VmSpecReader
from providers.gce.model.names import region_of
from providers.gce.prediction import Prediction, predict
from providers.gce.prices import Price, PriceList

log = logging.getLogger(__name__)

SWEEP = 600.0
_STALE_AFTER = 30.0
_CUT_OFF_AFTER = 120.0
_FORECAST_LIFE = 3600.0


class Upkeep:
    def __init__(
        self,
        discovery: Discovery,
        prices: PriceList,
        gpu_label: str,
        compute: Compute,
        workers: Workers,
        troubles: ProblemLog,
        clock: Clock,
    ) -> None:
        self.prices = prices
        self._discovery = discovery
        self._gpu_label = gpu_label
        self._compute = compute
        self._blueprints = VmSpecReader(compute, clock)
        self._workers = workers
        self._problems = troubles
        self._clock = clock
        self._retries = SharedBackoff()

    def tend(self) -> None:
        """Start the jobs that are due."""
        now = self._clock.monotonic()
        self._blueprints.forget_old()
        cures = self._retries.take_cures()
        for group in self._discovery.groups():
            queue = Queue.RETRY if group.unreadable or group.stale_since else Queue.NORMAL
            for what, is_due, job in (
                (MEMBERS, _members_are_due, self._read_members),
                (TEMPLATE, _forecast_is_due, self._forecast),
            ):
                error = group.unreadable.get(what)
                if is_due(group, now) or (error and (what, error.kind) in cures):
                    self._workers.submit((what, group), partial(job, group), queue=queue)
            self._note_age(group, now - group.heard_at)

    def reprice(self, prices: PriceList) -> None:
        self.prices = prices
        for group in self._discovery.groups():
            with group.editing():
                if group.forecast:
                    price = self._price(group, group.forecast.prediction)
                    group.forecast = replace(group.forecast, price=price)

    def _note_age(self, group: Group, age: float) -> None:
        is_stale, is_cut_off = age > _STALE_AFTER, age > _CUT_OFF_AFTER
        if (is_stale, is_cut_off) != (bool(group.stale_since), group.is_cut_off):
            with group.editing():
                group.needs_members |= not is_stale  # Some may have come and gone unseen.
                group.stale_since = self._clock.now() - timedelta(seconds=age) if is_stale else None
                group.is_cut_off = is_cut_off

    def _read_members(self, group: Group) -> None:
        stamp = ReadStamp(self._clock.monotonic())
        is_first = group.ledger.members_read is None
        group.needs_members = False
        group.sweep_at = stamp.time + SWEEP * (_spread(group) if is_first else 1)
        for topic, finding in advice.about_settings(group.ledger.mig).items():
            self._advise(group, topic, finding)
        try:
            members = self._compute.list_members(group.ref)
        except ComputeError as error:
            group.sweep_at = self._retry_at(MEMBERS, error, MEMBERS not in group.unreadable)
            if error.cause is Cause.MISSING:
                self._discovery.confirm(group.ref)
            self._set_trouble(group, MEMBERS, error)
            return
        with group.editing() as ledger:
            group.needs_members |= not ledger.observe_members(members, stamp)
            self._set_trouble(group, MEMBERS, None)
        self._advise(group, "deletion", advice.about_deletions(group.ref, members))

    def _advise(self, group: Group, topic: str, finding: Finding | None) -> None:
        if finding:
            self._problems.report(group.ref, topic, str(finding))
        else:
            self._problems.clear(group.ref, topic)

    def _forecast(self, group: Group) -> None:
        with group.reading() as ledger:
            mig, entry, basis, old = ledger.mig, group.entry, _basis(group), group.forecast
        failure: ComputeError | None = None
        try:
            spec, setback = self._blueprints.read(mig)
        except ComputeError as error:
            failure = setback = error
            # The last prediction still holds through an outage, or if it is of the same template.
            prediction = old.prediction if old and (error.transient or old.basis == basis) else None
        else:
            prediction = predict(spec, entry.template, entry.options, self._gpu_label)
            text = ". ".join(prediction.warnings)
            self._advise(group, "prediction", Finding(str(group.ref), text) if text else None)
        expires = self._clock.monotonic() + _FORECAST_LIFE * _spread(group)
        if setback:
            is_first = failure is not None and TEMPLATE not in group.unreadable
            expires = self._retry_at(TEMPLATE, setback, is_first)
        with group.editing():
            price = self._price(group, prediction)
            group.forecast = Forecast(prediction, price, basis, expires)
            self._set_trouble(group, TEMPLATE, failure)

    def _retry_at(self, what: str, error: ComputeError, is_first: bool) -> float:
        now = self._clock.monotonic()
        return self._retries.next_turn((what, error.kind), now, is_first=is_first)

    def _price(self, group: Group, prediction: Prediction | None) -> Price:
        if prediction:
            return self.prices.of_machine(prediction.hardware)
        # No pod fits the group's stand-in node, so this price decides nothing. It must not be 0.
        labels = {"node.kubernetes.io/instance-type": "n2-standard-4"}
        guess = self.prices.of_labels(labels, region_of(group.ref.location), self._gpu_label)
        return Price(
            tuple(replace(part, estimate="a guess at the machine") for part in guess.parts)
        )

    def _set_trouble(self, group: Group, what: str, error: ComputeError | None) -> None:
        if error is None:
            if last := group.unreadable.pop(what, None):
                self._retries.note_cure((what, last.kind))
                self._problems.clear(group.ref, what, f"{group.ref}: its {what} can be read again")
            return
        with group.editing():
            group.unreadable[what] = error
        project = self._discovery.projects.get(group.ref.project)
        # In an outage the project's one line says it all, and a line a group would bury that.
        if not (error.transient and project and project.error):
            text = str(advice.unreadable(group.ref, what, error))
            self._problems.report(group.ref, what, text, cause=error.kind)


def _members_are_due(group: Group, now: float) -> bool:
    return now >= group.sweep_at or (group.needs_members and MEMBERS not in group.unreadable)


def _forecast_is_due(group: Group, now: float) -> bool:
    forecast = group.forecast
    return not forecast or now >= forecast.expires or forecast.basis != _basis(group)


def _basis(group: Group) -> object:
    mig, entry = group.ledger.mig, group.entry
    return mig.template, mig.zones, mig.metadata, mig.selections, entry.template, entry.options


def _spread(group: Group) -> float:
    """A factor from 0.5 to 1, so that groups which started together do not fall due together."""
    return 0.5 + zlib.crc32(group.ref.id.encode()) / 2**33
