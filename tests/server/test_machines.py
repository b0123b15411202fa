"""A pool with `machines` in the real server, with a real API server and no autoscaler."""

import json
import re

import pytest

from tests.migscaler.test_check import check, one
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for
from tests.support.programs import eventually
from tests.support.server import Deployment, migscaler

PODS = "/api/v1/namespaces/default/pods"
ENTRIES = [{"mig": "base", "max": 5, "pool": "general"}]
POOLS = {"general": {"machines": {"series": ["e2"]}}}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("machines"), scheduler=True) as started:
        yield started


def deployed(directory, emulator, plane):
    view = {"kubeconfig": str(plane.kubeconfig)}
    return Deployment(directory, emulator, ENTRIES, pools=POOLS, cluster=view)


def manifest(cpu):
    containers = [{"name": "main", "image": "none", "resources": {"requests": {"cpu": cpu}}}]
    return {"kind": "Pod", "metadata": {"name": "pod"}, "spec": {"containers": containers}}


def test_a_group_that_does_not_exist_is_listed_read_and_grown(plane, tmp_path):
    with emulator_for([{"name": "base"}], mig_insert_time=3) as emulator:
        deployment = deployed(tmp_path, emulator, plane)
        with deployment.serving() as client:
            plane.request("POST", PODS, manifest("12"))
            (offer,) = eventually(lambda: client.NodeGroups().nodeGroups[1:])
            plane.request("DELETE", f"{PODS}/pod")
            node = client.NodeGroupTemplateNodeInfo(id=offer.id).nodeInfo
            assert (offer.maxSize, node.status.capacity["cpu"].string) == (1, "16")
            client.NodeGroupIncreaseSize(id=offer.id, delta=1)
            assert client.NodeGroupTargetSize(id=offer.id).targetSize == 1
            eventually(lambda: [vm.machine_type for vm in emulator.vms()] == ["e2-highcpu-16"])
            status = deployment.get("/status.json").json()
        assert "1 e2-highcpu-16" in status["groups"][1]["choice"]
        assert "template changed" not in deployment.log


@pytest.mark.parametrize(
    ("cpu", "status", "words"), [("20", "can_grow", "e2-highcpu-32"), ("40", "ruled_out", "has 32")]
)
def test_why_knows_the_machines_that_could_be_made(plane, tmp_path, cpu, status, words):
    with emulator_for([{"name": "base"}]) as emulator:
        (file := tmp_path / "pod.yaml").write_text(json.dumps(manifest(cpu)))
        config = deployed(tmp_path / "server", emulator, plane).file
        answer = migscaler("why", "pod/pod", "--file", file, "--config", config, "-o", "json")
    line = json.loads(answer.stdout)["lines"][0]
    assert (line["subject"], line["status"]) == ("a copy of base", status)
    assert words in line["text"]


@pytest.mark.parametrize(
    ("stateful", "line"),
    [(True, "warning .* is not copied.* stateful"), (False, "ok .* be copied")],
)
def test_check_says_whether_a_base_is_copied(plane, tmp_path, stateful, line):
    with emulator_for([{"name": "base", "stateful": stateful}]) as emulator:
        result = migscaler("check", "--config", deployed(tmp_path, emulator, plane).file)
    assert re.search(line, result.stdout)


def test_check_says_that_machines_needs_the_view(tmp_path):
    with emulator_for([{"name": "base"}]) as emulator:
        _, found = check(Deployment(tmp_path, emulator, ENTRIES, pools=POOLS))
    one(found, "warning", "sees no pod")
