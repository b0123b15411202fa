"""The real server with a view of a real API server. Tests write the Nodes themselves."""

import contextlib
import json

import pytest
import requests
import yaml

from cloudprovider.cluster.store import NAME
from providers.gce.emulator import Fault
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for, group_id, provider_id
from tests.support.nodes import node_json
from tests.support.programs import eventually
from tests.support.server import Deployment, migscaler, refused

NODES, MAPS = "/api/v1/nodes", "/api/v1/namespaces/kube-system/configmaps"
ZONE, GPU_LABEL = "topology.kubernetes.io/zone", "cloud.google.com/gke-accelerator"
EVERY_MIG = [{"name_regex": ".*", "max": 9}]
WRITING = {"label_nodes": True}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


class Site:
    def __init__(self, plane, directory, stack):
        self.plane, self._directory, self._stack = plane, directory, stack
        self._server = stack.enter_context(contextlib.ExitStack())

    def prepare(self, migs, entries=EVERY_MIG, **settings):
        self.cloud = self._stack.enter_context(emulator_for(migs))
        block = {"kubeconfig": str(self.plane.kubeconfig), **settings}
        self.deployment = Deployment(self._directory, self.cloud, entries, cluster=block)
        return self.cloud

    def start(self, *flags):
        """Stops the one before, if any."""
        self._server.close()
        self.client = self._server.enter_context(self.deployment.serving(*flags))
        return self.client

    def run(self, *words):
        return migscaler(*words, "--config", self.deployment.file)

    def register(self, *arguments, **options):
        self.plane.request("POST", NODES, node_json(*arguments, **options))

    def set_ready(self, name, ready):
        status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
        self.plane.request("PATCH", f"{NODES}/{name}/status", {"status": status})

    def nodes(self):
        return {
            n["metadata"]["name"]: n["metadata"] for n in self.plane.request("GET", NODES)["items"]
        }

    def labels(self, name, zone="us-central1-a"):
        reply = self.client.NodeGroupTemplateNodeInfo(id=group_id(name, zone))
        return dict(reply.nodeInfo.metadata.labels)

    def ids(self, name):
        return {each.id for each in self.client.instances(name)}

    def delete_as_unregistered(self, name, instance_id):
        nodes = [{"providerID": instance_id, "name": instance_id}]
        self.client.NodeGroupDeleteNodes(id=group_id(name), nodes=nodes)

    def saved(self):
        maps = self.plane.request("GET", f"{MAPS}?fieldSelector=metadata.name={NAME}")["items"]
        return [json.loads(text) for each in maps for text in each.get("data", {}).values()]


@pytest.fixture
def site(plane, tmp_path):
    plane.request("DELETE", NODES)
    with contextlib.suppress(requests.HTTPError):
        plane.request("DELETE", f"{MAPS}/{NAME}")
    with contextlib.ExitStack() as stack:
        yield Site(plane, tmp_path, stack)


def test_vms_are_reported_and_deleted_under_their_nodes_ids(site):
    k3s, no_id, no_node = site.prepare([{"name": "web", "size": 3}]).members("web")
    name = f"{k3s.name}-1a2b3c4d"
    site.register(name, k3s_id := f"k3s://{name}")
    site.register(no_id.name)
    client = site.start()
    assert site.ids("web") == {k3s_id, provider_id(no_id), provider_id(no_node)}, "from the start"
    owner = client.NodeGroupForNode(node={"providerID": k3s_id, "name": name}).nodeGroup
    assert owner.id == group_id("web")

    for instance_id in (provider_id(k3s), k3s_id, provider_id(no_id)):
        with refused("FAILED_PRECONDITION", "is its own, or may be"):
            site.delete_as_unregistered("web", instance_id)
    assert site.ids("web") == {k3s_id, provider_id(no_node)}, "it would be asked for again"
    with refused("UNAVAILABLE", "without a node for under 600 s"):
        site.delete_as_unregistered("web", provider_id(no_node))
    for _ in range(2):  # The autoscaler asks again after a timeout.
        client.NodeGroupDeleteNodes(
            id=group_id("web"), nodes=[{"providerID": k3s_id, "name": name}]
        )
        eventually(lambda: site.ids("web") == {provider_id(no_node)})
    assert [each.name for each in site.cloud.deletions] == [k3s.name]
    assert [list(each["labels"]) for each in site.nodes().values()] == [
        ["kubernetes.io/hostname"]
    ] * 2


