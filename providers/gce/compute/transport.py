"""How a call travels: Google's clients, tokens, the bounds on a reply, and pages."""

import contextlib
import io
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import requests
from google.api_core.exceptions import from_http_response
from google.auth.transport.requests import AuthorizedSession

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.exchanges import Exchange
from cloudprovider.runtime.paging import Paging
from cloudprovider.runtime.replies import MIB, RequestError
from providers.gce.compute import fields, library
from providers.gce.compute.credentials import Access
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.retry import Retrier

_T = TypeVar("_T")

# Google compresses a reply only if the user agent says gzip too.
_HEADERS = (("user-agent", "migscaler (gzip)"),)
# Guesses. A page of the catalog, the largest reply, should be under a quarter of the first.
_LARGEST_REPLY = 32 * MIB
_LARGEST_LISTING = 256 * MIB


class Transport:
    def __init__(
        self, access: Access, endpoint: str | None, retrier: Retrier, clock: Clock
    ) -> None:
        self._access = access
        self._retrier = retrier
        self._clock = clock
        self._options = {"api_endpoint": endpoint} if endpoint else None
        self._idle: defaultdict[type, deque[Any]] = defaultdict(deque)
        self._masks = fields.Masks()

    def close(self) -> None:
        for clients in list(self._idle.values()):
            while clients:
                clients.pop().transport.close()

    def pages(
        self,
        kind: type,
        method: str,
        request: Mapping[str, object],
        read: Callable[[Any], _T],
        deadline: float | None = None,
        *,
        mask: str = "",
        is_suspect: Callable[[_T], bool] = lambda page: False,
        edit: Callable[[Any], None] | None = None,
    ) -> Iterator[_T]:
        # Paged by hand, so that each page is retried, rate-limited and timed by itself.
        paging = Paging(self._clock, _LARGEST_LISTING)

        def send(mask: str, timeout: float) -> tuple[_T, str, int]:
            with self._exchange(timeout) as exchange:
                page = self._send(kind, method, request, timeout, mask=mask, edit=edit)
            return read(page), page.next_page_token, exchange.received

        def call(mask: str) -> tuple[_T, str, int]:
            return self._retrier.call(label(kind, method), partial(send, mask), deadline)

        while True:
            value, token, size = self._masks.read(mask, call, lambda reply: is_suspect(reply[0]))
            yield value
            if not token:
                return
            _check(paging, token, size)
            request = {**request, "page_token": token}

    def read(
        self,
        kind: type,
        method: str,
        request: Mapping[str, object],
        read: Callable[[Any], _T],
        deadline: float | None = None,
    ) -> _T:
        def send(timeout: float) -> _T:
            with self._exchange(timeout):
                return read(self._send(kind, method, request, timeout))

        return self._retrier.call(label(kind, method), send, deadline)

    def write(self, kind: type, method: str, request: Mapping[str, object], timeout: float) -> Any:
        """One attempt at a change."""
        # The plain methods start a poller that ignores the endpoint and every deadline.
        with self._exchange(timeout):
            return self._send(kind, f"{method}_unary", request, timeout)

    def json(self, verb: str, path: str, timeout: float, **content: Any) -> Mapping[str, Any]:
        """One attempt at a call to Compute Engine that borrows only the library's connection."""
        with self._exchange(timeout), self._client(library.ZONAL_MIGS) as client:
            session = library.session_of(client)
            session.hooks["response"] = []
            return _request(session, verb, f"{client.transport.host}/{path}", timeout, **content)

    def other_json(
        self, url: str, query: Mapping[str, str], access: Access, timeout: float
    ) -> Mapping[str, Any]:
        """One attempt at a read from another API."""
        with AuthorizedSession(access.credentials) as session, self._exchange(timeout, access):
            return _request(session, "GET", url, timeout, params=query)

    def json_pages(
        self, name: str, path: str, query: Mapping[str, str], read: Callable[[Any], _T]
    ) -> Iterator[_T]:
        """A background read without the library. What `read` cannot parse is a broken reply."""
        paging = Paging(self._clock, _LARGEST_LISTING)

        def send(timeout: float) -> tuple[_T, str, int]:
            page = self.json("GET", path, timeout, params=query)
            return read(page), str(page.get("nextPageToken", "")), len(json.dumps(page))

        while True:
            value, token, size = self._retrier.call(name, send, None)
            yield value
            if not token:
                return
            _check(paging, token, size)
            query = {**query, "pageToken": token}

    def _exchange(self, timeout: float, access: Access | None = None) -> Exchange:
        """Gets a token, and bounds the call by the time that is then left. Every call needs one."""
        end = self._clock.monotonic() + timeout
        (access or self._access).renew(timeout)
        # The metadata client keeps its own time, and a change must not start late because of it.
        if (timeout := end - self._clock.monotonic()) <= 0:
            raise ComputeError(Cause.NOT_TAKEN, "getting an access token took too long")
        return bounded(timeout, _LARGEST_REPLY)

    def _send(
        self,
        kind: type,
        method: str,
        request: Mapping[str, object],
        timeout: float,
        *,
        mask: str = "",
        edit: Callable[[Any], None] | None = None,
    ) -> Any:
        """`edit` may change the reply's JSON before the library parses it."""
        headers = (*_HEADERS, ("x-goog-fieldmask", mask)) if mask else _HEADERS
        with self._client(kind) as client:
            library.session_of(client).hooks["response"] = [partial(_edited, edit)] if edit else []
            reply = getattr(client, method)(
                request=request, retry=None, timeout=timeout, metadata=headers
            )
        message = next(reply.pages) if hasattr(type(reply), "pages") else reply
        return type(message).pb(message)

    @contextlib.contextmanager
    def _client(self, kind: type) -> Iterator[Any]:
        """Lends a client to one thread: none is promised to be safe for several."""
        idle = self._idle[kind]
        try:
            client = idle.pop()
        except IndexError:
            client = kind(credentials=self._access.credentials, client_options=self._options)
            _read_environment_once(client)
        try:
            yield client
        finally:
            idle.append(client)


def _request(
    session: Any, verb: str, url: str, timeout: float, **content: Any
) -> Mapping[str, Any]:
    reply = session.request(verb, url, headers=dict(_HEADERS), timeout=timeout, **content)
    if not reply.ok:
        raise from_http_response(reply)
    return {**reply.json()}


def _check(paging: Paging, token: str, size: int) -> None:
    try:
        paging.check(token, size)
    except RequestError as error:
        raise ComputeError(Cause.BROKEN, f"the API {error}") from error


def _edited(edit: Callable[[Any], None], reply: requests.Response, **_: Any) -> requests.Response:
    if reply.status_code != 200:
        return reply
    body = json.loads(reply.content)
    edit(body)
    edited = requests.Response()
    edited.status_code, edited.raw = 200, io.BytesIO(json.dumps(body).encode())
    return edited


def _read_environment_once(client: Any) -> None:
    """Left alone, requests searches the environment for proxies each call: a fifth of its CPU."""
    session = library.session_of(client)
    found = session.merge_environment_settings(client.transport.host, {}, None, None, None)
    session.proxies, session.verify, session.trust_env = found["proxies"], found["verify"], False


def label(kind: type, method: str) -> str:
    return f"{kind.__name__.removesuffix('Client')}.{method}"
