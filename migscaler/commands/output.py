"""How commands print: tables for people, JSON for scripts."""

import json
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudprovider.runtime.logs import printable

_UNLIMITED = 10_000


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Folded to fit a terminal; one line a row in a pipe, for grep and awk."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console()
    if console.is_terminal:
        console.print(table)
        return
    console.width = _UNLIMITED
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))
