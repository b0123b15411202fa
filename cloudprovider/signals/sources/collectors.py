"""Node measurements from load-watcher, Prometheus and SignalFx, with Trimaran's queries."""

import abc
import json
import math
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cloudprovider.config import quoting
from cloudprovider.problems import Problem
from cloudprovider.runtime import replies, trust
from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.replies import RequestError
from cloudprovider.signals.feed import Feed, Source
from cloudprovider.signals.rules import Use
from cloudprovider.signals.settings.load import WINDOW_MINUTES, MetricProvider, Resource

_INTERVAL = 30.0  # The same as Trimaran's.
_CURES = {
    400: "check the query",
    401: "check the token",
    403: "check the token and its rights",
    404: "check the address",
    422: "check the query",
}


class Sample(NamedTuple):
    """In percent, as the source gave it."""

    resource: Resource
    host: str
    mean: float
    deviation: float = 0.0


class Collector(Source):
    """Polls one source of node measurements, for all the groups that share it."""

    cure_if_empty: str
    """What to check when it answers, but measures no node."""

    @abc.abstractmethod
    def collect(self, resources: Collection[Resource], feed: Feed) -> Iterable[Sample]:
        """Raises RequestError. It may give other resources too."""

    def follow(self, feed: Feed) -> None:
        began = feed.clock.monotonic()
        found: dict[Resource, dict[str, Use]] = {resource: {} for resource in feed.topics}
        with replies.parsing():
            for resource, host, mean, deviation in self.collect(found.keys(), feed):
                # A figure that makes no sense leaves its node unknown, rather than idle.
                if resource in found and 0 <= mean < math.inf:
                    node = host.partition(".")[0].partition(":")[0]
                    use = Use(mean, deviation if 0 <= deviation < math.inf else 0.0)
                    found[resource][node] = max(use, found[resource].get(node, use))
        for resource, usage in found.items():
            if usage:
                feed.publish(resource, usage, watched=False)
            else:
                text, cure = f"has the {resource} use of no node", self.cure_if_empty
                feed.fail(resource, Problem("", text, cure, code="no_value"))
        feed.sleep_until(began + _INTERVAL)


class LoadWatcher(Collector):
    cure_if_empty = "check load-watcher's own source"

    _NO_DATA = "it has no data yet; if that lasts, check its own source"
    _STALLED_AFTER = 300.0  # A guess: five of its own rounds.

    def __init__(self, address: str) -> None:
        self.name = f"load-watcher at {address}"
        self._url = f"{address}/watcher"
        self._timestamp: object = None
        self._timestamp_seen_at = 0.0

    def collect(self, resources: Collection[Resource], feed: Feed) -> Iterator[Sample]:
        reply = _get(feed, self._url, cures=dict.fromkeys((404, 500), self._NO_DATA))
        self._check_progress(reply.get("timestamp"), feed.clock.monotonic())
        for host, node in (reply["data"]["NodeMetricsMap"] or {}).items():
            figures = {
                (each["type"].lower(), each["operator"].upper()): each["value"]
                for each in node.get("metrics") or ()
            }
            for resource in resources:
                mean = figures.get((resource, "AVG"), figures.get((resource, "LATEST")))
                if mean is not None:
                    deviation = figures.get((resource, "STD")) or 0
                    yield Sample(resource, host, float(mean), float(deviation))

    def _check_progress(self, stamp: object, now: float) -> None:
        # When load-watcher's own source fails, it keeps serving old data that would never expire.
        if not stamp or stamp != self._timestamp:
            self._timestamp, self._timestamp_seen_at = stamp, now
        elif now - self._timestamp_seen_at >= self._STALLED_AFTER:
            raise RequestError("keeps serving the same old data", "check its own source")


class _Provider(Collector):
    def __init__(self, settings: MetricProvider) -> None:
        self.name = f"{settings.type} at {settings.address}"
        self._settings = settings

    def _ask(self, path: str, query: Mapping[str, Any], feed: Feed) -> Any:
        token = self._settings.secret("token").read().strip()
        if not (token.isascii() and token.isprintable()):
            text = "the token has a line break or other odd character"
            raise RequestError(text, "check what it holds")
        url = f"{self._settings.address}{path}"
        return _get(feed, url, query, self._headers(token), _verify(self._settings))

    def _headers(self, token: str) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {token}"} if token else {}


