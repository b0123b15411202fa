"""The Helm chart: linted by helm, validated by kube-apiserver, and run."""

from datetime import UTC, datetime

import pytest
import yaml

from cloudprovider.tls import pki
from migscaler.config_loader import ConfigLoader
from tests.support.chart import NAMESPACE, create, helm, mount, of_kind, render
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for, gce_block
from tests.support.programs import eventually, free_port, running
from tests.support.server import MIGSCALER, Client, client_credentials

WORKLOAD = {
    "type": "kubernetes-workload",
    "metadata": {"podSelector": "a=b", "value": 2, "namespace": "default"},
}
LOAD = {
    "type": "load",
    "metadata": {
        "resource": "cpu",
        "value": 70,
        "metricProvider": {"type": "KubernetesMetricsServer"},
    },
}
SIGNALS = {"node_groups": [{"mig": "web", "max": 9, "signals": [WORKLOAD, LOAD]}, "0:1:db"]}
PROMETHEUS = {
    "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}},
    "podSelector": {"matchLabels": {"app.kubernetes.io/name": "prometheus"}},
}
AUTOSCALER = {"image": "cluster-autoscaler:test"}
VARIANTS = {
    "defaults": {},
    "everything": {
        "config": SIGNALS,
        "autoscaler": AUTOSCALER,
        "dryRun": True,
        "credentialsSecret": "key",
        "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
        "env": [{"name": "A", "value": "b"}],
        "volumes": [{"name": "extra", "emptyDir": {}}],
        "volumeMounts": [{"name": "extra", "mountPath": "/extra"}],
        "podAnnotations": {"a": "b"},
    },
    "sidecar": {"mode": "sidecar", "autoscaler": AUTOSCALER, "config": SIGNALS},
    "no view": {"config": {"cluster": None}, "autoscaler": AUTOSCALER},
    "own secrets": {"replicas": 1, "tls": {"serverSecret": "s", "clientSecret": "c"}},
}
ADD_ONS = ("cert-manager.io/v1", "monitoring.coreos.com/v1")


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("chart")) as started:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        started.request(
            "PATCH", f"/api/v1/namespaces/{NAMESPACE}", {"metadata": {"labels": labels}}
        )
        yield started


@pytest.mark.parametrize("values", VARIANTS.values(), ids=VARIANTS)
def test_helm_and_the_api_server_accept_it_under_the_restricted_standard(plane, values, tmp_path):
    lint = helm("lint", "--strict", values=values)
    assert lint.returncode == 0, lint.stdout
    objects = render(values)
    for item in objects:
        if item["apiVersion"] not in ADD_ONS:
            create(plane, item, dry_run=True)
    for deployment in of_kind(objects, "Deployment"):
        pod = deployment["spec"]["template"]
        metadata = {**pod["metadata"], "name": "pod", "namespace": NAMESPACE}
        create(
            plane, {**pod, "apiVersion": "v1", "kind": "Pod", "metadata": metadata}, dry_run=True
        )
        assert all(
            c["securityContext"]["readOnlyRootFilesystem"] for c in pod["spec"]["containers"]
        )
    (tmp_path / "c.yaml").write_text(of_kind(objects, "ConfigMap")[0]["data"]["config.yaml"])
    listen = ConfigLoader(tmp_path / "c.yaml").load(serving=True).config.server.listen
    assert listen.is_loopback == (values.get("mode") == "sidecar")


