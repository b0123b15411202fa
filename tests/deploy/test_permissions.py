"""What the chart lets the view do: enough for the real server and kube-apiserver, and no more."""

import contextlib
import itertools
import os
import re
from datetime import UTC, datetime

import pytest

from cloudprovider.cluster import labels, pauses, store
from cloudprovider.cluster.nodes import MACHINE_ANNOTATION, NODES
from cloudprovider.kubernetes.marks import MARK, REQUEST
from cloudprovider.tls import pki
from tests.support.chart import grant, mount, of_kind, render
from tests.support.cluster import cluster
from tests.support.fleets import PROJECT, ZONE, emulator_for, gce_block, provider_id
from tests.support.programs import eventually, free_port, running
from tests.support.server import MIGSCALER, Client, client_credentials

READ = {"list nodes", "watch nodes", f"get configmaps/{store.NAME}"}
READ |= {f"{verb} configmaps/{pauses.NAME}" for verb in ("list", "watch")}
STORE = {"create configmaps", f"patch configmaps/{store.NAME}"}
SAVE = STORE | {"create events"}
DELETE = {"get nodes", "delete nodes"}
TRY = {"list pods", "watch pods"}
DRAINS = {
    f"{v} {r}" for v in ("list", "watch") for r in ("poddisruptionbudgets", "persistentvolumes")
}
REPLACE = TRY | DRAINS
PATCH = {"get nodes", "patch nodes"}
LABEL = PATCH | REPLACE
IDENTIFY = {"get namespaces/kube-system"}
CHOOSE = {f"{v} {r}" for v in ("list", "watch") for r in ("daemonsets", "persistentvolumes")}
MACHINES = {"pools": {"general": {"machines": {}}}}
_numbers = itertools.count()


def view_roles(objects):
    roles = of_kind(objects, "Role") + of_kind(objects, "ClusterRole")
    return [each for each in roles if each["metadata"]["name"].endswith("-cluster")]


def permission(verb, rule):
    return f"{verb} {'/'.join([*rule['resources'], *rule.get('resourceNames', ())])}"


def permissions(objects):
    rules = (rule for role in view_roles(objects) for rule in role["rules"])
    return {permission(verb, rule) for rule in rules for verb in rule["verbs"]}


@pytest.mark.parametrize(
    ("view", "dry_run", "granted"),
    [
        ({}, False, READ | SAVE | TRY | LABEL | DELETE),
        (
            {"label_nodes": None, "delete_stale_nodes": None},
            False,
            READ | SAVE | TRY | LABEL | DELETE,
        ),
        ({"label_nodes": False}, False, READ | SAVE | TRY | DELETE),
        ({"delete_stale_nodes": False}, False, READ | SAVE | TRY | LABEL),
        ({"label_nodes": False, "delete_stale_nodes": False}, False, READ | SAVE | TRY),
        ({"trial_vms": False, "label_nodes": False}, False, READ | SAVE | DELETE),
        ({}, True, READ | REPLACE),
        (False, False, set()),
        ({"kubeconfig": "/own"}, False, set()),
        (None, False, set()),
    ],
)
def test_only_what_is_switched_on_is_granted(view, dry_run, granted):
    values = {"config": {"cluster": view}, "dryRun": dry_run}
    objects = render(values)
    sidecar = render({**values, "mode": "sidecar", "autoscaler": {"image": "any"}})
    assert permissions(objects) == permissions(sidecar) == (granted and granted | IDENTIFY)
    pod = of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is bool(granted)


@pytest.mark.parametrize(
    ("pool", "more"),
    [
        ({"machines": {}}, TRY | CHOOSE),
        ({"replace": {}}, LABEL),
        ({"move_back": "1h"}, LABEL),
        ({"max": 3}, set()),
    ],
)
def test_a_pools_keys_bring_their_permissions(pool, more):
    config = {"pools": {"a": pool, "b": {}}, "cluster": {"label_nodes": False}}
    config["cluster"] |= {"trial_vms": False, "delete_stale_nodes": False}
    assert permissions(render({"config": config})) == READ | SAVE | IDENTIFY | more


def test_the_role_follows_the_configmap_to_another_namespace():
    (role,) = of_kind(render({"config": {"cluster": {"namespace": "other"}}}), "Role")
    assert role["metadata"]["namespace"] == "other"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("permissions")) as started:
        yield started


