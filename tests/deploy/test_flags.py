"""The flags that the chart gives the autoscaler."""

import pytest

from migscaler.commands.autoscaler_flags import flags_for
from migscaler.config_loader import ConfigLoader
from tests.support.chart import of_kind, render

OF_THE_POD = ["--cloud-config=/etc/autoscaler/config/cloud-config.yaml", "--namespace=kube-system"]
BALANCE = "--balance-similar-node-groups=true"
CA = "--grpc-expander-cert=/etc/autoscaler/tls/ca.crt"
BY_LABEL = "--balancing-label=migscaler/balancing"
WORKLOAD = {"type": "kubernetes-workload", "metadata": {"podSelector": "a=b", "value": 2}}
SIGNALS = ["0:1:db", {"mig": "web", "max": 9, "signals": [WORKLOAD]}]


def rendered(config=None, mode="deployment", dry_run=False, **autoscaler):
    values = {"mode": mode, "config": config or {}, "autoscaler": {"image": "any", **autoscaler}}
    objects = render(values | {"dryRun": dry_run})
    pod = of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]
    return pod["containers"][0]["args"], of_kind(objects, "ConfigMap")[0]["data"]["config.yaml"]


@pytest.mark.parametrize(
    ("mode", "dry_run"), [("deployment", False), ("sidecar", False), ("deployment", True)]
)
@pytest.mark.parametrize(
    ("config", "has_view", "balances"),
    [
        ({}, True, True),
        ({"node_groups": SIGNALS}, True, True),
        ({"node_groups": [{"mig": "web", "max": 9, "signals": []}]}, True, True),
        ({"pools": {"ci": None, "web": {"min": 0, "max": 9}}}, True, True),
        ({"pools": {"ci": {"min": 2}}}, True, True),
        ({"pools": {"ci": {"signals": [WORKLOAD]}}}, True, True),
        ({"pools": {"ci": {"move_back": "30m"}}}, True, True),
        ({"cluster": {"kubeconfig": "/own", "delete_stale_nodes": True}}, True, True),
        ({"cluster": {"label_nodes": False}}, True, False),
        ({"cluster": {"label_nodes": None, "delete_stale_nodes": None}}, True, False),
        ({"cluster": None}, False, False),
        ({"cluster": None, "node_groups": SIGNALS}, False, False),
    ],
)
def test_they_are_the_commands_and_balance_only_by_our_label(
    config, has_view, balances, mode, dry_run, tmp_path, monkeypatch
):
    flags, text = rendered(config, mode, dry_run)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    (tmp_path / "config.yaml").write_text(text)
    loaded = ConfigLoader(tmp_path / "config.yaml").load().config
    assert (loaded.cluster is not None) == has_view
    needed = [*map(str, flags_for(loaded, dry_run=dry_run)), *OF_THE_POD, *[BALANCE] * balances]
    host = "127.0.0.1" if mode == "sidecar" else "migscaler.kube-system.svc"
    in_the_pod = {
        "--grpc-expander-url=127.0.0.1:8088": f"--grpc-expander-url={host}:8088",
        f"--grpc-expander-cert={loaded.server.tls.cacert}": CA,
    }
    assert sorted(flags) == sorted(in_the_pod.get(each, each) for each in needed)


def test_without_the_expander_nothing_listens_for_it_and_prices_choose():
    text = str(render({"expander": False, "autoscaler": {"image": "any"}}))
    assert "'--expander=price'" in text
    assert "8088" not in text


@pytest.mark.parametrize(("tag", "count"), [("v1.25.3", 0), ("v1.29.0", 1), ("v1.30.0", 2)])
def test_an_older_autoscaler_gets_no_flag_that_it_lacks(tag, count):
    flags = rendered(image=f"example.com:5000/autoscaler:{tag}")[0]
    assert sum("enforce" in each or "type-local" in each for each in flags) == count


def test_balancing_can_be_turned_off():
    assert set(rendered()[0]) ^ set(rendered(balanceZones=False)[0]) == {BALANCE}


@pytest.mark.parametrize(
    ("extra", "dropped"),
    [
        (["--v=4"], set()),
        (["--expander=priority,least-waste"], {"--expander=grpc,price"}),
        (["--expander", "random"], {"--expander=grpc,price"}),
        (["--cluster-name", "expander"], set()),
        (["--node_info_cache_expire_time=5m"], {"--node-info-cache-expire-time=0s"}),
        (["--balance-similar-node-groups=false"], {BALANCE}),
        (["--balance-similar-node-groups"], {BALANCE}),
        (["--balancing-label=pool"], {BY_LABEL, BALANCE}),
    ],
)
def test_an_extra_argument_replaces_only_what_it_names(extra, dropped):
    kept = [each for each in rendered()[0] if each not in dropped]
    assert rendered(extraArgs=extra)[0] == [*kept, *extra]


@pytest.mark.parametrize(
    ("label_nodes", "ours"),
    [(True, ["migscaler/group", "migscaler/balancing", "migscaler/outdated"]), (False, [])],
)
def test_balancing_by_comparison_is_neither_overridden_nor_broken_by_our_labels(label_nodes, ours):
    extra = ["--balance-similar-node-groups", "--balancing-ignore-label=rack"]
    flags, _ = rendered({"cluster": {"label_nodes": label_nodes}}, extraArgs=extra)
    ignored = [f"--balancing-ignore-label={each}" for each in ours]
    assert [each for each in flags if each.startswith("--balanc")] == [*ignored, *extra]
