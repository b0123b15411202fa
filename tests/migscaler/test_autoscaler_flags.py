"""`migscaler autoscaler-flags`. No emulator runs here, since it needs no cloud."""

import os

import pytest
import yaml

from tests.support.server import migscaler

ALWAYS = ["--cloud-provider=externalgrpc", "--expander=price"]
BY_COMPARING = "--balancing-ignore-label=topology.gke.io/zone"
OUTDATED = "--balancing-ignore-label=migscaler/outdated"
REPLACING = ["--enforce-node-group-min-size=true", "--scale-down-delay-type-local=true"]
CRON = {
    "type": "cron",
    "metadata": {"timezone": "UTC", "start": "0 8 * * *", "end": "0 9 * * *", "desiredReplicas": 3},
}


@pytest.fixture
def run(tmp_path):
    def run(config, *words, **options):
        file = tmp_path / "config.yaml"
        file.write_text(yaml.safe_dump({"node_groups": [{"mig": "web", "max": 3}], **config}))
        return migscaler("autoscaler-flags", "--config", file, *words, **options)

    return run


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        ({}, [BY_COMPARING, "--node-info-cache-expire-time=1h"]),
        ({"cluster": {}}, [*REPLACING, BY_COMPARING, OUTDATED, "--node-info-cache-expire-time=0s"]),
        (
            {"cluster": {"label_nodes": True}},
            [
                *REPLACING,
                "--balancing-label=migscaler/balancing",
                "--node-info-cache-expire-time=0s",
            ],
        ),
        (
            {"node_groups": [{"mig": "a", "max": 3}, {"mig": "b", "max": 3, "signals": [CRON]}]},
            [
                "--enforce-node-group-min-size=true",
                BY_COMPARING,
                "--node-info-cache-expire-time=1h",
            ],
        ),
    ],
    ids=["plain", "view", "labels", "signals"],
)
def test_it_prints_one_flag_a_line_and_nothing_else(run, config, flags):
    result = run(config)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [*ALWAYS, *flags]


def test_explain_puts_a_comment_above_each_flag_and_warns_of_mixing_spot(run):
    blocks = [each.splitlines() for each in run({}, "--explain").stdout.split("\n\n")]
    assert [each[-1] for each in blocks] == run({}).stdout.split()
    assert all(each[:-1] and all(line.startswith("# ") for line in each[:-1]) for each in blocks)
    reasons = {each[-1]: " ".join(line[2:] for line in each[:-1]) for each in blocks}
    assert "Spot is balanced with on-demand" in reasons[BY_COMPARING]


def test_a_mistake_prints_no_flags(run):
    result = run({"cluster": {"label_node": True}})
    assert (result.returncode, result.stdout) == (2, "")
    assert "label_nodes" in result.stderr


def test_it_loads_neither_googles_client_nor_kubernetes(run):
    result = run({"cluster": {}}, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "migscaler.commands.autoscaler_flags" in result.stderr
    assert [name for name in ("google.cloud", "lightkube") if name in result.stderr] == []