class Prometheus(_Provider):
    cure_if_empty = "check query and nodeLabel, or add Trimaran's recording rules"

    _RULES: Mapping[Resource, str] = {
        "cpu": "instance:node_cpu:ratio",
        "memory": "instance:node_memory_utilisation:ratio",
    }

    def collect(self, resources: Collection[Resource], feed: Feed) -> Iterator[Sample]:
        for resource in resources:
            series = f"{self._RULES[resource]}[{WINDOW_MINUTES}m]"
            if query := self._settings.query:  # The line break ends any comment in it.
                series = f"({query}\n)[{WINDOW_MINUTES}m:1m]"
            deviations = dict(self._query(f"stddev_over_time({series})", feed))
            for host, mean in self._query(f"avg_over_time({series})", feed):
                yield Sample(resource, host, mean, deviations.get(host, 0.0))

    def _query(self, query: str, feed: Feed) -> Iterator[tuple[str, float]]:
        for series in self._ask("/api/v1/query", {"query": query}, feed)["data"]["result"]:
            if host := series["metric"].get(self._settings.node_label):
                yield host, 100 * float(series["value"][1])


class SignalFx(_Provider):
    cure_if_empty = "check clusterName and hostSuffix"

    def collect(self, resources: Collection[Resource], feed: Feed) -> Iterator[Sample]:
        end = int(feed.clock.now().timestamp() * 1000)
        window = {"startMs": end - WINDOW_MINUTES * 60_000, "endMs": end, "resolution": 60_000}
        cluster = self._settings.cluster_name
        for resource in resources:
            terms = (
                f"host:*{self._settings.host_suffix or ''}",
                cluster and f"cluster:{cluster}",
                f'sf_metric:"{resource}.utilization"',
            )
            query = " AND ".join(filter(None, terms))
            data = self._ask("/v1/timeserieswindow", {"query": query, **window}, feed)["data"]
            listed = self._ask("/v2/metrictimeseries", {"query": query, "limit": 10_000}, feed)
            for series in listed["results"]:
                points = [use for _, use in data.get(series["id"]) or () if use is not None]
                if points and (host := series["dimensions"].get("host")):
                    mean = sum(points) / len(points)
                    variance = sum((point - mean) ** 2 for point in points) / len(points)
                    yield Sample(resource, host, mean, math.sqrt(variance))

    def _headers(self, token: str) -> Mapping[str, str]:
        return {"X-SF-Token": token}


def _verify(settings: MetricProvider) -> bool | str:
    if settings.insecure_skip_verify:
        warnings.filterwarnings("ignore", "Unverified HTTPS request")  # The user chose this.
        return False
    if settings.ca_file and not os.path.isfile(settings.ca_file):
        text = f"caFile: {quoting.path(settings.ca_file)} is not a file"
        raise RequestError(text, "check the path", key="caFile")
    return str(settings.ca_file) if settings.ca_file else True


def _get(
    feed: Feed,
    url: str,
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    verify: bool | str = True,
    cures: Mapping[int, str] = _CURES,
) -> Any:
    feed.set_timeout(replies.DEADLINE, replies.TOO_SLOW)
    try:
        with (
            bounded(replies.DEADLINE, replies.LARGEST) as exchange,
            feed.cancelling(exchange.cancel),
            trust.session() as session,
        ):
            response = session.get(
                url,
                params=query,
                headers=headers,
                verify=verify,
                timeout=replies.TIMEOUT,
                allow_redirects=False,  # A redirect would carry X-SF-Token to any host.
            )
    except OSError as error:
        raise replies.unreachable(error) from None
    if (status := response.status_code) != 200:
        fallback = "give its final address" if response.is_redirect else "check its health"
        raise RequestError(f"answered {status}", cures.get(status, fallback))
    return json.loads(response.content)
