"""Choosing machines: what the cluster ends up with."""

import json
import re
from collections import Counter

from tests.support.machines import TYPE, ZONE_KEY
from tests.support.server import migscaler

ZONES = [f"us-central1-{each}" for each in "abc"]
TIMES = {"template_time": 0.5, "mig_insert_time": 2, "mig_delete_time": 1}


def start(scene, machines=None, base=None, pool=None, view=None, **fleet):
    machines = {"series": ["e2", "n2d"], **(machines or {})}
    migs = [{"name": "base", "machine_type": "n2-standard-4", **(base or {})}]
    sections = {"pools": {"general": {"machines": machines, **(pool or {})}}}
    entries = [{"mig": "base", "max": 20, "pool": "general"}]
    scene.serve(migs, entries, view=view or {}, sections=sections, **TIMES | fleet)
    scene.start_autoscaler(*scene.printed_flags())
    scene.pass_loops(2)


def workers(scene):
    return [vm for vm in scene.emulator.vms() if not vm.name.startswith("control-")]


def bought(scene):
    return Counter(vm.machine_type for vm in workers(scene))


def made(scene):
    names = (*scene.emulator.migs(), *scene.emulator.templates())
    return [each for each in names if each.startswith("migscaler-")]


def place(scene, count, requests, prefix="pod", **spec):
    for n in range(count):
        scene.add_pod(f"{prefix}-{n}", requests, **spec)
    return [scene.node_of(f"{prefix}-{n}") for n in range(count)]


def command(scene, *words):
    return json.loads(migscaler(*words, "--config", scene.deployment.file, "-o", "json").stdout)


def test_a_mig_is_made_for_a_pod_that_the_base_cannot_hold_and_goes_when_idle(scene):
    start(scene, {"idle": "3s"}, view={"label_nodes": True})
    (node,) = place(scene, 1, {"cpu": "1", "memory": "50Gi"})
    assert bought(scene) == {"e2-highmem-8": 1}
    name = node.rpartition("-")[0]
    (report,) = (each for each in command(scene, "groups") if each["name"] == name)
    assert (report["base"], "1 e2-highmem-8" in report["choice"]) == ("base", True)
    assert report["choice"] in [e["text"] for e in command(scene, "why", f"group/{name}")["lines"]]
    assert report["choice"] in scene.deployment.get("/").text
    assert re.search(
        f'migscaler_group_made{{base="base".*{name}', scene.deployment.get("/metrics").text
    )
    scene.remove_pod("pod-0")
    scene.until(lambda: not made(scene))
    assert [each.cause for each in scene.emulator.deletions] == ["named"]


def test_a_pod_gets_the_type_that_it_selects_with_the_labels_that_were_learned(scene):
    start(scene, base={"size": 1, "node": {"labels": {"team": "web"}}})
    place(scene, 1, {"cpu": "1"}, nodeSelector={TYPE: "n2d-highmem-4", "team": "web"})
    assert bought(scene) - Counter(["n2-standard-4"]) == {"n2d-highmem-4": 1}


def test_a_sold_out_series_costs_two_migs_at_most(scene):
    start(scene, {"zones": ZONES}, stock_outs=[{"series": "e2"}])
    for name, cpu, memory in (("a", "15", "8Gi"), ("b", "1", "28Gi"), ("c", "3", "12Gi")):
        scene.add_pod(name, {"cpu": cpu, "memory": memory})
    assert all(scene.node_of(name).startswith("migscaler-n2d-") for name in "abc")
    assert sum("-e2-" in each for each in scene.emulator.migs()) <= 2


def test_spot_falls_back_to_on_demand(scene):
    sold_out = [{"series": each, "spot_only": True} for each in ("e2", "n2d")]
    start(scene, {"provisioning": ["spot", "on-demand"], "zones": ZONES}, stock_outs=sold_out)
    place(scene, 1, {"cpu": "1"})
    assert [(vm.machine_type, vm.template.spot) for vm in workers(scene)] == [
        ("e2-highcpu-2", False)
    ]


def test_pods_that_are_spread_get_a_node_in_each_zone(scene):
    start(scene, {"zones": ZONES})
    rule = {
        "topologyKey": ZONE_KEY,
        "maxSkew": 1,
        "minDomains": 3,
        "labelSelector": {"matchLabels": {"app": "pod"}},
    }
    spread = [rule | {"whenUnsatisfiable": "DoNotSchedule"}]
    place(scene, 6, {"cpu": "500m"}, labels={"app": "pod"}, topologySpreadConstraints=spread)
    assert Counter(vm.zone for vm in workers(scene)) == dict.fromkeys(ZONES, 1)


