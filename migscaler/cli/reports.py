"""The commands that report on groups and their prices."""

from pathlib import Path
from typing import Annotated

import typer

from migscaler.cli.options import (
    NO_FLAGS,
    ConfigFile,
    Format,
    Output,
    ProviderFlags,
    loader,
    with_provider_flags,
)

app = typer.Typer()
prices_app = typer.Typer(help="Show and refresh prices.", no_args_is_help=True)
app.add_typer(prices_app, name="prices")


@app.command()
@with_provider_flags
def groups(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Show each group's size, limits, machine, price and trouble."""
    loaded = loader(config, flags).load()

    from migscaler.commands.groups import groups

    with loaded.placing_errors():
        groups(loaded, as_json=output is Output.JSON)


@app.command()
@with_provider_flags
def template(
    group: Annotated[str, typer.Argument(metavar="GROUP", help="Its name, ZONE/NAME or URL.")],
    config: ConfigFile = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show where each value came from.")
    ] = False,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Print the Node that a group's next VM is predicted to become."""
    loaded = loader(config, flags).load()

    from migscaler.commands.template import template

    with loaded.placing_errors():
        template(loaded, group, explain=explain)


@prices_app.command("show")
@with_provider_flags
def prices_show(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Show each group's price, part by part."""
    loaded = loader(config, flags).load()

    from migscaler.commands.prices import show

    with loaded.placing_errors():
        show(loaded, as_json=output is Output.JSON)


@prices_app.command("update")
def prices_update(
    config: ConfigFile = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Absent: prices.file.")] = None,
) -> None:
    """Read today's rates from the Cloud Billing Catalog into a price file."""
    loaded = loader(config).load()

    from migscaler.commands.prices import update

    with loaded.placing_errors():
        update(loaded, out)
