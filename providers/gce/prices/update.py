"""Refreshes a rate table from the Cloud Billing Catalog.

Nothing is kept unless every page arrives. A rate is then replaced only if the catalog gave all of
its figures; any other stays as it was, with its old date.
"""

import datetime
import itertools
import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import quote_plus

from cloudprovider.config.documents import read_secret
from cloudprovider.errors import InputError, ProviderError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.replies import MIB, Paging, RequestError
from cloudprovider.runtime.workers import Workers
from providers.gce.prices.files import load_rates, shipped_rates
from providers.gce.prices.pricelist import PriceList
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.skus import WHOLE_MACHINES, Sku, describe, parse_sku
from providers.gce.prices.table import Key, Kind, Rate, RateTable, kind_of

log = logging.getLogger(__name__)

_RETRY = 900.0
Get = Callable[[str, Mapping[str, str]], Mapping[str, Any]]
"""Fetches a URL with query parameters as decoded JSON, or raises ProviderError."""

_GOOGLE = "https://cloudbilling.googleapis.com"
_COMPUTE_ENGINE_SKUS = "/v1/services/6F81-5844-456A/skus"
_PAGE_SIZE = 5000  # The most that the API allows.

# Guesses at what no real catalog does. Spot rates range from a tenth of on-demand to over half.
_LARGEST_CATALOG = 256 * MIB
_MOST_TYPICAL_MOVE = 2
_MOST_ON_DEMAND_MOVE = 5
_MOST_SPOT_MOVE = 20


@dataclass(frozen=True)
class RateUpdate:
    table: RateTable
    skus: int
    """How many the catalog listed, of every kind."""
    refreshed: int
    """Rates taken from the catalog, changed or not."""
    kept: int
    """Rates that the catalog did not replace."""
    not_understood: tuple[str, ...]
    """Descriptions of SKUs that might be rates, but could not be read as one."""
    rejected: tuple[str, ...]
    """Rates that were read but not taken, each with the reason."""


def update_rates(
    old: RateTable,
    settings: PriceSettings,
    get: Get,
    today: datetime.date,
    progress: Callable[[int], None] = lambda skus: None,
) -> RateUpdate:
    """`old` with the catalog's rates laid over it. `progress` hears the count of SKUs so far.

    Raises ProviderError if the read fails, breaks off, or gives rates that cannot be right.
    """
    count = 0
    skus: list[Sku] = []
    not_understood = set()
    for page in _pages(settings, get):
        for raw in page:
            try:
                if sku := parse_sku(raw):
                    skus.append(sku)
            except ValueError:
                not_understood.add(describe(raw))
        count += len(page)
        progress(count)

    fresh, incomplete = _assemble((sku for sku in skus if not sku.flex_start), today)
    outliers = _outliers(fresh, old)
    taken = {key: rate for key, rate in fresh.items() if key not in outliers}
    if not any(kind_of(key.name) is Kind.MACHINE for key in taken):
        raise ProviderError(
            f"none of the catalog's {count} SKUs gave a machine's rate; "
            "check prices.api_endpoint, or upgrade migscaler"
        )
    flex_start, partial = _assemble((sku for sku in skus if sku.flex_start), today)
    table = RateTable(today, taken, flex_start).laid_over(old)
    rejected = [f"{key}: {why}" for key, why in sorted((incomplete | outliers).items())]
    rejected += [f"flex-start {key.name} in {key.region}: {why}" for key, why in partial.items()]
    return RateUpdate(
        table=table,
        skus=count,
        refreshed=len(taken) + len(flex_start),
        kept=len(table.rates) - len(taken) + len(table.flex_start) - len(flex_start),
        not_understood=tuple(sorted(not_understood)),
        rejected=tuple(rejected),
    )


