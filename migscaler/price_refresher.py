"""Reads fresh rates from the Cloud Billing Catalog, on demand and on the server's schedule."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from cloudprovider.errors import InputError, ProviderError, UnavailableError
from cloudprovider.runtime.clock import Clock
from migscaler.wiring import Wiring
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.prices import PriceList, PriceSettings, RateTable, RateUpdate, update_rates

log = logging.getLogger(__name__)

_RETRY = 900.0


def read_catalog(
    old: RateTable,
    settings: PriceSettings,
    compute: Compute,
    clock: Clock,
    progress: Callable[[int], None] = lambda count: None,
) -> RateUpdate:
    """Raises ProviderError or InputError, and then `old` still stands."""

    def get(url: str, parameters: Mapping[str, str]) -> Mapping[str, Any]:
        try:
            return compute.get_json(url, parameters)
        except ComputeError as error:
            raise UnavailableError(str(error)) from error

    return update_rates(old, settings, get, clock.now().date(), progress)


class PriceRefresher:
    """The rates that a running server uses. What it reads by itself stays in memory."""

    def __init__(self, settings: PriceSettings, wiring: Wiring, clock: Clock) -> None:
        self._settings = settings
        self._wiring = wiring
        self._clock = clock
        self._due = clock.monotonic()

    def use(self, settings: PriceSettings, table: RateTable) -> None:
        self._settings, self._due = settings, self._clock.monotonic()
        self._wiring.provider.upkeep.reprice(PriceList(table, settings.discounts))

    def step(self) -> None:
        if self._settings.refresh and self._clock.monotonic() >= self._due:
            self._wiring.workers.submit("rates", self._refresh)

    def _refresh(self) -> None:
        provider, settings = self._wiring.provider, self._settings
        old = provider.upkeep.prices
        self._due = self._clock.monotonic() + _RETRY
        try:
            update = read_catalog(old.table, settings, provider.compute, self._clock)
        except (ProviderError, InputError) as error:
            log.warning("kept the old prices: %s", error)
            return
        if provider.upkeep.prices is old:  # Otherwise a reload came meanwhile, and it wins.
            provider.upkeep.reprice(PriceList(update.table, settings.discounts))
            self._due = self._clock.monotonic() + (settings.refresh or _RETRY)
            log.info("read %d rates from the Cloud Billing Catalog", update.refreshed)
