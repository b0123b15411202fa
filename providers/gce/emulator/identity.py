"""Where a client learns who and where it is: the metadata server and the two token endpoints.

A token is valid if this emulator gave it out and has not expired it. So is any JWT: given a service
account's key, Google's clients sign their own and ask no endpoint. No signature is checked.
"""

import re
import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

from providers.gce.emulator.fleet import Fleet
from providers.gce.emulator.wire import ApiError, Call, Json, Reply, Request
from providers.gce.emulator.world import World

_METADATA = "/computeMetadata/v1/"
_ACCOUNT = re.compile(r"instance/service-accounts/[^/]+/(token|email|)")
_SELF_SIGNED = re.compile(r"Bearer eyJ[-\w=]+\.[-\w=]+\.[-\w=]+")
_PROJECT_NUMBER = "123456789012"
_LIFETIME = 3599
_FLAVOR = {"Metadata-Flavor": "Google"}


class Identity:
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
