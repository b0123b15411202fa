"""`why`, a pause and a dry run, against what the real autoscaler then does."""

import json
import os
import random
import re

import pytest

from migscaler.commands.why import Question, why
from migscaler.config_loader import ConfigLoader
from tests.autoscaler.conftest import PODS
from tests.autoscaler.test_nodes import bought, deleted, node_names
from tests.server.test_explaining import ZONE_LABEL, apart, claiming, spec, spread, workload
from tests.support.programs import eventually
from tests.support.server import migscaler

FAST = "--scale-down-unneeded-time=2s", "--scale-down-delay-after-add=1s"


def random_pod(chance):
    pod = spec(
        chance.choice(["500m", "1", "1400m", "1600m", "3400m", "3800m", "9"]),
        chance.choice([None] * 5 + [80, 9100]),
    )
    traits = [
        {"nodeSelector": {"pool": chance.choice(["web", "batch", "none"])}},
        {"nodeSelector": {ZONE_LABEL: f"us-central1-{chance.choice('abf')}"}},
        {"tolerations": [{"key": "batch", "operator": "Exists"}]},
        {"volumes": claiming(chance.choice(["a", "b", "f", "missing"]))["volumes"]},
        spread(chance.choice(["rack", ZONE_LABEL, "kubernetes.io/hostname"])),
        apart(chance.choice(["podAffinity", "podAntiAffinity"]), "kubernetes.io/hostname"),
        chance.choice([{"schedulerName": "other"}, {"priorityClassName": "spare"}, {}, {}]),
    ]
    for each in chance.sample(traits, chance.randint(0, 3)):
        pod |= each
    return pod


