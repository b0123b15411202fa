"""The calls that migscaler makes to Compute Engine. Every one raises only ComputeError.

A `deadline` marks a call as part of a change; without one it is a background read.
"""

import contextlib
import io
import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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
from providers.gce.compute import fields, library, translate
from providers.gce.compute.credentials import Access, find_access
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.mig_lists import MigList
from providers.gce.compute.rate_limit import RateLimiter
from providers.gce.compute.retry import Retrier
from providers.gce.model import resources
from providers.gce.model.names import MigRef

_T = TypeVar("_T")

# Google compresses a reply only if the user agent says gzip too.
_HEADERS = (("user-agent", "migscaler (gzip)"),)
_MOST_OPERATIONS = 1000
# Guesses. A page of the catalog, the largest reply, should be under a quarter of the first.
_LARGEST_REPLY = 32 * MIB
_LARGEST_LISTING = 256 * MIB
_TEMPLATE_URL = re.compile(
    r"(?:.*projects/([^/]+)/)?(?:global|regions/([^/]+))/instanceTemplates/([^/]+)"
)
_IMAGE_URL = re.compile(r"(?:.*?projects/([^/]+)/|([^/]+)/)?global/images/(family/)?([^/]+)")


@dataclass(frozen=True, slots=True)
class Attempts:
    """What every attempt at one change has in common."""

    request_id: str
    deadline: float
    recheck: Callable[[], None]
    """Runs before each retry, and raises ComputeError if the change is no longer safe."""


