"""The autoscaler as the chart would run it: with its flags, its files and only its permissions."""

import re
import subprocess

import pytest

from tests.support.autoscaler import autoscaler_command
from tests.support.chart import grant, mount, of_kind, render
from tests.support.programs import running

CRON = {"type": "cron"}


def test_the_charts_autoscaler_scales_up_and_down(scene, tmp_path):
    scene.serve([{"name": "web"}], [{"mig": "web", "max": 3}])
    objects = render({"mode": "sidecar", "autoscaler": {"image": "any", "grpcTimeout": "15s"}})
    grant(scene.cluster, objects, tmp_path / "kubeconfig")
    flags = mount(objects, "cluster-autoscaler", tmp_path, scene.deployment.tls)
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


@pytest.mark.parametrize(
    "config",
    [{}, {"cluster": None}, {"node_groups": [{"mig": "web", "max": 1, "signals": [CRON]}]}],
    ids=["labels", "no view", "signals"],
)
def test_the_autoscaler_accepts_each_flag(scene, config):
    objects = render({"config": config, "autoscaler": {"image": "any"}})
    flags = of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]["containers"][0]["args"]
    # It parses in order, so it gets as far as --help only if all else is right.
    result = subprocess.run([scene.binary, *flags, "--help"], capture_output=True, text=True)
    output = result.stdout + result.stderr
    if "node_groups" in config and not re.search(r"(?m)^ +--enforce-node-group-min-size", output):
        pytest.skip(f"{scene.binary.name} is older than --enforce-node-group-min-size")
    assert "Usage of" in output
    assert "unknown flag" not in output
    assert "invalid argument" not in output
