"""The price file: one versioned format for the shipped table and for a user's own.

The format is a public contract, described in docs/prices.md. A file has one rate a line, sorted,
so that a diff shows what an update changed.
"""

import contextlib
import datetime
import functools
import logging
import secrets
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from cloudprovider.config import documents, quoting
from cloudprovider.config.documents import UNREADABLE
from cloudprovider.config.schema import Mistake, Section, from_text, refusal
from cloudprovider.errors import InputError
from providers.gce.model.names import is_region, is_zone
from providers.gce.prices.table import Key, Kind, Rate, RateTable, is_price, kind_of, parts_of

log = logging.getLogger(__name__)

VERSION = 2
"""It adds `flex_start`. A file without that is written as version 1, which any release reads."""
_SECTIONS = ("on_demand", "spot", "flex_start")
_SHIPPED = Path(__file__).with_name("rates.yaml")
_EXAMPLES = "n2, n2-custom, n2-extended, nvidia-l4, a2+nvidia-tesla-a100 or pd-balanced"
_HEADER = """\
# Compute Engine rates for migscaler, in USD: an hour for each vcpu, gib of memory and gpu, and a
# month for each GiB of disk. A 0 means that the line's other figures pay for that part.
"""


@functools.cache
def shipped_rates() -> RateTable:
    """The table that comes with migscaler."""
    return read_rates(_SHIPPED)


def load_rates(path: Path, key: str = "") -> RateTable:
    """A user's price file, with the shipped rates for whatever it leaves out.

    So a file may hold a single rate, and an old one gains the families of a new release.
    Raises InputError, which names the `key` that gave the path if there is no file to point into.
    """
    try:
        own = read_rates(path)
    except InputError as error:
        if key and error.problem.code == UNREADABLE:
            raise InputError.of(error.problem.under(key)) from None
        raise
    table = own.laid_over(shipped_rates())
    for rate in sorted(table.rates.keys() - own.rates.keys()):
        if any(part in own.rates for part in parts_of(rate)):
            log.warning("%s: half of %s has no effect; give both its host and its GPU", path, rate)
    return table


def read_rates(path: Path) -> RateTable:
    """The rates in one file and no others. Raises InputError."""
    document = documents.read(path)
    version = document.data.get("version") if isinstance(document.data, dict) else None
    # Checked first, since the keys of a newer format would each be reported as a mistake.
    if isinstance(version, str) and version.isdecimal() and Decimal(version) > VERSION:
        raise InputError(
            f"{document.place(('version',))}: is newer than version {VERSION}, which this "
            "migscaler reads",
            "upgrade migscaler, or write a new file with `migscaler prices update`",
        )
    file = document.validate(_File, is_harmless=is_zone)

    def rates_in(section: str) -> dict[Key, Rate]:
        return {
            Key(region, section == "spot", name): Rate(**{"date": file.date, **row})
            for region, block in file.regions.items()
            for name, row in getattr(block, section, {}).items()
        }

    return RateTable(file.date, rates_in("on_demand") | rates_in("spot"), rates_in("flex_start"))


def save_rates(table: RateTable, path: Path) -> None:
    """Replace a price file at one stroke, since a server may be reading it. Raises InputError."""
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}"
    try:
        draft.write_text(_HEADER + "\n".join(_lines(table)) + "\n", encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        text = f"{quoting.path(path)}: cannot be written ({error.strerror})"
        raise InputError(text, "check the path") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _lines(table: RateTable) -> Iterator[str]:
    version = VERSION if table.flex_start else 1
    yield from (f"version: {version}", f"date: {table.date}", "regions:")
    rows = [(k.region, _SECTIONS[k.spot], k.name, rate) for k, rate in table.rates.items()]
    rows += [(k.region, _SECTIONS[2], k.name, rate) for k, rate in table.flex_start.items()]
    rows.sort(key=lambda row: (row[0], _SECTIONS.index(row[1]), row[2]))
    for region, in_region in groupby(rows, key=lambda row: row[0]):
        yield f"  {region}:"
        for section, in_section in groupby(in_region, key=lambda row: row[1]):
            yield f"    {section}:"
            for *_, name, rate in in_section:
                yield f"      {name}: {{{_row(name, rate, table.date)}}}"


def _row(name: str, rate: Rate, usual_date: datetime.date) -> str:
    kind = kind_of(name)
    assert kind is not None
    # Never 1e-05, which other YAML readers take for text.
    cells = [f"{f}: {Decimal(repr(getattr(rate, f))).normalize():f}" for f in kind.figures]
    if rate.date != usual_date:
        cells.append(f"date: {rate.date}")
    return ", ".join(cells)


def _parse_date(text: str) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(text.strip()).date()
    except ValueError:
        raise ValueError("must be a date as year-month-day, such as 2026-07-30") from None


def _check_region(text: str) -> str:
    if not is_region(text):
        raise ValueError("must be a region, such as us-central1")
    return text


def _parse_row(name: str, row: object, mistakes: list[Mistake]) -> dict[str, Any]:
    """One rate's figures and date. What is wrong with them is added to `mistakes`."""
    kind = kind_of(name)
    if kind is None:
        mistakes.append(((name,), f"must name a rate, such as {_EXAMPLES}", ""))
        return {}
    if not isinstance(row, dict) or row.keys() - {"date"} != set(kind.figures):
        form = ", ".join(f"{figure}: USD" for figure in kind.figures)
        mistakes.append(((name,), f"must read {{{form}}}, with points in numbers, not commas", ""))
        return {}
    values = {}
    for field, text in row.items():
        try:
            values[field] = (_parse_date if field == "date" else _parse_figure)(str(text))
        except ValueError as error:
            mistakes.append(((name, field), str(error), ""))
    # A GPU's figure may pay for its host, and a vCPU's for its memory, but not the reverse.
    if values.get(main := "gpu" if kind is Kind.BUNDLE else kind.figures[0]) == 0:
        mistakes.append(((name, main), "must be above 0, or the price expander cannot compare", ""))
    return values


def _parse_figure(text: str) -> float:
    with contextlib.suppress(ValueError):
        if (figure := float(text)) == 0 or is_price(figure):
            return figure
    raise ValueError("must be a price in USD with no currency sign, such as 0.031")


def _parse_rows(rows: dict[str, Any]) -> dict[str, dict[str, Any]]:
    # Rows are not Sections: their keys depend on their name, and a file has thousands of them.
    mistakes: list[Mistake] = []
    parsed = {name: _parse_row(name, row, mistakes) for name, row in rows.items()}
    if mistakes:
        raise refusal(mistakes)
    return parsed


_Rows = Annotated[dict[str, Any], AfterValidator(_parse_rows)]


class _Region(Section):
    on_demand: _Rows = Field(default_factory=dict)
    spot: _Rows = Field(default_factory=dict)
    flex_start: _Rows = Field(default_factory=dict)


class _File(Section):
    version: Literal["1", "2"]
    date: Annotated[datetime.date, from_text(_parse_date)]
    regions: dict[Annotated[str, AfterValidator(_check_region)], _Region | None] = Field(
        default_factory=dict
    )
