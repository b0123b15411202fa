"""How a call travels: Google's clients, tokens, the bounds on a reply, and pages."""

import contextlib
import io
import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import requests
from google.api_core.exceptions import from_http_response
from google.auth.transport.requests import AuthorizedSession

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.exchanges import Exchange
from cloudprovider.runtime.replies import MIB, Paging, RequestError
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
_LONGEST_REASON = 200


@dataclass(frozen=True, slots=True)
class Call:
    """A method of one of the library's clients, and its request."""

    kind: type
    method: str
    request: Mapping[str, object]
    mask: str = ""
    edit: Callable[[Any], None] | None = None
    """May change the reply's JSON before the library parses it."""
    reason: str = ""

    @property
    def label(self) -> str:
        return f"{self.kind.__name__.removesuffix('Client')}.{self.method}"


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
        call: Call,
        read: Callable[[Any], _T],
        deadline: float | None = None,
        *,
        is_suspect: Callable[[_T], bool] = lambda page: False,
    ) -> Iterator[_T]:
        def fetch(token: str) -> tuple[_T, str, int]:
            request = {**call.request, "page_token": token} if token else call.request

            def send(mask: str, timeout: float) -> tuple[_T, str, int]:
                with self._exchange(timeout) as exchange:
                    page = self._send(replace(call, request=request, mask=mask), timeout)
                return read(page), page.next_page_token, exchange.received

            def retried(mask: str) -> tuple[_T, str, int]:
                return self._retrier.call(call.label, partial(send, mask), deadline)

            return self._masks.read(call.mask, retried, lambda reply: is_suspect(reply[0]))

        return self._follow(fetch)

    def read(self, call: Call, read: Callable[[Any], _T], deadline: float | None = None) -> _T:
        def send(timeout: float) -> _T:
            with self._exchange(timeout):
                return read(self._send(call, timeout))

        return self._retrier.call(call.label, send, deadline)

    def write(self, call: Call, timeout: float) -> Any:
        """One attempt at a change."""
        # The plain methods start a poller that ignores the endpoint and every deadline.
        with self._exchange(timeout):
            return self._send(replace(call, method=f"{call.method}_unary"), timeout)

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

        def send(token: str, timeout: float) -> tuple[_T, str, int]:
            page = self.json("GET", path, timeout, params={**query, "pageToken": token or None})
            return read(page), str(page.get("nextPageToken", "")), len(json.dumps(page))

        return self._follow(lambda token: self._retrier.call(name, partial(send, token), None))

    def _follow(self, fetch: Callable[[str], tuple[_T, str, int]]) -> Iterator[_T]:
        """Pages by hand, so that each page is retried, rate-limited and timed by itself.

        `fetch` goes from a page's token to its value, the next token, and its size.
        """
        paging, token = Paging(self._clock, _LARGEST_LISTING), ""
        while True:
            value, token, size = fetch(token)
            yield value
            if not token:
                return
            try:
                paging.check(token, size)
            except RequestError as error:
                raise ComputeError(Cause.BROKEN, f"the API {error}") from error

    def _exchange(self, timeout: float, access: Access | None = None) -> Exchange:
        """Gets a token, and bounds the call by the time that is then left. Every call needs one."""
        end = self._clock.monotonic() + timeout
        (access or self._access).renew(timeout)
        # The metadata client keeps its own time, and a change must not start late because of it.
        if (timeout := end - self._clock.monotonic()) <= 0:
            raise ComputeError(Cause.NOT_TAKEN, "getting an access token took too long")
        return bounded(timeout, _LARGEST_REPLY)

    def _send(self, call: Call, timeout: float) -> Any:
        headers = tuple(_headers(call.reason, call.mask).items())
        with self._client(call.kind) as client:
            hooks = library.session_of(client).hooks
            hooks["response"] = [partial(_edited, call.edit)] if call.edit else []
            reply = getattr(client, call.method)(
                request=call.request, retry=None, timeout=timeout, metadata=headers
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


def _headers(reason: str, mask: str) -> dict[str, str]:
    text = re.sub(r"[^ -~]", "?", f"migscaler: {reason}"[:_LONGEST_REASON]).strip()
    optional = {"x-goog-request-reason": reason and text, "x-goog-fieldmask": mask}
    return dict(_HEADERS) | {name: value for name, value in optional.items() if value}


def _request(
    session: Any,
    verb: str,
    url: str,
    timeout: float,
    reason: str = "",
    mask: str = "",
    **content: Any,
) -> Mapping[str, Any]:
    reply = session.request(verb, url, headers=_headers(reason, mask), timeout=timeout, **content)
    if not reply.ok:
        raise from_http_response(reply)
    return {**reply.json()}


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
