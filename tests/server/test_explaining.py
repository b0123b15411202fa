"""`why` and `cost` on a real API server, under the chart's own account."""

import json

import pytest
import yaml

from cloudprovider.errors import InputError
from migscaler.commands.cost import cost, cost_by
from migscaler.commands.why import Question, why
from migscaler.config_loader import ConfigLoader
from providers.gce.emulator import NodeRegistrar
from tests.support.chart import grant, render
from tests.support.cluster import cluster
from tests.support.fleets import ZONE, emulator_for
from tests.support.programs import eventually
from tests.support.server import Deployment, migscaler

CORE, APPS = "/api/v1/namespaces/default", "/apis/apps/v1/namespaces/default"
ZONE_LABEL, HARD = "topology.kubernetes.io/zone", "requiredDuringSchedulingIgnoredDuringExecution"
REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
SELECTOR = {"matchLabels": {"app": "web"}}


def spec(cpu="1", port=None, **more):
    container = {"name": "a", "image": "a", "resources": {"requests": {"cpu": cpu}}}
    ports = {"ports": [{"containerPort": port, "hostPort": port}]} if port else {}
    return {"containers": [container | ports], **more}


SIDECAR = spec(port=9100)["containers"][0] | {"name": "b", "restartPolicy": "Always"}


def claiming(name):
    return spec(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])


def workload(kind, name, pod):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    own = {"selector": {"matchLabels": {"app": name}}, "template": template}
    own = {"jobTemplate": {"spec": own}} if kind == "CronJob" else own
    return {"kind": kind, "metadata": {"name": name}, "spec": own}


