"""Predictions that are unsure, in the real server and its commands. Tests play the autoscaler."""

import json

import pytest

from tests.server.test_cluster import plane, site
from tests.support.fleets import provider_id
from tests.support.nodes import waiting_pod
from tests.support.programs import eventually

__all__ = ["plane", "site"]

PODS = "/api/v1/namespaces/default/pods"
BAKED = {"name": "baked", "metadata": {"startup-script": "/opt/join --secret-flag"}}
K3S = {"name": "k3s", "metadata": {"startup-script": "k3s agent"}}


@pytest.fixture(autouse=True)
def pod(plane):
    pod = waiting_pod("one", nodeSelector={"pool": "batch"})
    plane.request("POST", PODS, pod)
    plane.request("PATCH", f"{PODS}/one/status", {"status": pod["status"]})
    yield
    plane.request("DELETE", f"{PODS}/one?gracePeriodSeconds=0")


def is_offered(site):
    site.client.Refresh()
    return site.labels("baked").get("pool") == "batch"


def assert_never_offered(site):
    with pytest.raises(AssertionError):
        eventually(lambda: is_offered(site), timeout=4)


def test_a_trial_whose_vm_never_joined_is_remembered_across_a_restart(site):
    cloud = site.prepare([BAKED, K3S])
    client = site.start()
    eventually(lambda: is_offered(site))
    assert (client.groups()["baked"].maxSize, client.groups()["k3s"].maxSize) == (1, 9)
    assert "batch" not in site.deployment.get("/status.json").text
    client.increase("baked", 1)
    assert not is_offered(site)
    site.deployment.logged("one VM is bought to learn its node, since pod default/one")
    eventually(lambda: any(each["version"] == 3 for each in site.saved()))
    assert "hunter2" not in site.deployment.log

    cloud.resize("baked", 0)
    eventually(lambda: not cloud.members("baked"))
    site.start()
    assert_never_offered(site)


@pytest.mark.parametrize(("settings", "flags"), [({"trial_vms": False}, []), ({}, ["--dry-run"])])
def test_trials_can_be_off(site, settings, flags):
    site.prepare([BAKED], **settings)
    site.start(*flags)
    assert_never_offered(site)


def test_each_command_and_the_page_show_the_prediction_until_a_node_settles_it(site):
    cloud = site.prepare([BAKED | {"size": 1}, K3S], trial_vms=False)
    site.start()

    def shown():
        commands = (["groups"], ["template", "baked"], ["check"], ["why", "group/baked"])
        texts = [site.run(*each).stdout for each in commands]
        return [*texts, site.deployment.get("/?q=baked").text]

    def predictions():
        return [each["prediction"] for each in json.loads(site.run("groups", "-o", "json").stdout)]

    assert predictions() == ["unsure", "read"]
    for text in shown():
        assert "unsure of startup-script (no way of joining" in text.replace("Unsure", "unsure")
        assert "secret-flag" not in text

    (vm,) = cloud.members("baked")
    site.register(vm.name, provider_id(vm))
    eventually(lambda: "learned" in site.deployment.get("/?q=baked").text)
    assert predictions() == ["learned", "read"]
    assert all("learned" in text and "unsure of" not in text.lower() for text in shown())
