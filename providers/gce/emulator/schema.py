"""What the fleet file and the control endpoints are built from: blocks of keys, and durations."""

import difflib
import re
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

Mistake = tuple[tuple[str | int, ...], str]
"""Where, relative to the block, and what is wrong."""

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_TERM = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNITS)})"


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
