"""The way of every API request: routing, latency, authentication, faults, then the call itself.

One lock guards all state, and it is never held while a request waits.
"""

import contextlib
import json
import re
import secrets
import threading
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

from providers.gce.emulator import billing, compute, paging, wire
from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.faults import Armed, Fault, check_permissions, take_fault
from providers.gce.emulator.fleet import Fleet
from providers.gce.emulator.wire import (
    ApiError,
    Call,
    Json,
    Reply,
    Request,
    Sabotage,
    invalid,
    not_found,
)
from providers.gce.emulator.world import World

_METADATA = "/computeMetadata/v1/"
_ACCOUNT = re.compile(r"instance/service-accounts/[^/]+/(token|email|)")
_SELF_SIGNED = re.compile(r"Bearer eyJ[-\w=]+\.[-\w=]+\.[-\w=]+")
_PROJECT_NUMBER = "123456789012"
_LIFETIME = 3599
_FLAVOR = {"Metadata-Flavor": "Google"}
_GARBAGE = Reply(b"<html><body>Please sign in to the proxy.</body></html>", 200, "text/html")
_GLANCE = 0.02  # Real seconds between looks at the clock while operations.wait holds a caller.


class Identity:
    """Where a client learns who and where it is: the metadata server and the two token endpoints.

    A token is valid if this emulator gave it out and has not expired it. So is any JWT: given a
    service account's key, Google's clients sign their own and ask no endpoint. No signature is
    checked.
    """

    def __init__(self, fleet: Fleet, world: World) -> None:
        self._world = world
        self._email = f"{_PROJECT_NUMBER}-compute@developer.gserviceaccount.com"
        self._values = {
            "project/project-id": fleet.project,
            "project/numeric-project-id": _PROJECT_NUMBER,
            "instance/zone": f"projects/{_PROJECT_NUMBER}/zones/{fleet.zone}",
        }
        self.expire_tokens()

    def expire_tokens(self) -> None:
        self._token = f"emulated.{secrets.token_urlsafe(24)}"

    def authenticate(self, request: Request) -> None:
        given = request.headers.get("authorization", "")
        if given != f"Bearer {self._token}" and not _SELF_SIGNED.fullmatch(given):
            raise ApiError(401, "authError", "Request had invalid authentication credentials.")

    def admit_to_catalog(self, request: Request) -> None:
        """The catalog takes a key or a token. Every key counts as another project's."""
        settings, token = self._world.settings, request.headers.get("authorization")
        if "key" in request.query:
            if token:
                text = "The API Key and the authentication credential are from different projects."
                raise ApiError(400, "badRequest", text)
            return
        if settings.require_auth:
            self.authenticate(request)
        if token == f"Bearer {self._token}" and settings.access_scope == "compute":
            text = "Request had insufficient authentication scopes."
            raise ApiError(403, "ACCESS_TOKEN_SCOPE_INSUFFICIENT", text)

    def route(self, request: Request) -> Call | None:
        if (request.verb, request.path) == ("POST", "/token"):
            return Call("token", lambda _: self._oauth(request))
        if (request.verb, request.path) == ("POST", "/token-url"):
            return Call("token", lambda _: self._token_url(request))
        if request.verb == "GET" and (request.path == "/" or request.path.startswith(_METADATA)):
            method = "token" if request.path.endswith("/token") else "metadata"
            return Call(method, lambda _: replace(self._metadata(request), headers=_FLAVOR))
        return None

    def _metadata(self, request: Request) -> Reply:
        if request.path == "/":
            return _text("computeMetadata/\n")
        if request.headers.get("metadata-flavor") != "Google":
            return _text("Missing Metadata-Flavor:Google header.\n", 403)
        key = request.path.removeprefix(_METADATA)
        if key in self._values:
            return _text(self._values[key])
        account = _ACCOUNT.fullmatch(key)
        if account is None:
            return _text("Not found.\n", 404)
        if account[1] == "email":
            return _text(self._email)
        scopes = [f"https://www.googleapis.com/auth/{self._world.settings.access_scope}"]
        about = {"aliases": ["default"], "email": self._email, "scopes": scopes}
        reply = Reply.of(self._grant() if account[1] == "token" else about)
        return replace(reply, content_type="application/json")

    def _oauth(self, request: Request) -> Json | Reply:
        form = parse_qs(request.body.decode(errors="replace"))
        if "grant_type" not in form or not form.keys() & {"assertion", "refresh_token"}:
            return Reply.of({"error": "invalid_request", "error_description": "Bad Request"}, 400)
        return self._grant()

    def _token_url(self, request: Request) -> Json:
        self.authenticate(request)
        expiry = datetime.now(UTC) + timedelta(seconds=_LIFETIME)
        return {"accessToken": self._token, "expireTime": f"{expiry:%Y-%m-%dT%H:%M:%S.%fZ}"}

    def _grant(self) -> Json:
        return {"access_token": self._token, "expires_in": _LIFETIME, "token_type": "Bearer"}


def _text(text: str, status: int = 200) -> Reply:
    return Reply(text.encode(), status, "application/text")