class Release:
    """The chart in a namespace of its own, with a Node to label and learn from, and a stale one."""

    def __init__(self, plane, emulator, directory):
        self._plane, self._emulator, self._directory = plane, emulator, directory
        self._namespace = f"release-{next(_numbers)}"
        self.configmaps = f"/api/v1/namespaces/{self._namespace}/configmaps"
        plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": self._namespace}})
        plane.request("DELETE", NODES)
        (vm,) = emulator.members("web")
        self._add_node(vm.name, provider_id(vm), ready=True)
        self._add_node("gone", f"gce://{PROJECT}/{ZONE}/gone", ready=False)

    def _add_node(self, name, machine_id, ready):
        sizes = {"cpu": "2", "memory": "7Gi", "pods": "110"}
        conditions = [{"type": "Ready", "status": str(ready)}]
        node = {
            "metadata": {"name": name, "annotations": {MACHINE_ANNOTATION: machine_id}},
            "spec": {"providerID": machine_id},
            "status": {"capacity": sizes, "allocatable": sizes, "conditions": conditions},
        }
        self._plane.request("POST", NODES, node)

    def spoil_configmap(self):
        body = {"metadata": {"name": store.NAME}, "data": {"junk": "junk"}}
        self._plane.request("POST", self.configmaps, body)

    def saved_groups(self):
        items = self._plane.request("GET", self.configmaps)["items"]
        return [key.rpartition("-")[0] for each in items for key in each.get("data", ())]

    def node_groups(self):
        nodes = self._plane.request("GET", NODES)["items"]
        return [each["metadata"].get("labels", {}).get(labels.GROUP) for each in nodes]

    @property
    def log(self):
        return (self._directory / "log").read_text()

    @contextlib.contextmanager
    def serving(self, values=None, without=None, *, chooses=False):
        entry = {"mig": "web", "max": 3} | ({"pool": "general"} if chooses else {})
        config = {"gce": gce_block(self._emulator), "node_groups": [entry]}
        config |= MACHINES if chooses else {}
        # No flag moves the expander's port to loopback, and it needs no permission.
        objects = render(
            {"config": config, "expander": False, "commands": False, **(values or {})},
            self._namespace,
        )
        for role in view_roles(objects):
            for rule in role["rules"]:
                rule["verbs"] = [v for v in rule["verbs"] if permission(v, rule) != without]
            role["rules"] = [rule for rule in role["rules"] if rule["verbs"]]
        directory = self._directory
        grant(self._plane, objects, directory / "kubeconfig")
        pki.write_set(directory / "tls", datetime.now(UTC))
        command = [*MIGSCALER, *mount(objects, "migscaler", directory, directory / "tls")]
        self.address, self.tls = f"127.0.0.1:{free_port()}", directory / "tls"
        command += [f"--listen={self.address}", f"--http-listen=127.0.0.1:{free_port()}"]
        # Outside a pod, the account's token arrives by this variable.
        env = {**os.environ, "KUBECONFIG": str(directory / "kubeconfig")}
        with running(command, directory / "log", env=env):
            yield


@pytest.fixture
def release(plane, tmp_path):
    with emulator_for([{"name": "web", "size": 1}]) as emulator:
        yield Release(plane, emulator, tmp_path)


@pytest.mark.parametrize(
    ("mode", "has_configmap"), [("deployment", False), ("deployment", True), ("sidecar", True)]
)
def test_the_server_labels_deletes_and_saves_with_the_charts_account(release, mode, has_configmap):
    if has_configmap:
        release.spoil_configmap()
    with release.serving({"mode": mode, "autoscaler": {"image": "any"}}, chooses=True):
        eventually(lambda: release.node_groups() == release.saved_groups() == ["web"], 60)
    assert "answered 403" not in release.log


@pytest.mark.parametrize("missing", sorted(READ | STORE | TRY | PATCH | DELETE))
def test_each_permission_is_needed(release, missing):
    verb, resource = missing.split()
    if verb == "patch":
        release.spoil_configmap()
    path = release.configmaps if "configmaps" in resource else f"/api/v1/{resource}"
    with release.serving(without=missing):
        eventually(lambda: f"answered 403 to a {verb} of {path}" in release.log, 60)


@pytest.mark.parametrize("missing", sorted(IDENTIFY | CHOOSE))
def test_each_permission_for_machines_is_needed(release, missing):
    verb, resource = missing.split()
    with release.serving(without=missing, chooses=True):
        eventually(lambda: re.search(f"403 to a {verb} of \\S+/{resource}", release.log), 60)


def test_without_the_pods_it_says_so_once_and_does_the_rest(release):
    with release.serving(without="list pods"):
        eventually(lambda: release.node_groups() == release.saved_groups() == ["web"], 60)
    assert release.log.count("cannot read the waiting pods") == 1


def test_a_node_is_marked_and_gets_its_event_with_the_charts_account(release, plane):
    with release.serving():
        eventually(lambda: release.node_groups() == ["web"], 60)
        (node,) = plane.request("GET", NODES)["items"]
        path = f"{NODES}/{node['metadata']['name']}"
        plane.request("PATCH", path, {"metadata": {"annotations": {REQUEST: "true"}}})

        def is_marked():
            with Client(release.address, client_credentials(release.tls)) as client:
                client.Refresh()
            return MARK in plane.request("GET", path)["metadata"]["annotations"]

        eventually(is_marked, 60, 0.3)
        eventually(lambda: "Replacing" in str(plane.request("GET", "/api/v1/events")), 60)
    assert "answered 403" not in release.log
