"""`migscaler prices`: `show`, `opencost` and `update`."""

import csv
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from cloudprovider.errors import InputError
from cloudprovider.kubernetes.labels import GROUP
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from migscaler.commands.output import print_json, print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_status
from providers.gce.model.names import MigRef, region_of
from providers.gce.prices.files import load_rates, save_rates, shipped_rates
from providers.gce.prices.pricelist import Price
from providers.gce.prices.update import update_rates
from providers.gce.provider import GroupState, connect, get_catalog_page

_OPENCOST_COLUMNS = """EndTimestamp InstanceID Region AssetClass InstanceIDField InstanceType
    MarketPriceHourly Version"""


def show(loaded: LoadedConfig, *, as_json: bool) -> None:
    groups = read_status(loaded).cloud.groups
    reports = [_report(group, group.next_node.list_price) for group in groups if group.next_node]
    if as_json:
        print_json(reports)
    else:
        rows = (row for report in reports for row in _rows(report))
        print_table(("GROUP", "PART", "QUANTITY", "USD/HOUR", "DATE", "NOTE"), rows)


def _report(group: GroupState, price: Price) -> dict[str, Any]:
    return {
        "id": group.ref.id,
        "name": group.ref.name,
        "location": group.ref.location,
        "hourly": group.hourly_price,
        "overridden": group.entry.price is not None,
        "estimated": price.estimated,
        "date": price.date,
        "parts": [asdict(part) for part in price.parts],
    }


def _rows(report: dict[str, Any]) -> Iterator[Sequence[object]]:
    name = f"{report['location']}/{report['name']}"
    for part in report["parts"]:
        note = part["estimate"] and f"estimated from {part['estimate']}"
        yield name, part["name"], part["quantity"], f"{part['hourly']:.4f}", part["date"], note
    date, note = ("", "set by `price`") if report["overridden"] else (report["date"], "")
    yield name, "total", "", f"{report['hourly']:.4f}", date, note


def opencost(loaded: LoadedConfig) -> None:
    """By the group's label, since OpenCost reads the file only hourly, and nodes come and go."""
    if not (loaded.config.cluster and loaded.config.cluster.label_nodes):
        raise InputError(f"OpenCost needs the Nodes' label {GROUP}", "set cluster.label_nodes")
    facts = read_status(loaded).plan.facts
    copies = (each for some in facts.variants.values() for each in some.values())
    prices = {
        (region_of(MigRef.parse(each.id).location), each.name): each.hourly_price
        for each in sorted((*copies, *facts.provided), key=lambda each: each.hourly_price)
    }
    # Not every Node has the region's label, so that counts only where it must.
    has_twins = len({name for _, name in prices}) < len(prices)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(_OPENCOST_COLUMNS.split())
    for (region, name), hourly in sorted(prices.items()):
        # With a real instance type, OpenCost would average spot and on-demand.
        place, field = region * has_twins, f"metadata.labels.{GROUP}"
        table.writerow(["", name, place, "node", field, "any", f"{hourly:.6f}", ""])


def update(loaded: LoadedConfig, out: Path | None) -> None:
    settings, clock = loaded.config.prices, Clock()
    path = out or settings.file
    if path is None:
        raise InputError("say where to write: give --out FILE, or set prices.file")
    existing = next((each for each in (path, settings.file) if each and os.path.exists(each)), None)
    key = "prices.file" if existing == settings.file else ""
    old = load_rates(existing, key) if existing else shipped_rates()

    def progress(count: int) -> None:
        print(f"read {count} SKUs", file=sys.stderr, flush=True)

    get_page = partial(get_catalog_page, connect(loaded.gce, clock))
    result = update_rates(old, settings, get_page, clock.now().date(), progress)
    save_rates(result.table, path)
    for title, lines in (
        ("SKUs not understood", result.not_understood),
        ("Rates read but not taken", result.rejected),
    ):
        if lines:
            print(f"{title} ({len(lines)}):", *(f"  {printable(each)}" for each in lines), sep="\n")
    print(f"Wrote {path}: {result.refreshed} rates from the catalog, {result.kept} as they were.")
    if path.absolute() != settings.file:
        print("Set prices.file to that path for the server to use it.")
