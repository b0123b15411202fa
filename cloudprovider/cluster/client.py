"""Reads, watches and writes Kubernetes objects as plain JSON.

lightkube's typed client is not used: it takes no selector as text, and would build a whole model
of each object where a few fields are wanted.
"""

import contextlib
import email.utils
import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from cloudprovider.cluster.errors import (
    KubeconfigError,
    NotFoundError,
    ThrottledError,
    status_error,
)
from cloudprovider.cluster.kubeconfig import Kubeconfig
from cloudprovider.cluster.plugins import Credential, CredentialCache
from cloudprovider.cluster.supervisor import Supervisor
from cloudprovider.runtime import replies
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.damper import doubled
from cloudprovider.runtime.exchanges import Exchange
from cloudprovider.runtime.replies import Paging, RequestError, TooSlowError

__all__ = ["Api", "Memory", "NotFoundError"]

_PAGE = 200  # A page is parsed whole, so this bounds the memory that a list takes.
# A guess at twice the largest cluster's pods. It bounds a list, and also a minute of events.
_LARGEST_LIST = 4096 * replies.MIB
_METHODS = {"create": "POST", "patch": "PATCH", "delete": "DELETE"}
_MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


# In seconds, and all guesses.
_SHORTEST_WAIT = 1.0
_LONGEST_WAIT = 60.0  # Whatever the server asks: one odd header must not stop us for a day.
_PATIENCE = 20.0  # All the waits of one call, for which someone may be sitting at a terminal.


def retry_after(value: object, now: datetime) -> float | None:
    """The seconds to wait, from a number or an HTTP date. None if it is neither."""
    text = str(value)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if text.isdecimal():
            seconds = float(text)
        else:
            seconds = (email.utils.parsedate_to_datetime(text) - now).total_seconds()
        return min(max(seconds, _SHORTEST_WAIT), _LONGEST_WAIT)
    return None


@dataclass(frozen=True, slots=True)
class Memory:
    """What one connection passes on to the next."""

    not_before: dict[str, float] = field(default_factory=dict)
    """When a 429's wait ends, so that a call that gave up is not followed by an early one.

    By verb, so that writes that are refused hold up no read.
    """
    credentials: CredentialCache = field(default_factory=CredentialCache)


class Api:
    """One connection, with the credentials that were on disk when it was made.

    Every failure is a RequestError.
    """

    def __init__(self, kubeconfig: Path | None, supervisor: Supervisor, memory: Memory) -> None:
        self.supervisor = supervisor
        self._memory = memory
        self._kubeconfig = Kubeconfig(kubeconfig)
        self._client = _hooked(self._kubeconfig.client())
        self._credential: Credential | None = None
        """From the kubeconfig's plugin, if it has one."""
        self._stream: Any = None
        self.namespace = self._kubeconfig.namespace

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

    def items(self, path: str, query: Mapping[str, str] = {}) -> Iterator[Any]:
        return (item for page in self.pages(path, query) for item in page["items"])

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
        with self._open(path, query, "watch", term=seconds) as chunks:
            yield _events(chunks, path, self.supervisor.clock)

    def _call(
        self,
        verb: str,
        path: str,
        query: Mapping[str, str],
        item: object = None,
        on_wait: Callable[[ThrottledError], None] | None = None,
    ) -> tuple[Any, int]:
        """The reply, and its size in bytes. After a 429 it waits as asked, and sends it again.

        With `on_wait` it never gives up, and reports each wait that passes our patience.
        """
        now, not_before = self.supervisor.clock.monotonic, self._memory.not_before
        wait, waited, refusals = not_before.get(verb, -math.inf) - now(), 0.0, 0
        refusal = ThrottledError(verb, path, wait)
        while True:
            if wait > 0:
                waited += wait
                not_before[verb] = now() + wait
                if waited > _PATIENCE:
                    if not on_wait:
                        raise refusal
                    on_wait(refusal)
                self.supervisor.sleep_until(now() + wait)
                if self.supervisor.interrupted:
                    raise TooSlowError
            try:
                with self._open(path, query, verb, item) as chunks:
                    body = b"".join(chunks)
            except ThrottledError as error:
                wait = error.retry_after or doubled(_SHORTEST_WAIT, refusals, _LONGEST_WAIT)
                refusal, refusals = error, refusals + 1
            else:
                return json.loads(body), len(body)

    @contextlib.contextmanager
    def _open(
        self, path: str, query: Mapping[str, str], verb: str, item: object = None, term: int = 0
    ) -> Iterator[Iterator[bytes]]:
        """After a 401 it tries once more, if a plugin can give a new credential.

        `term` is for how many seconds a watch is meant to last.
        """
        supervisor, seconds = self.supervisor, replies.DEADLINE + term
        largest = _LARGEST_LIST if verb == "watch" else replies.LARGEST
        for may_try_again in (True, False):
            self._renew_credential()
            supervisor.set_timeout(seconds, replies.TOO_SLOW)
            with Exchange(seconds, largest) as exchange, supervisor.cancelling(exchange.cancel):
                with _translating():
                    request = self._client.build_request(
                        _METHODS.get(verb, "GET"),
                        path,
                        json=item,
                        headers=_MERGE_PATCH if verb == "patch" else None,
                        params=query,
                        timeout=replies.TIMEOUT + term,
                        extensions={"trace": partial(self._trace, exchange)},
                    )
                    response = self._client.send(request, stream=True)
                with contextlib.closing(response):
                    if response.is_success:
                        yield exchange.limit(_chunks(response))
                        return
                    if response.status_code == 401 and self._credential:
                        self._memory.credentials.discard(self._credential)
                        if may_try_again:
                            exchange.raise_if_cut()
                            continue
                    wait = retry_after(response.headers.get("Retry-After"), supervisor.clock.now())
                    raise status_error(response.status_code, verb, path, wait)

    def _renew_credential(self) -> None:
        """A new one gets a new client, since a certificate is shown only in the handshake."""
        if not (plugin := self._kubeconfig.plugin):
            return
        credential = self._memory.credentials.get(plugin, self.supervisor)
        if credential is self._credential:
            return
        try:
            client = _hooked(self._kubeconfig.client(credential))
        except KubeconfigError:
            self._memory.credentials.discard(credential)
            raise
        self._client.close()
        self._client, self._credential = client, credential

    def _trace(self, exchange: Exchange, event: str, details: Mapping[str, Any]) -> None:
        """Gives the exchange its socket. httpx shows that only as it connects, so it is kept."""
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._stream = details["return_value"]
        elif event.endswith(".send_request_headers.started"):
            exchange.watch(self._stream.get_extra_info("socket"))


def _hooked(client: httpx2.Client) -> httpx2.Client:
    client.event_hooks["response"].append(_drop_error_body)
    return client


def _drop_error_body(response: httpx2.Response) -> None:
    """We never use it, and httpx would read all of it before trying a new token after a 401."""
    if not response.is_success and isinstance(response.stream, httpx2.SyncByteStream):
        response.stream.close()
        response.stream = httpx2.ByteStream(b"")


@contextlib.contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except RequestError:
        raise
    except Exception as error:  # lightkube's, or its HTTP library's.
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
        raise RequestError("ended a watch in the middle of an event", "check any proxy")
