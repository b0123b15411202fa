"""Builds the Compute Engine provider from a configuration. Importing this loads Google's client."""

import contextlib
from dataclasses import dataclass

from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from cloudprovider.signals import Demand, SignalStatus
from migscaler.config_loader import LoadedConfig
from providers.gce.compute.client import Compute
from providers.gce.compute.credentials import Access, find_access, from_metadata
from providers.gce.groups.selection import SearchScope, Selector
from providers.gce.model import names
from providers.gce.prices import PriceList, PriceSettings, RateTable, load_rates, shipped_rates
from providers.gce.provider import GceProvider

_SIGNAL_WAIT = 20.0


@dataclass(frozen=True)
class Wiring:
    provider: GceProvider
    fleet: Fleet
    workers: Workers
    access: Access


def connect(loaded: LoadedConfig, clock: Clock) -> tuple[Compute, Access]:
    settings, conf = loaded.config.gce, loaded.gce_conf
    access = find_access(settings.credentials, conf.token_url, conf.token_body)
    return Compute(access, settings.api_endpoint, settings.calls_per_minute, clock), access


def wire(loaded: LoadedConfig, clock: Clock, *, dry_run: bool = False) -> Wiring:
    """Raises InputError. Nothing is read from Compute Engine until the provider is stepped."""
    config = loaded.config
    prices = PriceList(rates_for(config.prices), config.prices.discounts)
    compute, access = connect(loaded, clock)
    fleet, workers = Fleet(dry_run=dry_run), Workers()
    selector = selector_for(loaded, access)
    provider = GceProvider(
        config.gce, selector, prices, fleet, compute, workers, clock, dry_run=dry_run
    )
    return Wiring(provider, fleet, workers, access)


def look_once(wiring: Wiring) -> None:
    """Read every group once, for a command that reports on them."""
    for _ in ("list the MIGs", "read each group", "judge the result"):
        wiring.provider.step()
        wiring.workers.wait()


def look(loaded: LoadedConfig) -> Wiring:
    """The groups as a server would see them. Raises rather than pass an outage off as no groups."""
    wiring = wire(loaded, Clock())
    look_once(wiring)
    if not wiring.fleet.ready and not wiring.fleet.groups():
        raise UnavailableError("no group could be read; `migscaler check` says why")
    return wiring


def read_signals(loaded: LoadedConfig, fleet: Fleet) -> list[SignalStatus]:
    """Take one reading of each signal, and raise the fleet's minimums by them."""
    with contextlib.closing(Demand(fleet, Clock())) as demand:
        demand.configure(loaded.config.signals)
        demand.wait_for_readings(_SIGNAL_WAIT)
        return demand.statuses()


def rates_for(settings: PriceSettings) -> RateTable:
    return load_rates(settings.file) if settings.file else shipped_rates()


def selector_for(loaded: LoadedConfig, access: Access) -> Selector:
    entries = loaded.config.node_groups
    if all(isinstance(entry.mig, names.MigRef) for entry in entries):
        return Selector(entries, SearchScope())
    settings, conf = loaded.config.gce, loaded.gce_conf
    project = settings.project or conf.project or access.project or _own("project/project-id")
    locations = settings.locations or tuple(filter(None, [conf.zone or _own("instance/zone")]))
    if missing := [k for k, v in {"project": project, "locations": locations}.items() if not v]:
        raise InputError(
            *(
                f"gce.{key}: is needed to find MIGs, and no metadata server gave it; set it"
                for key in missing
            )
        )
    if loaded.regional:
        locations = tuple(dict.fromkeys(map(names.region_of, locations)))
    return Selector(entries, SearchScope(project, locations))


def _own(path: str) -> str:
    return (from_metadata(path) or "").rpartition("/")[2]
