"""Replacing nodes: what the cluster ends up with, and what its pods go through."""

import json
import re
from collections import Counter

import pytest

from cloudprovider.kubernetes.marks import AVOID, MARK, REQUEST
from cloudprovider.kubernetes.nodes import DRAINING
from tests.autoscaler.test_machines import TIMES
from tests.autoscaler.test_nodes import NODES, PODS, bought, deleted, start_autoscaler
from tests.support.server import migscaler

BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
SETS = "/apis/apps/v1/namespaces/default/replicasets"
FULL = {"cpu": "2"}
# The autoscaler's own, so that nothing but a replacement removes a node.
SLOW = ("--scale-down-unneeded-time=10m", "--scale-down-delay-after-add=10m")


class Site:
    """A pool of one MIG, with a stand-in for a ReplicaSet."""

    def __init__(self, scene, size, pool=None, mig=None, entry=None, **fleet):
        self.scene, self.request, self.pods = scene, scene.cluster.request, {}
        self.made, self.refused = Counter(), set()
        entry = {
            "mig": "web",
            "max": 10,
            **({} if pool is None else {"pool": "p"}),
            **(entry or {}),
        }
        sections = {} if pool is None else {"pools": {"p": pool}}
        migs = [{"name": "web", "size": size, **(mig or {})}]
        scene.serve(migs, [entry], view={}, sections=sections, node={"not_ready_time": 2}, **fleet)
        template = {
            "metadata": {"labels": {"a": "b"}},
            "spec": {"containers": [{"name": "a", "image": "a"}]},
        }
        spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
        owner = self.request("POST", SETS, {"metadata": {"name": "app"}, "spec": spec})
        self._owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True}
        self._owner |= {key: owner["metadata"][key] for key in ("name", "uid")}
        self.old = sorted(each.name for each in scene.emulator.members("web"))
        start_autoscaler(scene, *SLOW)
        scene.until(
            lambda: (
                set(self.old) <= {k for k, e in self.nodes().items() if not e["spec"].get("taints")}
            )
        )

    def run(self, name, requests, node=None, *, metadata=None, **spec):
        self.pods[name] = requests, metadata or {}, spec
        self._create(name, **({"nodeName": node} if node else {}))

    def fill(self, *requests):
        for node in self.old:
            for number, each in enumerate(requests or [FULL]):
                self.run(f"on-{node}-{number}", each, node)

    def until(self, probe):
        return self.scene.until(lambda: self._reconcile() and probe())

    def settle(self, loops=12):
        for _ in range(loops):
            self._reconcile()
            self.scene.pass_loops(1)

    def nodes(self):
        return {each["metadata"]["name"]: each for each in self.request("GET", NODES)["items"]}

    def annotate(self, node, key=REQUEST, value="true"):
        self.request("PATCH", f"{NODES}/{node}", {"metadata": {"annotations": {key: value}}})

    def is_draining(self, node):
        return any(each["key"] == DRAINING for each in self.nodes()[node]["spec"].get("taints", ()))

    def roll(self, **keys):
        self.scene.emulator.update_mig("web", template="patched", **keys)

    def command(self, *words):
        return migscaler(*words, "--config", self.scene.deployment.file, check=True).stdout

    def is_clean(self):
        return not any(AVOID.key in str(e["spec"]) or MARK in str(e) for e in self.nodes().values())

    def _create(self, name, **more):
        requests, metadata, spec = self.pods[name]
        containers = [{"name": "main", "image": "none", "resources": {"requests": requests}}]
        spec = {"containers": containers, "terminationGracePeriodSeconds": 0, **spec, **more}
        metadata = {"name": name, "ownerReferences": [self._owner], **metadata}
        self.request("POST", PODS, {"metadata": metadata, "spec": spec})
        self.made[name] += 1

    def _reconcile(self):
        found = {each["metadata"]["name"]: each for each in self.request("GET", PODS)["items"]}
        self.refused |= {
            name for name, each in found.items() if "Unschedulable" in str(each["status"])
        }
        for name in sorted(self.pods.keys() - found.keys()):
            self._create(name)
        return True


