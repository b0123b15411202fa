"""The building blocks of file schemas: a base class for blocks of keys, and field types."""

import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from cloudprovider.config.documents import KEY, MAX_MISTAKES, UNCHECKED, explain
from cloudprovider.config.yaml_tree import Location
from cloudprovider.kubernetes import labels, units
from cloudprovider.model import Taint

Mistake = tuple[Location, str, str]
"""Where, relative to the block, what is wrong, and the cure if that does not say it."""


class Section(BaseModel):
    """A block of keys. An empty key counts as absent, and an unknown one suggests the nearest."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        """Rules about which keys go together, judged on the block as it was written.

        Pydantic's own model validators run only when every field is valid, which would make the
        user mend a file in several rounds.
        """
        return ()

    @model_validator(mode="wrap")
    @classmethod
    def _check_keys(
        cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(data, dict):
            return handler(data)
        # Each mistake passes through every block around it, so past the limit none is looked for.
        failed: list[Mistake] = (info.context or {}).get("failed", [])
        if len(failed) > MAX_MISTAKES:
            raise refusal([((), UNCHECKED, "")])
        failed_before = len(failed)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        given = {key: value for key, value in data.items() if key in known and value is not None}
        unknown = itertools.islice((key for key in data if key not in known), MAX_MISTAKES + 1)
        found: list[Mistake] = [((key, KEY), "unknown key", _hint(key, known)) for key in unknown]
        found += cls.mistakes(given, info.context or {})
        try:
            section = handler(given)
        except ValidationError as error:
            found += [(detail["loc"], *explain(detail)) for detail in error.errors()]
        else:
            if not found:
                return section
        found = [each for each in found if each[1] != UNCHECKED][: MAX_MISTAKES + 1]
        failed[failed_before:] = found
        raise refusal(found or [((), UNCHECKED, "")])


def mistake(text: str, cure: str) -> PydanticCustomError:
    """A ValueError for a validator to raise when it has a cure to give."""
    form = "{text}; {cure}" if cure else "{text}"
    return PydanticCustomError("mistake", form, {"cure": cure, "text": text})


def refusal(mistakes: Iterable[Mistake]) -> ValidationError:
    """An error for a validator to raise when it has several mistakes, or ones further down."""
    details = [
        InitErrorDetails(type=mistake(text, cure), loc=location, input=None)
        for location, text, cure in mistakes
    ]
    return ValidationError.from_exception_data("file", details, hide_input=True)


def _hint(key: str, known: list[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(str(key)[:100].lower(), by_lower, n=1):
        return f"did you mean {by_lower[nearest[0]]}?"
    return f"the keys here are {', '.join(known)}"


def from_text(parse: Callable[[str], Any]) -> PlainValidator:
    """A field that is one scalar, read by `parse`, which raises ValueError."""

    def validate(value: object) -> Any:
        if isinstance(value, dict | list):
            raise mistake("must be a single value", "put it in quotes if it has ': ' in it")
        return parse("" if value is None else str(value))

    return PlainValidator(validate, json_schema_input_type=str | float)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    if not path.name or "\0" in str(path):
        raise ValueError("must be the path of a file")
    # Links stay unresolved: Kubernetes updates a mounted file by swapping one.
    base: Path = (info.context or {}).get("base", Path())
    return (base / path).absolute()


def _check_pool_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][-\w.]{0,62}", name, re.ASCII):
        raise ValueError("must be a name of at most 63 letters, digits, '-', '_' or '.'")
    return name


Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Duration = Annotated[float, from_text(units.parse_duration)]
"""Seconds, written as Go writes durations. In Python, pass the text too: `"90s"`."""
Quantity = Annotated[Decimal, from_text(units.parse_amount)]
FilePath = Annotated[Path, AfterValidator(_beside_file)]
LabelKey = Annotated[str, AfterValidator(labels.check_key)]
LabelValue = Annotated[
    str,
    BeforeValidator(lambda value: "" if value is None else value),
    AfterValidator(labels.check_value),
    WithJsonSchema({"type": ["string", "number", "boolean", "null"]}),
]
PoolName = Annotated[str, AfterValidator(_check_pool_name)]
TaintText = Annotated[Taint, from_text(labels.parse_taint)]
