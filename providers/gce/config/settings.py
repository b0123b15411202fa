"""The `gce` block of the configuration, and the entries of `node_groups`."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import re2
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cloudprovider.config import quoting
from cloudprovider.config.schema import Count, LabelKey, Mistake, PoolName, Section, from_text
from cloudprovider.kubelet.overrides import NodeOverrides, OptionOverrides
from cloudprovider.signals.settings.trigger import Trigger, repeated_names
from providers.gce.model import names
from providers.gce.model.names import MigRef, ProviderIdFormat
from providers.gce.prediction.node import DEFAULT_GPU_LABEL

_MAX_MEMORY = 2**19  # For each pattern. A guess, far above what a name of 63 characters needs.
_LONGEST_NAME = 63

_WILDCARD = re.compile(r"\\[dDwWsS]|\[\^?\]?(?:\[:\w+:\]|[^\[\]])*\]")
_NO_TEXT = re.compile(r"\(\?[a-zA-Z-]*\)|(?<=\()\?(?:[a-zA-Z-]*:|P?<\w+>)|[\\^$]")
_OPTIONAL = r"(?:[*?]|\{0[0-9,]*\})"
_INNER_GROUP = re.compile(rf"\(([^()]*)\)({_OPTIONAL}?)")
_DEEPEST_GROUP = 8
_SYNTAX = re.compile(r"\(\?P?<\w+>|\(\?[imsU-]+|\\[pP]\{\w+\}|\\.|[.*+?|(){}^$]")
SELECTORS = ("mig", "name_prefix", "name_regex")
_DISCOVERY_KEYS = {"namePrefix": "name_prefix", "min": "min", "max": "max"}
_FLAG_FORMS = "MIN:MAX:URL or mig:namePrefix=PREFIX,min=MIN,max=MAX"


class NamePattern:
    """Matches whole names. Raises ValueError, which does not quote the pattern."""

    def __init__(self, text: str, *, is_prefix: bool = False) -> None:
        # A prefix must be valid both alone and wrapped: `a)(b` is only the one, `\Qa` the other.
        self._regex = _compile(text)
        if is_prefix:
            self._regex = _compile(f"(?:{text}).+")

    def matches(self, name: str) -> bool:
        return self._regex.fullmatch(name) is not None

    def fixed_start(self) -> str:
        """The text with which every matching name starts. It may be empty."""
        try:
            bounds = self._regex.possiblematchrange(_LONGEST_NAME)
        except re2.error:
            return ""
        shared = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(*bounds, strict=False))
        return "".join(chr(byte) for byte, _ in shared)


def _compile(text: str) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors = False
    options.max_mem = _MAX_MEMORY
    try:
        return re2.compile(text, options)
    except re2.error as error:
        why, _, part = os.fsdecode(error.args[0]).partition(": ")
        # RE2 goes on to quote anything from one operator to the whole pattern.
        if re.fullmatch(r"\W{1,4}|\\\w", part):
            why += f": {part}"
        if "\\Q" in text:
            why += r"; end each \Q with \E"
        raise ValueError(f"must be a regular expression in RE2 syntax ({why})") from None


def quoted(pattern: str) -> str:
    """The pattern, or a stand-in if it is more likely a secret. Nearly any text compiles."""
    literal = _SYNTAX.sub("-", _WILDCARD.sub("-", pattern))
    if "(?i" in pattern:
        literal = literal.lower()
    if re.fullmatch(r"[-a-z0-9,:]*", literal) or quoting.is_plain(literal):
        return pattern
    # The number tells such patterns apart. Python salts it, so it confirms nobody's guess.
    return f"{quoting.HIDDEN}{hash(pattern) % 10**6}"


def specificity(pattern: str) -> tuple[int, int]:
    """How many exact characters, and then how many others, a name needs in order to match.

    It ranks patterns, and need not be exact: a repeat counts once.
    """
    text = _NO_TEXT.sub("", _WILDCARD.sub(".", pattern))
    for _ in range(_DEEPEST_GROUP):
        text = _INNER_GROUP.sub(lambda group: "" if group[2] else _least(group[1]), text)
    return _counts(_least(text))


def _least(choices: str) -> str:
    """The least that any of `a|b|c` requires."""
    required = re.sub(rf"(?:\+|\{{[1-9][0-9,]*\}})\??|.{_OPTIONAL}\??", "", choices)
    return min(required.split("|"), key=_counts)


def _counts(text: str) -> tuple[int, int]:
    return len(text) - text.count("."), text.count(".")


def _check_pattern(pattern: str, info: ValidationInfo) -> str:
    if not pattern:
        raise ValueError("must not be empty; name_regex: '.*' matches every MIG")
    NamePattern(pattern, is_prefix=info.field_name == "name_prefix")
    return pattern


def _parse_mig(text: str) -> MigRef | str:
    return text.strip() if re.fullmatch(names.NAME, text.strip()) else MigRef.parse(text)


def _check_endpoint(url: str) -> str:
    match = re.fullmatch(r"(https?://[-\w.:\[\]]+)(?:/compute/v1)?/?", url)
    if not match:
        raise ValueError("must be a scheme and host, such as http://127.0.0.1:9000")
    return match[1]


def as_list(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class GceSettings(Section):
    """How to reach Compute Engine, and how this cluster names its nodes."""

    project: Annotated[str, AfterValidator(names.check_project)] | None = None
    """Where discovery and bare names look. Absent: from the credentials or the metadata server."""
    locations: Annotated[
        tuple[Annotated[str, AfterValidator(names.check_location)], ...],
        BeforeValidator(as_list, json_schema_input_type=list[str] | str),
    ] = ()
    """The zones or regions that discovery searches. Absent: this VM's zone."""
    credentials: str = "default"
    """`default`, `anonymous`, or the path of a credentials file."""
    api_endpoint: Annotated[str, AfterValidator(_check_endpoint)] | None = None
    """Absent: Google's."""
    provider_id: Annotated[ProviderIdFormat, from_text(ProviderIdFormat)] = Field(
        default_factory=ProviderIdFormat
    )
    """How nodes spell `spec.providerID`. The default is `gce://{project}/{zone}/{name}`."""
    gpu_label: LabelKey = DEFAULT_GPU_LABEL
    """The label that GPU nodes carry, with the GPU's type as its value."""
    calls_per_minute: Annotated[int, Field(ge=30)] = 6000
    """The most calls to Compute Engine in any minute. The last fifth is kept for changes."""
    quotas: bool = True
    """Read the quotas, and cap each group at what they still allow."""
    reservations: bool = True
    """Read the reservations, and prefer the groups that have free places in them."""

    @field_validator("credentials")
    @classmethod
    def _beside_file(cls, source: str, info: ValidationInfo) -> str:
        if source in ("default", "anonymous"):
            return source
        return str(Path((info.context or {}).get("base", ""), source).absolute())


