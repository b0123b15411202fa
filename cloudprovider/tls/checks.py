"""Looks for what would break a handshake, now or soon, though the files load.

A real handshake decides whether the server accepts the client. The certificates are read only to
explain a refusal, and for what a handshake does not show: expiry to come, names, and whether the
autoscaler will trust the server.
"""

import ipaddress
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.x509.oid import NameOID

from cloudprovider.config import documents
from cloudprovider.errors import InputError
from cloudprovider.problems import Level, Problem, failure, fine
from cloudprovider.tls import certificates, pki

_SOON = timedelta(days=30)
_RENEW = "Renew it: migscaler certs DIR --renew"

Certificates = Sequence[x509.Certificate]
Handshake = Callable[[certificates.Identity, Path, Path], bool]
"""Whether the server accepts a client's certificate and key. Raises OSError if it cannot tell."""


def check_tls(
    files: certificates.TlsFiles, client_config: Path | None, now: datetime, handshake: Handshake
) -> Iterator[Problem]:
    """`client_config` is the autoscaler's --cloud-config file, which gives the other side."""
    # One that merely lies beside the certificate may name files on the autoscaler's machine.
    unreadable = Level.FAILURE if client_config else Level.WARNING
    if not client_config and os.path.exists(beside := files.cert.with_name(pki.CLOUD_CONFIG)):
        client_config = beside
    try:
        identity = certificates.load_identity(files, now)
    except InputError as error:
        yield from (each.about("certificates") for each in error.problems)
        return
    subject = "server certificate"
    found = list(_check_leaf("server", identity.chain, identity.authorities, now))
    if not (names := _names(identity.chain[0])):
        cure = "Issue one with names: migscaler certs DIR --renew --host NAME"
        text = "has no alternative name, which Go clients need"
        found.append(failure(subject, text, cure, code="no_name"))
    if not client_config and not _issuer(identity.chain, identity.authorities):
        cure = "Make sure that the autoscaler's own cacert holds its issuer"
        text = "is not issued by server.tls.cacert"
        found.append(Problem(subject, text, cure, code="other_issuer"))
    end = identity.chain[0].not_valid_after_utc
    yield from found or [fine(subject, f"is for {', '.join(names)}, until {end:%Y-%m-%d}")]
    if client_config:
        try:
            yield from _check_client(client_config, identity, now, handshake)
        except InputError as error:
            yield error.problem.about("client certificate", unreadable)


def _check_client(
    path: Path, server: certificates.Identity, now: datetime, handshake: Handshake
) -> Iterator[Problem]:
    certificates.require(path)
    settings = documents.read(path).data
    keys = ("address", "cert", "key", "cacert")
    if not isinstance(settings, dict) or not all(isinstance(settings.get(k), str) for k in keys):
        raise InputError(
            f"{path}: is not the autoscaler's cloud-config", f"it needs {', '.join(keys)}"
        )
    subject = "client certificate"
    host, _, port = settings["address"].rpartition(":")
    if not port.isdecimal():
        text = f"{path}: its address has no port"
        yield failure(subject, text, "Write HOST:PORT", code="no_port")
        return
    cert, key = Path(settings["cert"]), Path(settings["key"])
    chain = certificates.read_certificates(cert)
    found = list(_check_leaf("client", chain, server.authorities, now))
    if chain[0].public_key() != certificates.read_key(key).public_key():
        found.append(failure(subject, f"does not go with {key}", _RENEW, code="wrong_key"))
    else:
        try:
            if handshake(server, cert, key):
                found = [each for each in found if each.level is not Level.FAILURE]
            elif all(each.level is not Level.FAILURE for each in found):
                found.append(_explain_refusal(chain, server.authorities, now))
        except OSError as error:
            cure = "Run this command where it may listen on a loopback port"
            text = f"could not be tried in a handshake ({error})"
            found.append(Problem(subject, text, cure, code="untested"))
    common = chain[0].subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    names = [*(str(each.value) for each in common), *_names(chain[0])]
    if server.allowed_clients and server.allowed_clients.isdisjoint(names):
        cure = f"Add one of {names} to server.tls.allowed_clients"
        text = "has no name that is allowed to call"
        found.append(failure(subject, text, cure, code="not_allowed"))
    trusted = _issuer(server.chain, certificates.read_certificates(Path(settings["cacert"])))
    if not trusted or trusted.not_valid_after_utc < now:
        cure = f"Add its issuer to {settings['cacert']}"
        text = "is not trusted by the autoscaler"
        found.append(failure("server certificate", text, cure, code="untrusted"))
    host, served = host.strip("[]"), _names(server.chain[0])
    if not any(_covers(name, host) for name in served):
        # --host replaces the names, so the cure repeats those that other clients may use.
        hosts = " ".join(f"--host {name}" for name in (host, *served))
        cure = f"Run: migscaler certs DIR --renew --port {port} {hosts}"
        text = f"is not for {host}, as in {path}"
        found.append(failure("server certificate", text, cure, code="wrong_host"))
    yield from found or [fine(subject, f"{path} will connect to {host}")]


