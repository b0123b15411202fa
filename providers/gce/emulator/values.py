"""What the fleet file and the control endpoints are built from: blocks of keys, and values."""

import difflib
import re
from collections.abc import Collection, Iterable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from providers.gce.emulator import machines

Mistake = tuple[tuple[str | int, ...], str]
"""Where, relative to the block, and what is wrong."""

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_TERM = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNITS)})"
NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
REGION = r"[a-z]+(?:-[a-z]+)+\d+"
ZONE = rf"{REGION}-[a-z0-9]+"
IMAGE = r"(?:(?:https://[^/]+/compute/\w+/)?projects/([^/]+)/)?global/images/((?:family/)?[^/]+)"
TAINT = r"([^=:\s]+)(?:=([^=:\s]*))?:(NoSchedule|PreferNoSchedule|NoExecute)"
PROVIDER_ID = r"(?:[^{}]|\{(?:project|zone|name|node)\})*"
NODE_NAME = r"(?:[-a-z0-9.]|\{(?:name|address)\})+"
NUMBERED = r"([a-z][-a-z0-9]{0,51})-(#{1,10})(?:\[(\d{1,10})\])?"
_SHORTEST_RUN, LONGEST_RUN = 600.0, 604_800.0

METERED_SERIES = ("N2", "N2D", "T2A", "T2D", "C2", "C2D", "C3", "M1", "M2", "M3")
METERED_GPUS = ("T4", "P4", "P100", "V100", "A100", "A100_80GB", "L4")
"""These and the series above have a metric of their own."""

GROUP_METRICS = ("INSTANCE_GROUP_MANAGERS", "INSTANCE_GROUPS")
TEMPLATE_METRIC = "INSTANCE_TEMPLATES"
GLOBAL_METRICS = ("CPUS_ALL_REGIONS", "GPUS_ALL_REGIONS", TEMPLATE_METRIC)
FAMILY_METRICS = {
    "CPUS_PER_VM_FAMILY": "vm_family",
    "GPUS_PER_GPU_FAMILY": "gpu_family",
    "LOCAL_SSD_TOTAL_GB_PER_VM_FAMILY": "vm_family",
}
"""With the name of each one's dimension."""
LISTED_METRICS = (
    *("CPUS", "E2_CPUS", "PREEMPTIBLE_CPUS", "INSTANCES", "IN_USE_ADDRESSES"),
    *("DISKS_TOTAL_GB", "SSD_TOTAL_GB", "LOCAL_SSD_TOTAL_GB", "PREEMPTIBLE_LOCAL_SSD_GB"),
    *(f"{series}_CPUS" for series in METERED_SERIES),
    *(f"{kind}NVIDIA_{gpu}_GPUS" for gpu in METERED_GPUS for kind in ("", "PREEMPTIBLE_")),
    "PREEMPTIBLE_NVIDIA_H100_GPUS",
)
"""Those that regions.get shows."""
_METRICS = (*LISTED_METRICS, *GROUP_METRICS, *GLOBAL_METRICS, *FAMILY_METRICS, "HDB_TOTAL_GB")
METRICS_IN_ERRORS = {"SSD_TOTAL_GB": "ssd_total_storage", "DISKS_TOTAL_GB": "disks_total_storage"}
"""An error's `metricName`, where it is known not to be the name in lower case."""


class Block(BaseModel):
    """A block of keys. An empty key counts as absent, and an unknown one suggests the nearest."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def mistakes(self) -> Iterable[Mistake]:
        """Rules that span several keys, judged once each key is valid by itself."""
        return ()

    def updated(self, **changes: Any) -> Self:
        """A validated copy. Setting a key to None restores its default."""
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return self.model_validate(given | changes)

    @model_validator(mode="wrap")
    @classmethod
    def _check(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return handler(data)
        known = cls.model_fields
        errors = [
            _error((key,), f"unknown key; {suggestion(str(key), known)}")
            for key in data
            if key not in known
        ]
        try:
            block = handler({k: v for k, v in data.items() if k in known and v is not None})
        except ValidationError as invalid:
            errors += [_error(e["loc"], e["msg"], e["type"]) for e in invalid.errors()]
        else:
            errors += [_error(*mistake) for mistake in block.mistakes()]
            if not errors:
                return block
        raise ValidationError.from_exception_data(cls.__name__, errors, hide_input=True)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The second half of a message about a word that is not among the known ones."""
    spellings = {each.lower(): each for each in known}
    near = difflib.get_close_matches(word.lower(), list(spellings), n=1)
    return f"did you mean {spellings[near[0]]}?" if near else "see docs/emulator.md for the choices"