def test_four_full_nodes_on_an_old_template_are_replaced_with_exactly_four_vms(scene):
    site = Site(scene, 4, {"replace": {"outdated": True}})
    memory = site.nodes()[site.old[0]]["status"]["allocatable"]["memory"]
    site.fill({"cpu": "2", "memory": memory})
    site.roll()
    site.until(lambda: len(deleted(scene)) == 2)
    site.until(lambda: "2 of 4 replaced" in scene.deployment.get("/").text)
    assert re.search("Replacing in pool p: [23] of 4 replaced", site.command("groups"))
    site.until(lambda: len(deleted(scene)) == 4)
    site.settle()
    assert (sorted(deleted(scene)), bought(scene), site.is_clean()) == (site.old, 4, True)
    assert (set(site.made.values()), site.refused) == ({2}, set())


def test_a_node_of_no_pool_is_replaced_by_hand_and_nothing_is_bought_where_its_pods_fit(scene):
    site = Site(scene, 3)
    site.fill({"cpu": "900m"})
    assert "is annotated" in site.command("replace", f"node/{site.old[1]}")
    site.until(lambda: deleted(scene))
    site.settle(5)
    assert (deleted(scene), bought(scene), site.refused) == ([site.old[1]], 0, set())
    events = site.request("GET", "/api/v1/events?fieldSelector=source=migscaler")["items"]
    told = {(each["involvedObject"]["name"], each["reason"]) for each in events}
    assert told == {(site.old[1], each) for each in ("Replacing", "Leaving", "VMDeleted")}


def test_a_node_that_is_not_ready_is_replaced_in_a_group_at_its_min(scene):
    site = Site(scene, 2, entry={"min": 2})
    # Or so young a node would count as still starting, and be kept for 15 minutes.
    start_autoscaler(scene, *SLOW, "--max-node-startup-time=10s")
    site.run("one", {"cpu": "100m"}, site.old[0])
    status = {"conditions": [{"type": "Ready", "status": "False"}]}
    site.request("PATCH", f"{NODES}/{site.old[0]}/status", {"status": status})
    site.annotate(site.old[0])
    site.until(lambda: deleted(scene))
    site.settle(5)
    assert (deleted(scene), bought(scene), scene.sizes("web")) == ([site.old[0]], 1, [2])


def test_nothing_is_bought_for_nodes_that_cannot_be_drained_and_why_names_the_cause(scene):
    site = Site(scene, 5, {"replace": {"outdated": True}})
    budget = {"metadata": {"name": "db"}, "spec": {"selector": {"matchLabels": {"app": "db"}}}}
    site.request("POST", BUDGETS, budget)
    kept = {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}
    site.run("db", FULL, site.old[0], metadata={"labels": {"app": "db"}})
    site.run("kept", FULL, site.old[1], metadata=kept)
    site.run("bare", FULL, site.old[2], metadata={"ownerReferences": []})
    site.run("local", FULL, site.old[3], volumes=[{"name": "data", "emptyDir": {}}])
    site.run("free", FULL, site.old[4])
    site.roll()
    site.until(lambda: deleted(scene))
    site.settle()
    assert (deleted(scene), bought(scene)) == ([site.old[4]], 1)
    causes = "budget default/db", "pod default/kept", "pod default/bare", "pod default/local"
    for node, cause in zip(site.old, causes, strict=False):
        assert cause in site.command("why", f"node/{node}")
    assert re.search("1 of 5 replaced;.* 1 blocked by", site.command("groups"))
    assert "default/kept" not in scene.deployment.get("/status.json").text


def test_a_template_whose_nodes_never_become_ready_gets_two_vms_and_every_old_node_stays(scene):
    site = Site(scene, 3, {"replace": {"outdated": True, "at_once": 3}})
    scene.deployment.save(backoff="2s")
    start_autoscaler(
        scene, *SLOW, "--max-node-provision-time=12s", "--initial-node-group-backoff-duration=2s"
    )
    site.fill()
    site.roll(node={"not_ready_time": 9999})
    site.until(lambda: 'replacing_halted{pool="p"} 1' in scene.deployment.get("/metrics").text)
    site.settle()
    assert (bought(scene), set(deleted(scene)) & set(site.old), site.is_clean()) == (2, set(), True)
    assert "do not become Ready" in site.command("why", f"node/{site.old[0]}")


def test_a_pool_at_its_budget_says_that_it_needs_room(scene):
    site = Site(scene, 2, {"max": 2, "replace": {"outdated": True}})
    site.fill()
    site.roll()
    site.until(lambda: "lack of room under the max of pool p" in scene.deployment.get("/").text)
    site.settle(5)
    assert (bought(scene), deleted(scene)) == (0, [])