def _pages(settings: PriceSettings, get: Get) -> Iterator[list[Any]]:
    url = (settings.api_endpoint or _GOOGLE) + _COMPUTE_ENGINE_SKUS
    params = {"pageSize": str(_PAGE_SIZE), "currencyCode": "USD"}
    if settings.api_key_file:
        params["key"] = _read_key(settings.api_key_file)
    paging = Paging(Clock(), _LARGEST_CATALOG)
    for number in itertools.count(1):
        page = _fetch(get, url, params)
        # An empty list may be left out, but a reply with neither key may be a catalog cut short.
        skus = page.get("skus", [] if "nextPageToken" in page else None)
        token = page.get("nextPageToken") or ""
        if not isinstance(skus, list) or not isinstance(token, str):
            raise ProviderError(f"page {number} of the catalog lists no SKUs; try again")
        yield skus
        if not token:
            return
        try:
            paging.check(token, len(json.dumps(page)))
        except RequestError as error:
            raise ProviderError(f"the catalog's pages never end: it {error}") from error
        params = {**params, "pageToken": token}


def _fetch(get: Get, url: str, params: Mapping[str, str]) -> Mapping[str, Any]:
    try:
        page = get(url, params)
    except ProviderError as error:
        if "key" not in params:
            raise
        key = params["key"]
        hidden = type(error)(str(error).replace(key, "***").replace(quote_plus(key), "***"))
    else:
        return page if isinstance(page, Mapping) else {}
    # Raised out here so that it has no cause: HTTP libraries quote the URL, and with it the key.
    raise hidden


def _read_key(path: Path) -> str:
    """Read at each update, so that a rotated key needs no restart."""
    try:
        key = read_secret(path).strip()
    except InputError as error:
        raise ProviderError(f"prices.api_key_file: {error}") from error
    if len(key.split()) != 1 or not (key.isascii() and key.isprintable()):
        raise ProviderError(f"prices.api_key_file: {path}: must hold the API key and nothing else")
    return key


def _assemble(skus: Iterable[Sku], today: datetime.date) -> tuple[dict[Key, Rate], dict[Key, str]]:
    """The rates that have all their figures, and what the others lack."""
    found: defaultdict[Key, dict[str, float]] = defaultdict(dict)
    # Where SKUs overlap the last one wins: the one for the fewest regions, then the dearest.
    for sku in sorted(skus, key=lambda sku: (-len(sku.regions), sku.usd)):
        for region in sku.regions:
            found[Key(region, sku.spot, sku.name)][sku.figure] = sku.usd
    rates, incomplete = {}, {}
    for key, figures in found.items():
        kind = kind_of(key.name)
        assert kind is not None
        if key.name in WHOLE_MACHINES or figures.keys() == set(kind.figures):
            rates[key] = Rate(today, **figures)
        else:
            incomplete[key] = "the catalog prices its vCPUs or its memory, but not both"
    return rates, incomplete


def _outliers(fresh: Mapping[Key, Rate], old: RateTable) -> dict[Key, str]:
    """Rates that moved too far to believe. Raises ProviderError if the typical rate did."""
    moves = {
        key: move
        for key, rate in fresh.items()
        if key in old.rates and (move := rate.ratio_to(old.rates[key]))
    }
    typical = median([move for key, move in moves.items() if not key.spot] or [1.0])
    if not 1 / _MOST_TYPICAL_MOVE <= typical <= _MOST_TYPICAL_MOVE:
        raise ProviderError(
            f"the catalog's on-demand rates are typically {typical:.3g} times the old ones, which "
            "cannot be right; check prices.api_endpoint, and the figures in prices.file"
        )
    return {
        key: f"{move:.3g} times the old rate"
        for key, move in moves.items()
        if max(move, 1 / move) > (_MOST_SPOT_MOVE if key.spot else _MOST_ON_DEMAND_MOVE)
    }


def load_prices(settings: PriceSettings) -> PriceList:
    """Raises InputError."""
    table = load_rates(settings.file, "prices.file") if settings.file else shipped_rates()
    return PriceList(table, settings.discounts)


class PriceRefresher:
    """The prices that a running server uses. What it reads from the catalog stays in memory.

    `changed` is called with each new list.
    """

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