def _error(location: tuple[str | int, ...], text: str, kind: str = "mistake") -> InitErrorDetails:
    error = PydanticCustomError(kind, "{text}", {"text": text})
    return InitErrorDetails(type=error, loc=location, input=None)


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if re.fullmatch(f"(?:{_TERM})+", value):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_TERM, value))
    try:
        return float(value)
    except ValueError:
        raise ValueError("must be seconds or a duration, such as 1.5, 100ms or 1m30s") from None


_YEAR = 365 * 86_400
Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, le=_YEAR)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
"""A value in a map, where leaving it empty means the empty string."""


def _like(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must be {what}")
        return value

    return AfterValidator(check)


def _known_machine(name: str) -> str:
    if machines.find(name) is None:
        raise ValueError(f"unknown machine type; {suggestion(name, machines.predefined())}")
    return name


def _known_series_or_machine(name: str) -> str:
    known = {machines.series(each) for each in machines.predefined()}
    if name not in known and machines.find(name) is None:
        choices = [*known, *machines.predefined()]
        raise ValueError(f"unknown series or machine type; {suggestion(name, choices)}")
    return name


def one_of(what: str, known: Collection[str]) -> AfterValidator:
    def check(word: str) -> str:
        if word not in known:
            raise ValueError(f"unknown {what}; {suggestion(word, known)}")
        return word

    return AfterValidator(check)


def _run_duration(seconds: float) -> float:
    if not _SHORTEST_RUN <= seconds <= LONGEST_RUN:
        raise ValueError("must be from 10m to 168h")
    return seconds


Name = Annotated[str, _like(NAME, "up to 63 lower-case letters, digits and hyphens")]
BaseName = Annotated[str, _like(rf"[a-z][-a-z0-9]{{0,57}}|{NUMBERED}", "like web or web-###[1]")]
Project = Annotated[str, _like(r"(?:[-a-z0-9.]+:)?[a-z][-a-z0-9]*", "a project id, such as demo")]
Reservation = Annotated[str, _like(rf"(?:[-a-z0-9.:]+/)?{NAME}", "NAME or PROJECT/NAME")]
Zone = Annotated[str, _like(ZONE, "a zone, such as us-central1-a")]
Region = Annotated[str, _like(REGION, "a region, such as us-central1")]
Image = Annotated[str, _like(IMAGE, "like projects/cos-cloud/global/images/family/cos-stable")]
Taint = Annotated[str, _like(TAINT, "a taint, such as dedicated=web:NoSchedule")]
Quantity = Annotated[str, _like(r"\d+(\.\d+)?([mkMGTP]|[KMGTP]i)?", "a quantity, such as 2 or 1Gi")]
MachineType = Annotated[str, AfterValidator(_known_machine)]
Machines = Annotated[str, AfterValidator(_known_series_or_machine)]
QuotaMetric = Annotated[str, one_of("metric", _METRICS)]
RunDuration = Annotated[Seconds, AfterValidator(_run_duration)]
NodeName = Annotated[str, _like(NODE_NAME, "a host name, which may hold {name} and {address}")]
ProviderId = Annotated[
    str, _like(PROVIDER_ID, "text whose only placeholders are {project}, {zone}, {name} and {node}")
]


def image_path(reference: str, project: str) -> str:
    """The path of the image or family that a template in `project` names. Empty if malformed."""
    match = re.fullmatch(IMAGE, reference)
    return f"projects/{match[1] or project}/global/images/{match[2]}" if match else ""


def region_of(zone: str) -> str:
    return zone.rpartition("-")[0]
