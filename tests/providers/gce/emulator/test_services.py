"""The services beside Compute Engine: metadata, tokens and the billing catalog."""

import os
import subprocess
import sys

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.transport.requests import Request
from google.cloud import compute_v1
from google.oauth2 import service_account

from providers.gce.emulator import Fault, billing

FLAVOR = {"Metadata-Flavor": "Google"}
TOKEN = "/computeMetadata/v1/instance/service-accounts/default/token"


def test_the_default_credentials_find_the_metadata_server(start):
    rig = start(project="acme", require_auth=True)
    script = (
        "import sys, google.auth, google.auth.transport.requests as transport;"
        "credentials, project = google.auth.default();"
        "print(project, transport.AuthorizedSession(credentials).get(sys.argv[1]).status_code)"
    )
    url = f"{rig.emulator.url}/compute/v1/projects/acme/{rig.web}"
    here = dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), rig.emulator.address)

    output = subprocess.check_output([sys.executable, "-c", script, url], env=os.environ | here)

    assert output.split() == [b"acme", b"200"]


def test_metadata_needs_its_header(start):
    rig, path = start(), "/computeMetadata/v1/instance/zone"

    assert rig.send("GET", path).status_code == 403
    assert rig.send("GET", path, headers=FLAVOR).text.endswith("/zones/us-central1-a")


def test_a_service_account_can_fetch_a_token_or_sign_its_own(start):
    rig = start(require_auth=True)
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "client_email": "scaler@demo.iam.gserviceaccount.com",
        "private_key": key.decode(),
        "token_uri": f"{rig.emulator.url}/token",
    }
    credentials = service_account.Credentials.from_service_account_info(account, scopes=["all"])

    credentials.refresh(Request(rig.session))

    bearer = {"Authorization": f"Bearer {credentials.token}"}
    assert rig.send("GET", rig.web, headers=bearer).ok
    rig.emulator.expire_tokens()
    assert rig.send("GET", rig.web, headers=bearer).status_code == 401
    client = rig.client(compute_v1.InstanceGroupManagersClient, credentials)
    assert client.get(project="demo", zone="us-central1-a", instance_group_manager="web").name
    assert rig.emulator.calls["token"] == 1


def test_the_token_url_trades_a_metadata_token(start):
    rig = start(require_auth=True)
    own = rig.get(TOKEN, headers=FLAVOR)["access_token"]

    reply = rig.send("POST", "/token-url", headers={"Authorization": f"Bearer {own}"}).json()

    assert rig.get(headers={"Authorization": f"Bearer {reply['accessToken']}"})["name"] == "web"
    assert reply["expireTime"].endswith("Z")
    assert rig.send("POST", "/token-url").status_code == rig.send("GET", rig.web).status_code == 401


def test_a_fault_without_a_method_spares_the_other_services(start):
    rig = start()

    rig.emulator.add_fault(Fault("status"))
    assert rig.send("GET", TOKEN, headers=FLAVOR).ok
    assert rig.send("GET", billing.PATH).ok
    rig.emulator.add_fault(Fault("status", method="token"))
    assert not rig.send("GET", TOKEN, headers=FLAVOR).ok


def test_the_catalog_comes_in_pages(start):
    rig = start()
    pages = [rig.get(billing.PATH, pageSize=100)]

    while token := pages[-1]["nextPageToken"]:
        pages.append(rig.get(billing.PATH, pageSize=100, pageToken=token))

    assert len(pages) > 1
    assert [sku for page in pages for sku in page["skus"]] == rig.emulator.skus


def test_the_catalog_can_be_replaced(start):
    rig = start(require_auth=True)
    rig.emulator.skus = [billing.sku("Core", "CPU", "OnDemand", "h", 2.5, ["us-east1"])]

    (sku,) = rig.get(billing.PATH, key="any")["skus"]

    (tier,) = sku["pricingInfo"][0]["pricingExpression"]["tieredRates"]
    assert tier["unitPrice"] == {"currencyCode": "USD", "units": "2", "nanos": 500_000_000}


def test_the_catalog_refuses_a_key_with_a_token_and_the_compute_scope(start):
    rig = start(require_auth=True)
    bearer = {"Authorization": f"Bearer {rig.get(TOKEN, headers=FLAVOR)['access_token']}"}
    assert rig.send("GET", billing.PATH, headers=bearer).ok
    assert rig.send("GET", billing.PATH, headers=bearer, key="any").status_code == 400

    rig.emulator.configure(access_scope="compute")

    error = rig.send("GET", billing.PATH, headers=bearer).json()["error"]
    assert (error["code"], error["details"][0]["reason"]) == (
        403,
        "ACCESS_TOKEN_SCOPE_INSUFFICIENT",
    )
    assert rig.send("GET", rig.web, headers=bearer).ok


def test_a_denied_permission_stops_its_calls_and_shows_in_the_beta_test(start):
    get, update = (f"compute.instanceGroupManagers.{verb}" for verb in ("get", "update"))
    rig = start(denied_permissions=[update])

    def ask(version):
        url = f"{rig.emulator.url}/compute/{version}/projects/demo/{rig.web}/testIamPermissions"
        return rig.session.post(url, json={"permissions": [get, update]})

    assert ask("beta").json() == {"permissions": [get]}
    assert ask("v1").status_code == 404
    assert update in rig.send("POST", f"{rig.web}/resize", size=5).json()["error"]["message"]
    assert rig.emulator.changes == []
