"""Reads keys from etcd and then watches them, all on one stream.

It talks gRPC because the JSON gateway is optional, and refuses client certificates that have a
common name once authentication is on. Each attempt logs in and reads afresh, then watches from the
revision that it read. The same steps recover from an expired token, a compaction and a restored
backup.
"""

import contextlib
import math
import os
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from cloudprovider.config import quoting
from cloudprovider.problems import Problem
from cloudprovider.runtime.replies import RequestError
from cloudprovider.signals.feed import Feed, Source
from cloudprovider.signals.settings.etcd import EtcdMetadata
from cloudprovider.signals.sources import etcd_pb2 as pb
from cloudprovider.tls.certificates import key_pem

# gRPC's core would write each failed handshake to standard error, in a format of its own.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

_TIMEOUT = 5.0  # KEDA's.
_RETRY_FORBIDDEN = 60.0
_LARGEST_MIB = 4
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", _LARGEST_MIB * 2**20),
    # Without this, a new channel would inherit gRPC's backoff and add it to ours.
    ("grpc.use_local_subchannel_pool", 1),
    # Guesses. They notice a dead machine long before the progress watchdog would.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
)
# A member that is cut off from the others would otherwise keep a watch open, and say nothing.
_REQUIRE_LEADER = ("hasleader", "true")
_EXPLANATIONS = {
    "no leader": ("has no leader", "bring back a majority of its members"),
    "authentication failed": ("refused the user or the password", "correct them"),
    "user name is empty": ("requires a login", "set username and password"),
    "invalid auth token": ("no longer accepts our login", "it will be renewed"),
    "permission denied": ("forbids the watch", "grant the user a role that reads the key"),
    "larger than max|too large": (f"sent over {_LARGEST_MIB} MiB at once", "check watchKey"),
    "connection refused": ("refused the connection", "check that it runs, and endpoints"),
    "handshake|ssl|tls|peer name": (
        "failed the TLS handshake",
        "check tls, ca, cert and its names",
    ),
    "resolv|dns": ("has a name that does not resolve", "check endpoints"),
    "deadline": (f"did not answer in {_TIMEOUT:g}s", "check its health and any firewall"),
}
_ENDED = "ended the watch", "it will be renewed"

_Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class _ClientTls:
    ca: bytes | None
    cert: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    """Decrypted, as gRPC needs it."""


class Etcd(Source):
    def __init__(self, settings: EtcdMetadata) -> None:
        self.name = f"etcd at {','.join(settings.endpoints)}"
        self._settings = settings
        self._endpoints = list(settings.endpoints)
        """In the order to try them: one that fails goes to the back."""
        self._connection: tuple[grpc.Channel, _ClientTls | None] | None = None

    def follow(self, feed: Feed) -> None:
        tls = _read_client_tls(self._settings) if self._settings.tls == "enable" else None
        problems: dict[str, Problem] = {}
        for endpoint in tuple(self._endpoints):
            if feed.interrupted:
                return
            channel = self._connect(endpoint, tls)
            try:
                headers = self._log_in(channel)
                found = {key: _read(channel, headers, key) for key in feed.topics}
            except grpc.RpcError as error:
                problems[endpoint] = _explain(error).problem
                self._next_endpoint()
                continue
            try:
                self._watch(feed, channel, headers, found)
            except RequestError:
                self._next_endpoint()
                raise
            return
        if len(causes := set(problems.values())) == 1:
            raise RequestError.of(causes.pop())
        raise RequestError(". ".join(f"{where} {what}" for where, what in sorted(problems.items())))

    def close(self) -> None:
        if self._connection:
            self._connection[0].close()
            self._connection = None

    def _connect(self, endpoint: str, tls: _ClientTls | None) -> grpc.Channel:
        if self._connection and self._connection[1] == tls:
            return self._connection[0]
        self.close()
        target = f"dns:///{endpoint}"  # Or a host called `unix` would be taken for a scheme.
        if tls:
            credentials = grpc.ssl_channel_credentials(tls.ca, tls.key, tls.cert)
            channel = grpc.secure_channel(target, credentials, _CHANNEL_OPTIONS)
        else:
            channel = grpc.insecure_channel(target, _CHANNEL_OPTIONS)
        self._connection = channel, tls
        return channel

    def _next_endpoint(self) -> None:
        self.close()
        self._endpoints.append(self._endpoints.pop(0))

    def _log_in(self, channel: grpc.Channel) -> _Headers:
        user, password = (self._settings.secret(key).read() for key in ("username", "password"))
        if not user:
            return (_REQUIRE_LEADER,)
        request = pb.AuthenticateRequest(name=user, password=password)
        try:
            reply = _call(channel, "Auth/Authenticate", request, (_REQUIRE_LEADER,))
        except grpc.RpcError as error:
            if "authentication is not enabled" in (error.details() or ""):
                return (_REQUIRE_LEADER,)
            raise
        return _REQUIRE_LEADER, ("token", pb.AuthenticateResponse.FromString(reply).token)

    def _watch(
        self,
        feed: Feed,
        channel: grpc.Channel,
        headers: _Headers,
        found: Mapping[str, pb.RangeResponse | None],
    ) -> None:
        readable = {key: reply for key, reply in found.items() if reply}
        for key in found.keys() - readable.keys():
            text = f"forbids reading key {quoting.name(key)}"
            cure = "grant the user a role that reads it"
            feed.fail(key, Problem("", text, cure, code="forbidden"))
        # Nothing announces a new permission, so a watch that lacks a key is replaced now and then.
        is_partial = len(readable) < len(found)
        renew_at = feed.clock.monotonic() + _RETRY_FORBIDDEN if is_partial else math.inf
        if not readable:
            feed.sleep_until(renew_at)
            return
        silence = 2 * self._settings.watch_progress_notify_interval
        feed.set_timeout(_TIMEOUT, Problem("", *_EXPLANATIONS["deadline"], code="slow"))
        try:
            with _stream(channel, headers, readable) as call, feed.cancelling(call.cancel):
                for number, reply in enumerate(map(pb.WatchResponse.FromString, call)):
                    feed.set_timeout(min(silence, renew_at - feed.clock.monotonic()))
                    _check(reply)
                    if number == 0:  # The values count as current only once the watch runs.
                        for key, first in readable.items():
                            _report(feed, key, first.kvs[0].value if first.kvs else None)
                    for event in reply.events:
                        value = None if event.type == pb.Event.DELETE else event.kv.value
                        _report(feed, event.kv.key.decode(), value, otherwise=0.0)
        except grpc.RpcError as error:
            # We cancelled the call to add a key, so the connection is still good.
            if feed.has_new_topics:
                return
            raise _explain(error) from None
        raise RequestError(*_ENDED)


