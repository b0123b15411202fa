"""The commands that prepare an installation."""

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


@app.command()
def init(
    kubeconfig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Absent: $KUBECONFIG or ~/.kube/config.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A new file, or - to print it and write nothing.")
    ] = Path("config.yaml"),
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Where to look. May repeat. Absent: where the Nodes say."),
    ] = None,
    credentials: Annotated[str | None, typer.Option(metavar="FILE", help="gce.credentials")] = None,
    api_endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="gce.api_endpoint")
    ] = None,
) -> None:
    """Draft a configuration from a cluster's Nodes and their MIGs, with certificates beside it."""
    from migscaler.commands.init import init

    init(out, kubeconfig, project or (), credentials, api_endpoint)


@app.command()
def certs(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name or address of the server. May repeat."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The server's port.")] = 8086,
    days: Annotated[int, typer.Option(min=1, max=3650, help="How long the pairs last.")] = 730,
    renew: Annotated[bool, typer.Option("--renew", help="Keep the CA that is in DIR.")] = False,
) -> None:
    """Write a CA, a server pair, a client pair and the autoscaler's --cloud-config file."""
    from cloudprovider.runtime.clock import Clock
    from cloudprovider.tls import pki

    now = Clock().now()
    for path in pki.write_set(directory, now, hosts=host or (), port=port, days=days, renew=renew):
        print(f"wrote {path}")


@app.command()
@with_provider_flags
def check(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    autoscaler_config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The autoscaler's --cloud-config, to check its side too."
        ),
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Try only what needs no network or credentials.")
    ] = False,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Try everything and change nothing. Exits 1 if anything fails."""
    from migscaler.commands.check import check

    sources = loader(config, flags)
    if not check(sources, autoscaler_config, as_json=output is Output.JSON, offline=offline):
        raise typer.Exit(1)


@app.command("autoscaler-flags")
@with_provider_flags
def autoscaler_flags(
    config: ConfigFile = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why each is needed.")] = False,
    flags: ProviderFlags = NO_FLAGS,
) -> None:
    """Print the flags that cluster-autoscaler needs for this configuration, one a line."""
    loaded = loader(config, flags).load()

    from migscaler.commands.autoscaler_flags import autoscaler_flags

    autoscaler_flags(loaded.config, explain=explain)


@app.command()
def schema() -> None:
    """Print the configuration's JSON Schema, for editors."""
    from migscaler.commands.output import print_json
    from migscaler.commands.schema import configuration_schema

    print_json(configuration_schema())
