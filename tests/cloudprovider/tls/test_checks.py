from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from cloudprovider.tls import certificates, pki
from cloudprovider.tls.checks import check_tls

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def problems(tmp_path):
    """A real handshake cannot be given a date, so rpc/test_handshake.py has those."""
    pki.write_set(tmp_path, NOW, hosts=["scaler.example"])

    def problems(now=NOW, client=tmp_path / pki.CLOUD_CONFIG, handshake=lambda *_: True, **changes):
        files = {"cert": "server.crt", "key": "server.key", "cacert": "ca.crt"}
        settings = certificates.TlsFiles(
            **{k: tmp_path / name for k, name in files.items()} | changes
        )
        found = list(check_tls(settings, client, now, handshake))
        return [f"{each.level} {each.subject} {each.text}" for each in found if each.level != "ok"]

    return problems


def test_a_fresh_set_is_fine_until_its_last_month(problems):
    assert problems() == []
    assert problems(NOW + timedelta(days=710)) == [
        "warning server certificate expires on 2028-01-01",
        "warning client certificate expires on 2028-01-01",
    ]


def test_an_address_that_the_certificate_lacks(problems, tmp_path):
    file = tmp_path / pki.CLOUD_CONFIG
    file.write_text(file.read_text().replace("scaler.example", "10.0.0.9"))
    assert problems() == [f"failure server certificate is not for 10.0.0.9, as in {file}"]


def test_a_client_that_would_be_refused(problems, tmp_path):
    pki.write_set(tmp_path / "other", NOW)
    assert problems(allowed_clients=["x"]) == [
        "failure client certificate has no name that is allowed to call"
    ]
    assert problems(client=tmp_path / "other" / pki.CLOUD_CONFIG, handshake=lambda *_: False) == [
        "failure client certificate is not issued by server.tls.cacert",
        "failure server certificate is not trusted by the autoscaler",
    ]


def test_the_clients_pair_in_the_servers_place(problems, tmp_path):
    (tmp_path / pki.CLOUD_CONFIG).unlink()
    found = problems(client=None, cert=tmp_path / "client.crt", key=tmp_path / "client.key")
    assert found == ["failure server certificate may not be used by a server"]


@pytest.fixture
def long_lived_server(problems, tmp_path):
    authority = pki._existing_authority(tmp_path, NOW)
    names = x509.SubjectAlternativeName([x509.DNSName("scaler.example")])
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    pair = pki._issue(authority, "s", NOW, NOW + timedelta(days=5000), names, purpose)
    (tmp_path / "server.crt").write_bytes(certificates.certificates_pem(pair.certificate))
    (tmp_path / "server.key").write_bytes(certificates.key_pem(pair.key))


def test_a_leaf_that_outlives_its_ca(problems, long_lived_server):
    assert problems() == [
        "warning server certificate outlives its CA, so it stops working on 2035-12-30"
    ]


def test_a_ca_that_has_expired_on_either_side(problems, long_lived_server, tmp_path):
    pki.write_set(tmp_path / "next", NOW + timedelta(days=3000))
    both = tmp_path / "both.crt"
    both.write_text((tmp_path / "ca.crt").read_text() + (tmp_path / "next/ca.crt").read_text())
    found = problems(NOW + timedelta(days=3700), cacert=both)
    assert "failure server certificate its CA expired on 2035-12-30" in found
    assert "failure server certificate is not trusted by the autoscaler" in found


def test_an_address_without_a_port(problems, tmp_path):
    file = tmp_path / pki.CLOUD_CONFIG
    file.write_text(file.read_text().replace(":8086", ""))
    assert problems() == [f"failure client certificate {file}: its address has no port"]


def test_a_handshake_that_cannot_be_tried_is_a_warning(problems):
    def no_port(*_):
        raise OSError("no port")

    assert problems(handshake=no_port) == [
        "warning client certificate could not be tried in a handshake (no port)"
    ]
