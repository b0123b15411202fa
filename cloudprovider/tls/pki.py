"""Issues a private CA, and the certificates that the server and the autoscaler need from it."""

import ipaddress
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cloudprovider.config import documents, quoting
from cloudprovider.errors import InputError
from cloudprovider.tls import certificates

CLIENT_NAME = "cluster-autoscaler"
CLOUD_CONFIG = "cloud-config.yaml"
LEAF_DAYS = 730
PURPOSES = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}
_CA_LIFE = timedelta(days=3650)
_CLOCK_SKEW = timedelta(hours=1)
_LOCAL_HOSTS = ("127.0.0.1", "localhost")
_DNS_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9][-a-z0-9]{0,62}(\.[a-z0-9][-a-z0-9]{0,62})*", re.I)


@dataclass(frozen=True)
class Pair:
    certificate: x509.Certificate
    key: certificates.PrivateKey


def write_set(
    directory: Path,
    now: datetime,
    *,
    hosts: Sequence[str] = (),
    port: int = 8086,
    days: int = LEAF_DAYS,
    renew: bool = False,
) -> list[Path]:
    """Write the three pairs and the autoscaler's cloud-config, or raise InputError.

    With `renew`, the CA in the directory is kept, so each side can switch over when it likes.
    """
    directory = directory.absolute()
    names = [_alternative_name(host) for host in dict.fromkeys((*hosts, *_LOCAL_HOSTS))]
    authority = _existing_authority(directory, now) if renew else _new_authority(now)
    if renew and not hosts:
        old = certificates.read_certificates(directory / "server.crt")[0]
        names = alternative_names(old) or names
    end = min(now + timedelta(days=days), authority.certificate.not_valid_after_utc)
    server = x509.SubjectAlternativeName(names), x509.ExtendedKeyUsage([PURPOSES["server"]])
    client_names = x509.SubjectAlternativeName([x509.DNSName(CLIENT_NAME)])
    client = client_names, x509.ExtendedKeyUsage([PURPOSES["client"]])
    pairs = {
        "server": _issue(authority, "migscaler", now, end, *server),
        "client": _issue(authority, CLIENT_NAME, now, end, *client),
    }
    files: dict[str, bytes] = {}
    for name, pair in (pairs if renew else {"ca": authority, **pairs}).items():
        files[f"{name}.crt"] = certificates.certificates_pem(pair.certificate)
        files[f"{name}.key"] = certificates.key_pem(pair.key)
    if hosts or not renew:
        files[CLOUD_CONFIG] = _cloud_config(directory, str(names[0].value), port, renew=renew)
    try:
        if not renew and (taken := [name for name in files if (directory / name).exists()]):
            cure = "add --renew to issue new pairs from its CA, or name another directory"
            raise InputError(f"{directory}: already holds {', '.join(taken)}", cure)
        directory.mkdir(parents=True, exist_ok=True)
        return [_write(directory / name, content) for name, content in files.items()]
    except OSError as error:
        text = f"{quoting.path(directory)}: cannot be written ({error.strerror})"
        raise InputError(text, "name another directory") from error


def alternative_names(certificate: x509.Certificate) -> list[x509.GeneralName]:
    try:
        extension = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
    except x509.ExtensionNotFound:
        return []
    return list(extension.value)


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if host.isascii() and _DNS_NAME.fullmatch(host):
            return x509.DNSName(host)
    text = f"--host {quoting.name(host)!r}: must be a DNS name or an IP address, without a port"
    raise InputError(text)


def _existing_authority(directory: Path, now: datetime) -> Pair:
    if missing := [name for name in ("ca.crt", "ca.key") if not os.path.exists(directory / name)]:
        text = f"{quoting.path(directory)}: has no {' or '.join(missing)} to renew from"
        cure = "put the CA there, or write a new set with `migscaler certs DIR`, without --renew"
        raise InputError(text, cure)
    certificate = certificates.read_certificates(directory / "ca.crt")[0]
    key = certificates.read_key(directory / "ca.key")
    if certificate.public_key() != key.public_key() or certificate.not_valid_after_utc <= now:
        text = f"{directory}: ca.crt has expired or ca.key is not its key"
        raise InputError(text, "write a new set to another directory")
    return Pair(certificate, key)


def _new_authority(now: datetime) -> Pair:
    # A distinct name lets an old and a new CA share one file during a rotation.
    return _issue(None, f"migscaler CA {os.urandom(4).hex()}", now, now + _CA_LIFE)


def _issue(
    issuer: Pair | None, name: str, now: datetime, end: datetime, *extensions: x509.ExtensionType
) -> Pair:
    """A new key and its certificate. With no `issuer` it is a CA, which signs its own."""
    key, is_authority = ec.generate_private_key(ec.SECP256R1()), issuer is None
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(end)
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
    if issuer:
        extensions += (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.key.public_key()),)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return Pair(builder.sign(issuer.key if issuer else key, hashes.SHA256()), key)


def _cloud_config(directory: Path, host: str, port: int, *, renew: bool) -> bytes:
    # The autoscaler resolves relative paths against its working directory, so these are absolute.
    settings = {
        "cert": str(directory / "client.crt"),
        "key": str(directory / "client.key"),
        "cacert": str(directory / "ca.crt"),
    }
    # A renewal keeps the user's edits, such as grpc_timeout or the paths in a pod.
    file = directory / CLOUD_CONFIG
    if renew and file.exists() and isinstance(old := documents.read(file).data, dict):
        settings |= {key: value for key, value in old.items() if key != "address"}
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return yaml.safe_dump({"address": address, **settings}, sort_keys=False).encode()


def _write(path: Path, content: bytes) -> Path:
    """Replace a file in one step. It is born readable by its owner alone, and keys stay so."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    draft = Path(file.name)
    if path.suffix != ".key":
        draft.chmod(0o644)
    return draft.replace(path)
