"""The autoscaler as the chart would run it: with its flags, its files and only its permissions."""

import re
import subprocess

import pytest

from tests.support.autoscaler import autoscaler_command
from tests.support.chart import grant, mount, of_kind, render
from tests.support.programs import running

CRON = {"type": "cron"}


def flags_of(config, **autoscaler):
    objects = render({"config": config, "autoscaler": {"image": "any", **autoscaler}})
    return of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]["containers"][0]["args"]


def test_the_charts_autoscaler_scales_up_and_down(scene, tmp_path):
    scene.serve([{"name": "web"}], [{"mig": "web", "max": 3}], sections={})
    objects = render({"mode": "sidecar", "autoscaler": {"image": "any", "grpcTimeout": "15s"}})
    grant(scene.cluster, objects, tmp_path / "kubeconfig")
    flags = mount(objects, "cluster-autoscaler", tmp_path, scene.deployment.tls)
    flags = [each.replace("127.0.0.1:8088", scene.deployment.expander) for each in flags]
    file = tmp_path / "etc/autoscaler/config/cloud-config.yaml"
    file.write_text(file.read_text().replace("127.0.0.1:8086", scene.deployment.address))

    command = autoscaler_command(
        scene.binary, tmp_path / "kubeconfig", file, *flags, "--leader-elect"
    )
    with running(command, tmp_path / "autoscaler.log") as scene.autoscaler:
        scene.add_pod("one", {"cpu": "1"})
        assert scene.node_of("one").startswith("web-")
        scene.remove_pod("one")
        scene.until(lambda: scene.sizes("web") == [0])
    assert "forbidden" not in (tmp_path / "autoscaler.log").read_text()
    assert "expander: chose web" in scene.deployment.log


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"cluster": None},
        {"node_groups": [{"mig": "web", "max": 1, "signals": [CRON]}]},
        {"pools": {"ci": {"move_back": "1h"}}},
    ],
    ids=["labels", "no view", "signals", "pools"],
)
def test_the_autoscaler_accepts_each_flag(scene, config):
    flags = flags_of(config)
    # It parses in order, so it gets as far as --help only if all else is right.
    result = subprocess.run([scene.binary, *flags, "--help"], capture_output=True, text=True)
    output = result.stdout + result.stderr
    if "node_groups" in config and not re.search(r"(?m)^ +--enforce-node-group-min-size", output):
        pytest.skip(f"{scene.binary.name} is older than --enforce-node-group-min-size")
    assert "Usage of" in output
    assert "unknown flag" not in output
    assert "invalid argument" not in output


@pytest.mark.parametrize(
    "extra",
    [[], ["--balance-similar-node-groups", "--balancing-ignore-label=topology.gke.io/zone"]],
    ids=["by default", "by the user's own flags"],
)
def test_spot_is_balanced_over_zones_and_not_with_on_demand(scene, extra):
    migs = [{"name": f"web-{z}", "zone": f"us-central1-{z}", "spot": True} for z in "abc"]
    entries = [{"name_prefix": "web-", "max": 9}]
    scene.serve([*migs, {"name": "web-steady"}], entries, view={"label_nodes": True}, sections={})
    for number in range(6):
        scene.add_pod(f"pod-{number}", {"cpu": "1500m"})
    flags = flags_of({}, extraArgs=extra)
    of_the_pod = ("--cloud-config", "--grpc-expander")
    ours = [each for each in scene.printed_flags() if each.startswith(of_the_pod)]
    scene.start_autoscaler(*ours, *(each for each in flags if not each.startswith(of_the_pod)))
    for number in range(6):
        scene.node_of(f"pod-{number}")
    assert scene.sizes("web-a", "web-b", "web-c", "web-steady") == [2, 2, 2, 0]
