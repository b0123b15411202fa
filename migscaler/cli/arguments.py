"""The commands and their flags. Their work is in `migscaler.commands`.

Each imports its work only when it runs, since Google's client takes most of a second to load.
"""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudprovider.runtime import logs
from migscaler.cli.options import (
    ConfigFile,
    ConfigFlags,
    Format,
    Output,
    file_option,
    with_config,
    with_flags,
)

if TYPE_CHECKING:
    from migscaler.config_loader import LoadedConfig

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

_Kubeconfig = Annotated[Path | None, file_option("Absent: cluster.kubeconfig, or $KUBECONFIG.")]
_Server = Annotated[str | None, typer.Option(metavar="URL", help="Absent: server.http_listen.")]
_Paused = Annotated[str, typer.Argument(metavar="group/NAME|pool/NAME")]
_KINDS = "KIND is pod, deployment, statefulset, job, cronjob, node or group."
_TestCluster = Annotated[
    Path | None, file_option("Register a Node for each running VM in this test cluster.")
]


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
@with_flags
def serve(
    flags: ConfigFlags,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Log each change, and make none.")
    ] = False,
    listen: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="server.listen")] = None,
    http_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="server.http_listen")
    ] = None,
    cert: Annotated[Path | None, file_option("server.tls.cert")] = None,
    key: Annotated[Path | None, file_option("server.tls.key")] = None,
    cacert: Annotated[Path | None, file_option("server.tls.cacert")] = None,
    insecure: Annotated[bool, typer.Option("--insecure", help="server.insecure")] = False,
    log_format: Annotated[str | None, typer.Option(metavar="text|json", help="log.format")] = None,
    log_level: Annotated[str | None, typer.Option(metavar="LEVEL", help="log.level")] = None,
) -> None:
    """Run the server. A flag wins over its key in the file; groups from flags are added."""
    stop = _stop_on_signal()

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
    serve(flags.loader(settings), stop, dry_run=dry_run)


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Absent: 8086, or a free one.")
    ] = None,
    kubeconfig: _TestCluster = None,
    bad_day: Annotated[
        bool, typer.Option("--bad-day", help="Play a stock-out, a fallback and a full quota.")
    ] = False,
) -> None:
    """Serve a sample fleet from the emulator, with throwaway certificates, on loopback."""
    stop = _stop_on_signal()

    from migscaler.commands.demo import demo

    demo(port, kubeconfig, stop, is_bad_day=bad_day)


@app.command()
def emulate(
    fleet: Annotated[Path | None, file_option("Absent: the sample.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1.")] = 9000,
    kubeconfig: _TestCluster = None,
    provider_id: Annotated[
        str, typer.Option(metavar="PATTERN", help="How the Nodes spell their provider ids.")
    ] = "gce://{project}/{zone}/{name}",
    report: Annotated[
        Path | None, file_option("Behave as this output of `selftest -o json` says.")
    ] = None,
) -> None:
    """Run the Compute Engine emulator alone."""
    from migscaler.commands.emulate import emulate

    emulate(fleet, port, kubeconfig, provider_id, report, _stop_on_signal())


@app.command()
def init(
    kubeconfig: Annotated[
        Path | None, file_option("Absent: $KUBECONFIG or ~/.kube/config.")
    ] = None,
    out: Annotated[Path, file_option("A new file, or - to print it and write nothing.")] = Path(
        "config.yaml"
    ),
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Where to look. May repeat. Absent: where the Nodes say."),
    ] = None,
    credentials: Annotated[str | None, file_option("gce.credentials")] = None,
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
@with_flags
def check(
    flags: ConfigFlags,
    output: Format = Output.TEXT,
    autoscaler_config: Annotated[
        Path | None, file_option("The autoscaler's --cloud-config, to check its side too.")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Try only what needs no network or credentials.")
    ] = False,
) -> None:
    """Try everything and change nothing. Exits 1 if anything fails."""
    from migscaler.commands.check import check

    if not check(flags.loader(), autoscaler_config, as_json=output is Output.JSON, offline=offline):
        raise typer.Exit(1)


@app.command()
@with_config
def selftest(
    loaded: "LoadedConfig",
    yes: Annotated[bool, typer.Option("--yes", help="Do it. Absent: only print the plan.")] = False,
    clean: Annotated[bool, typer.Option("--clean", help="Remove what a killed run left.")] = False,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose zone and network to use.")
    ] = None,
    output: Format = Output.TEXT,
) -> None:
    """Try migscaler on a scratch MIG of its own. Exits 1 if a rule is at risk, 2 if unfinished."""
    from migscaler.commands.selftest import selftest

    # Only a test has something to clean up first.
    stop = _stop_on_signal(signal.SIGHUP) if yes and not clean else threading.Event()
    as_json = output is Output.JSON
    raise typer.Exit(selftest(loaded.gce, group, stop, acts=yes, cleans=clean, as_json=as_json))


