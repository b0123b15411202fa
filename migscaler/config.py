"""The configuration file's schema. `config_loader` reads the file and adds the flags."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.config.schema import (
    Count,
    Duration,
    Mistake,
    PoolName,
    Section,
    from_text,
    mistake,
)
from cloudprovider.config.windows import WindowSettings
from cloudprovider.planner.facts import FIRST_BACKOFF, Machines, Pool, Replace, pool_key
from cloudprovider.problems import Problem
from cloudprovider.signals.settings.trigger import Trigger, repeated_names
from cloudprovider.tls.certificates import TlsFiles
from providers.gce.config.machines import MachineSettings
from providers.gce.config.settings import SELECTORS, GceSettings, GroupEntry, entry_key
from providers.gce.prices.settings import PriceSettings

_BOOLEAN = TypeAdapter(bool)

_FLAG_FORMS = r"^([0-9]+:[0-9]+:.+|mig:.*namePrefix=.+)$"


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = re.fullmatch(
            r"(?:\[([0-9a-fA-F:.]+)\]|([-A-Za-z0-9.]*)):([0-9]{1,5})", text.strip()
        )
        if not match or int(match[3]) > 65535:
            raise ValueError("must be HOST:PORT, such as 127.0.0.1:8086, or :8086 for any address")
        return cls(match[1] or match[2] or "0.0.0.0", int(match[3]))

    @property
    def is_loopback(self) -> bool:
        return self.host in ("localhost", "::1") or self.host.startswith("127.")

    @property
    def local(self) -> "Address":
        """Where a program on the same machine reaches it."""
        return Address("127.0.0.1", self.port) if self.host in ("0.0.0.0", "::") else self

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class ServerSettings(Section):
    """Where the server listens, and who may call it."""

    listen: Annotated[Address, from_text(Address.parse)] = Field(
        default_factory=lambda: Address("127.0.0.1", 8086)
    )
    """The gRPC address. The default is 127.0.0.1:8086."""
    http_listen: Annotated[Address, from_text(Address.parse)] | None = None
    """The address of /healthz, /readyz and /metrics. Absent: off."""
    expander_listen: Annotated[Address, from_text(Address.parse)] | None = None
    """The address of the gRPC expander, which asks for no client certificate. Absent: off."""
    tls: TlsFiles | None = None
    insecure: bool = False
    """Serve plaintext, to anyone who can connect."""

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        if "tls" in given and _is_true(given.get("insecure")):
            yield ("insecure",), "cannot go with tls", "remove one of the two"
        elif "expander_listen" in given and _is_true(given.get("insecure")):
            cure = "set server.tls in place of insecure, or remove this key"
            yield ("expander_listen",), "needs TLS, as the autoscaler's expander does", cure


class LogSettings(Section):
    """The log, which goes to standard error."""

    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class ReplaceSettings(Section):
    """Which nodes to replace, beside those that have the annotation `migscaler/replace`."""

    outdated: bool = False
    """Those whose VM is on an earlier instance template."""
    older_than: Duration | None = None
    """Those whose Node is so old, such as 720h."""
    cheaper: bool = False
    """Those whose pods other machines hold for at least 10 % less."""
    after: Duration = Field(default_factory=lambda: Replace().after)
    """For `cheaper`: how long a node and its pods must have been unchanged. The default is 30m."""
    at_once: Annotated[Count, Field(ge=1)] = 1
    """The most nodes that are offered for draining at a time."""
    window: WindowSettings | None = None
    """When a replacement may begin, unless it is asked for by hand. Absent: at any time."""

    @field_validator("older_than")
    @classmethod
    def _check_age(cls, seconds: float) -> float:
        if seconds < 1:
            raise mistake("must be 1s or more, such as 720h", "to keep old nodes, remove the key")
        return seconds

    def as_model(self) -> Replace:
        window = self.window.window if self.window else None
        return Replace(
            self.outdated, self.older_than, self.cheaper, self.after, self.at_once, window
        )


class PoolSettings(Section):
    """Limits that hold for all the groups of a pool together."""

    min: Count = 0
    """The fewest nodes. They are placed on its best groups, evenly over zones."""
    max: Count | None = None
    """Increases never pass this many nodes. Absent: only each group's own max holds."""
    max_cpus: Count | None = None
    """Increases never pass this many vCPUs, in all its VMs together."""
    max_cost: Annotated[float, Field(ge=0, le=1_000_000)] | None = None
    """Increases never pass this many USD an hour, at migscaler's prices."""
    paused: bool = False
    """Its groups neither grow nor shrink, and nothing in them is replaced."""
    move_back: Duration | None = None
    """How often to try a better group again, while nodes run on a worse one. Absent: never."""
    machines: MachineSettings | None = None
    """Choose each new node's machine, with the pool's MIGs as patterns. Absent: only use those."""
    replace: ReplaceSettings = Field(default_factory=ReplaceSettings)
    signals: tuple[Trigger, ...] = ()
    """Raise the pool's minimum ahead of demand. The largest request wins."""

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        return repeated_names(given)

    @field_validator("max")
    @classmethod
    def _check_max(cls, maximum: int, info: ValidationInfo) -> int:
        if maximum < info.data.get("min", 0):
            raise ValueError(f"must be at least min, which is {info.data['min']}")
        return maximum

    @field_validator("move_back")
    @classmethod
    def _check_period(cls, seconds: float) -> float:
        if seconds < 1:
            raise mistake("must be 1s or more, such as 30m", "to never move back, remove the key")
        return seconds


def _as_switch(block: object) -> object:
    if isinstance(block, dict | ClusterSettings):
        return block
    try:
        return {} if _BOOLEAN.validate_python(block) else None
    except ValidationError:
        raise ValueError("must be a block of keys, such as {}, or else false") from None


