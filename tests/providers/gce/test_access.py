"""What `check`, the log and `prices update` say when Google refuses a call."""

import os

import pytest

from providers.gce.emulator import Fault
from tests.migscaler.test_check import check, one
from tests.support.fleets import emulator_for, gce_block
from tests.support.server import Deployment, migscaler

UPDATE = "compute.instanceGroupManagers.update"
ENTRIES = [{"name_prefix": "w", "max": 5}]


@pytest.mark.parametrize("place", [{}, {"region": "us-central1"}])
def test_a_role_that_cannot_scale_fails_the_check_in_one_call(tmp_path, place):
    with emulator_for([{"name": "web", **place}, {"name": "work", **place}]) as emulator:
        emulator.configure(denied_permissions=[UPDATE], omit_empty_arrays=not place)
        passed, found = check(Deployment(tmp_path, emulator, ENTRIES))
    assert not passed
    one(found, "failure", UPDATE, "add-iam-policy-binding demo")
    assert emulator.calls["testIamPermissions"] == 1


@pytest.mark.parametrize("permission_test", ["forbidden", "absent"])
def test_a_permission_that_cannot_be_tested_is_a_warning(tmp_path, permission_test):
    with emulator_for([{"name": "web"}]) as emulator:
        emulator.configure(permission_test=permission_test)
        passed, found = check(Deployment(tmp_path, emulator, ENTRIES))
    assert passed
    one(found, "warning", f"cannot test {UPDATE}")


def test_the_log_has_the_cure_for_a_disabled_api(tmp_path):
    with emulator_for([{"name": "web"}]) as emulator:
        emulator.add_fault(Fault("status", status=403, reason="accessNotConfigured"))
        deployment = Deployment(tmp_path, emulator, ENTRIES)
        with deployment.serving(ready=False):
            deployment.logged("cannot list MIGs")
    assert "gcloud services enable compute.googleapis.com" in deployment.log
    assert "Grant the role" not in deployment.log


@pytest.fixture
def vm():
    """An emulator whose metadata server gives out tokens with the `compute` scope."""
    with emulator_for([]) as emulator:
        emulator.configure(require_auth=True, access_scope="compute")
        yield emulator


def update_prices(emulator, directory, **prices):
    gce = gce_block(emulator) | {"credentials": "default"}
    prices["api_endpoint"] = emulator.url
    file = Deployment(directory, emulator, ENTRIES, gce=gce, prices=prices).file
    here = dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), emulator.address)
    out = directory / "prices.yaml"
    return migscaler("prices", "update", "--config", file, "--out", out, env=os.environ | here)


def test_an_api_key_is_sent_without_a_token(vm, tmp_path):
    (tmp_path / "key").write_text("s3cret")
    result = update_prices(vm, tmp_path, api_key_file="key")
    assert result.returncode == 0, result.stderr
    assert vm.calls["token"] == 0


def test_the_compute_scope_does_not_cover_the_catalog(vm, tmp_path):
    result = update_prices(vm, tmp_path)
    assert result.returncode == 1
    assert "prices.api_key_file" in result.stderr
    assert "--scopes=cloud-platform" in result.stderr


def test_a_disabled_billing_api_is_named(vm, tmp_path):
    vm.configure(access_scope="cloud-platform")
    vm.add_fault(Fault("status", "skus.list", status=403, reason="SERVICE_DISABLED"))
    assert "services enable cloudbilling.googleapis.com" in update_prices(vm, tmp_path).stderr
