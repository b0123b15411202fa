"""A TLS client's files as gRPC needs them: checked, and with the key decrypted in memory.

gRPC reports any fault in them as a failed connection, which would mislead the user.
"""

from dataclasses import dataclass, field

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from cloudprovider.signals.feed import SourceError
from cloudprovider.signals.settings.etcd import EtcdMetadata
from cloudprovider.tls.certificates import key_pem


@dataclass(frozen=True, slots=True)
class ClientTls:
    ca: bytes | None
    cert: bytes | None = None
    key: bytes | None = field(default=None, repr=False)


def read_client_tls(settings: EtcdMetadata) -> ClientTls:
    ca, cert, key, password = (
        settings.secret(name).read().encode() for name in ("ca", "cert", "key", "key_password")
    )
    if ca:
        _first_certificate("ca", ca)
    if not cert:
        return ClientTls(ca or None)
    private = _private_key(key, password)
    if _first_certificate("cert", cert).public_key() != private.public_key():
        raise SourceError("key is not the key of cert; use a matching pair")
    return ClientTls(ca or None, cert, key_pem(private))


def _first_certificate(name: str, pem: bytes) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificates(pem)[0]
    except (ValueError, x509.InvalidVersion):
        raise SourceError(f"{name} is not a PEM certificate; check what it holds") from None


def _private_key(pem: bytes, password: bytes) -> PrivateKeyTypes:
    is_encrypted = b"ENCRYPTED" in pem
    if is_encrypted and not password:
        raise SourceError("key is encrypted; set keyPassword")
    try:
        return serialization.load_pem_private_key(pem, password if is_encrypted else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if is_encrypted:
            raise SourceError("keyPassword does not open key; correct it") from None
        raise SourceError("key is not a PEM private key; check what it holds") from None