class Compute:
    def __init__(
        self, access: Access, endpoint: str | None, calls_per_minute: int, clock: Clock
    ) -> None:
        self._limiter = RateLimiter(calls_per_minute, clock)
        self._retrier = Retrier(self._limiter, clock)
        self._access = access
        self._clock = clock
        self._options = {"api_endpoint": endpoint} if endpoint else None
        self._idle: defaultdict[type, deque[Any]] = defaultdict(deque)
        self._masks = fields.Masks()
        self._mig_lists: dict[tuple[str, str | None], MigList] = {}

    @property
    def credentials_project(self) -> str | None:
        return self._access.project

    @property
    def calls_delayed(self) -> int:
        return self._limiter.delays

    def call_counts(self) -> dict[tuple[str, str], int]:
        return self._retrier.counts()

    def close(self) -> None:
        for clients in list(self._idle.values()):
            while clients:
                clients.pop().transport.close()

    def authenticate(self) -> None:
        self._retrier.call("token", self._access.renew, None)

    def list_migs(self, project: str) -> Iterator[resources.MigPage]:
        """Every MIG in a project, a page at a time, so that a break costs only the rest."""
        return self._list_migs(project, None)

    def list_regional_migs(self, project: str, region: str) -> Iterator[resources.MigPage]:
        return self._list_migs(project, region)

    def get_mig(self, ref: MigRef, deadline: float | None = None) -> resources.Mig:
        def read(message: Any) -> resources.Mig:
            return translate.mig(message, ref.project, ref.location)

        return self._read(_mig_client(ref), "get", _mig_request(ref), read, deadline)

    def list_members(
        self, ref: MigRef, deadline: float | None = None
    ) -> tuple[resources.Member, ...]:
        def read(page: Any) -> list[resources.Member]:
            return [translate.member(each) for each in page.managed_instances]

        request = _mig_request(ref)
        pages = self._pages(
            _mig_client(ref), "list_managed_instances", request, read, deadline, mask=fields.MEMBERS
        )
        return tuple(member for page in pages for member in page)

    def create_members(
        self, ref: MigRef, names: Sequence[str], attempts: Attempts
    ) -> resources.Operation:
        body = {"instances": [{"name": name} for name in names]}
        return self._change(ref, "create_instances", {_body_field(ref, "create"): body}, attempts)

    def delete_members(
        self, ref: MigRef, places: Sequence[tuple[str, str]], attempts: Attempts
    ) -> resources.Operation:
        """Delete by zone and name. One that is already gone does not stop the others."""
        body = {
            "instances": [f"zones/{zone}/instances/{name}" for zone, name in places],
            "skip_instances_on_validation_error": True,
        }
        return self._change(ref, "delete_instances", {_body_field(ref, "delete"): body}, attempts)

    def resize(self, ref: MigRef, size: int, attempts: Attempts) -> resources.Operation:
        return self._change(ref, "resize", {"size": size}, attempts)

    def get_operation(self, ref: MigRef, name: str) -> resources.Operation:
        request = {**_place(ref), "operation": name}
        return self._read(_operations_client(ref), "get", request, translate.operation)

    def list_operations(
        self, ref: MigRef, seconds: float, deadline: float | None = None
    ) -> list[resources.Operation]:
        """Those on any MIG in the same place that began in the last `seconds`, newest first.

        It uses no filter: one cannot be combined with an order, and is charged for each operation
        of the last two weeks that it passes over.
        """

        def read(page: Any) -> list[resources.Operation]:
            return [translate.listed_operation(each, self._clock) for each in page.items]

        since, found = self._clock.monotonic() - seconds, []
        request = {**_place(ref), "order_by": "creationTimestamp desc", "max_results": 200}
        for page in self._pages(_operations_client(ref), "list", request, read, deadline):
            found += page
            if len(found) >= _MOST_OPERATIONS or (page and page[-1].began < since):
                break
        return [each for each in found if each.mig and each.began >= since]

    def get_template(self, url: str, project: str) -> resources.InstanceTemplate:
        match = _TEMPLATE_URL.fullmatch(url.replace("%3A", ":"))
        if not match:
            raise ComputeError(Cause.MISSING, "the MIG names no instance template")
        request = {"project": match[1] or project, "instance_template": match[3]}
        kind = library.GLOBAL_TEMPLATES
        if match[2]:
            kind, request["region"] = library.REGIONAL_TEMPLATES, match[2]
        return self._read(kind, "get", request, translate.template)

    def require_vm(self, project: str, zone: str, name: str) -> None:
        """Raises with the cause MISSING if there is no such VM."""
        request = {"project": project, "zone": zone, "instance": name}
        # This client is large and few servers need it, so it is loaded only here.
        self._read(library.client("instances"), "get", request, translate.require_name)

    def get_machine_type(self, project: str, zone: str, name: str) -> resources.MachineType:
        request = {"project": project, "zone": zone, "machine_type": name}
        return self._read(library.MACHINE_TYPES, "get", request, translate.machine_type)

    def get_image(self, url: str, project: str) -> resources.Image:
        match = _IMAGE_URL.fullmatch(url)
        owner, family, name = (match[1] or match[2], match[3], match[4]) if match else ("", "", url)
        request = {"project": owner or project, "family" if family else "image": name}
        method = "get_from_family" if family else "get"
        return self._read(library.IMAGES, method, request, translate.image)

    def held_permissions(self, ref: MigRef, permissions: Sequence[str]) -> frozenset[str]:
        """Those that the caller has on a MIG. Only the beta API, which the library lacks, tells."""
        with self._client(_mig_client(ref)) as client:
            host = client.transport.host
        place = f"{'regions' if ref.regional else 'zones'}/{ref.location}"
        mig = f"{host}/compute/beta/projects/{ref.project}/{place}/instanceGroupManagers/{ref.name}"
        body = {"permissions": permissions}

        def send(timeout: float) -> frozenset[str]:
            reply = self._json(
                "POST", f"{mig}/testIamPermissions", self._access, timeout, json=body
            )
            return frozenset(reply.get("permissions", ()))

        return self._retrier.call(_label(_mig_client(ref), "test_iam_permissions"), send, None)

    def get_json(self, url: str, parameters: Mapping[str, str]) -> Mapping[str, Any]:
        """One page from another Google API, such as the Cloud Billing Catalog."""
        # An API key goes alone: Google refuses one that comes with another project's token.
        access = find_access("anonymous") if "key" in parameters else self._access
        send = partial(self._json, "GET", url, access, params=parameters)
        return self._retrier.call("catalog.list", send, None)

    def _json(
        self, verb: str, url: str, access: Access, timeout: float, **content: Any
    ) -> Mapping[str, Any]:
        """One attempt at a call that the library does not have."""
        with AuthorizedSession(access.credentials) as session, self._exchange(timeout, access):
            reply = session.request(verb, url, headers=dict(_HEADERS), timeout=timeout, **content)
        if not reply.ok:
            raise from_http_response(reply)
        return {**reply.json()}

    def _change(
        self, ref: MigRef, method: str, content: Mapping[str, object], attempts: Attempts
    ) -> resources.Operation:
        kind = _mig_client(ref)
        request = {**_mig_request(ref), **content, "request_id": attempts.request_id}

        def send(timeout: float) -> resources.Operation:
            # The plain methods start a poller that ignores the endpoint and every deadline.
            with self._exchange(timeout):
                return translate.operation(self._send(kind, f"{method}_unary", request, timeout))

        return self._retrier.call(
            _label(kind, method),
            send,
            attempts.deadline,
            mutates=True,
            before_retry=attempts.recheck,
        )

    def _list_migs(self, project: str, region: str | None) -> Iterator[resources.MigPage]:
        migs = MigList(project, region, self._mig_lists.get((project, region)))
        self._mig_lists[project, region] = migs
        kind, method, mask = library.ZONAL_MIGS, "aggregated_list", fields.ALL_MIGS
        request = {"project": project}
        if region:
            kind, method, mask = library.REGIONAL_MIGS, "list", fields.REGIONAL_MIGS
            request["region"] = region
        # The mask's syntax for a map of zones is a guess. Misread, it could select no MIG at all,
        # so an empty page is read again without it. A list that was empty needs no mask.
        return self._pages(
            kind,
            method,
            request,
            migs.read,
            mask="" if migs.was_empty else mask,
            is_suspect=lambda page: not region and not page.migs,
            edit=migs.take_migs,
        )

    def _pages(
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
            return self._retrier.call(_label(kind, method), partial(send, mask), deadline)

        while True:
            value, token, size = self._masks.read(mask, call, lambda reply: is_suspect(reply[0]))
            yield value
            if not token:
                return
            try:
                paging.check(token, size)
            except RequestError as error:
                raise ComputeError(Cause.BROKEN, f"the API {error}") from error
            request = {**request, "page_token": token}

    def _read(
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

        return self._retrier.call(_label(kind, method), send, deadline)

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
            _session(client.transport).hooks["response"] = [partial(_edited, edit)] if edit else []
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
            _read_environment_once(client.transport)
        try:
            yield client
        finally:
            idle.append(client)


def _session(transport: Any) -> Any:
    return transport._session  # The library offers no public way to its session.


def _edited(edit: Callable[[Any], None], reply: requests.Response, **_: Any) -> requests.Response:
    if reply.status_code != 200:
        return reply
    body = json.loads(reply.content)
    edit(body)
    edited = requests.Response()
    edited.status_code, edited.raw = 200, io.BytesIO(json.dumps(body).encode())
    return edited


def _read_environment_once(transport: Any) -> None:
    """Left alone, requests searches the environment for proxies each call: a fifth of its CPU."""
    session = _session(transport)
    found = session.merge_environment_settings(transport.host, {}, None, None, None)
    session.proxies, session.verify, session.trust_env = found["proxies"], found["verify"], False


def _label(kind: type, method: str) -> str:
    return f"{kind.__name__.removesuffix('Client')}.{method}"


def _mig_client(ref: MigRef) -> type:
    return library.REGIONAL_MIGS if ref.regional else library.ZONAL_MIGS


def _operations_client(ref: MigRef) -> type:
    return library.REGIONAL_OPERATIONS if ref.regional else library.ZONAL_OPERATIONS


def _place(ref: MigRef) -> dict[str, str]:
    return {"project": ref.project, "region" if ref.regional else "zone": ref.location}


def _mig_request(ref: MigRef) -> dict[str, str]:
    return {**_place(ref), "instance_group_manager": ref.name}


def _body_field(ref: MigRef, verb: str) -> str:
    scope = "region_" if ref.regional else ""
    return f"{scope}instance_group_managers_{verb}_instances_request_resource"
