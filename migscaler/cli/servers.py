"""The commands that run until they are stopped."""

from pathlib import Path
from typing import Annotated

import typer

from migscaler.cli.options import (
    NO_FLAGS,
    ConfigFile,
    ProviderFlags,
    loader,
    with_provider_flags,
)
from migscaler.shutdown import stop_on_signal

app = typer.Typer()

Kubeconfig = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Register a Node for each running VM in this test cluster."),
]


@app.command()
@with_provider_flags
def serve(
    config: ConfigFile = None,
    flags: ProviderFlags = NO_FLAGS,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Log each change, and make none.")
    ] = False,
    listen: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="server.listen")] = None,
    http_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="server.http_listen")
    ] = None,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="server.tls.cert")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="server.tls.key")] = None,
    cacert: Annotated[Path | None, typer.Option(metavar="FILE", help="server.tls.cacert")] = None,
    insecure: Annotated[bool, typer.Option("--insecure", help="server.insecure")] = False,
    log_format: Annotated[str | None, typer.Option(metavar="text|json", help="log.format")] = None,
    log_level: Annotated[str | None, typer.Option(metavar="LEVEL", help="log.level")] = None,
) -> None:
    """Run the server. A flag wins over its key in the file; groups from flags are added."""
    stop = stop_on_signal()

    from migscaler.commands.serve import serve

    settings: dict[str, object] = {
        "--listen": listen,
        "--http-listen": http_listen,
        "--cert": cert,
        "--key": key,
        "--cacert": cacert,
        "--insecure": insecure or None,
        "--log-format": log_format,
        "--log-level": log_level,
    }
    sources = loader(config, flags, settings)
    serve(sources, stop, dry_run=dry_run)


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Absent: 8086, or a free one.")
    ] = None,
    kubeconfig: Kubeconfig = None,
    bad_day: Annotated[
        bool, typer.Option("--bad-day", help="Play a stock-out, a fallback and a full quota.")
    ] = False,
) -> None:
    """Serve a sample fleet from the emulator, with throwaway certificates, on loopback."""
    stop = stop_on_signal()

    from migscaler.commands.demo import demo

    demo(port, kubeconfig, stop, is_bad_day=bad_day)


@app.command()
def emulate(
    fleet: Annotated[Path | None, typer.Option(metavar="FILE", help="Absent: the sample.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1.")] = 9000,
    kubeconfig: Kubeconfig = None,
    provider_id: Annotated[
        str, typer.Option(metavar="PATTERN", help="How the Nodes spell their provider ids.")
    ] = "gce://{project}/{zone}/{name}",
) -> None:
    """Run the Compute Engine emulator alone."""
    from migscaler.commands.emulate import emulate

    emulate(fleet, port, kubeconfig, provider_id, stop_on_signal())
