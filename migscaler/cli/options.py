"""The flags that several commands share."""

import enum
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from migscaler.config_loader import ConfigLoader


class Output(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


def file_option(help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help_text)


ConfigFile = Annotated[Path | None, file_option("The configuration file.", "--config", "-c")]
Format = Annotated[Output, typer.Option("--output", "-o", help="json is for scripts.")]


@dataclass(frozen=True)
class ConfigFlags:
    """The file, and the flags with which the autoscaler's built-in GCE provider names groups."""

    config: ConfigFile = None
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
    cloud_config: Annotated[Path | None, file_option("A gce.conf file.")] = None

    def loader(self, settings: dict[str, object] | None = None) -> "ConfigLoader":
        from migscaler.config_loader import ConfigLoader

        groups = self.nodes or (), self.discovery or ()
        return ConfigLoader(self.config, *groups, self.regional, self.cloud_config, settings or {})


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the command's first parameter into one option for each field of ConfigFlags.

    Typer reads options from a function's signature, and has no way to share a group of them.
    """
    options = inspect.signature(ConfigFlags).parameters
    config, *others = options.values()
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**arguments: Any) -> None:
        command(ConfigFlags(**{name: arguments.pop(name) for name in options}), **arguments)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (config, *own, *others)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def with_config(command: Callable[..., None]) -> Callable[..., None]:
    """Likewise, but the command gets what those flags load, and its errors get their lines."""

    @functools.wraps(command)
    def run(flags: ConfigFlags, **arguments: Any) -> None:
        loaded = flags.loader().load()
        with loaded.placing_errors():
            command(loaded, **arguments)

    return with_flags(run)
