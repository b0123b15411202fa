"""The configuration file's schema. `config_loader` reads the file and adds the flags."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.config.schema import Mistake, Section, from_text
from cloudprovider.signals import Trigger
from cloudprovider.tls.certificates import TlsFiles
from providers.gce.config.settings import GceSettings, GroupEntry, entry_key
from providers.gce.prices import PriceSettings

_BOOLEAN = TypeAdapter(bool)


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
    tls: TlsFiles | None = None
    insecure: bool = False
    """Serve plaintext, to anyone who can connect."""

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        if "tls" in given and _is_true(given.get("insecure")):
            yield ("insecure",), "cannot go with tls; remove one of the two"


class LogSettings(Section):
    """The log, which goes to standard error."""

    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Config(Section):
    """migscaler's configuration. Paths are relative to this file."""

    server: ServerSettings = Field(default_factory=ServerSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    gce: GceSettings = Field(default_factory=GceSettings)
    cluster: ClusterSettings | None = None
    """Absent: the server does not look at Kubernetes."""
    prices: PriceSettings = Field(default_factory=PriceSettings)
    node_groups: tuple[GroupEntry, ...] = ()
    """A named MIG wins over discovery. Among discovery entries the first match wins."""

    @property
    def signals(self) -> Mapping[str, Sequence[Trigger]]:
        return {entry.key: entry.signals for entry in self.node_groups}

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        server = given.get("server", {})
        if (
            context.get("serving")
            and isinstance(server, dict)
            and server.get("tls") is None
            and not _is_true(server.get("insecure"))
        ):
            yield (
                ("server", "tls"),
                "is required: `migscaler certs DIR` writes cert, key and cacert. "
                "For plaintext, set server.insecure: true",
            )
        entries = given.get("node_groups")
        first: dict[str, int] = {}
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            if (key := entry_key(entry)) and first.setdefault(key, index) != index:
                yield ("node_groups", index), f"repeats node_groups[{first[key]}] ({key}); keep one"


def _is_true(value: object) -> bool:
    try:
        return _BOOLEAN.validate_python(value)
    except ValidationError:
        return False
