"""`migscaler demo`, driven by real grpcurl, and the same from an installed wheel."""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests
from hatchling.builders.wheel import WheelBuilder

from cloudprovider.tls import pki
from tests.support.demo import demo, paste
from tests.support.programs import ROOT
from tests.support.server import SERVICE, migscaler


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    with demo(tmp_path_factory.mktemp("demo")) as output:
        yield output


@pytest.fixture
def lines(guide):
    return re.findall(r"^  (grpcurl .*)$", guide, re.MULTILINE)


def test_the_autoscalers_flags_are_those_for_its_configuration(guide):
    config = Path(re.search(r"\S+/config\.yaml$", guide, re.MULTILINE)[0])
    needed = migscaler("autoscaler-flags", "--config", config).stdout.split()
    printed = re.search(r"^  (--.*)$", guide, re.MULTILINE)[1].split()
    assert printed == [*needed, f"--cloud-config={config.parent / pki.CLOUD_CONFIG}"]


def test_the_printed_lines_work_as_pasted(lines):
    results = [paste(line) for line in lines]
    assert [result.stderr for result in results] == [""] * 5
    groups, template, grown, nodes, deleted = (json.loads(result.stdout) for result in results)
    names = [group["id"].rpartition("/")[2] for group in groups["nodeGroups"]]
    assert names == ["arm", "general", "gpu", "spot"]
    assert template["nodeInfo"]["status"]["capacity"]["nvidia.com/gpu"] == {"string": "1"}
    assert grown == deleted == {}
    assert len(nodes["instances"]) == 2


def test_cost_shows_a_saving_on_the_best_machines(guide):
    (line,) = re.findall(r"^  \S*migscaler (cost .*)$", guide, re.MULTILINE)
    report = json.loads(migscaler(*shlex.split(line), "-o", "json", check=True).stdout)
    (general,) = (each for each in report["groups"] if each["name"] == "general")
    assert 0 < general["on_best_machines"] < general["hourly"] * 0.8


def test_reflection_describes_every_method(lines):
    prefix = lines[0].rpartition(" ")[0]
    assert "grpc.health.v1.Health" in paste(f"{prefix} list").stdout
    listed = paste(f"{prefix} list {SERVICE.full_name}").stdout.split()
    assert sorted(listed) == sorted(method.full_name for method in SERVICE.methods)


def test_a_client_without_a_certificate_from_the_ca_is_refused(lines, tmp_path):
    pki.write_set(tmp_path, datetime.now(UTC))
    words = shlex.split(lines[0])
    trusting, target = words[:3], ["-connect-timeout", "3", *words[-2:]]
    own_pair = words[3:7]
    foreign_pair = ["-cert", f"{tmp_path}/client.crt", "-key", f"{tmp_path}/client.key"]
    assert paste(shlex.join([*trusting, *own_pair, *target])).returncode == 0
    for command in (trusting, [*trusting, *foreign_pair], ["grpcurl", "-plaintext"]):
        result = paste(shlex.join([*command, *target]))
        assert result.returncode != 0
        assert result.stdout == ""


def test_the_wheel_holds_all_that_the_demo_needs(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    path = f"{tmp_path / 'site'}{os.pathsep}{os.environ['PYTHONPATH']}"
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": path}}
    where = "import cloudprovider as c, migscaler as m, providers as p; print(c, m, p)"
    assert str(ROOT) not in subprocess.check_output(
        [sys.executable, "-c", where], text=True, **options
    )
    with demo(tmp_path, **options) as output:
        assert "ready, with 4 node groups" in output
        (address,) = re.findall(r"Status page: (\S+)", output)
        assert "Pools and groups" in requests.get(address, timeout=10).text