def _is_in_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST"))


class Config(Section):
    """migscaler's configuration. Paths are relative to this file."""

    server: ServerSettings = Field(default_factory=ServerSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    gce: GceSettings = Field(default_factory=GceSettings)
    cluster: Annotated[
        ClusterSettings | None,
        BeforeValidator(_as_switch, json_schema_input_type=ClusterSettings | bool | None),
    ] = Field(default_factory=lambda: ClusterSettings() if _is_in_pod() else None)
    """The view of the cluster's Nodes; `false` turns it off. Absent: on in a pod, else off."""
    prices: PriceSettings = Field(default_factory=PriceSettings)
    pools: dict[
        PoolName,
        Annotated[
            PoolSettings,
            BeforeValidator(lambda block: block or {}, json_schema_input_type=PoolSettings | None),
        ],
    ] = Field(default_factory=dict)
    """By name. An entry of node_groups joins one with its key `pool`."""
    backoff: Duration = Field(default_factory=lambda: FIRST_BACKOFF)
    """How long a group that got no VM is passed over at first. The default is 5m."""
    node_groups: tuple[GroupEntry, ...] = ()
    """A named MIG wins over discovery. Among discovery entries the first match wins."""

    @property
    def signals(self) -> Mapping[str, Sequence[Trigger]]:
        """By the key of their entry or pool."""
        of_pools = {pool_key(name): pool.signals for name, pool in self.pools.items()}
        return {entry.key: entry.signals for entry in self.node_groups} | of_pools

    @property
    def pool_limits(self) -> list[Pool]:
        return [
            Pool(
                name,
                *(each.min, each.max, each.move_back, each.max_cpus, each.max_cost),
                _choice(each.machines),
                each.replace.as_model(),
                each.paused,
            )
            for name, each in self.pools.items()
        ]

    @property
    def blind_keys(self) -> list[Problem]:
        """A warning for each that needs the view, for a server that has none."""
        pools = self.pool_limits
        keys = {
            "machines": any(each.machines for each in pools),
            "move_back": any(each.move_back for each in pools),
            "replace": any(each.replace.has_reason for each in pools),
        }
        text = "has no effect, since the server does not look at the cluster and so sees no pod"
        cure = "Write `cluster: {}`, and restart the server"
        return [Problem(key, text, cure, code="no_view") for key, is_set in keys.items() if is_set]

    @property
    def machines(self) -> Mapping[str, MachineSettings]:
        return {name: each.machines for name, each in self.pools.items() if each.machines}

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        server = given.get("server", {})
        if (
            context.get("serving")
            and isinstance(server, dict)
            and server.get("tls") is None
            and not _is_true(server.get("insecure"))
        ):
            text = "is required: `migscaler certs DIR` writes cert, key and cacert"
            yield ("server", "tls"), f"{text}. For plaintext, set server.insecure: true", ""
        entries = given.get("node_groups")
        first: dict[str, int] = {}
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            if (key := entry_key(entry)) and first.setdefault(key, index) != index:
                text = f"repeats node_groups[{first[key]}] ({key})"
                yield ("node_groups", index), text, "keep one"
            if isinstance(entry, dict) and (cure := _if_undefined(entry.get("pool"), given)):
                yield ("node_groups", index, "pool"), "is not a key of pools", cure


def _choice(settings: MachineSettings | None) -> Machines | None:
    return Machines(settings.provisioning, settings.idle) if settings else None


def _if_undefined(pool: object, config: Mapping[str, Any]) -> str:
    """The cure. A mistyped name would quietly take its groups out from under the pool's max."""
    pools = config.get("pools", {})
    if not isinstance(pool, str) or not isinstance(pools, dict) or pool in pools:
        return ""
    names = {str(name)[:100].lower(): name for name in list(pools)[:200]}
    if nearest := difflib.get_close_matches(pool[:100].lower(), names, n=1):
        return f"did you mean {names[nearest[0]]}?"
    return "add it there, with {} if it has no limits"


def _is_true(value: object) -> bool:
    try:
        return _BOOLEAN.validate_python(value)
    except ValidationError:
        return False


class _AsPeopleWriteIt(GenerateJsonSchema):
    """Allows what the loader allows: quoted numbers and booleans, bare text, and empty keys."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        is_nullable = {"type": "null"} in inner.get("anyOf", ())
        result = inner if is_nullable else {"anyOf": [inner, {"type": "null"}]}
        default = schema.get("default")
        return {**result, "default": default} if isinstance(default, str | int | float) else result

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return _or_text(super().int_schema(schema), r"^[0-9]+$")

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return _or_text(super().float_schema(schema), r"^[-+.0-9eE]+$")

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return _or_text(super().bool_schema(schema), r"^([tT]rue|[fF]alse)$")

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {**super().str_schema(schema), "type": ["string", "number"]}


def _or_text(schema: JsonSchemaValue, pattern: str) -> JsonSchemaValue:
    return {**schema, "type": [schema["type"], "string"], "pattern": pattern}


def configuration_schema() -> dict[str, Any]:
    """As JSON Schema, for editors."""
    schema = Config.model_json_schema(schema_generator=_AsPeopleWriteIt)
    entry = schema["$defs"]["GroupEntry"]
    entry.update(_or_text(entry, _FLAG_FORMS))
    selectors = [{"type": "object", "required": [key]} for key in SELECTORS]
    entry["oneOf"] = [{"type": "string"}, *selectors]
    return {"$schema": _AsPeopleWriteIt.schema_dialect, **schema, "title": "migscaler"}
