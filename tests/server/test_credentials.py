"""Each way of getting a token, the project and the zone, with the built-in provider's flags."""

import json
import os

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from cloudprovider.tls.certificates import key_pem
from tests.support.fleets import emulator_for, group_id
from tests.support.server import Deployment, migscaler

MIGS = [{"name": "ci-a"}, {"name": "ci-b", "zone": "us-central1-b"}, {"name": "web"}]
DISCOVER = "--node-group-auto-discovery=mig:namePrefix=ci-,min=0,max=5"


@pytest.fixture
def deployment(tmp_path):
    with emulator_for(MIGS, require_auth=True) as emulator:
        yield Deployment(tmp_path, emulator, [], gce={"api_endpoint": emulator.url})


def on_a_vm(deployment):
    address = deployment.emulator.address
    return {**os.environ, "GCE_METADATA_HOST": address, "GCE_METADATA_IP": address}


def test_on_a_vm_the_metadata_server_gives_everything_and_an_expired_token_is_renewed(deployment):
    flags = [DISCOVER, f"--nodes=0:3:{group_id('web')}", "--regional=false"]
    with deployment.serving(*flags, env=on_a_vm(deployment)) as client:
        assert list(client.groups()) == ["ci-a", "web"]
        deployment.emulator.expire_tokens()
        client.increase("web", 1)
    assert deployment.emulator.target_size("web") == 1


def test_gce_conf_gives_the_token_url_project_and_zone(deployment, tmp_path):
    (tmp_path / "gce.conf").write_text(
        "[Global]\nproject-id = demo\nlocal-zone = us-central1-f\nnode-tags = a\nnode-tags = b\n"
        f"token-url = {deployment.emulator.url}/token-url\n"
        'token-body = "{\\"projectNumber\\":1,\\"clusterId\\":\\"c\\"}"\n'
    )
    flags = [DISCOVER, "--cloud-config", tmp_path / "gce.conf", "--regional=true"]
    with deployment.serving(*flags, env=on_a_vm(deployment)) as client:
        assert list(client.groups()) == ["ci-a", "ci-b"]
    assert deployment.emulator.calls["token"] == 2  # The VM's own, then the one traded for it.


@pytest.mark.parametrize("by", ["configuration", "environment"])
def test_a_key_file_gives_the_token_and_the_project(deployment, tmp_path, by):
    key = {
        "type": "service_account",
        "project_id": "demo",
        "client_email": "scaler@demo.iam.gserviceaccount.com",
        "private_key": key_pem(rsa.generate_private_key(65537, 2048)).decode(),
        "token_uri": f"{deployment.emulator.url}/token",
    }
    (tmp_path / "key.json").write_text(json.dumps(key))
    environment = dict(os.environ)
    deployment.config["gce"]["locations"] = "us-central1-b"
    if by == "configuration":
        deployment.config["gce"]["credentials"] = "key.json"
    else:
        environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(tmp_path / "key.json")
    deployment.save()
    with deployment.serving(DISCOVER, env=environment) as client:
        assert list(client.groups()) == ["ci-b"]


@pytest.mark.parametrize(
    "content", [None, "[]", '{"type": "service_account", "private_key": "hunter2"}', "hunter2"]
)
def test_a_bad_key_file_is_named_and_not_quoted(deployment, tmp_path, content):
    if content:
        (tmp_path / "key.json").write_text(content)
    deployment.save(gce={**deployment.config["gce"], "credentials": "key.json"})
    result = migscaler("serve", "--config", deployment.file)
    assert result.returncode == 2
    assert f"gce.credentials: {tmp_path / 'key.json'} is missing or is not" in result.stderr
    assert "hunter2" not in result.stderr


def test_off_a_vm_the_missing_project_and_zone_are_named(deployment):
    deployment.save(gce={**deployment.config["gce"], "credentials": "anonymous"})
    result = migscaler("serve", "--config", deployment.file, DISCOVER)
    assert result.returncode == 2
    assert "gce.project: is needed" in result.stderr
    assert "gce.locations: is needed" in result.stderr
