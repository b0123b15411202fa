"""A pool's `machines` block."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from cloudprovider.config.schema import Count, Duration, Section, mistake
from providers.gce.config.settings import as_list
from providers.gce.model import names
from providers.gce.model.machines import family_of, predefined_machines
from providers.gce.model.series import DISK_TYPES

_LIST = BeforeValidator(as_list, json_schema_input_type=list[str] | str)


def _check_series(text: str) -> str:
    with_gpus = {family_of(each.name) for each in predefined_machines() if each.accelerators}
    if (series := text.lower()) not in with_gpus.union(DISK_TYPES):
        raise mistake("is not a series that can be chosen", f"use {', '.join(sorted(DISK_TYPES))}")
    return series


def _check_zone(text: str) -> str:
    if not names.is_zone(text):
        raise ValueError("must be a zone, such as us-central1-a")
    return text


class CpuRange(Section):
    """Of one machine."""

    min: Count = 2
    max: Count = Field(32, validate_default=True)

    @field_validator("max")
    @classmethod
    def _check_max(cls, maximum: int, info: ValidationInfo) -> int:
        if maximum < info.data.get("min", 0):
            raise ValueError(f"must be at least min, which is {info.data['min']}; it is {maximum}")
        return maximum


class MachineSettings(Section):
    """Lets migscaler copy the pool's MIGs with other machines. `{}` takes every default."""

    series: Annotated[tuple[Annotated[str, AfterValidator(_check_series)], ...], _LIST] = ()
    """Absent: the general-purpose and compute series that the base's image can boot."""
    cpus: CpuRange = Field(default_factory=CpuRange)
    provisioning: Annotated[tuple[Literal["spot", "on-demand"], ...], _LIST] = ()
    """In order of preference. Absent: as the base."""
    zones: Annotated[tuple[Annotated[str, AfterValidator(_check_zone)], ...], _LIST] = ()
    """Each base uses those in its own region. Absent: the base's."""
    idle: Duration = Field(default_factory=lambda: 3600.0)
    """How long an empty MIG of ours is kept. The default is 1h."""

    @field_validator("series", "provisioning", "zones")
    @classmethod
    def _check_list(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        if not values:
            raise mistake("must not be empty", "remove the key to take its default")
        return tuple(dict.fromkeys(values))