def _call(channel: grpc.Channel, method: str, request: Any, headers: _Headers) -> bytes:
    call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(
        f"/etcdserverpb.{method}"
    )
    return call(request.SerializeToString(), timeout=_TIMEOUT, metadata=headers)


def _read(channel: grpc.Channel, headers: _Headers, key: str) -> pb.RangeResponse | None:
    """None if it is forbidden, which must not keep the other keys from being followed."""
    try:
        reply = _call(channel, "KV/Range", pb.RangeRequest(key=key.encode()), headers)
    except grpc.RpcError as error:
        if error.code() is grpc.StatusCode.PERMISSION_DENIED:
            return None
        raise
    return pb.RangeResponse.FromString(reply)


@contextlib.contextmanager
def _stream(
    channel: grpc.Channel, headers: _Headers, found: Mapping[str, pb.RangeResponse]
) -> Iterator[Any]:
    finished = threading.Event()

    def requests() -> Iterator[bytes]:
        for key, reply in found.items():
            create = pb.WatchCreateRequest(
                key=key.encode(), start_revision=reply.header.revision + 1, progress_notify=True
            )
            yield pb.WatchRequest(create_request=create).SerializeToString()
        finished.wait()  # A proxy may take the end of our side for the end of the watch.

    watch: Any = channel.stream_stream("/etcdserverpb.Watch/Watch")
    call = watch(requests(), metadata=headers)
    try:
        yield call
    finally:
        call.cancel()
        finished.set()


def _check(reply: pb.WatchResponse) -> None:
    if reply.compact_revision:
        raise RequestError("compacted the history that the watch needed", "it will be renewed")
    if reply.canceled:
        raise _match(reply.cancel_reason) or RequestError(*_ENDED)


def _report(feed: Feed, key: str, value: bytes | None, otherwise: float | None = None) -> None:
    if value is None:
        text, cure = f"has no key {quoting.name(key)}", "write it, or correct watchKey"
        feed.fail(key, Problem("", text, cure, code="no_value"), value=otherwise)
        return
    try:
        number = float(value)
    except ValueError:
        # The value is not shown: a mistaken watchKey could name anything that etcd holds.
        problem = Problem("", f"key {key} does not hold a number", "write one", code="no_value")
        feed.fail(key, problem, value=otherwise)
    else:
        feed.publish(key, number)


def _explain(error: grpc.RpcError) -> RequestError:
    text = f"dropped or refused the call ({error.code().name})"
    cure = "check that it runs, and whether it needs tls and a client certificate"
    return _match(error.details() or "") or RequestError(text, cure)


def _match(text: str) -> RequestError | None:
    """By their words, since etcd and gRPC give one status code to many causes."""
    found = (why for regex, why in _EXPLANATIONS.items() if re.search(regex, text, re.I))
    return next((RequestError(*why) for why in found), None)


def _read_client_tls(settings: EtcdMetadata) -> _ClientTls:
    """Checked here, since gRPC would report any fault in them as a failed connection."""
    ca, cert, key, password = (
        settings.secret(name).read().encode() for name in ("ca", "cert", "key", "key_password")
    )
    if ca:
        _first_certificate("ca", ca)
    if not cert:
        return _ClientTls(ca or None)
    private = _private_key(key, password)
    if _first_certificate("cert", cert).public_key() != private.public_key():
        raise RequestError("key is not the key of cert", "use a matching pair")
    return _ClientTls(ca or None, cert, key_pem(private))


def _first_certificate(name: str, pem: bytes) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificates(pem)[0]
    except (ValueError, x509.InvalidVersion):
        raise RequestError(f"{name} is not a PEM certificate", "check what it holds") from None


def _private_key(pem: bytes, password: bytes) -> PrivateKeyTypes:
    is_encrypted = b"ENCRYPTED" in pem
    if is_encrypted and not password:
        raise RequestError("key is encrypted", "set keyPassword")
    try:
        return serialization.load_pem_private_key(pem, password if is_encrypted else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if is_encrypted:
            raise RequestError("keyPassword does not open key", "correct it") from None
        raise RequestError("key is not a PEM private key", "check what it holds") from None
