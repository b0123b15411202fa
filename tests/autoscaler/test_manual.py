"""The manual's main example does what the manual says, on MIGs that boot kubeadm."""

import re
from datetime import UTC, datetime

import yaml

from tests.support.fleets import REGION
from tests.support.programs import ROOT
from tests.support.server import migscaler

EXAMPLE = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
JOIN = """\
#!/bin/bash
echo 'KUBELET_EXTRA_ARGS=--node-labels=pool={pool}' > /etc/default/kubelet
kubeadm join cp:6443
"""
WEB, SPOT = ("web-a", "web-b", "web-c"), ("ci-spot-a", "ci-spot-b")


def mig(name, **keys):
    pool = name.partition("-")[0]
    return {
        "name": name,
        "zone": f"{REGION}-{name[-1] if '-' in name else 'a'}",
        "metadata": {"startup-script": JOIN.format(pool=pool)},
        "node": {"labels": {"pool": pool}},
        **keys,
    }


def set_morning(config, hours_from_now):
    hour = datetime.now(UTC).hour + hours_from_now
    (signal,) = config["pools"]["web"]["signals"]
    signal["metadata"] |= {"start": f"0 {hour % 24} * * *", "end": f"0 {(hour + 4) % 24} * * *"}


def test_web_over_three_zones_spot_ci_a_gpu_and_a_morning_floor(scene):
    config = yaml.safe_load(EXAMPLE[1])
    config["pools"]["ci"]["max"] = 3  # So that a few pods reach it.
    set_morning(config, 6)
    migs = [
        *map(mig, WEB),
        *(mig(name, spot=True, creation_error="ZONE_RESOURCE_POOL_EXHAUSTED") for name in SPOT),
        mig("ci-steady-a"),
        mig("gpu", machine_type="n1-standard-4", gpu_type="nvidia-tesla-t4"),
    ]
    scene.serve(
        migs, config["node_groups"], view=config["cluster"], sections={"pools": config["pools"]}
    )
    assert migscaler("check", "--config", scene.deployment.file).returncode == 0
    scene.start_autoscaler(*scene.printed_flags(), "--balance-similar-node-groups")
    scene.until(lambda: scene.sizes(*WEB) == [1, 1, 1])
    assert scene.sizes("gpu") == [0]

    for number in range(4):
        scene.add_pod(f"job-{number}", {"cpu": "1500m"}, nodeSelector={"pool": "ci"})
    scene.add_pod("train", {"cpu": "1", "nvidia.com/gpu": "1"})
    assert scene.node_of("train").startswith("gpu-")
    scene.until(lambda: scene.sizes(*SPOT, "ci-steady-a") == [0, 0, 3])

    set_morning(config, -1)
    scene.deployment.save(pools=config["pools"])
    scene.until(lambda: scene.sizes(*WEB) == [3, 3, 3])
    scene.pass_loops(5)
    assert scene.sizes(*(each["name"] for each in migs)) == [3, 3, 3, 0, 0, 3, 1]
