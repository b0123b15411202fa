"""The commands and their flags. Their work is in `migscaler.commands`.

Each imports its work only when it runs, since Google's client takes most of a second to load.
"""

import re
import sys
from typing import Annotated

import typer

from cloudprovider.errors import InputError, ProviderError
from cloudprovider.runtime import logs
from migscaler.cli import reports, servers, setup
from migscaler.cli.options import Output
from migscaler.usage_errors import without_secrets

app = typer.Typer(
    help="Lets the Kubernetes cluster-autoscaler scale Compute Engine managed instance groups.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(servers.app)
app.add_typer(setup.app)
app.add_typer(reports.app)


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
        _exit(2, *map(str, error.problems))
    except ProviderError as error:
        _exit(1, str(error))


def _known_words() -> list[str]:
    commands = typer.main.get_group(app).commands
    return [*commands, *typer.main.get_group(reports.prices_app).commands, *Output]


def _exit(status: int, *problems: str) -> None:
    for problem in problems:
        print(f"error: {logs.printable(problem)}", file=sys.stderr)
    sys.exit(status)
