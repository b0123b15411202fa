"""What every trigger's `metadata` shares: KEDA's spelling, its numbers, and secrets."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field, SecretStr, WithJsonSchema
from pydantic.alias_generators import to_camel

from cloudprovider.config.documents import read_pem, read_secret
from cloudprovider.config.schema import Mistake, Section, from_text
from cloudprovider.errors import InputError

_SECRET_FORMS = ("", "File", "FromEnv")
_PEM_KEYS = ("ca", "cert", "key")


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _variable(name: str) -> str:
    if not (name.isascii() and name.replace("-", "_").replace(".", "_").isidentifier()):
        raise ValueError("must be the name of an environment variable, without a $")
    return name


# KEDA's values are all strings, so an editor must accept "10" wherever it accepts 10.
NUMERIC = WithJsonSchema({"type": ["number", "string"]})
Positive = Annotated[float, Field(gt=0), NUMERIC]
NotNegative = Annotated[float, Field(ge=0), NUMERIC]
Switch = Annotated[bool, WithJsonSchema({"enum": [True, False, "true", "false"]})]
Text = Annotated[str, from_text(_filled)]
Hidden = Annotated[SecretStr, from_text(lambda text: SecretStr(_filled(text)))]
Variable = Annotated[str, from_text(_variable)]


@dataclass(frozen=True, slots=True)
class Secret:
    """Where a secret is kept. It is read anew for each use, so a rotated file takes effect."""

    key: str
    inline: SecretStr | None = None
    file: Path | None = None
    variable: str | None = None

    def read(self) -> str:
        """Empty if it is not configured. Raises InputError, which never quotes it."""
        key = self.key + ("File" if self.file else "FromEnv")
        if self.file:
            read = read_pem if self.key in _PEM_KEYS else read_secret
            try:
                text = read(self.file).rstrip("\n")
            except InputError as error:
                raise InputError.of(error.problem.under(key)) from None
            if not text:
                raise InputError(f"{key}: {self.file} is empty", "fill it", key=key)
            return text
        if self.variable:
            # The name is left out, in case the secret itself was written in its place.
            if not (text := os.environ.get(self.variable, "").rstrip("\n")):
                raise InputError(f"{key}: that variable is empty or unset", "set it", key=key)
            return text
        return self.inline.get_secret_value() if self.inline else ""


class Keys(Section):
    """A block in KEDA's camel case. A secret `x` has three forms: `x`, `xFile` and `xFromEnv`."""

    model_config = ConfigDict(alias_generator=to_camel)

    def secret(self, name: str) -> Secret:
        forms = (getattr(self, name + suffix) for suffix in ("", "_file", "_from_env"))
        return Secret(to_camel(name), *forms)


class Metadata(Keys):
    """The keys of one type of trigger."""

    own_keys: ClassVar[tuple[str, ...]] = ()
    """The fields in which two triggers may differ and still share one source."""

    @property
    def source_key(self) -> Hashable:
        return type(self), *(value for name, value in self if name not in self.own_keys)

    @property
    def topic(self) -> Hashable:
        """What this trigger asks of its source."""
        return None


class Proportional(Metadata):
    """A trigger that asks for one node for each `value` of its metric."""

    value: Positive
    """How much of the metric one node serves."""
    activation_value: Annotated[float, NUMERIC] = 0
    """Nothing is asked for until the metric is above this."""


def written_as(given: Mapping[str, Any], secret: str) -> str:
    """The key under which a secret was given, or nothing."""
    return next((secret + form for form in _SECRET_FORMS if secret + form in given), "")


def given_twice(given: Mapping[str, Any], *secrets: str) -> Iterable[Mistake]:
    """A mistake for each secret that was given in more than one form."""
    for secret in secrets:
        keys = [secret + form for form in _SECRET_FORMS if secret + form in given]
        for key in keys[1:]:
            yield (key,), f"cannot go with {keys[0]}", "keep one"
