"""Finds credentials, and the project and zone that the server runs in."""

import json
import os
import threading
import time
import warnings
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import google.auth
import requests
from google.auth import compute_engine
from google.auth import exceptions as auth_errors
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.transport.requests import Request

from cloudprovider.config import quoting
from cloudprovider.errors import InputError
from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.replies import MIB, RequestError
from providers.gce.compute.errors import Cause, ComputeError

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_METADATA_TIMEOUT = 3.0
_METADATA_DEADLINE = 10.0  # Room for three attempts.
_SEARCH_DEADLINE = 30.0  # Off Compute Engine, google-auth takes up to half of this to give up.
_LARGEST_REPLY = MIB


@dataclass(frozen=True)
class Access:
    credentials: Credentials = field(repr=False)
    project: str | None = None
    """The project that came with the credentials."""
    _renewing: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def renew(self, timeout: float) -> None:
        """Make sure of a token. Left to itself, each thread would fetch one, with no deadline."""
        if self.credentials.valid:
            return
        end = time.monotonic() + timeout
        if not self._renewing.acquire(timeout=timeout):
            raise auth_errors.RefreshError("timed out")
        try:
            if not self.credentials.valid:
                with bounded(end - time.monotonic(), _LARGEST_REPLY), requests.Session() as session:
                    self.credentials.refresh(partial(Request(session), timeout=timeout))
        except RequestError as error:
            # Told apart from a failure of the call itself, which may have changed something.
            raise ComputeError(Cause.NOT_TAKEN, f"the server of access tokens {error}") from error
        finally:
            self._renewing.release()


def find_access(source: str | Path, token_url: str | None = None, token_body: str = "") -> Access:
    """`source` is `default`, `anonymous` or a file. Raises InputError."""
    if source == "anonymous":
        return Access(AnonymousCredentials())
    if source == "default" and token_url:
        return Access(_TokenUrlCredentials(token_url, token_body))
    # The libraries' messages are dropped, since they can quote the file.
    with warnings.catch_warnings(action="ignore"), bounded(_SEARCH_DEADLINE, _LARGEST_REPLY):
        try:
            if source == "default":
                return Access(*google.auth.default(scopes=_SCOPES))
            return Access(*google.auth.load_credentials_from_file(str(source), scopes=_SCOPES))
        except (
            auth_errors.GoogleAuthError,
            RequestError,
            OSError,
            ValueError,
            AttributeError,
            TypeError,
        ):
            file = (
                os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") if source == "default" else source
            )
    if file:
        via = "GOOGLE_APPLICATION_CREDENTIALS=" if source == "default" else ""
        raise InputError(
            f"gce.credentials: {via}{quoting.path(file)} is missing or is not "
            "a Google credentials file",
            "give the path of a service account's JSON key or a workload identity configuration",
            key="gce.credentials",
        )
    raise InputError(
        "gce.credentials: found no default credentials",
        "run on a VM with a service account, "
        "give the path of a credentials file, or use `anonymous` with the emulator",
        key="gce.credentials",
    )


def from_metadata(path: str) -> str | None:
    """A value from this VM's metadata server, or None if there is no such server."""
    host = os.environ.get("GCE_METADATA_HOST") or os.environ.get("GCE_METADATA_ROOT")
    url = f"http://{host or 'metadata.google.internal'}/computeMetadata/v1/{path}"
    with requests.Session() as session:
        session.trust_env = False  # A proxy would answer for its own VM.
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=2))
        try:
            with bounded(_METADATA_DEADLINE, _LARGEST_REPLY):
                reply = session.get(
                    url, headers={"Metadata-Flavor": "Google"}, timeout=_METADATA_TIMEOUT
                )
        except (requests.RequestException, RequestError):
            return None
    return reply.text.strip() if reply.ok else None


class _TokenUrlCredentials(Credentials):
    """gce.conf's `token-url`: a service that trades this VM's own token for another."""

    def __init__(self, url: str, body: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._url = url
        self._body = body
        self._own = compute_engine.Credentials()

    def refresh(self, request: Any) -> None:
        self._own.refresh(request)
        headers = {"Content-Type": "application/json"}
        self._own.apply(headers)
        reply = request(url=self._url, method="POST", headers=headers, body=self._body.encode())
        try:
            grant = json.loads(reply.data)
            expiry = datetime.fromisoformat(grant["expireTime"]).astimezone(UTC)
            self.token = grant["accessToken"]
        except (ValueError, KeyError, TypeError) as error:
            raise auth_errors.RefreshError(f"token-url answered HTTP {reply.status}") from error
        self.expiry = expiry.replace(tzinfo=None)  # google-auth compares naive UTC times.
