"""`check` and the real server agree about each client certificate."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from cloudprovider.rpc.handshake import accepts_client
from cloudprovider.tls.certificates import TlsFiles, certificates_pem, key_pem
from cloudprovider.tls.checks import check_tls
from tests.support.fleets import emulator_for
from tests.support.server import Client, Deployment, client_credentials

NOW = datetime.now(UTC)
IS_CA = x509.BasicConstraints(ca=True, path_length=None)


def issue(name, issuer=None, extension=None, days=(-1, 90)):
    """A certificate and its key, with no key identifiers, as plain `openssl x509 -req` makes."""
    key, subject = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string(f"CN={name}"),
    )
    builder = x509.CertificateBuilder(
        issuer_name=issuer[0].subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=NOW + timedelta(days=days[0]),
        not_valid_after=NOW + timedelta(days=days[1]),
    )
    if extension:
        builder = builder.add_extension(extension, critical=True)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256()), key


def authority(name, issuer=None):
    return issue(name, issuer, IS_CA, days=(-9, 900))


ROOT, TWINS = authority("root"), [authority("twin"), authority("twin")]
MIDDLE = authority("middle", ROOT)
FOR_SERVERS = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(
            tmp_path_factory.mktemp("tls"), emulator, [{"mig": "web", "max": 1}]
        )
        with (deployment.tls / "ca.crt").open("ab") as file:
            file.write(certificates_pem(*(each for each, _ in (ROOT, *TWINS))))
        with deployment.serving():
            yield deployment


def verdict(deployment, pair, *issuers):
    """What `check` says of a client, once the server is seen to agree."""
    tls = deployment.tls
    (tls / "client.crt").write_bytes(certificates_pem(pair[0], *(each for each, _ in issuers)))
    (tls / "client.key").write_bytes(key_pem(pair[1]))
    files = TlsFiles(cert=tls / "server.crt", key=tls / "server.key", cacert=tls / "ca.crt")
    _, finding = check_tls(files, None, NOW, accepts_client)
    with Client(deployment.address, client_credentials(tls)) as client:
        assert client.answers() == (finding.level == "ok"), finding
    return f"{finding.text}. {finding.cure}"


@pytest.mark.parametrize(
    ("chain", "words"),
    [
        ([issue("client", ROOT)], "will connect"),
        ([issue("client", MIDDLE), MIDDLE], "will connect"),
        ([issue("client", MIDDLE), ROOT, MIDDLE], "will connect"),
        ([issue("root", ROOT)], "a subject other than its CA's"),
        ([issue("client", MIDDLE)], "is not issued by"),
        ([issue("client", ROOT, days=(-5, -2))], "expired on"),
        ([issue("client", ROOT, days=(2, 90))], "is not valid before"),
        ([issue("client", ROOT, FOR_SERVERS)], "may not be used by a client"),
        ([issue("client", not_ca := issue("leaf", ROOT)), not_ca], "is refused by the server"),
    ],
)
def test_check_says_what_the_server_does(deployment, chain, words):
    assert words in verdict(deployment, *chain)


def test_of_two_cas_with_one_name_only_one_is_tried(deployment):
    verdicts = " ".join(verdict(deployment, issue("client", each)) for each in TWINS)
    assert "will connect" in verdicts
    assert "Several CAs" in verdicts
