"""The prices that a running server uses. What it reads from the catalog stays in memory."""

import logging
from collections.abc import Callable

from cloudprovider.errors import InputError, ProviderError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.prices.files import load_rates, shipped_rates
from providers.gce.prices.pricelist import PriceList
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.update import Get, update_rates

log = logging.getLogger(__name__)

_RETRY = 900.0


def load_prices(settings: PriceSettings) -> PriceList:
    """Raises InputError."""
    table = load_rates(settings.file, "prices.file") if settings.file else shipped_rates()
    return PriceList(table, settings.discounts)


class PriceRefresher:
    """`changed` is called with each new list."""

    def __init__(
        self,
        settings: PriceSettings,
        prices: PriceList,
        get: Get,
        changed: Callable[[PriceList], None],
        workers: Workers,
        clock: Clock,
    ) -> None:
        self.settings = settings
        self.prices = prices
        self._get = get
        self._changed = changed
        self._workers = workers
        self._clock = clock
        self._due = clock.monotonic()

    def use(self, settings: PriceSettings, prices: PriceList) -> None:
        self.settings, self.prices, self._due = settings, prices, self._clock.monotonic()
        self._changed(prices)

    def step(self) -> None:
        if self.settings.refresh and self._clock.monotonic() >= self._due:
            self._workers.submit("prices", self._refresh)

    def _refresh(self) -> None:
        settings, old = self.settings, self.prices
        self._due = self._clock.monotonic() + _RETRY
        try:
            update = update_rates(old.table, settings, self._get, self._clock.now().date())
        except (ProviderError, InputError) as error:
            log.warning("kept the old prices: %s", error)
            return
        if self.prices is old:  # Otherwise a reload came meanwhile, and it wins.
            self.use(settings, PriceList(update.table, settings.discounts))
            self._due = self._clock.monotonic() + (settings.refresh or _RETRY)
            log.info("read %d rates from the Cloud Billing Catalog", update.refreshed)