def _explain_refusal(chain: Certificates, authorities: Certificates, now: datetime) -> Problem:
    subject, leaf = "client certificate", chain[0]
    issuer = _issuer(chain, authorities)
    if not issuer:
        return failure(subject, "is not issued by server.tls.cacert", _RENEW, code="other_issuer")
    if now < leaf.not_valid_before_utc:
        start = leaf.not_valid_before_utc
        cure = f"It is not valid before {start:%Y-%m-%d %H:%M} UTC; check this machine's clock"
    elif leaf.subject == leaf.issuer:
        cure = "Issue it with a subject other than its CA's, or it passes for self-signed"
    elif sum(ca.subject == issuer.subject for ca in authorities) > 1:
        cure = (
            "Several CAs in server.tls.cacert have its issuer's name. Give each its own, or use "
            "key identifiers: subjectKeyIdentifier on the CAs, authorityKeyIdentifier on it"
        )
    else:
        cure = (
            "Check its key usage, and that server.tls.cacert holds its root CA; "
            "or issue both pairs anew: migscaler certs NEW_DIR"
        )
    return failure(subject, "is refused by the server in a handshake", cure, code="refused")


def _check_leaf(
    role: str, chain: Certificates, authorities: Certificates, now: datetime
) -> Iterator[Problem]:
    subject, end = f"{role} certificate", chain[0].not_valid_after_utc
    if not all(_is_issued_by(child, parent) for child, parent in pairwise(chain)):
        text = "its chain is out of order"
        yield failure(subject, text, "Put each issuer after what it issued", code="bad_chain")
    for extension in chain[0].extensions:
        usages = extension.value
        if isinstance(usages, x509.ExtendedKeyUsage) and pki.PURPOSES[role] not in usages:
            text = f"may not be used by a {role}"
            yield failure(subject, text, f"Issue it for {role} auth", code="wrong_usage")
    if end < now:
        yield failure(subject, f"expired on {end:%Y-%m-%d}", _RENEW, code="expired")
    elif end < now + _SOON:
        yield Problem(subject, f"expires on {end:%Y-%m-%d}", _RENEW, code="expires_soon")
    issuer = _issuer(chain, authorities)
    if issuer and (ca_end := issuer.not_valid_after_utc) < end:
        cure = "Issue both pairs from a longer-lived CA: migscaler certs NEW_DIR"
        if ca_end < now:
            yield failure(subject, f"its CA expired on {ca_end:%Y-%m-%d}", cure, code="expired")
        else:
            text = f"outlives its CA, so it stops working on {ca_end:%Y-%m-%d}"
            yield Problem(subject, text, cure, code="outlives_ca")


def _issuer(chain: Certificates, authorities: Certificates) -> x509.Certificate | None:
    """The longest-lived of the authorities that the chain leads to."""
    issuers = [ca for ca in authorities if any(_is_issued_by(each, ca) for each in chain)]
    return max(issuers, key=lambda ca: ca.not_valid_after_utc, default=None)


def _is_issued_by(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _names(certificate: x509.Certificate) -> list[str]:
    return [str(name.value) for name in pki.alternative_names(certificate)]


def _covers(name: str, host: str) -> bool:
    try:
        return name == str(ipaddress.ip_address(host))
    except ValueError:
        return name.lower() in (host.lower(), f"*.{host.lower().partition('.')[2]}")