@app.command("autoscaler-flags")
@with_config
def autoscaler_flags(
    loaded: "LoadedConfig",
    explain: Annotated[bool, typer.Option("--explain", help="Say why each is needed.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="For `serve --dry-run`.")] = False,
) -> None:
    """Print the flags that cluster-autoscaler needs for this configuration, one a line."""
    from migscaler.commands.autoscaler_flags import autoscaler_flags

    autoscaler_flags(loaded.config, explain=explain, dry_run=dry_run)


@app.command()
def schema() -> None:
    """Print the configuration's JSON Schema, for editors."""
    from migscaler.commands.output import print_json
    from migscaler.config import configuration_schema

    print_json(configuration_schema())


@app.command()
@with_config
def groups(loaded: "LoadedConfig", output: Format = Output.TEXT) -> None:
    """Show each group's size, limits, machine, price for one node, and trouble."""
    from migscaler.commands.groups import groups

    groups(loaded, as_json=output is Output.JSON)


@app.command()
@with_config
def template(
    loaded: "LoadedConfig",
    group: Annotated[str, typer.Argument(metavar="GROUP", help="Its name, ZONE/NAME or URL.")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Show where each value came from.")
    ] = False,
) -> None:
    """Print the Node that a group's next VM is predicted to become."""
    from migscaler.commands.template import template

    template(loaded, group, explain=explain)


@app.command()
@with_flags
def why(
    flags: ConfigFlags,
    subject: Annotated[str, typer.Argument(metavar="KIND/NAME", help=_KINDS)],
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="The pod's. Absent: the kubeconfig's.")
    ] = None,
    file: Annotated[
        Path | None, file_option("Take the pod or workload from these manifests.", "--file", "-f")
    ] = None,
    server: _Server = None,
    kubeconfig: _Kubeconfig = None,
    output: Format = Output.TEXT,
) -> None:
    """Say why a pod has no node, why a node stays, or what limits a group and what it has met."""
    loaded = _load_unless_asking(flags, server)

    from migscaler.commands.why import Question, why

    question = Question(subject, namespace, file, server, kubeconfig)
    why(question, loaded, as_json=output is Output.JSON)


@app.command()
def replace(
    subject: Annotated[str, typer.Argument(metavar="node/NAME")],
    config: ConfigFile = None,
    kubeconfig: _Kubeconfig = None,
) -> None:
    """Have a node replaced: its pods get room elsewhere, and then the autoscaler drains it."""
    loader = ConfigFlags(config).loader()

    from migscaler.commands.replace import replace

    replace(subject, kubeconfig, loader.load().config if loader.file else None)


@app.command()
@with_flags
def pause(
    flags: ConfigFlags, subject: _Paused, server: _Server = None, kubeconfig: _Kubeconfig = None
) -> None:
    """Keep a group or a pool from growing, shrinking and replacing nodes, until it is resumed."""
    from migscaler.commands.pause import set_pause

    set_pause(subject, server, kubeconfig, _load_unless_asking(flags, server), is_on=True)


@app.command()
@with_flags
def resume(
    flags: ConfigFlags, subject: _Paused, server: _Server = None, kubeconfig: _Kubeconfig = None
) -> None:
    """End what `pause` has begun."""
    from migscaler.commands.pause import set_pause

    set_pause(subject, server, kubeconfig, _load_unless_asking(flags, server), is_on=False)


@app.command()
@with_config
def cost(
    loaded: "LoadedConfig",
    by: Annotated[
        str | None, typer.Option(metavar="namespace|label:KEY", help="Share it out among pods.")
    ] = None,
    kubeconfig: _Kubeconfig = None,
    output: Format = Output.TEXT,
) -> None:
    """Show what each pool and group costs now, and how much of that no pod requests."""
    from migscaler.commands.cost import cost, cost_by

    if by is None:
        cost(loaded, kubeconfig, as_json=output is Output.JSON)
    else:
        cost_by(loaded, kubeconfig, by, as_json=output is Output.JSON)


@app.command()
@with_config
def uninstall(
    loaded: "LoadedConfig",
    yes: Annotated[bool, typer.Option("--yes", help="Remove it.")] = False,
    kubeconfig: _Kubeconfig = None,
) -> None:
    """Show what migscaler has left in the cluster and the project. No VM is ever deleted."""
    from migscaler.commands.uninstall import uninstall

    if not uninstall(loaded, kubeconfig, removes=yes):
        raise typer.Exit(1)


@prices_app.command("show")
@with_config
def prices_show(loaded: "LoadedConfig", output: Format = Output.TEXT) -> None:
    """Show each group's price, part by part."""
    from migscaler.commands.prices import show

    show(loaded, as_json=output is Output.JSON)


@prices_app.command("opencost")
@with_config
def prices_opencost(loaded: "LoadedConfig") -> None:
    """Print each group's price as a file for OpenCost's CSV provider."""
    from migscaler.commands.prices import opencost

    opencost(loaded)


@prices_app.command("update")
def prices_update(
    config: ConfigFile = None,
    out: Annotated[Path | None, file_option("Absent: prices.file.")] = None,
) -> None:
    """Read today's rates from the Cloud Billing Catalog into a price file."""
    loaded = ConfigFlags(config).loader().load()

    from migscaler.commands.prices import update

    with loaded.placing_errors():
        update(loaded, out)


def _load_unless_asking(flags: ConfigFlags, server: str | None) -> "LoadedConfig | None":
    """A server's address alone will do."""
    return flags.loader().load() if flags != ConfigFlags() or not server else None


def _stop_on_signal(*more: signal.Signals) -> threading.Event:
    """An event that SIGTERM and Ctrl-C set, in place of killing the process."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, *more):
        # From a thread, since a handler can interrupt a `wait` that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
