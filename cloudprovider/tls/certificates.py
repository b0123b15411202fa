"""Reads the server's certificate files, and refuses any that would fail a handshake later."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from cloudprovider.config import quoting
from cloudprovider.config.documents import read_pem
from cloudprovider.config.schema import FilePath, Section
from cloudprovider.errors import InputError
from cloudprovider.problems import Problem

PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
_T = TypeVar("_T")


class TlsFiles(Section):
    """Mutual TLS. `migscaler certs` writes a working set. New files are used without a restart."""

    cert: FilePath
    """The server's certificate, followed by any intermediates."""
    key: FilePath
    """The server's private key, unencrypted."""
    cacert: FilePath
    """Clients need a certificate signed by a CA in this file."""
    allowed_clients: tuple[str, ...] = ()
    """If given, only clients with one of these common or alternative names may call."""


@dataclass(frozen=True)
class Identity:
    """The contents of a set of files that belong together."""

    chain: tuple[x509.Certificate, ...]
    key_pem: bytes = field(repr=False)
    authorities: tuple[x509.Certificate, ...]
    allowed_clients: frozenset[str]

    @property
    def expiries(self) -> dict[str, datetime]:
        """When the server's chain, and the last of the CAs, stop being valid."""
        return {
            "server": min(each.not_valid_after_utc for each in self.chain),
            "ca": max(each.not_valid_after_utc for each in self.authorities),
        }


def load_identity(files: TlsFiles, now: datetime) -> Identity:
    """Read and check the files. Raises InputError with everything that is wrong."""
    problems: list[Problem] = []

    def read(key: str, reader: Callable[[Path], _T]) -> _T | None:
        try:
            return reader(getattr(files, key))
        except InputError as error:
            problems.append(error.problem.under(f"server.tls.{key}"))
            return None

    chain = read("cert", read_certificates) or ()
    key = read("key", read_key)
    authorities = read("cacert", read_certificates) or ()
    if chain and key and chain[0].public_key() != key.public_key():
        text, cure = f"{files.key} is not the key of {files.cert}", "use a matching pair"
        problems.append(Problem("", text, cure, code="wrong_key").under("server.tls.key"))
    if lapse := next(filter(None, (_lapse(files.cert, each, now) for each in chain)), None):
        problems.append(lapse.under("server.tls.cert"))
    # During a rotation the file holds two CAs, and the old one may run out.
    lapses = [lapse for each in authorities if (lapse := _lapse(files.cacert, each, now))]
    if lapses and len(lapses) == len(authorities):
        problems.append(lapses[0].under("server.tls.cacert"))
    if problems or key is None:
        raise InputError.of(*problems)
    return Identity(chain, key_pem(key), authorities, frozenset(files.allowed_clients))


def read_certificates(path: Path) -> tuple[x509.Certificate, ...]:
    text = _read(path)
    try:
        certificates = x509.load_pem_x509_certificates(text.encode())
    except (ValueError, x509.InvalidVersion):
        certificates = []
    if not certificates or len(certificates) != text.count("-----BEGIN CERT"):
        raise InputError(f"{path}: is not a whole PEM certificate", "`migscaler certs` writes one")
    return tuple(certificates)


def read_key(path: Path) -> PrivateKey:
    try:
        key = serialization.load_pem_private_key(_read(path).encode(), password=None)
    except TypeError:
        raise InputError(f"{path}: is encrypted", "`openssl pkey` removes the password") from None
    except (ValueError, UnsupportedAlgorithm):
        text = f"{path}: is not a PEM private key"
        raise InputError(text, "`migscaler certs` writes one") from None
    if isinstance(key, rsa.RSAPrivateKey) or (
        isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in ("secp256r1", "secp384r1")
    ):
        return key
    text = f"{path}: gRPC cannot use this kind of key"
    raise InputError(text, "use RSA, or ECDSA P-256 or P-384")


def key_pem(key: PrivateKeyTypes) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def certificates_pem(*certificates: x509.Certificate) -> bytes:
    return b"".join(cert.public_bytes(serialization.Encoding.PEM) for cert in certificates)


def require(path: Path) -> None:
    """Raises InputError if a file of a set is not there."""
    if not os.path.exists(path):
        text = f"{quoting.path(path)}: cannot be read, as it is missing or out of reach"
        raise InputError(text, "check the path, or write a set with `migscaler certs DIR`")


def _read(path: Path) -> str:
    require(path)
    return read_pem(path)


def _lapse(path: Path, certificate: x509.Certificate, now: datetime) -> Problem | None:
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if now > end:
        text = f"{path} expired on {end:%Y-%m-%d %H:%M} UTC"
        return Problem("", text, "renew it", code="expired")
    if now < start:
        text = f"{path} is not valid before {start:%Y-%m-%d %H:%M} UTC"
        return Problem("", text, "check this machine's clock", code="not_valid_yet")
    return None