def test_while_the_api_server_is_away_it_scales_and_deletes_nothing_as_unregistered(site):
    first, second = site.prepare([{"name": "web", "size": 2}]).members("web")
    site.plane.stop_api_server()
    try:
        site.start().increase("web", 1)
        with refused("UNAVAILABLE", "Nodes cannot be read now"):
            site.delete_as_unregistered("web", provider_id(first))
        assert "migscaler_cluster_up 0.0" in site.deployment.get("/metrics").text
    finally:
        site.plane.start_api_server()
    site.register(first.name, "k3s://" + first.name)
    eventually(lambda: "k3s://" + first.name in site.ids("web"))
    assert site.deployment.log.count("cannot read the Nodes") == 1

    site.plane.restart_api_server()
    assert "k3s://" + first.name in site.ids("web")
    site.register(second.name, "k3s://" + second.name)
    eventually(lambda: "k3s://" + second.name in site.ids("web"))
    eventually(lambda: "migscaler_cluster_up 1.0" in site.deployment.get("/metrics").text)


def test_what_one_group_shows_serves_its_sibling_across_a_restart_until_the_template_changes(site):
    migs = [
        {"name": "a", "size": 1, "metadata": {"startup-script": "join", "ssh-keys": "k"}},
        {
            "name": "b",
            "zone": "us-central1-b",
            "metadata": {"ssh-keys": "k", "startup-script": "join"},
        },
        {"name": "other", "metadata": {"startup-script": "join as another", "ssh-keys": "k"}},
    ]
    (vm,) = site.prepare(migs).members("a")
    site.start()
    site.register(vm.name, provider_id(vm), labels={"disk": "ssd", ZONE: vm.zone})
    eventually(lambda: site.labels("b", "us-central1-b").get("disk") == "ssd")
    assert site.labels("b", "us-central1-b")[ZONE] == "us-central1-b"
    assert "disk" not in site.labels("other")
    assert "join" not in str(eventually(site.saved))

    site.cloud.update_mig("a", machine_type="e2-standard-8")
    eventually(lambda: site.labels("a").get("node.kubernetes.io/instance-type") == "e2-standard-8")
    site.deployment.logged("1 of its VMs still run another")
    assert "disk" not in site.labels("a"), "a VM on the old template has taught the new one"
    assert "still run another" in site.run("groups").stdout

    site.cloud.resize("a", 0)
    site.plane.request("DELETE", NODES)
    site.start()
    assert site.labels("b", "us-central1-b")["disk"] == "ssd"
    rows = site.run("template", "b", "--explain").stdout.splitlines()
    assert f"label disk ssd learned from node {vm.name}" in [" ".join(row.split()) for row in rows]
    assert yaml.safe_load(site.run("template", "b").stdout)["metadata"]["labels"]["disk"] == "ssd"


def test_our_nodes_are_labelled_as_they_register_and_no_others(site):
    migs = [{"name": "gpu", "size": 2, "machine_type": "g2-standard-4", "spot": True}]
    bare, labelled = site.prepare(migs, label_nodes=True).members("gpu")
    site.start()
    site.register("foreign", "aws:///us-east-1a/i-0abc")
    site.register(labelled.name, provider_id(labelled), labels={GPU_LABEL: "theirs"}, ready=False)
    site.register(bare.name, ready=False)
    eventually(lambda: sum("migscaler/group" in n["labels"] for n in site.nodes().values()) == 2)
    nodes = site.nodes()
    ours = {k: v for k, v in site.labels("gpu").items() if k.startswith("migscaler/")}
    assert (len(ours), ours["migscaler/capacity-type"], ours["migscaler/group"]) == (
        3,
        "spot",
        "gpu",
    )
    for vm, gpu in ((bare, "nvidia-l4"), (labelled, "theirs")):
        assert nodes[vm.name]["labels"] == {
            "kubernetes.io/hostname": vm.name,
            GPU_LABEL: gpu,
            **ours,
        }
    assert list(nodes["foreign"]["labels"]) == ["kubernetes.io/hostname"]


