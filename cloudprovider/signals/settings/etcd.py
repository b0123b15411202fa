"""The keys of an `etcd` trigger."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from cloudprovider.config.schema import FilePath, Mistake, from_text
from cloudprovider.signals.settings.metadata import (
    Hidden,
    Positive,
    Proportional,
    Text,
    Variable,
    given_twice,
    written_as,
)

_ENDPOINT = re.compile(r"(?:https?://)?((?:\[[0-9a-fA-F:.]+\]|[-\w.]+):([0-9]{1,5}))/?", re.ASCII)
_PEMS = ("ca", "cert", "key")
_NEEDS = (
    ("cert", "key"),
    ("key", "cert"),
    ("keyPassword", "key"),
    ("username", "password"),
    ("password", "username"),
)


def _parse_endpoints(text: str) -> tuple[str, ...]:
    endpoints = []
    for part in text.split(","):
        match = _ENDPOINT.fullmatch(part.strip())
        if not match or not 0 < int(match[2]) < 65536:
            raise ValueError("must be HOST:PORT, or several with commas, such as a:2379,b:2379")
        endpoints.append(match[1])
    return tuple(dict.fromkeys(endpoints))


class EtcdMetadata(Proportional):
    """Follows the number in one etcd key."""

    own_keys = ("watch_key", "value", "activation_value")

    endpoints: Annotated[tuple[str, ...], from_text(_parse_endpoints)]
    """Members of one cluster, as HOST:PORT with commas between. They are tried in turn."""
    watch_key: Text
    """The key whose value is the metric."""
    watch_progress_notify_interval: Positive = 600
    """Seconds between etcd's progress reports. A watch that is silent for two is replaced."""
    tls: Literal["enable", "disable"] = "disable"
    """Whether to connect with TLS."""
    ca: Hidden | None = None
    """The CA of etcd's certificate, as PEM text. Absent: the public CAs."""
    ca_file: FilePath | None = None
    """A file that holds `ca`."""
    ca_from_env: Variable | None = None
    """An environment variable that holds `ca`."""
    cert: Hidden | None = None
    """The client certificate, as PEM text."""
    cert_file: FilePath | None = None
    """A file that holds `cert`."""
    cert_from_env: Variable | None = None
    """An environment variable that holds `cert`."""
    key: Hidden | None = None
    """The client certificate's private key, as PEM text."""
    key_file: FilePath | None = None
    """A file that holds `key`."""
    key_from_env: Variable | None = None
    """An environment variable that holds `key`."""
    key_password: Hidden | None = None
    """The password of an encrypted `key`."""
    key_password_file: FilePath | None = None
    """A file that holds `keyPassword`."""
    key_password_from_env: Variable | None = None
    """An environment variable that holds `keyPassword`."""
    username: Hidden | None = None
    """An etcd user who may read `watchKey`."""
    username_file: FilePath | None = None
    """A file that holds `username`."""
    username_from_env: Variable | None = None
    """An environment variable that holds `username`."""
    password: Hidden | None = None
    """The user's password."""
    password_file: FilePath | None = None
    """A file that holds `password`."""
    password_from_env: Variable | None = None
    """An environment variable that holds `password`."""

    @property
    def topic(self) -> str:
        return self.watch_key

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        yield from given_twice(given, *_PEMS, "keyPassword", "username", "password")
        for one, other in _NEEDS:
            if (key := written_as(given, one)) and not written_as(given, other):
                yield (key,), f"needs {other}, {other}File or {other}FromEnv", "add one"
        for key in _PEMS:
            if key in given and "-----BEGIN" not in str(given[key]):
                yield (key,), "must be PEM text", f"for a path, write {key}File"
        if given.get("tls", "disable") == "disable":
            for key in filter(None, (written_as(given, pem) for pem in _PEMS)):
                yield (key,), "has no effect without TLS", "add tls: enable"
            if "https://" in str(given.get("endpoints")):
                yield ("endpoints",), "says https, but TLS is off", "add tls: enable"
