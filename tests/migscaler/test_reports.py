"""The commands that print what the server would see: groups, template and prices."""

import json
import subprocess
import sys

import pytest
import yaml

from providers.gce.emulator import Fault
from providers.gce.prices.files import load_rates
from tests.support.fleets import emulator_for
from tests.support.programs import free_port
from tests.support.server import Deployment, migscaler

ALWAYS = [
    {"type": "cron", "metadata": {"timezone": "UTC", "start": a, "end": b, "desiredReplicas": 3}}
    for a, b in [("0 0 * * *", "0 13 * * *"), ("0 12 * * *", "0 1 * * *")]
]


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    migs = [
        {"name": "web", "size": 2, "machine_type": "n2-standard-4", "spot": True},
        {"name": "twin", "autoscaler": True},
        {"name": "twin", "zone": "us-central1-b"},
    ]
    template = {"kube_reserved": {"memory": "1Gi"}, "taints": ["a=b:NoSchedule"]}
    entries = [
        {"mig": "web", "min": 1, "max": 9, "template": template, "signals": ALWAYS},
        {"name_prefix": "t", "max": 4, "price": 0.5},
    ]
    with emulator_for(migs) as emulator:
        directory = tmp_path_factory.mktemp("reports")
        yield Deployment(directory, emulator, entries, prices={"api_endpoint": emulator.url})


def run(deployment, *words):
    return migscaler(*words, "--config", deployment.file)


def test_groups_shows_the_minimum_in_force_and_each_groups_entry(deployment):
    line = deployment.file.read_text().splitlines().index("- mig: web") + 1
    twin, web, _ = json.loads(run(deployment, "groups", "-o", "json").stdout)
    assert (web["size"], web["min"], web["min_in_force"]) == (2, 1, 3)
    assert web["entry_at"] == f"{deployment.file}:{line}"
    assert (twin["hourly"], len(twin["trouble"])) == (0.5, 1)
    row = run(deployment, "groups").stdout.splitlines()[2]
    expected = f"web us-central1-a 2 1 9 3 n2-standard-4 (spot) 0.0976 config.yaml:{line} read 0 -"
    assert row.split() == expected.split()


def test_groups_shows_a_pools_silent_signal_on_its_groups_alone(deployment, tmp_path):
    etcd = {"endpoints": f"127.0.0.1:{free_port()}", "watchKey": "jobs", "value": "1"}
    pools = {"p": {"signals": [{"type": "etcd", "metadata": etcd}]}}
    twin = "projects/demo/zones/us-central1-b/instanceGroups/twin"
    entries = [{"mig": "web", "max": 9, "pool": "p"}, {"mig": twin, "max": 1}]
    pooled = Deployment(tmp_path, deployment.emulator, entries, pools=pools)
    groups = json.loads(run(pooled, "groups", "-o", "json").stdout)
    troubles = {each["name"]: [text[:11] for text in each["trouble"]] for each in groups}
    assert troubles == {"web": ["signal etcd"], "twin": []}


def test_template_prints_a_node_and_explains_its_sums(deployment):
    node = yaml.safe_load(run(deployment, "template", "web").stdout)
    assert node["spec"]["taints"] == [{"key": "a", "value": "b", "effect": "NoSchedule"}]
    rows = [
        each.split() for each in run(deployment, "template", "web", "--explain").stdout.splitlines()
    ]
    terms = [
        int(row[1].removesuffix("Mi"))
        for row in rows
        if row[0] == "memory" and row[1].endswith("Mi")
    ]
    assert (terms[0], -1024 in terms) == (16384, True)
    assert node["status"]["allocatable"]["memory"] == f"{sum(terms)}Mi"


@pytest.mark.parametrize(
    ("name", "status", "text"),
    [
        ("twin", 2, "demo/us-central1-b/twin"),
        ("twni", 2, "did you mean demo/us-central1-a/twin or demo/us-central1-b/twin?"),
        ("wbe", 2, "did you mean web?"),
        ("us-central1-b/twin", 0, ""),
    ],
)
def test_template_finds_its_group_or_says_how(deployment, name, status, text):
    result = run(deployment, "template", name)
    assert result.returncode == status
    assert text in result.stderr


def test_prices_show_gives_the_parts_and_their_date(deployment):
    twin, web, _ = json.loads(run(deployment, "prices", "show", "-o", "json").stdout)
    assert [part["name"] for part in web["parts"]] == ["vCPUs", "memory", "pd-standard"]
    assert web["hourly"] == pytest.approx(4 * 0.01499 + 16 * 0.00201 + 100 * 0.04 / 730)
    assert (web["date"], twin["hourly"], twin["overridden"]) == ("2026-07-30", 0.5, True)
    assert "set by `price`" in run(deployment, "prices", "show").stdout


def test_prices_update_writes_a_file_and_a_failed_one_leaves_it_alone(deployment, tmp_path):
    file = tmp_path / "prices.yaml"
    result = run(deployment, "prices", "update", "--out", file)
    assert (result.returncode, "SKUs not understood" in result.stdout) == (0, True)
    assert "SKUs" in result.stderr
    assert str(load_rates(file).date) > "2026-07-30"
    written = file.read_bytes()
    deployment.emulator.add_fault(Fault("truncate", "skus.list"))
    assert run(deployment, "prices", "update", "--out", file).returncode == 1
    assert file.read_bytes() == written


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["certs", "tls"], ["schema"]])
def test_light_commands_do_not_import_googles_client(words, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "migscaler", *words]
    imports = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    assert "migscaler.cli" in imports
    assert "google.cloud" not in imports
    assert "google.auth" not in imports