class GroupEntry(Section):
    """One MIG by name, or all that match a pattern, with limits and settings for each."""

    mig: Annotated[MigRef | str, from_text(_parse_mig)] | None = None
    """A MIG's URL, its path, or its bare name, which is looked up in `gce.locations`."""
    name_prefix: Annotated[str, AfterValidator(_check_pattern)] | None = None
    """Every MIG whose name is this regular expression followed by at least one more character."""
    name_regex: Annotated[str, AfterValidator(_check_pattern)] | None = None
    """Every MIG whose whole name matches this regular expression, in RE2 syntax."""
    min: Count = 0
    """Deletions never leave fewer working VMs."""
    max: Count
    """Increases never pass this size."""
    paused: bool = False
    """Its groups neither grow nor shrink, and nothing in them is replaced."""
    pool: PoolName | None = None
    """The key in `pools` whose limits its groups share."""
    priority: Annotated[int, Field(ge=-(2**31), le=2**31 - 1)] = 0
    """Higher ones are grown first. Among equals the cheaper is."""
    template: NodeOverrides = Field(default_factory=NodeOverrides)
    """Laid over what the instance template says about the node."""
    options: OptionOverrides = Field(default_factory=OptionOverrides)
    """Autoscaler settings for this group."""
    price: Annotated[float, Field(gt=0)] | None = None
    """USD an hour for one node, in place of the list price."""
    signals: tuple[Trigger, ...] = ()
    """Raise the reported minimum ahead of demand. The largest request wins."""

    @model_validator(mode="wrap")
    @classmethod
    def _from_flag(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        return handler(_parse_flag(data) if isinstance(data, str) else data)

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        selectors = [key for key in SELECTORS if key in given]
        if not selectors:
            yield (), "needs one of mig, name_prefix or name_regex", ""
        for key in selectors[1:]:
            yield (key,), f"cannot go with {selectors[0]}", "make it an entry of its own"
        yield from repeated_names(given)

    @field_validator("max")
    @classmethod
    def _check_max(cls, maximum: int, info: ValidationInfo) -> int:
        if maximum < info.data.get("min", 0):
            raise ValueError(f"must be at least min, which is {info.data['min']}")
        if maximum < 1 and (info.data.get("name_prefix") or info.data.get("name_regex")):
            raise ValueError("must be 1 or more in a discovery entry")
        return maximum

    @cached_property
    def key(self) -> str:
        """Names the entry, and stays the same when its other keys or its neighbours change."""
        return _key({key: getattr(self, key) for key in SELECTORS})

    def matches(self, name: str) -> bool:
        return self.pattern is not None and self.pattern.matches(name)

    @cached_property
    def pattern(self) -> NamePattern | None:
        text = self.name_prefix or self.name_regex
        return NamePattern(text, is_prefix=bool(self.name_prefix)) if text else None


def by_precedence(flags: Sequence[str]) -> list[str]:
    """Discovery flags, the most specific first. Of two that rank alike, the later comes first.

    The built-in provider registers a MIG once for each flag that matches, and keeps the last to
    be registered. It does that in parallel, so users cannot count on the order of their flags.
    """

    def rank(flag: str) -> tuple[int, int]:
        try:
            return specificity(_parse_flag(flag).get("name_prefix", ""))
        except ValueError:
            return 0, 0  # The schema will say what is wrong with it.

    return sorted(flags, key=rank)[::-1]


def entry_key(written: object) -> str:
    """The `key` of an entry as it was written, however wrong its other keys are; else empty."""
    try:
        block = _parse_flag(written) if isinstance(written, str) else written
        if not isinstance(block, dict):
            return ""
        return _key({**block, "mig": block.get("mig") and _parse_mig(str(block["mig"]))})
    except ValueError:
        return ""


def _key(block: Mapping[str, object]) -> str:
    key = next((key for key in SELECTORS if block.get(key)), None)
    if key is None:
        return ""
    return f"{key}={block[key] if key == 'mig' else quoted(str(block[key]))}"


def is_quotable(flag: str) -> bool:
    """Whether a flag that names groups, rightly or wrongly, has no room for a secret."""
    try:
        block = _parse_flag(flag)
    except ValueError:
        return flag.startswith("asg:") and quoting.is_plain(flag)  # AWS's form.
    key = entry_key(flag)
    has_numbers = all(block.get(limit, "0").strip(" -").isdigit() for limit in ("min", "max"))
    return has_numbers and (quoting.HIDDEN not in key if key else quoting.is_plain(flag))


def _parse_flag(text: str) -> dict[str, str]:
    """The two forms in which the built-in provider's flags name groups."""
    kind, _, rest = text.strip().partition(":")
    if kind != "mig":
        maximum, _, mig = rest.partition(":")
        if not mig or not kind.lstrip("-").isdigit():
            raise ValueError(f"must be a block with mig and max, or text as {_FLAG_FORMS}")
        return {"min": kind, "max": maximum, "mig": mig}
    # Split only before a key, since a pattern such as a{1,2} has commas of its own.
    parts = [part.partition("=") for part in re.split(r",\s*(?=\w+=)", rest)]
    if any(key not in _DISCOVERY_KEYS for key, _, _ in parts) or "namePrefix=" not in rest:
        raise ValueError("must be mig:namePrefix=PREFIX,min=MIN,max=MAX")
    return {_DISCOVERY_KEYS[key]: value for key, _, value in parts}