def add_volume(request, name):
    size, zone = {"storage": "1Gi"}, f"us-central1-{name}"
    own = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    term = {"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone]}]}
    disk = {"capacity": size, "csi": {"driver": "pd", "volumeHandle": name}}
    disk |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    request("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": own | disk})
    metadata = {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    own |= {"resources": {"requests": size}, "volumeName": name}
    claims = "/api/v1/namespaces/default/persistentvolumeclaims"
    request("POST", claims, {"metadata": metadata, "spec": own})


def test_a_random_pod_can_grow_a_group_if_and_only_if_the_autoscaler_grows_one_for_it(
    scene, capsys
):
    migs = [
        {"name": "web"},
        {"name": "batch", "zone": "us-central1-b", "machine_type": "e2-standard-4"},
    ]
    batch = {"labels": {"pool": "batch"}, "taints": ["batch:NoSchedule"]}
    entries = [
        {"mig": "web", "max": 500, "template": {"labels": {"pool": "web"}}},
        {"mig": "batch", "max": 500, "template": batch},
    ]
    scene.serve(migs, entries, view={"trial_vms": False}, boot_time=9999)
    request, chance = scene.cluster.request, random.Random(int(os.environ.get("SEED", "0")))
    own = workload("DaemonSet", "log", spec("500m", 9100, tolerations=[{"operator": "Exists"}]))
    request("POST", "/apis/apps/v1/namespaces/default/daemonsets", own)
    spare = {"metadata": {"name": "spare"}, "value": -100}
    request("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", spare)
    for name in "abf":
        add_volume(request, name)
    pods = {f"pod-{number}": random_pod(chance) for number in range(80)}
    for name, pod in pods.items():
        request("POST", PODS, {"metadata": {"name": name}, "spec": pod})
    marked = sum("schedulerName" not in each for each in pods.values())
    scene.autoscaler = scene.deployment.process
    scene.until(lambda: str(request("GET", PODS)).count("'Unschedulable'") == marked)
    loaded, said = ConfigLoader(scene.deployment.file).load(), {}
    for name in pods:
        scene.client.Refresh()
        why(Question(f"pod/{name}", None, None, None, None), loaded, as_json=True)
        said[name] = json.loads(capsys.readouterr().out)["status"]
    scene.start_autoscaler(*scene.printed_flags())
    scene.until(lambda: bought(scene))
    unseen = {k for k, e in pods.items() if e.keys() & {"schedulerName", "priorityClassName"}}
    hopeful = {name for name, status in said.items() if status == "can_grow"}
    unsure = {name for name, status in said.items() if status == "unsure"}

    def refused():
        """It tells each pod that it grows nothing for, unless it never looks at that pod."""
        events = request("GET", "/api/v1/events?fieldSelector=reason=NotTriggerScaleUp")["items"]
        return {each["involvedObject"]["name"] for each in events}

    scene.pass_loops(15)
    # It posts only a few events a second, so they may be well behind its loops.
    scene.until(lambda: refused() >= pods.keys() - hopeful - unseen - unsure)
    wrong = hopeful ^ (pods.keys() - refused() - unseen - unsure)
    assert {name: (said[name], pods[name]) for name in wrong} == {}
    assert len(unsure) < len(pods) / 8 < len(hopeful) < len(pods) / 2


def test_a_paused_group_keeps_its_idle_nodes_and_gets_none_until_it_is_resumed(scene):
    scene.serve([{"name": "web", "size": 2}], [{"mig": "web", "max": 5}], view={})
    migscaler("pause", "group/web", "--config", scene.deployment.file, check=True)
    for name in "abc":
        scene.add_pod(name, {"cpu": "2"})
    scene.start_autoscaler(*scene.printed_flags(), *FAST)
    scene.pass_loops(6)
    for name in "abc":
        scene.remove_pod(name)
    scene.restart_server()
    scene.pass_loops(10)
    assert scene.emulator.changes == []
    migscaler("resume", "group/web", "--config", scene.deployment.file, check=True)
    scene.until(lambda: len(deleted(scene)) == 2)
    assert {each for _, each in scene.emulator.reasons} == {"migscaler: deleted as unneeded"}


@pytest.mark.parametrize("size", [0, 1])
def test_a_dry_run_shows_what_the_live_server_then_does(scene, size):
    migs = [{"name": f"web-{z}", "zone": f"us-central1-{z}", "size": size} for z in "abc"]
    tainted = {"taints": ["idle:NoSchedule"]}
    migs.append({"name": "idle", "size": 1, "machine_type": "e2-small", "node": tainted})
    entries = [{"name_prefix": "web-", "max": 9}, {"mig": "idle", "max": 0}]
    scene.serve(migs, entries, view={"label_nodes": True}, sections={})
    eventually(lambda: len(node_names(scene)) == len(scene.emulator.vms()))
    (idle,) = scene.emulator.members("idle")
    scene.start_server("--dry-run")
    for each in scene.cluster.request("GET", "/api/v1/nodes")["items"]:
        labels = dict.fromkeys(k for k in each["metadata"]["labels"] if k.startswith("migscaler/"))
        path = f"/api/v1/nodes/{each['metadata']['name']}"
        scene.cluster.request("PATCH", path, {"metadata": {"labels": labels}})
        scene.age_node(each["metadata"]["name"])
    for number in range(6 + 3 * size):
        scene.add_pod(f"pod-{number}", {"cpu": "2"})
    flags = migscaler("autoscaler-flags", "--dry-run", "--config", scene.deployment.file).stdout
    scene.start_autoscaler(*flags.split(), "--balance-similar-node-groups", *FAST)
    scene.pass_loops(6)
    assert re.findall(r"audit: .* delta=(\d)", scene.deployment.log) == ["2", "2", "2"]

    def doomed():
        return [e["subject"] for e in scene.deployment.get("/status.json").json()["would_delete"]]

    scene.until(lambda: doomed() == [idle.name])
    assert (
        f"{idle.name}: would probably be deleted"
        in migscaler("check", "--config", scene.deployment.file).stdout
    )
    scene.start_server()
    scene.start_autoscaler(*scene.printed_flags(), "--balance-similar-node-groups", *FAST)
    scene.until(lambda: deleted(scene))
    assert (scene.sizes("web-a", "web-b", "web-c"), deleted(scene)) == ([size + 2] * 3, [idle.name])
