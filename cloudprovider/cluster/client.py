"""Reads, watches and writes Kubernetes objects as plain JSON.

lightkube supplies the kubeconfig and the credentials. Its typed client is not used: it takes no
selector as text, and would build a whole model of each object where a few fields are wanted.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from lightkube import KubeConfig
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import SERVICE_ACCOUNT

from cloudprovider.cluster.errors import (
    ConflictError,
    ForbiddenError,
    KubeconfigError,
    NoCredentialsError,
    NotFoundError,
    ThrottledError,
    status_error,
)
from cloudprovider.cluster.supervisor import Supervisor
from cloudprovider.cluster.throttling import Throttle, retry_after
from cloudprovider.config import quoting
from cloudprovider.runtime import replies, trust
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.exchanges import Exchange
from cloudprovider.runtime.paging import Paging
from cloudprovider.runtime.replies import RequestError

__all__ = [
    "Api",
    "ConflictError",
    "ForbiddenError",
    "KubeconfigError",
    "Memory",
    "NoCredentialsError",
    "NotFoundError",
]

_PAGE = 200  # A page is parsed whole, so this bounds the memory that a list takes.
# A guess at twice the largest cluster's pods. It bounds a list, and also a minute of events.
_LARGEST_LIST = 4096 * replies.MIB
_METHODS = {"create": "POST", "patch": "PATCH", "delete": "DELETE"}
_MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


@dataclass(frozen=True, slots=True)
class Memory:
    """What one connection passes on to the next."""

    throttle: Throttle = field(default_factory=Throttle)


class Api:
    """One connection, with the credentials that were on disk when it was made.

    Every failure is a RequestError.
    """

    def __init__(
        self, kubeconfig: Path | None, supervisor: Supervisor, memory: Memory | None = None
    ) -> None:
        self.supervisor = supervisor
        self._memory = memory or Memory()
        path = kubeconfig or _default_kubeconfig()
        try:
            found = (
                KubeConfig.from_file(path)
                if path
                else KubeConfig.from_service_account(SERVICE_ACCOUNT)
            )
            config = found.get()
            assert config, "get raises unless it is given a default"
            options = client_adapter.ConnectionParams().httpx_params(config)
            trust.like_kubectl(options["verify"])
            self._client = httpx2.Client(**options)
        except Exception as error:  # There are many types, and a YAML error quotes the file.
            what = f"kubeconfig {quoting.path(path)}" if path else "the pod's service account"
            raise KubeconfigError(
                f"{what} cannot be used ({type(error).__name__}); "
                "check that it exists, that kubectl can use it, and that /tmp is writable"
            ) from None
        self._client.event_hooks["response"].append(_drop_error_body)
        self._stream: Any = None
        self.namespace = config.namespace.strip()

    @property
    def address(self) -> str:
        """The API server's HOST:PORT."""
        url = self._client.base_url
        return f"{url.host}:{url.port or 443}"

    def close(self) -> None:
        self._client.close()

    def get(self, path: str) -> Any:
        return self._call("get", path, {})[0]

    def create(self, collection: str, item: Mapping[str, Any]) -> None:
        self._call("create", collection, {}, item)

    def patch(self, path: str, changes: Mapping[str, Any]) -> None:
        """A JSON merge patch: None removes a key, and a resourceVersion is a precondition."""
        self._call("patch", path, {}, changes)

    def delete(self, path: str, preconditions: Mapping[str, str]) -> None:
        self._call("delete", path, {}, {"preconditions": preconditions})

    def pages(
        self,
        path: str,
        query: Mapping[str, str],
        on_wait: Callable[[ThrottledError], None] | None = None,
    ) -> Iterator[Any]:
        """With `on_wait` a page is asked for until it comes. Otherwise 429s soon end the list."""
        query = {"limit": str(_PAGE), **query}
        paging = Paging(self.supervisor.clock, _LARGEST_LIST)
        while True:
            page, size = self._call("list", path, query, on_wait=on_wait)
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            paging.check(token, size)
            query = {**query, "continue": token}

    @contextlib.contextmanager
    def watch(
        self, path: str, query: Mapping[str, str], version: str, seconds: int
    ) -> Iterator[Iterator[tuple[Any, float]]]:
        """The events after `version`, each with when it began to arrive.

        Entered once the watch has started. The server is asked to end it after `seconds`.
        A 429 is left to the caller, since it can also come among the events.
        """
        query = {
            **{key: value for key, value in query.items() if key != "limit"},
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        with self._open(path, query, "watch", seconds, _LARGEST_LIST) as chunks:
            yield _events(chunks, path, self.supervisor.clock)

    def _call(
        self,
        verb: str,
        path: str,
        query: Mapping[str, str],
        item: object = None,
        on_wait: Callable[[ThrottledError], None] | None = None,
    ) -> tuple[Any, int]:
        """The reply, and its size in bytes."""

        def send() -> bytes:
            with self._open(path, query, verb, 0, replies.LARGEST, item) as chunks:
                return b"".join(chunks)

        body = self._memory.throttle.call(self.supervisor, verb, path, send, on_wait)
        return json.loads(body), len(body)

    @contextlib.contextmanager
    def _open(
        self,
        path: str,
        query: Mapping[str, str],
        verb: str,
        extra_seconds: float,
        largest: int,
        item: object = None,
    ) -> Iterator[Iterator[bytes]]:
        seconds = replies.DEADLINE + extra_seconds
        self.supervisor.set_timeout(seconds, replies.TOO_SLOW)
        with Exchange(seconds, largest) as exchange, self.supervisor.cancelling(exchange.cancel):
            with _translating():
                request = self._client.build_request(
                    _METHODS.get(verb, "GET"),
                    path,
                    json=item,
                    headers=_MERGE_PATCH if verb == "patch" else None,
                    params=query,
                    timeout=replies.TIMEOUT + extra_seconds,
                    extensions={"trace": partial(self._trace, exchange)},
                )
                response = self._client.send(request, stream=True)
            with contextlib.closing(response):
                if not response.is_success:
                    wait = retry_after(
                        response.headers.get("Retry-After"), self.supervisor.clock.now()
                    )
                    raise status_error(response.status_code, verb, path, wait)
                yield exchange.limit(_chunks(response))

    def _trace(self, exchange: Exchange, event: str, details: Mapping[str, Any]) -> None:
        """Gives the exchange its socket. httpx shows that only as it connects, so it is kept."""
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._stream = details["return_value"]
        elif event.endswith(".send_request_headers.started"):
            exchange.watch(self._stream.get_extra_info("socket"))


def _drop_error_body(response: httpx2.Response) -> None:
    """We never use it, and httpx would read all of it before trying a new token after a 401."""
    if not response.is_success and isinstance(response.stream, httpx2.SyncByteStream):
        response.stream.close()
        response.stream = httpx2.ByteStream(b"")


def _default_kubeconfig() -> Path | None:
    """None inside a cluster. ~/.kube/config is never assumed: it may name any cluster."""
    if os.environ.get("KUBERNETES_SERVICE_HOST"):
        return None
    if path := os.environ.get("KUBECONFIG"):
        return Path(path)
    raise NoCredentialsError("there are no credentials outside a cluster; set kubeconfig")


@contextlib.contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except RequestError:
        raise
    except Exception as error:  # lightkube's, its HTTP library's, or a credential plugin's.
        raise replies.unreachable(error) from None


def _chunks(response: Any) -> Iterator[bytes]:
    with _translating():
        yield from response.iter_bytes()


def _events(chunks: Iterator[bytes], path: str, clock: Clock) -> Iterator[tuple[Any, float]]:
    # Split as bytes: text has more line breaks than "\n", and an annotation may hold one.
    pending, began = bytearray(), 0.0
    for chunk in chunks:
        now = clock.monotonic()
        if not pending:
            began = now
        pending += chunk
        if len(pending) > replies.LARGEST:
            raise replies.too_large(replies.LARGEST)
        if b"\n" not in chunk:
            continue
        *lines, pending = pending.split(b"\n")
        for event in map(json.loads, filter(None, lines)):
            if event["type"] == "ERROR":
                status = event["object"]
                wait = (status.get("details") or {}).get("retryAfterSeconds")
                raise status_error(
                    int(status["code"]), "watch", path, retry_after(wait, clock.now())
                )
            yield event, began
            began = now
    if pending.strip():
        raise RequestError("ended a watch in the middle of an event; check any proxy")