def test_the_server_runs_from_the_rendered_configuration(tmp_path):
    pki.write_set(tmp_path / "tls", datetime.now(UTC))
    with emulator_for([{"name": "web", "size": 2}]) as emulator:
        config = {"gce": gce_block(emulator), "node_groups": [{"mig": "web", "max": 1_000_000}]}
        arguments = mount(render({"config": config}), "migscaler", tmp_path, tmp_path / "tls")
        address = f"127.0.0.1:{free_port()}"
        file = tmp_path / "etc/migscaler/config/config.yaml"
        file.write_text(file.read_text().replace(":8088", f"127.0.0.1:{free_port()}"))
        loopback = [f"--listen={address}", f"--http-listen=127.0.0.1:{free_port()}"]
        with (
            running([*MIGSCALER, *arguments, *loopback], tmp_path / "log"),
            Client(address, client_credentials(tmp_path / "tls")) as client,
        ):
            eventually(client.answers, 60)
            assert (client.size("web"), client.groups()["web"].maxSize) == (2, 1_000_000)


def test_rbac_comes_only_with_the_signals_that_need_it():
    def rules(*signals):
        entry = {"mig": "a", "max": 1, "signals": list(signals)}
        objects = render({"config": {"cluster": None, "node_groups": [entry]}})
        roles = of_kind(objects, "Role") + of_kind(objects, "ClusterRole")
        assert of_kind(objects, "ServiceAccount")[0]["automountServiceAccountToken"] is bool(roles)
        return [(r["metadata"].get("namespace"), *r["rules"][0]["resources"]) for r in roles]

    prometheus = {"type": "load", "metadata": {"metricProvider": {"type": "Prometheus"}}}
    elsewhere = {"type": "load", "metadata": {"metricProvider": {"kubeconfig": "/other"}}}
    assert rules() == rules({"type": "cron"}, prometheus, elsewhere) == []
    assert rules(WORKLOAD, WORKLOAD) == [("default", "pods")]
    assert rules({**WORKLOAD, "metadata": {"namespace": "*"}}) == [(None, "pods")]
    assert rules(LOAD) == [(None, "nodes")]


def test_only_the_autoscaler_reaches_the_grpc_ports_of_two_replicas():
    objects = render({"autoscaler": AUTOSCALER})
    autoscaler, server = (each["spec"] for each in of_kind(objects, "Deployment"))
    (policy,), (budget,) = (
        of_kind(objects, "NetworkPolicy"),
        of_kind(objects, "PodDisruptionBudget"),
    )
    assert policy["spec"]["podSelector"] == budget["spec"]["selector"] == server["selector"]
    assert policy["spec"]["ingress"] == [
        {"ports": [{"port": 8087}], "from": [PROMETHEUS]},
        {
            "ports": [{"port": 8086}, {"port": 8088}],
            "from": [{"podSelector": autoscaler["selector"]}],
        },
    ]
    assert server["replicas"] == 2


@pytest.mark.parametrize("mode", ["deployment", "sidecar"])
@pytest.mark.parametrize("policy", [{}, {"httpPeers": []}])
def test_no_port_is_open_to_every_pod(mode, policy):
    objects = render({"mode": mode, "autoscaler": AUTOSCALER, "networkPolicy": policy})
    rules = of_kind(objects, "NetworkPolicy")[0]["spec"]["ingress"] or []
    assert all(rule["from"] for rule in rules)
    assert any({"port": 8087} in rule["ports"] for rule in rules) is not bool(policy)


@pytest.mark.parametrize("mode", ["deployment", "sidecar"])
def test_the_servers_pod_has_what_it_needs_on_a_k3s_server(mode):
    deployment = of_kind(render({"mode": mode, "autoscaler": AUTOSCALER}), "Deployment")[-1]
    pod = deployment["spec"]["template"]["spec"]
    assert {"key": "CriticalAddonsOnly", "operator": "Exists"} in pod["tolerations"]
    assert pod["hostAliases"][0]["hostnames"] == ["metadata.google.internal"]
    mounts = pod["containers"][-1]["volumeMounts"]
    assert [each["mountPath"] for each in mounts if not each.get("readOnly")] == ["/tmp"]