def test_a_pod_follows_its_volume_to_another_zone(scene):
    start(scene, {"zones": ZONES})
    terms = [{"matchExpressions": [{"key": ZONE_KEY, "operator": "In", "values": [ZONES[2]]}]}]
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = common | {
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "example.com", "volumeHandle": "data"},
        "claimRef": {"namespace": "default", "name": "data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    claim = common | {"volumeName": "data", "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    for path, spec in (
        ("persistentvolumes", volume),
        ("namespaces/default/persistentvolumeclaims", claim),
    ):
        scene.cluster.request("POST", f"/api/v1/{path}", {"metadata": metadata, "spec": spec})
    place(
        scene,
        1,
        {"cpu": "1"},
        volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}],
    )
    assert [(vm.machine_type, vm.zone) for vm in workers(scene)] == [("e2-highcpu-2", ZONES[2])]


def test_max_cpus_holds_over_the_made_groups(scene):
    start(scene, pool={"max_cpus": 12})
    for n in range(20):
        scene.add_pod(f"pod-{n}", {"cpu": "1", "memory": "512Mi"})
    scene.until(lambda: workers(scene))
    scene.pass_loops(30)
    assert sum(int(name.rpartition("-")[2]) for name in bought(scene).elements()) == 12


def test_a_kill_while_the_mig_is_being_made_buys_one_vm(scene):
    start(scene, mig_insert_time=6)
    scene.add_pod("pod", {"cpu": "1"})
    scene.until(lambda: scene.emulator.calls["insert"])
    scene.restart_server()
    scene.node_of("pod")
    scene.pass_loops(5)
    assert (bought(scene), len(made(scene))) == ({"e2-highcpu-2": 1}, 2)


def test_without_the_role_the_base_scales(scene):
    start(scene, denied_permissions=["compute.instanceGroupManagers.create"])
    place(scene, 1, {"cpu": "1"})
    assert bought(scene) == {"n2-standard-4": 1}
    assert scene.deployment.log.count("iam-role-machines.yaml") == 1


def test_idle_groups_add_no_call_to_a_loop(scene):
    def calls_a_loop():
        counts = []
        for _ in range(2):
            scene.pass_loops(10)
            found = re.findall(
                r'_calls_total{code="OK",method="(\w+)"} (.+)',
                scene.deployment.get("/metrics").text,
            )
            counts.append(Counter({method: float(count) for method, count in found}))
        calls = counts[1] - counts[0]
        del calls["NodeGroupForNode"]  # 1.30 goes on asking about a deleted VM for a while.
        return calls.total() / calls["Refresh"]

    start(scene)
    place(scene, 1, {"cpu": "20"})
    scene.remove_pod("pod-0")
    scene.until(lambda: not workers(scene))
    with_machines = calls_a_loop()
    assert made(scene)
    scene.deployment.save(pools={"general": {}})
    scene.until(lambda: not made(scene))
    assert with_machines <= calls_a_loop() * 1.1


def test_a_stuck_pod_buys_no_large_machine_for_a_small_one(scene):
    start(scene)
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]
    scene.add_pod("stuck", {"cpu": "30", "memory": "100Gi"}, volumes=volumes)
    scene.pass_loops(15)
    place(scene, 1, {"cpu": "100m"})
    assert bought(scene) == {"e2-highcpu-2": 1}


def test_a_dry_run_names_the_machine_and_makes_nothing(scene):
    start(scene)
    scene.start_server("--dry-run")
    scene.start_autoscaler(*scene.printed_flags())
    scene.add_pod("pod", {"cpu": "12"})
    scene.until(lambda: "1 e2-highcpu-16" in scene.deployment.log)
    scene.pass_loops(10)
    assert (scene.emulator.changes, scene.deployment.log.count("audit: ")) == ([], 1)


def test_a_trial_on_an_unsure_base_teaches_its_copies(scene):
    base = {"metadata": {"startup-script": "/opt/join"}, "node": {"labels": {"team": "web"}}}
    start(scene, base=base)
    place(scene, 1, {"cpu": "1"}, "first", nodeSelector={"team": "web"})
    place(scene, 1, {"cpu": "12"}, nodeSelector={"team": "web"})
    assert bought(scene) == {"n2-standard-4": 1, "e2-highcpu-16": 1}
