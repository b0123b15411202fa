"""One item of `signals`: KEDA's trigger, plus how long its requests last."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic.json_schema import SkipJsonSchema

from cloudprovider.config.schema import Duration, Mistake, from_text, mistake
from cloudprovider.signals.settings.cron import CronMetadata
from cloudprovider.signals.settings.etcd import EtcdMetadata
from cloudprovider.signals.settings.load import LoadMetadata
from cloudprovider.signals.settings.metadata import Keys, Metadata, Switch
from cloudprovider.signals.settings.workload import WorkloadMetadata

AnyMetadata = EtcdMetadata | WorkloadMetadata | LoadMetadata | CronMetadata

_TYPES: dict[str, type[Metadata]] = {
    "etcd": EtcdMetadata,
    "kubernetes-workload": WorkloadMetadata,
    "load": LoadMetadata,
    "cron": CronMetadata,
}
_FIVE_MINUTES = 300.0


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[-\w.]{1,63}", name, re.ASCII):
        raise ValueError("must be at most 63 letters, digits, '-', '_' or '.'")
    return name


def _refuse_reference(_: object) -> None:
    text = "names a KEDA object, which migscaler does not read"
    raise mistake(text, "put the secrets in metadata, as passwordFile, passwordFromEnv and so on")


def _tie_metadata_to_type(schema: dict[str, Any]) -> None:
    """Lets an editor offer the keys of the type that was written, and not of all four."""
    choices = schema["properties"]["metadata"].pop("anyOf")
    schema["allOf"] = [
        {
            "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
            "then": {"properties": {"metadata": choice}},
        }
        for name, choice in zip(_TYPES, choices, strict=True)
    ]


class Trigger(Keys):
    """A signal that raises the group's reported minimum. It has the shape of a KEDA trigger."""

    model_config = ConfigDict(json_schema_extra=_tie_metadata_to_type)

    type: Literal["etcd", "kubernetes-workload", "load", "cron"]
    """What the signal follows."""
    metadata: AnyMetadata
    """The keys of that type."""
    name: Annotated[str, from_text(_check_name)] | None = None
    """Stands for the signal in logs, metrics and the debug string. Absent: its type."""
    cooldown: Duration = Field(default_factory=lambda: _FIVE_MINUTES)
    """How long a request outlives the demand for it. The default is 5m."""
    hold: Duration = Field(default_factory=lambda: _FIVE_MINUTES)
    """How long the last reading counts once its source is down. The default is 5m."""
    metric_type: Literal["AverageValue"] = "AverageValue"
    """KEDA's default, and the only meaning that `value` has here."""
    use_cached_metrics: Switch = False
    """KEDA's; it has no effect here."""
    authentication_ref: SkipJsonSchema[None] = None

    _refuse = field_validator("authentication_ref", mode="before")(_refuse_reference)

    @field_validator("metadata", mode="wrap")
    @classmethod
    def _by_type(cls, block: Any, _: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        # Left to itself, pydantic would report the block's mistakes once for each of the four.
        if "type" not in info.data:
            return None  # The type's own mistake is reported, and without it no key can be judged.
        return _TYPES[info.data["type"]].model_validate(block, context=info.context)


def repeated_names(block: Mapping[str, Any]) -> Iterable[Mistake]:
    """The `signals` of a block, as it was written, that take the name of an earlier one."""
    written = block.get("signals")
    first: dict[str, int] = {}
    for index, trigger in enumerate(written if isinstance(written, list) else ()):
        name = trigger.get("name") if isinstance(trigger, dict) else None
        if isinstance(name, str) and first.setdefault(name, index) != index:
            text = f"is also the name of signals[{first[name]}]"
            yield ("signals", index, "name"), text, "change one"
