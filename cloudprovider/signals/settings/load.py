"""The keys of a `load` trigger. Those that name the source are Trimaran's."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from cloudprovider.config.schema import Duration, FilePath, Mistake, from_text
from cloudprovider.signals.settings.metadata import (
    NUMERIC,
    Hidden,
    Keys,
    Metadata,
    NotNegative,
    Switch,
    Text,
    Variable,
    given_twice,
    written_as,
)

Resource = Literal["cpu", "memory"]

WINDOW_MINUTES = 15
"""How far back the sources average."""

_METRICS_SERVER = "KubernetesMetricsServer"
_HTTP_KEYS = ("address", "token", "tokenFile", "tokenFromEnv", "caFile")
_KEYS_OF = {
    _METRICS_SERVER: ("kubeconfig",),
    "Prometheus": (*_HTTP_KEYS, "query", "nodeLabel"),
    "SignalFx": (*_HTTP_KEYS, "clusterName", "hostSuffix"),
}


def _check_url(url: str) -> str:
    if "@" in url:
        raise ValueError("must not hold a user or a password, since addresses are logged")
    host = r"(?:\[[0-9a-fA-F:.]+\]|[-\w.]+)"
    match = re.fullmatch(rf"https?://{host}(?::([0-9]{{1,5}}))?(?:/[-\w.~:%/]*)?", url, re.ASCII)
    if not match or int(match[1] or 0) > 65535:
        raise ValueError("must be a URL with no query, such as http://prometheus.monitoring:9090")
    return url.rstrip("/")


def _check_word(word: str) -> str:
    if not re.fullmatch(r"[-\w.]+", word, re.ASCII):
        raise ValueError("must be made of letters, digits, '-', '_' and '.'")
    return word


Url = Annotated[str, from_text(_check_url)]
Word = Annotated[str, from_text(_check_word)]


class MetricProvider(Keys):
    """Where measurements come from, when there is no load-watcher service."""

    type: Literal["KubernetesMetricsServer", "Prometheus", "SignalFx"] = "KubernetesMetricsServer"
    """The kind of source."""
    address: Url | None = None
    """The base URL of Prometheus, or of SignalFx's API."""
    token: Hidden | None = None
    """Prometheus's bearer token, or SignalFx's access token."""
    token_file: FilePath | None = None
    """A file that holds `token`."""
    token_from_env: Variable | None = None
    """An environment variable that holds `token`."""
    ca_file: FilePath | None = None
    """The CA of the server's certificate. Absent: the public CAs."""
    insecure_skip_verify: Switch = False
    """Accept any certificate from Prometheus or SignalFx."""
    query: Text | None = None
    """PromQL for each node's use right now, from 0 to 1. Absent: Trimaran's recording rule."""
    node_label: Word = "instance"
    """The Prometheus label that holds the node's name."""
    cluster_name: Word | None = None
    """SignalFx's `cluster` dimension. Absent: any."""
    host_suffix: Word | None = None
    """How SignalFx's `host` dimension ends. Absent: in any way."""
    kubeconfig: FilePath | None = None
    """For metrics-server. Absent: the pod's service account or, outside a cluster, $KUBECONFIG."""

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        yield from given_twice(given, "token")
        kind = str(given.get("type", _METRICS_SERVER))
        if kind not in _KEYS_OF:
            return
        for key in given:
            if (owners := [k for k in _KEYS_OF if key in _KEYS_OF[k]]) and kind not in owners:
                yield (key,), f"goes with type {' or '.join(owners)}, not {kind}", "remove it"
        if kind != _METRICS_SERVER and "address" not in given:
            yield ("address",), f"is required for {kind}", "add it"
        if kind == "SignalFx" and not written_as(given, "token"):
            yield ("token",), "is required for SignalFx", "add token, tokenFile or tokenFromEnv"


class LoadMetadata(Metadata):
    """Asks for enough nodes to bring a group's measured use down to a target."""

    own_keys = ("resource", "value", "safe_variance_margin", "warmup")

    resource: Resource
    """What to measure."""
    value: Annotated[float, Field(ge=1, le=100), NUMERIC]
    """The target use of a node, in percent."""
    safe_variance_margin: NotNegative = 0
    """How many standard deviations to add to each node's mean."""
    warmup: Duration = Field(default_factory=lambda: WINDOW_MINUTES * 60.0)
    """For this long a new node's use cannot raise the request. The default is 15m."""
    watcher_address: Url | None = None
    """The base URL of a load-watcher service."""
    metric_provider: MetricProvider = Field(default_factory=MetricProvider)
    """The source, in place of load-watcher. With neither, it is metrics-server."""

    @property
    def topic(self) -> Resource:
        return self.resource

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        if "watcherAddress" in given and "metricProvider" in given:
            yield ("metricProvider",), "cannot go with watcherAddress", "keep one"