class Site:
    def __init__(self, plane, deployment, client, kubeconfig):
        self.request, self.client, self.kubeconfig = plane.request, client, kubeconfig
        self.deployment, self.loaded = deployment, ConfigLoader(deployment.file).load()
        self.nodes = sorted(each.name for each in deployment.emulator.members("web"))

    def create(self, collection, name, metadata=None, **fields):
        return self.request(
            "POST", collection, {"metadata": {"name": name, **(metadata or {})}, **fields}
        )

    def add_pod(self, name, pod, condition=REFUSED, **metadata):
        self.create(f"{CORE}/pods", name, metadata, spec=pod)
        status = {"status": {"conditions": [condition] if condition else []}}
        self.request("PATCH", f"{CORE}/pods/{name}/status", status)

    def add_claim(self, name, zone=None, storage_class="", is_bound=True):
        size = {"storage": "1Gi"}
        own = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class}
        if zone:
            term = {"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone]}]}
            place = {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
            disk = {"capacity": size, "csi": {"driver": "pd", "volumeHandle": name}}
            self.create("/api/v1/persistentvolumes", name, spec=own | place | disk)
        own |= {"resources": {"requests": size}, "volumeName": zone and name}
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        self.create(f"{CORE}/persistentvolumeclaims", name, zone and is_bound and bound, spec=own)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("explaining")
    migs = [{"name": "web", "size": 4, "machine_type": "e2-standard-4"}]
    with (
        cluster(directory) as plane,
        emulator_for(migs) as emulator,
        NodeRegistrar(emulator, plane.kubeconfig),
    ):
        grant(plane, render({}), directory / "account")
        view = {"kubeconfig": str(directory / "account"), "cost_by": ["label:team"]}
        deployment = Deployment(directory / "a", emulator, [{"mig": "web", "max": 9}], cluster=view)
        eventually(lambda: len(plane.request("GET", "/api/v1/nodes")["items"]) == 4)
        with deployment.serving() as client:
            site = Site(plane, deployment, client, directory / "account")
            plane.request(
                "POST", f"{APPS}/daemonsets", workload("DaemonSet", "log", spec("500m", 9100))
            )
            site.create("/apis/scheduling.k8s.io/v1/priorityclasses", "spare", value=-100)
            sandboxed = {"handler": "a", "scheduling": {"nodeSelector": {"sandbox": "true"}}}
            site.create("/apis/node.k8s.io/v1/runtimeclasses", "gvisor", **sandboxed)
            late = {"provisioner": "pd", "volumeBindingMode": "WaitForFirstConsumer"}
            site.create("/apis/storage.k8s.io/v1/storageclasses", "late", **late)
            site.create(
                "/apis/storage.k8s.io/v1/storageclasses", "lvm", **late | {"provisioner": "lvm"}
            )
            site.create("/apis/storage.k8s.io/v1/csidrivers", "lvm", spec={"storageCapacity": True})
            site.add_claim("local", storage_class="lvm")
            site.add_claim("here", ZONE)
            site.add_claim("far", "us-central1-f")
            site.add_claim("unbound")
            site.add_claim("promised", ZONE, is_bound=False)
            site.add_claim("late", storage_class="late")
            yield site


@pytest.fixture
def ask(site, capsys, tmp_path):
    def ask(subject, *documents):
        (file := tmp_path / "all.yaml").write_text(yaml.safe_dump_all(documents))
        site.client.Refresh()
        why(
            Question(subject, None, file if documents else None, None, None),
            site.loaded,
            as_json=True,
        )
        answer = json.loads(capsys.readouterr().out)
        assert not [each for each in answer["caveats"] if "Not read" in each]
        return answer["status"], answer["verdict"]

    eventually(
        lambda: site.client.Refresh() and site.deployment.get("/status.json").json()["last_loop"]
    )
    return ask


def apart(kind, key):
    return {"affinity": {kind: {HARD: [{"topologyKey": key, "labelSelector": SELECTOR}]}}}


def spread(key):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": SELECTOR}]}


@pytest.mark.parametrize(
    ("pod", "status", "text"),
    [
        (spec("3500m"), "can_grow", ""),
        (spec("3800m"), "ruled_out", "has 3500m beside DaemonSets"),
        (spec(port=9100), "ruled_out", "host port 9100"),
        (claiming("here"), "can_grow", ""),
        (claiming("late"), "can_grow", ""),
        (claiming("local"), "unsure", "storage capacity"),
        (claiming("far"), "ruled_out", f"its claim far asks for {ZONE_LABEL}=us-central1-f"),
        (claiming("unbound"), "volume", "has no volume"),
        (claiming("promised"), "volume", "is not bound"),
        (spec(nodeSelector={"pool": None}), "ruled_out", "its nodes have no pool"),
        (spec(schedulerName=""), "can_grow", ""),
        (spec(initContainers=[SIDECAR]), "ruled_out", "host port 9100"),
        (claiming("missing"), "volume", "does not exist"),
        (spec(**spread("rack")), "ruled_out", "its nodes have no rack"),
        (spec(**spread(ZONE_LABEL)), "unsure", "Cannot tell"),
        (spec(**apart("podAffinity", ZONE_LABEL)), "unsure", "Cannot tell"),
        (spec(**apart("podAntiAffinity", "kubernetes.io/hostname")), "can_grow", ""),
        (spec(priorityClassName="spare"), "expendable", "-100"),
        (spec(runtimeClassName="gvisor"), "ruled_out", "sandbox=true"),
    ],
)
def test_a_pod_gets_the_same_true_answer_from_a_file_and_from_the_cluster(
    site, ask, pod, status, text
):
    site.request("DELETE", f"{CORE}/pods?fieldSelector=metadata.name=one")
    site.add_pod("one", pod)
    for answer in (ask("pod/one", {"kind": "Pod", "spec": pod}), ask("pod/one")):
        assert (answer[0], text in answer[1]) == (status, True), answer


def test_what_only_the_cluster_shows_of_a_pod_overrules_a_fit(site, ask):
    site.add_pod("other", spec(schedulerName="volcano"), None)
    assert ask("pod/other")[0] == "unmarked"
    site.add_pod("old", spec(), REFUSED | {"lastTransitionTime": "2020-01-01T00:00:00Z"})
    assert ask("pod/old")[0] == "unsure"
    delay = {"cluster-autoscaler.kubernetes.io/pod-scale-up-delay": "1h"}
    site.add_pod("delayed", spec(), annotations=delay)
    assert ask("pod/delayed")[0] == "unsure"
    site.add_pod("told", spec())
    about = {"kind": "Pod", "name": "told", "namespace": "default"}
    said = {"reason": "NotTriggerScaleUp", "message": "max cluster cpu limit reached"}
    site.create(f"{CORE}/events", "told", involvedObject=about, **said)
    status, verdict = ask("pod/told")
    assert (status, verdict.endswith(said["message"])) == ("unsure", True)


@pytest.mark.parametrize(
    ("key", "app", "status"),
    [
        (ZONE_LABEL, "web", "unsure"),
        (ZONE_LABEL, "other", "can_grow"),
        ("kubernetes.io/hostname", "web", "can_grow"),
    ],
)
def test_a_new_pod_may_be_kept_out_of_a_zone_by_a_running_one(site, ask, key, app, status):
    site.add_pod("shy", spec("0", nodeName=site.nodes[0], **apart("podAntiAffinity", key)), None)
    try:
        assert ask(f"deployment/{app}", workload("Deployment", app, spec()))[0] == status
    finally:
        site.request("DELETE", f"{CORE}/pods/shy?gracePeriodSeconds=0")


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job", "CronJob"])
def test_a_workload_is_found_among_a_charts_documents_with_its_own_class(ask, kind):
    low = {"kind": "PriorityClass", "metadata": {"name": "low"}, "value": -50}
    own = workload(kind, "batch", spec(priorityClassName="low"))
    own["spec"]["volumeClaimTemplates"] = None
    listed = {"kind": "List", "items": [workload("Deployment", "web", spec("9")), own]}
    documents = {"kind": "Service", "metadata": {"name": "batch"}}, None, listed, low
    assert ask(f"{kind.lower()}/batch", *documents)[0] == "expendable"
    assert ask("pod/web", *documents)[0] == "ruled_out"
    assert ask("pod/any", own)[0] == "rejected"
    with pytest.raises(InputError, match=f"ask about deployment/web or {kind.lower()}/batch"):
        ask("pod/other", *documents)


def test_what_helm_prints_around_and_in_its_manifests_is_understood(ask):
    pulled = {"Pulled": "example.com/chart:1", "Digest": "sha256:0"}
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": "1e+06"}
    own = workload("Deployment", "web", spec(priorityClassName="high"))
    assert ask("pod/any", pulled, high, own)[0] == "can_grow"


def test_json_may_come_by_a_pipe_and_a_kind_by_kubectls_short_name(site):
    own = workload("Deployment", "web", spec("9"))
    own["metadata"]["annotations"] = {"owner": "\N{ROCKET}"}
    words = "why", "deploy/web", "--file", "-", "--config", site.deployment.file
    assert "It fits no group" in migscaler(*words, input=json.dumps(own)).stdout


def test_a_files_daemon_set_stands_in_only_for_its_namesake_in_that_namespace(ask):
    own, pod = workload("DaemonSet", "log", spec("100m")), {"spec": spec("3600m")}
    assert ask("pod/a", own, pod)[0] == "can_grow"
    own["metadata"]["namespace"] = "other"
    assert ask("pod/a", own, pod)[0] == "ruled_out"


@pytest.mark.parametrize(
    ("pod", "status"),
    [(spec("500m"), "can_grow"), (spec("2500m"), "ruled_out"), (spec("500m", 80), "unsure")],
)
def test_without_the_cluster_a_files_daemon_set_counts_and_others_may_have_a_port(
    site, capsys, tmp_path, pod, status
):
    documents = workload("DaemonSet", "big", spec("2")), {"spec": pod}
    (file := tmp_path / "all.yaml").write_text(yaml.safe_dump_all(documents))
    site.client.Refresh()
    why(Question("pod/a", None, file, None, tmp_path / "none"), site.loaded, as_json=True)
    assert json.loads(capsys.readouterr().out)["status"] == status


def test_a_stateful_sets_new_pod_has_the_claims_of_the_next_ordinal(site, ask):
    own = workload("StatefulSet", "db", claiming("placeholder"))
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"metadata": {"name": "data"}, "spec": size | {"storageClassName": "late"}}
    own["spec"]["volumeClaimTemplates"] = [claim]
    assert ask("statefulset/db", own)[0] == "can_grow"
    site.request("POST", f"{APPS}/statefulsets", own)
    site.request("PATCH", f"{APPS}/statefulsets/db/status", {"status": {"replicas": 1}})
    site.add_claim("data-db-0", ZONE)
    site.add_claim("data-db-1", "us-central1-f")
    assert ask("statefulset/db")[0] == "ruled_out"


def test_a_mistake_in_a_later_document_is_named_by_its_line(ask, tmp_path):
    with pytest.raises(InputError, match=r"all\.yaml:(\d+): .*cpu") as caught:
        ask("deployment/web", {"kind": "Service"}, workload("Deployment", "web", spec("lots")))
    line = int(str(caught.value).split(":")[1])
    assert "lots" in (tmp_path / "all.yaml").read_text().splitlines()[line - 1]


def test_a_live_workload_is_judged_by_a_waiting_pod_or_else_by_its_template(site, ask):
    site.request("POST", f"{APPS}/deployments", workload("Deployment", "shop", spec()))
    job = {"apiVersion": "batch/v1", "kind": "Job", "name": "shop-migrate", "uid": "a"}
    owned = {"ownerReferences": [job | {"controller": True}]}
    site.add_pod("shop-migrate-1", spec("9"), labels={"app": "shop"}, **owned)
    assert ask("deployment/shop")[0] == "can_grow"
    failure = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
    site.request("PATCH", f"{APPS}/deployments/shop/status", {"status": {"conditions": [failure]}})
    assert ask("deployment/shop") == ("rejected", "It cannot be created: exceeded quota")
    site.add_pod("shop-1", spec("9"), labels={"app": "shop"})
    assert ask("deployment.apps/shop")[0] == "ruled_out"


def test_a_node_is_told_what_keeps_it_and_its_cost_goes_to_its_pods(site, ask, capsys):
    guarded, busy, cordoned, gone = site.nodes
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "a"}
    owned = {"ownerReferences": [owner | {"controller": True}]}
    site.create(
        "/apis/policy/v1/namespaces/default/poddisruptionbudgets", "db", spec={"selector": SELECTOR}
    )
    site.add_pod("db", spec(nodeName=guarded), None, labels={"app": "web", "team": "a"}, **owned)
    site.add_pod("large", spec("3", nodeName=busy), None, **owned)
    site.request("PATCH", f"/api/v1/nodes/{cordoned}", {"spec": {"unschedulable": True}})
    assert ask(f"node/{guarded}") == (
        "blocked",
        "Its drain is blocked by budget default/db (pod default/db)",
    )
    assert [ask(f"node/{e}")[0] for e in (busy, cordoned, "typo")] == [
        "busy",
        "cordoned",
        "unknown",
    ]

    cost(site.loaded, None, as_json=True)
    total = json.loads(capsys.readouterr().out)["total"]
    cost_by(site.loaded, None, "label:team", as_json=True)
    report, node = json.loads(capsys.readouterr().out), total["hourly"] / 4
    shares = {each["name"]: each["hourly"] for each in report["shares"]}
    assert shares == pytest.approx({None: node * 0.75, "a": node * 0.25})
    assert report["idle"] == pytest.approx(total["unrequested"]) == pytest.approx(3 * node)
    series = 'migscaler_share_hourly_cost_dollars{by="label:team",name="a"} '
    eventually(lambda: f"{series}{shares['a']}" in site.deployment.get("/metrics").text)

    site.client.delete("web", f"gce://demo/{ZONE}/{gone}")
    eventually(lambda: "Its VM was deleted by hand, at" in ask(f"node/{gone}")[1])