class Gateway:
    def __init__(self, cloud: Cloud) -> None:
        self._identity = Identity(cloud.fleet, cloud.world)
        self._faults: list[Armed] = []
        self.calls: Counter[str] = Counter()
        """How many requests have arrived so far, by method."""
        self.reasons = deque[tuple[str, str]](maxlen=1000)
        """As in Google's audit log, the method and the stated reason of each latest change."""
        self.skus = billing.sample()
        """The billing catalog, which can be edited or replaced."""
        self.hanging = 0
        """How many requests a hang holds at this moment."""
        self._cloud = cloud
        self._world = cloud.world
        self._compute = compute.Compute(cloud)
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._released = threading.Event()

    @contextlib.contextmanager
    def _state(self) -> Iterator[Cloud]:
        """Sole use of the state, brought up to the clock."""
        with self._lock:
            self._world.catch_up()
            yield self._cloud

    def release_hangs(self) -> None:
        """End the hangs under way, as if their time were up."""
        with self._lock:
            self._released.set()
            if not self._closed.is_set():
                self._released = threading.Event()

    def _answer(self, request: Request) -> Reply | None:
        """The reply, or None if the connection is to be dropped without one."""
        with self._state():
            call = self._route(request)
            if call is None:
                return not_found(request.path).reply()
            self.calls[call.method] += 1
            if call.method in compute.MUTATIONS:
                self.reasons.append((call.method, request.headers.get("x-goog-request-reason", "")))
            is_local = call.method in ("token", "metadata")
            one_way = 0 if is_local else self._world.settings.latency / 2
        self._closed.wait(one_way)
        try:
            with self._state():
                if not is_local:
                    self._admit(request, call)
                fault = take_fault(self._faults, call)
        except ApiError as error:
            return error.reply()
        reply = self._spoil(request, call, fault) if fault else self._run(request, call)
        self._closed.wait(one_way)
        return reply

    def _admit(self, request: Request, call: Call) -> None:
        settings = self._world.settings
        if call.method == "skus.list":
            self._identity.admit_to_catalog(request)
        elif settings.require_auth:
            self._identity.authenticate(request)
        path = request.path.removeprefix(compute.PREFIX)
        check_permissions(call.method, path, settings.denied_permissions)

    def _route(self, request: Request) -> Call | None:
        if request.path.startswith((compute.PREFIX, compute.BETA_PREFIX)):
            return self._compute.route(request)
        if (request.verb, request.path) == ("GET", billing.PATH):
            return Call(
                "skus.list", lambda _: billing.list_skus(self.skus, request, self._world.behaviour)
            )
        return self._identity.route(request)

    def _run(self, request: Request, call: Call, sabotage: Sabotage | None = None) -> Reply | None:
        if call.ready_at is not None:
            self._hold(call.ready_at)
        with self._state():
            if self._closed.is_set():
                return None
            mask = request.query.get("fields")
            if not mask and self._world.behaviour.field_mask_header:
                mask = request.headers.get("x-goog-fieldmask")
                if mask and self._world.behaviour.field_mask_header == "refuse":
                    return invalid("fields", mask, "Invalid field selection.").reply()
            try:
                paths = wire.parse_mask(mask) if mask else None
                result = call.run(sabotage or Sabotage())
            except ApiError as error:
                return error.reply()
            if isinstance(result, Reply):
                return result
            return Reply.of(wire.select(result, paths) if paths else result)

    def _spoil(self, request: Request, call: Call, fault: Fault) -> Reply | None:
        error = fault.error(call.method, request.path.removeprefix(compute.PREFIX))
        if fault.kind == "operation_error":
            return self._run(request, call, Sabotage(error=error))
        if fault.kind == "skip":
            return self._run(request, call, Sabotage(skip_deletions=True))
        may_run = bool(fault.applied) or call.method not in compute.MUTATIONS
        if fault.kind == "hang":
            early = self._run(request, call) if fault.applied is True else None
            self._hang(fault.seconds)
            return early or (self._run(request, call) if may_run else None)
        reply = self._run(request, call) if may_run else None
        if fault.kind == "repeat_page" and reply:
            token = request.query.get("pageToken") or paging.FIRST_PAGE
            return Reply.of({**json.loads(reply.body), "nextPageToken": token}, reply.status)
        whole = reply or Reply.of({"kind": "compute#operation"})
        return {
            "status": error.reply(),
            "drop": None,
            "truncate": replace(whole, truncated=True),
            "trickle": replace(whole, trickle="body", trickle_seconds=fault.seconds),
            "trickle_headers": replace(whole, trickle="headers", trickle_seconds=fault.seconds),
            "oversize": replace(whole, padding_mib=fault.mib),
            "garbage": _GARBAGE,
            "empty": Reply(b""),
        }[fault.kind]

    def _hang(self, seconds: float) -> None:
        with self._lock:
            released = self._released
            self.hanging += 1
        released.wait(seconds)
        with self._lock:
            self.hanging -= 1

    def _hold(self, until: float) -> None:
        """Wait for the clock. If it stands still it is a fake one, and waiting would never end."""
        before = None
        while (now := self._world.clock()) < until and now != before:
            before = now
            if self._closed.wait(min(_GLANCE, until - now)):
                return
