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

_Kubeconfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Absent: cluster.kubeconfig, or $KUBECONFIG.")
]


@app.command()
@with_provider_flags
def groups(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Show each group's size, limits, machine, price for one node, and trouble."""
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


@app.command()
@with_provider_flags
def why(
    subject: Annotated[str, typer.Argument(metavar="pod/NAME|node/NAME|group/NAME")],
    config: ConfigFile = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="The pod's. Absent: the kubeconfig's.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", "-f", metavar="FILE", help="Take the pod from this manifest."),
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Absent: server.http_listen.")
    ] = None,
    kubeconfig: _Kubeconfig = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Say why a pod has no node, why a node stays, or what limits a group and what it has met."""
    needs_config = config or flags != NO_FLAGS or not server
    loaded = loader(config, flags).load() if needs_config else None

    from migscaler.commands.why import Question, why

    why(
        Question(subject, namespace, file, server, kubeconfig),
        loaded,
        as_json=output is Output.JSON,
    )


@app.command()
@with_provider_flags
def cost(
    config: ConfigFile = None,
    kubeconfig: _Kubeconfig = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Show what each pool and group costs now, and how much of that no pod requests."""
    loaded = loader(config, flags).load()

    from migscaler.commands.cost import cost

    with loaded.placing_errors():
        cost(loaded, kubeconfig, as_json=output is Output.JSON)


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
