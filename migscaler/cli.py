"""The commands and their flags.

Each imports its work only when it runs, since Google's client takes most of a second to load.
"""

import enum
import functools
import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cloudprovider.errors import InputError, ProviderError
from cloudprovider.status import logs
from migscaler.shutdown import stop_on_signal
from migscaler.usage_errors import without_secrets

if TYPE_CHECKING:
    from migscaler.config_loader import ConfigLoader

app = typer.Typer(
    help="Lets the Kubernetes cluster-autoscaler scale Compute Engine managed instance groups.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
prices_app = typer.Typer(help="Show and refresh prices.", no_args_is_help=True)
app.add_typer(prices_app, name="prices")


class Output(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="The configuration file.")
]
Format = Annotated[Output, typer.Option("--output", "-o", help="json is for scripts.")]
Kubeconfig = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Register a Node for each running VM in this test cluster."),
]


@dataclass(frozen=True)
class ProviderFlags:
    """The flags with which the autoscaler's built-in GCE provider names its groups."""

    nodes: Annotated[
        list[str] | None, typer.Option(metavar="MIN:MAX:URL", help="A MIG to scale. May repeat.")
    ] = None
    discovery: Annotated[
        list[str] | None,
        typer.Option(
            "--node-group-auto-discovery",
            metavar="SPEC",
            help="MIGs to find, as mig:namePrefix=PREFIX,min=MIN,max=MAX. May repeat.",
        ),
    ] = None
    regional: Annotated[
        bool, typer.Option("--regional", help="Search the whole region, not only the zone.")
    ] = False
    cloud_config: Annotated[Path | None, typer.Option(metavar="FILE", help="A gce.conf file.")] = (
        None
    )


_NO_FLAGS = ProviderFlags()


def _with_provider_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the command's `flags` parameter into one option for each field of ProviderFlags.

    Typer reads options from a function's signature, and has no way to share a group of them.
    """
    options = inspect.signature(ProviderFlags).parameters
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        parameters += options.values() if name == "flags" else [parameter]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        flags = ProviderFlags(**{name: arguments.pop(name) for name in options})
        command(flags=flags, **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"migscaler {version('migscaler')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    logs.configure("warning")


@app.command()
@_with_provider_flags
def serve(
    config: ConfigFile = None,
    flags: ProviderFlags = _NO_FLAGS,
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
    sources = _sources(config, flags, settings)
    serve(sources, stop, dry_run=dry_run)


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Absent: 8086, or a free one.")
    ] = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Serve a sample fleet from the emulator, with throwaway certificates, on loopback."""
    stop = stop_on_signal()

    from migscaler.commands.demo import demo

    demo(port, kubeconfig, stop)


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
@_with_provider_flags
def check(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    autoscaler_config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The autoscaler's --cloud-config, to check its side too."
        ),
    ] = None,
    flags: ProviderFlags = _NO_FLAGS,
) -> None:
    """Try everything and change nothing. Exits 1 if anything fails."""
    from migscaler.commands.check import check

    sources = _sources(config, flags)
    if not check(sources, autoscaler_config, as_json=output is Output.JSON):
        raise typer.Exit(1)


@app.command()
@_with_provider_flags
def groups(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = _NO_FLAGS,
) -> None:
    """Show each group's size, limits, machine, price and trouble."""
    loaded = _sources(config, flags).load()

    from migscaler.commands.groups import groups

    with loaded.placing_errors():
        groups(loaded, as_json=output is Output.JSON)


@app.command("autoscaler-flags")
@_with_provider_flags
def autoscaler_flags(
    config: ConfigFile = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why each is needed.")] = False,
    flags: ProviderFlags = _NO_FLAGS,
) -> None:
    """Print the flags that cluster-autoscaler needs for this configuration, one a line."""
    loaded = _sources(config, flags).load()

    from migscaler.commands.autoscaler_flags import autoscaler_flags

    autoscaler_flags(loaded.config, explain=explain)


@app.command()
def schema() -> None:
    """Print the configuration's JSON Schema, for editors."""
    from migscaler.commands.output import print_json
    from migscaler.commands.schema import configuration_schema

    print_json(configuration_schema())


@app.command()
@_with_provider_flags
def template(
    group: Annotated[str, typer.Argument(metavar="GROUP", help="Its name, ZONE/NAME or URL.")],
    config: ConfigFile = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show where each value came from.")
    ] = False,
    flags: ProviderFlags = _NO_FLAGS,
) -> None:
    """Print the Node that a group's next VM is predicted to become."""
    loaded = _sources(config, flags).load()

    from migscaler.commands.template import template

    with loaded.placing_errors():
        template(loaded, group, explain=explain)


@prices_app.command("show")
@_with_provider_flags
def prices_show(
    config: ConfigFile = None,
    output: Format = Output.TEXT,
    flags: ProviderFlags = _NO_FLAGS,
) -> None:
    """Show each group's price, part by part."""
    loaded = _sources(config, flags).load()

    from migscaler.commands.prices import show

    with loaded.placing_errors():
        show(loaded, as_json=output is Output.JSON)


@prices_app.command("update")
def prices_update(
    config: ConfigFile = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Absent: prices.file.")] = None,
) -> None:
    """Read today's rates from the Cloud Billing Catalog into a price file."""
    loaded = _sources(config).load()

    from migscaler.commands.prices import update

    with loaded.placing_errors():
        update(loaded, out)


def _sources(
    config: Path | None,
    flags: ProviderFlags = _NO_FLAGS,
    settings: dict[str, object] | None = None,
) -> "ConfigLoader":
    from migscaler.config_loader import ConfigLoader

    return ConfigLoader(
        config,
        flags.nodes or (),
        flags.discovery or (),
        flags.regional,
        flags.cloud_config,
        settings or {},
    )


def main() -> None:
    # Go programs take --regional=true, and manifests that move over from one will say so.
    arguments = [
        re.sub(r"(?i)^(--regional)=(?:true|t|1)$", r"\1", argument)
        for argument in sys.argv[1:]
        if not re.fullmatch(r"(?i)--regional=(?:false|f|0)", argument)
    ]
    try:
        sys.exit(app(arguments, prog_name="migscaler", standalone_mode=False))
    except typer.TyperException as error:
        error.message = without_secrets(error.message, arguments, _known_words())
        error.show()  # type: ignore[attr-defined]  # Typer does not export the class that has it.
        sys.exit(error.exit_code)
    except InputError as error:
        _exit(2, *error.problems)
    except ProviderError as error:
        _exit(1, str(error))


def _known_words() -> list[str]:
    commands = [*app.registered_commands, *prices_app.registered_commands]
    names = (each.name or getattr(each.callback, "__name__", "") for each in commands)
    return [*names, "prices", *Output]


def _exit(status: int, *problems: str) -> None:
    for problem in problems:
        print(f"error: {logs.printable(problem)}", file=sys.stderr)
    sys.exit(status)