def test_a_replica_that_never_got_ready_does_not_block_a_drain(plane):
    objects = render({})
    create(plane, *of_kind(objects, "PodDisruptionBudget"), dry_run=False)
    pod = of_kind(objects, "Deployment")[0]["spec"]["template"]
    metadata = {**pod["metadata"], "name": "unready", "namespace": NAMESPACE}
    create(plane, {**pod, "apiVersion": "v1", "kind": "Pod", "metadata": metadata}, dry_run=False)
    path = f"/api/v1/namespaces/{NAMESPACE}/pods/unready"
    plane.request("PATCH", f"{path}/status", {"status": {"phase": "Running"}})
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "unready"}}
    assert plane.request("POST", f"{path}/eviction", eviction)["status"] == "Success"
    budget = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets/migscaler"
    plane.request("DELETE", budget)


def test_a_new_grpc_timeout_reaches_the_autoscaler_and_restarts_it():
    old, new = (render({"autoscaler": {**AUTOSCALER, "grpcTimeout": t}}) for t in ("", "15s"))
    cloud_config = yaml.safe_load(of_kind(new, "ConfigMap")[1]["data"]["cloud-config.yaml"])
    assert cloud_config["grpc_timeout"] == "15s"
    pairs = zip(of_kind(old, "Deployment"), of_kind(new, "Deployment"), strict=True)
    assert [a["metadata"]["name"] for a, b in pairs if a != b] == ["migscaler-autoscaler"]


@pytest.mark.parametrize("mode", ["deployment", "sidecar"])
@pytest.mark.parametrize("view", [None, {"label_nodes": False}, {"namespace": "other"}])
def test_a_change_to_the_view_replaces_the_servers_pods(mode, view):
    def annotations(config):
        objects = render({"mode": mode, "autoscaler": AUTOSCALER, "config": config})
        return of_kind(objects, "Deployment")[-1]["spec"]["template"]["metadata"]["annotations"]

    assert annotations({"cluster": view}) != annotations({}) == annotations(SIGNALS)


def test_the_notes_tell_your_own_autoscaler_about_signals_and_the_network_policy(plane):
    words = ("install", "x", "--dry-run=client", f"--kubeconfig={plane.kubeconfig}")
    notes = helm(*words, values={"config": SIGNALS}).stdout.partition("NOTES:")[2]
    assert "--enforce-node-group-min-size" in notes
    assert "--balancing-label=migscaler/balancing" in notes
    assert '{"app":"cluster-autoscaler"}' in notes


def test_no_certificate_outlives_the_ca_and_the_servers_has_the_autoscalers_address():
    objects = render({})
    ca, server, client = (each["spec"] for each in of_kind(objects, "Certificate"))
    assert max(int(each["duration"][:-1]) for each in (server, client)) <= int(
        ca["renewBefore"][:-1]
    )
    cloud_config = yaml.safe_load(of_kind(objects, "ConfigMap")[1]["data"]["cloud-config.yaml"])
    assert cloud_config["address"].removesuffix(":8086") in server["dnsNames"]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ({"mode": "sidecar"}, "needs autoscaler.image"),
        ({"mode": "daemon"}, "deployment or sidecar"),
        ({"networkPolicy": {"autoscalerPeers": []}}, "would admit everyone"),
        ({"config": {"server": {"insecure": True}}}, "the chart writes it"),
        ({"tls": {"serverSecret": "s"}, "autoscaler": AUTOSCALER}, "needs tls.clientSecret"),
        ({"tls": {"allowedClients": ["grpcurl"]}}, "must keep cluster-autoscaler"),
        ({"image": ""}, "build one from the Dockerfile"),
        ({"config": {"cluster": {"delete_stale_nodes": "false"}}}, "delete_stale_nodes"),
        ({"config": {"cluster": "false"}}, "cluster"),
        ({"dry_run": True}, "dry_run"),
        ({"autoscaler": {"args": []}}, "args"),
        ({"nodeSelector": {"node-role.kubernetes.io/control-plane": True}}, "nodeSelector"),
    ],
)
def test_values_that_cannot_work_are_refused(values, text):
    assert text in helm("template", "x", values=values).stderr
