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


ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="The configuration file.")
]
Format = Annotated[Output, typer.Option("--output", "-o", help="json is for scripts.")]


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


NO_FLAGS = ProviderFlags()


def with_provider_flags(command: Callable[..., None]) -> Callable[..., None]:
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


def loader(
    config: Path | None,
    flags: ProviderFlags = NO_FLAGS,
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