def test_another_machines_node_with_a_vms_name_is_neither_labelled_nor_deleted(site):
    cloud = site.prepare([{"name": "web", "size": 2}], **WRITING)
    first, running = cloud.members("web")
    site.register(first.name, provider_id(first))
    cloud.configure(boot_time=600)
    site.start().increase("web", 1)
    booting = cloud.members("web")[-1]
    site.register(booting.name)
    site.register(running.name, f"k3s://{running.name}", address="192.168.0.7")
    site.deployment.logged(f"{running.name} (k3s://{running.name}) resembles it")

    for vm in (booting, running, first):
        cloud.delete_member("web", vm.name)
        site.set_ready(vm.name, False)
    eventually(lambda: first.name not in site.nodes())
    assert {name: len(each["labels"]) for name, each in site.nodes().items()} == {
        booting.name: 1,
        running.name: 1,
    }


def test_labels_that_are_changed_back_are_not_written_again_at_once(site):
    def group_label():
        return site.nodes()[first.name]["labels"].get("migscaler/group")

    first, second = site.prepare([{"name": "web", "size": 2}], label_nodes=True).members("web")
    site.register(first.name, provider_id(first))
    site.start()
    eventually(group_label)
    theirs = {"metadata": {"labels": {"migscaler/group": "theirs"}}}
    site.plane.request("PATCH", f"{NODES}/{first.name}", theirs)
    site.register(second.name, provider_id(second))
    eventually(lambda: "migscaler/group" in site.nodes()[second.name]["labels"])
    site.deployment.process.terminate()
    site.deployment.process.wait()
    assert group_label() == "theirs"


def test_another_clusters_group_is_left_alone_also_in_a_dry_run(site):
    cloud = site.prepare([{"name": "web", "size": 1}, {"name": "web-staging", "size": 3}])
    (ours,), theirs = cloud.members("web"), provider_id(cloud.members("web-staging")[0])
    site.register(ours.name, provider_id(ours))
    result = site.run("check")
    assert result.returncode == 1
    assert "failure  demo/us-central1-a/web-staging: is left alone" in result.stdout

    client = site.start("--dry-run")
    group = client.groups()["web-staging"]
    assert (group.maxSize, client.size("web-staging"), site.ids("web-staging")) == (0, 0, set())
    with refused("FAILED_PRECONDITION", "is left alone"):
        client.increase("web-staging", 1)
    with refused("FAILED_PRECONDITION", "not known to be this cluster's"):
        client.delete("web-staging", theirs)
    client.increase("web", 1)
    assert site.deployment.log.count("web-staging: is left alone: it has 3 running VMs") == 1
    assert "none is a node of this cluster" in site.deployment.get("/").text
    metrics = site.deployment.get("/metrics").text
    for name, value in (("web", 0), ("web-staging", 1)):
        assert f'left_alone{{group="demo/us-central1-a/{name}"}} {value}.0' in metrics


def test_a_vm_that_we_bought_is_known_as_ours_after_a_restart_until_it_joins(site):
    site.prepare([{"name": "web"}])
    site.start().increase("web", 1)
    (vm,) = site.cloud.members("web")
    (record,) = eventually(site.saved)
    assert (record["version"], list(record["bought"])) == (2, [vm.name])

    assert site.run("check").returncode == 0
    site.start()
    with refused("UNAVAILABLE", "without a node for under 60 s"):
        site.delete_as_unregistered("web", provider_id(vm))
    site.register(vm.name, provider_id(vm))
    eventually(lambda: [each["version"] for each in site.saved()] == [1])


