"""Issuing a set of certificates, and refusing a set that would not work."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from cloudprovider.errors import InputError
from cloudprovider.tls import certificates, pki

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def files(tmp_path):
    pki.write_set(tmp_path, NOW, hosts=["scaler.kube-system.svc", "10.1.2.3"], port=9)
    return certificates.TlsFiles(
        cert=tmp_path / "server.crt", key=tmp_path / "server.key", cacert=tmp_path / "ca.crt"
    )


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_set_has_private_keys_its_names_and_a_cloud_config(files, tmp_path):
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("*.key")] == [0o600] * 3
    (certificate,) = certificates.load_identity(files, NOW).chain
    names = [str(name.value) for name in pki.alternative_names(certificate)]
    assert names == ["scaler.kube-system.svc", "10.1.2.3", "127.0.0.1", "localhost"]
    assert yaml.safe_load((tmp_path / "cloud-config.yaml").read_text()) == {
        "address": "scaler.kube-system.svc:9",
        "cert": f"{tmp_path}/client.crt",
        "key": f"{tmp_path}/client.key",
        "cacert": f"{tmp_path}/ca.crt",
    }


@pytest.mark.parametrize(
    ("options", "text"), [({}, "--renew"), ({"renew": True, "hosts": ["a:1"]}, "without a port")]
)
def test_a_refusal_leaves_the_set_alone(files, tmp_path, options, text):
    before = contents(tmp_path)
    with pytest.raises(InputError, match=text):
        pki.write_set(tmp_path, NOW, **options)
    assert contents(tmp_path) == before


def test_renewing_keeps_the_ca_and_the_names_and_never_outlives_the_ca(files, tmp_path):
    old, before = certificates.load_identity(files, NOW), contents(tmp_path)
    later = NOW + timedelta(days=3500)
    pki.write_set(tmp_path, later, renew=True)
    new = certificates.load_identity(files, later)
    changed = {name for name, content in contents(tmp_path).items() if content != before[name]}
    assert changed == {"server.crt", "server.key", "client.crt", "client.key"}
    assert pki.alternative_names(new.chain[0]) == pki.alternative_names(old.chain[0])
    assert new.chain[0].not_valid_after_utc == old.authorities[0].not_valid_after_utc


def test_missing_mismatched_and_expired_files_are_all_named(files, tmp_path):
    files.cacert.unlink()
    shutil.copy(tmp_path / "client.key", files.key)
    with pytest.raises(InputError) as caught:
        certificates.load_identity(files, NOW + timedelta(days=731))
    missing, mismatched, expired = map(str, caught.value.problems)
    assert missing.startswith(f"server.tls.cacert: {files.cacert}: cannot be read")
    assert mismatched.startswith(f"server.tls.key: {files.key} is not the key of {files.cert}")
    assert expired.startswith(f"server.tls.cert: {files.cert} expired on 2028-01-01")


def test_a_certificate_from_the_future_points_at_the_clock(files):
    with pytest.raises(InputError, match="check this machine's clock"):
        certificates.load_identity(files, NOW - timedelta(days=1))


def test_a_half_written_ca_bundle_is_refused(files):
    whole = files.cacert.read_text()
    files.cacert.write_text(whole + whole[:200])
    with pytest.raises(InputError, match="not a whole PEM certificate"):
        certificates.load_identity(files, NOW)


def test_keys_that_grpc_cannot_use_are_refused(files):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    for pem, text in [
        (
            certificates.read_key(files.key).private_bytes(
                *form, serialization.BestAvailableEncryption(b"x")
            ),
            "is encrypted",
        ),
        (
            ed25519.Ed25519PrivateKey.generate().private_bytes(*form, serialization.NoEncryption()),
            "use RSA",
        ),
        (b"", "not a PEM private key"),
    ]:
        files.key.write_bytes(pem)
        with pytest.raises(InputError, match=text):
            certificates.load_identity(files, NOW)


def test_files_saved_on_windows_load(files):
    before = certificates.load_identity(files, NOW)
    for path in (files.cert, files.key, files.cacert):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert certificates.load_identity(files, NOW) == before
    assert "PRIVATE" not in repr(before)
