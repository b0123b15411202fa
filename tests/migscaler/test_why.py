"""`migscaler why` on the demo's bad day, with a real kube-apiserver."""

import json
import re
import shlex
from types import SimpleNamespace

import pytest
import requests
import yaml

from tests.support.cluster import cluster
from tests.support.demo import demo
from tests.support.programs import eventually, free_port
from tests.support.server import migscaler

STATUS = """
clusterWide: {health: {status: Healthy, lastProbeTime: "2026-01-01T00:00:00Z"}}
nodeGroups:
- name: https://www.googleapis.com/compute/v1/projects/demo/zones/us-central1-a/instanceGroups/ci-spot-a
  scaleUp: {status: Backoff, backoffInfo: {errorCode: ZONE_RESOURCE_POOL_EXHAUSTED}}
"""


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bad-day")
    with demo(directory, "--bad-day") as guide, cluster(directory) as plane:
        log = directory / "demo.log"
        eventually(lambda: "resized from 2 to 4 by someone else" in log.read_text(), 90)
        yield SimpleNamespace(
            guide=guide,
            log=log.read_text(),
            plane=plane,
            config=re.search(r"\S+/config\.yaml$", guide, re.MULTILINE)[0],
            url=re.search(r"Status page: (\S+)", guide)[1],
        )


def test_the_log_and_the_metrics_name_the_stock_out(day):
    assert day.log.count("3 VMs could not be created, since the zone is out of stock") == 2
    assert day.log.count("someone else") == 1
    metrics = requests.get(f"{day.url}metrics", timeout=10).text
    for cause, count in (("stock_out", 3), ("quota", 0)):
        labels = f'cause="{cause}",group="demo/us-central1-a/ci-spot-a"'
        assert f"migscaler_group_creation_failures_total{{{labels}}} {count}.0" in metrics


def test_the_printed_questions_work_as_pasted(day):
    lines = re.findall(r"^  \S*migscaler (why .*)$", day.guide, re.MULTILINE)
    group, typo, train, node = (migscaler(*shlex.split(line), check=True).stdout for line in lines)
    assert re.search(
        r"(?s)3 VMs deleted.*out of stock.*3 VMs ordered.*chosen over ci-spot-b", group
    )
    assert typo.splitlines()[0].endswith("pool=wbe; did you mean web?")
    assert "quota NVIDIA_T4_GPUS in us-central1 has 2 of 2 used" in train.splitlines()[0]
    assert "pool web: its share of the min of 3" in node.splitlines()[0]


def test_it_reads_the_pod_and_the_autoscalers_backoff_itself(day):
    spec = {"containers": [{"name": "a", "image": "a"}], "nodeSelector": {"pool": "ci"}}
    pod, status = {"metadata": {"name": "job"}, "spec": spec}, {"status": STATUS}
    day.plane.request("POST", "/api/v1/namespaces/kube-public/pods", pod)
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    path = "/api/v1/namespaces/kube-public/pods/job/status"
    day.plane.request("PATCH", path, {"status": {"conditions": [refused]}})
    config_map = {"metadata": {"name": "cluster-autoscaler-status"}, "data": status}
    day.plane.request("POST", "/api/v1/namespaces/kube-system/configmaps", config_map)
    flags = ("--server", day.url, "--kubeconfig", day.plane.kubeconfig, "-o", "json")
    answer = json.loads(migscaler("why", "pod/job", "-n", "kube-public", *flags, check=True).stdout)
    lines = {each["subject"].rpartition("/")[2]: each for each in answer["lines"]}
    assert (answer["from_server"], answer["caveats"], answer["status"]) == (True, [], "on_its_way")
    assert "backed it off" in lines["ci-spot-a"]["text"]
    assert (lines["ci-spot-b"]["status"], lines["gpu"]["status"]) == ("held", "ruled_out")
    missing = migscaler("why", "pod/job", *flags)
    assert (missing.returncode, missing.stdout) == (2, "")
    assert "is not in the namespace default" in missing.stderr


def test_without_a_server_it_says_so_and_reads_for_itself(day):
    absent = ("--server", f"127.0.0.1:{free_port()}")
    answer = migscaler("why", "group/gpu", "--config", day.config, *absent, check=True).stdout
    assert "read without the server" in answer
    assert "quota NVIDIA_T4_GPUS" in answer
    alone = migscaler("why", "group/gpu", *absent)
    assert (alone.returncode, "refused the connection" in alone.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["web"], "pod/NAME, node/NAME or group/NAME"),
        (["pod/../../secrets/x"], "a pod's name has only"),
        (["group/ci-spot"], "ci-spot-a"),
        (["pod/x"], "give --kubeconfig"),
        (["pod/x", "--file", "{manifest}"], "pod.yaml:1: spec: is required"),
    ],
)
def test_a_question_that_cannot_be_answered_gets_its_cure(day, words, text, tmp_path):
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump({"kind": "Deployment"}))
    words = [each.format(manifest=tmp_path / "pod.yaml") for each in words]
    result = migscaler("why", *words, "--server", day.url)
    assert (bool(result.returncode), result.stdout) == (True, "")
    assert text in result.stderr