def test_a_stale_node_goes_only_once_it_is_not_ready_and_its_vm_is_gone(site):
    cloud = site.prepare([{"name": "web", "size": 4}], **WRITING)
    gone, still_ready, abandoned, broken = vms = cloud.members("web")
    for vm in vms:
        site.register(vm.name, f"k3s://{vm.name}")
    site.register("web-gone", "k3s://web-gone", ready=False)  # It was never seen to be ours.
    site.start()
    eventually(lambda: sum("annotations" in each for each in site.nodes().values()) == 4)
    cloud.add_fault(Fault("status", "instances.get", status=403, reason="forbidden"))
    cloud.abandon_member("web", abandoned.name)
    for vm in (gone, still_ready):
        cloud.delete_member("web", vm.name)
    for vm in (gone, abandoned, broken):
        site.set_ready(vm.name, False)
    site.deployment.logged("cannot delete stale nodes")
    assert len(site.nodes()) == 5

    cloud.clear_faults()
    calls = cloud.calls["instances.get"]
    site.start()  # The annotation still says whose each node was.
    eventually(lambda: gone.name not in site.nodes() and cloud.calls["instances.get"] >= calls + 2)
    assert set(site.nodes()) == {"web-gone", still_ready.name, abandoned.name, broken.name}


def test_a_dry_run_learns_and_writes_nothing(site):
    stays, goes = site.prepare([{"name": "web", "size": 2}], **WRITING).members("web")
    site.register(stays.name, provider_id(stays), labels={"disk": "ssd"})
    site.register(goes.name, provider_id(goes), ready=False)
    before = site.nodes()
    site.start("--dry-run")
    site.cloud.delete_member("web", goes.name)
    eventually(lambda: site.ids("web") == {provider_id(stays)})
    site.cloud.resize("web", 2)  # Another poll, which gives any write its time.
    eventually(lambda: len(site.ids("web")) == 2)
    assert (site.labels("web")["disk"], site.nodes(), site.saved()) == ("ssd", before, [])


def test_check_compares_the_configuration_with_the_nodes(site):
    template = {"labels": {"pool": "gpu"}, "taints": ["gpu:NoSchedule"]}
    migs = [{"name": "gpu", "size": 3, "machine_type": "g2-standard-4"}]
    cloud = site.prepare(migs, [{"mig": "gpu", "max": 5, "template": template}])
    renamed, no_id, no_node = cloud.members("gpu")
    differences = {"labels": {"pool": "gpus"}, "size": {"nvidia.com/gpu": "1"}}
    site.register(renamed.name, f"k3s://{renamed.name}", **differences)
    site.register(no_id.name, **differences)
    result = site.run("check")
    for text in (
        "ok       cluster: has 2 nodes",
        f"1 of its VMs have their nodes, 1 under ids such as k3s://{renamed.name}",
        f"node {no_id.name} has no provider id",
        f"1 of its running VMs have no node, such as {no_node.name}",
        "the label pool=gpu is declared, but node ",
        "has pool=gpus",
        "the taint gpu:NoSchedule is declared",
        "4 of cpu is predicted for pods",
        f"lack the GPU label {GPU_LABEL}",
    ):
        assert text in result.stdout
    assert (result.returncode, site.saved()) == (0, [])
    site.start()
    site.deployment.logged("has pool=gpus")


def test_without_permissions_it_says_so_once_and_check_fails(site, tmp_path):
    account = "/api/v1/namespaces/default/serviceaccounts"
    site.plane.request("POST", account, {"metadata": {"name": "nobody"}})
    token = site.plane.request("POST", f"{account}/nobody/token", {"spec": {}})["status"]["token"]
    site.plane.write_kubeconfig(tmp_path / "kubeconfig", token)
    site.prepare([{"name": "web"}], kubeconfig="kubeconfig", **WRITING)
    result = site.run("check")
    assert (result.returncode, "migscaler `list` on it with RBAC" in result.stdout) == (1, True)
    site.start().increase("web", 1)
    assert site.deployment.log.count("cannot read the Nodes") == 1
    assert token not in site.deployment.log + result.stdout
