"""The entry point: runs a command, and reports its errors without a traceback or a secret."""

import re
import sys
from collections.abc import Collection, Iterable

import typer

from cloudprovider.config import quoting
from cloudprovider.errors import InputError, ProviderError
from cloudprovider.runtime import logs
from migscaler.cli.arguments import app, prices_app
from migscaler.cli.options import Output

_HARMLESS = re.compile(r"--[a-z][-a-z]{0,39}|-[a-zA-Z]|-?[0-9]{0,5}")
# Typer spells these characters in several ways, depending on the message.
_ESCAPABLE = re.compile(r"[^ -~]|['\\]")
_ESCAPED = r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U[0-9a-f]{8}|\\[nrt'\\]|[^ -~]|['\\]"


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
        error.message = _without_secrets(error.message, arguments, _known_words())
        error.show()  # type: ignore[attr-defined]  # Typer does not export the class that has it.
        sys.exit(error.exit_code)
    except InputError as error:
        _exit(2, *map(str, error.problems))
    except ProviderError as error:
        _exit(1, str(error))


def _known_words() -> list[str]:
    commands = typer.main.get_group(app).commands
    return [*commands, *typer.main.get_group(prices_app).commands, *Output]


def _exit(status: int, *problems: str) -> None:
    for problem in problems:
        print(f"error: {logs.printable(problem)}", file=sys.stderr)
    sys.exit(status)


def _without_secrets(message: str, arguments: Iterable[str], known: Collection[str]) -> str:
    """Takes the user's arguments out of Typer's complaint about them.

    An unquoted `--key $(cat server.key)` becomes many stray arguments, and Typer would print them
    all. Flags' names, small numbers and near misses of the `known` words stay.
    """
    pieces = {piece for each in arguments for piece in (each, *each.split("=", 1))}
    for piece in sorted(pieces, key=len, reverse=True):
        if not _HARMLESS.fullmatch(piece) and not quoting.resembles(piece, known):
            spellings = f"(?:{_ESCAPED})".join(map(re.escape, _ESCAPABLE.split(piece)))
            message = re.sub(rf"(?<![-\w]){spellings}(?!\w)", "\0", message)
    return re.sub("\0(?: \0)*", quoting.HIDDEN, message)