@pytest.mark.parametrize("upset", ["kill", "called off", "mark removed", "no view"])
def test_whatever_happens_in_mid_drain_the_autoscaler_drains_again(scene, upset):
    site = Site(scene, 3)
    first, second, _ = site.old
    site.run("slow", {"cpu": "500m"}, first, metadata={"finalizers": ["example.com/slow"]})
    site.run("quick", {"cpu": "500m"}, second)
    site.annotate(first)
    site.until(lambda: site.request("GET", f"{PODS}/slow")["metadata"].get("deletionTimestamp"))
    view = scene.deployment.config["cluster"]
    if upset in ("called off", "mark removed"):
        site.annotate(first, REQUEST, None)
    if upset == "mark removed":
        site.annotate(first, MARK, None)
    if upset == "no view":
        scene.deployment.save(cluster=False)
    if upset != "called off":
        scene.restart_server()
    site.settle(6)
    site.pods["slow"] = {"cpu": "500m"}, {}, {}
    site.request("PATCH", f"{PODS}/slow", {"metadata": {"finalizers": None}})
    site.until(lambda: deleted(scene) or "changed during its drain" in scene.deployment.log)
    assert deleted(scene) == [first] * (upset != "mark removed")
    if upset == "no view":
        scene.deployment.save(cluster=view)
        scene.restart_server()
    site.annotate(second)
    site.until(lambda: second in deleted(scene))
    assert bought(scene) == 0


def test_a_kill_while_the_new_node_starts_buys_no_second_one(scene):
    site = Site(scene, 1, boot_time=8)
    site.fill()
    site.annotate(site.old[0])
    site.until(lambda: bought(scene))
    scene.restart_server()
    site.until(lambda: deleted(scene))
    assert (bought(scene), site.refused) == (1, set())


def test_nodes_that_are_too_old_are_replaced_only_in_the_window(scene):
    closed = {"timezone": "UTC", "start": "0 0 29 2 *", "end": "1 0 29 2 *"}
    site = Site(scene, 1, {"replace": {"older_than": "25s", "window": closed}})
    site.fill()
    site.until(lambda: "the window, which is closed" in scene.deployment.get("/").text)
    site.settle(5)
    assert bought(scene) == 0
    scene.deployment.save(pools={"p": {"replace": {"older_than": "25s"}}})
    site.until(lambda: deleted(scene))
    assert (deleted(scene), bought(scene)) == (site.old, 1)


def test_a_dry_run_lists_the_nodes_and_writes_nothing(scene):
    site = Site(scene, 2, {"replace": {"outdated": True}})
    site.fill()
    scene.start_server("--dry-run")
    start_autoscaler(scene)
    site.roll()
    site.until(lambda: scene.deployment.log.count("would be replaced, but for the dry run") == 2)
    site.settle(5)
    (report,) = json.loads(site.command("groups", "-o", "json"))
    assert [(each["node"], each["reason"]) for each in report["replacing"]] == [
        (name, "outdated") for name in site.old
    ]
    assert (bought(scene), site.is_clean()) == (0, True)


@pytest.mark.parametrize(
    ("machine", "nodes", "pods", "ends_on"),
    [
        ("n2-standard-8", 1, [("3", "3Gi")], {"e2-highcpu-4": 1}),
        ("n2-standard-4", 3, [("1200m", "1Gi")] * 2, {"e2-highcpu-8": 1}),
        ("n2-standard-32", 1, [("3900m", "1Gi")] * 5, {"e2-highcpu-16": 1, "e2-highcpu-4": 1}),
    ],
    ids=["to a smaller one", "several to one", "one to several"],
)
def test_pods_on_the_wrong_machines_move_once_and_it_settles(scene, machine, nodes, pods, ends_on):
    pool = {"machines": {"series": ["e2"]}, "replace": {"cheaper": True, "after": "12s"}}
    site = Site(scene, nodes, pool | {"replace": {}}, {"machine_type": machine}, **TIMES)
    site.fill(*({"cpu": cpu, "memory": memory} for cpu, memory in pods))
    scene.deployment.save(pools={"p": pool})
    site.until(lambda: len(deleted(scene)) == nodes)
    site.settle(25)
    ours = [vm.machine_type for vm in scene.emulator.vms() if not vm.name.startswith("control")]
    assert (Counter(ours), bought(scene)) == (ends_on, len(ours))
    assert (set(site.made.values()), site.refused, site.is_clean()) == ({2}, set(), True)
