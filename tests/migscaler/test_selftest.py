"""`migscaler selftest` as people run it."""

import json
import re
import signal
import subprocess
from unittest import mock

import pytest
import requests
import yaml

from migscaler.commands.emulate import emulating
from tests.support.commands import in_process
from tests.support.fleets import emulator_for, gce_block
from tests.support.programs import eventually
from tests.support.selftest import selftesting
from tests.support.server import MIGSCALER, migscaler

PRIVATE = {"project": "acme-prod", "zone": "europe-north1-b"}
MIGS = [
    {"name": "payroll", "size": 1, "metadata": {"user-data": "hunter2"}},
    {"name": "zebra", "zone": "europe-north1-c"},
]


@pytest.fixture
def configure(tmp_path):
    def write(emulator, pattern=".*"):
        gce = gce_block(emulator, project="acme-prod", locations=["europe-north1"])
        config = {"gce": gce, "node_groups": [{"name_regex": pattern, "max": 3}]}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        return "selftest", "--config", tmp_path / "config.yaml"

    return write


def run(site, *arguments):
    with (
        mock.patch("migscaler.commands.selftest.Clock", return_value=site.clock),
        mock.patch("signal.signal"),
    ):
        return in_process(*arguments)


def test_without_yes_it_prints_its_plan_and_asks_for_no_change(configure):
    with selftesting(MIGS, **PRIVATE) as site:
        result = run(site, *configure(site.cloud), "--group", "zebra")
        assert (result.returncode, [*site.cloud.reasons]) == (0, [])
    for text in ("acme-prod", "in europe-north1-c", "at most $0.01", "instanceTemplates.create"):
        assert text in result.stdout


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"behaviour": {"repeated_request": "noop"}}, 0, r"differs .* It got a new operation"),
        ({"behaviour": {"skipping_lowers_size": True}}, 1, r"RULE 1 AT RISK .* The size fell"),
        ({"stock_outs": [{"series": "e2"}]}, 2, "did not finish"),
    ],
)
def test_it_exits_1_only_if_a_rule_is_at_risk(settings, status, words, configure):
    with selftesting(MIGS, **PRIVATE, **settings) as site:
        result = run(site, *configure(site.cloud), "--yes")
        assert site.is_clean
    assert result.returncode == status
    assert re.search(words, result.stdout)
    assert re.search(r"^0:\d\d  Adding a VM by name$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize("flags", [["--yes"], ["--clean", "--yes"]])
@pytest.mark.parametrize(
    "settings",
    [
        {"denied_permissions": ["compute.instanceGroupManagers.list"]},
        {"denied_permissions": ["compute.instanceTemplates.get", "compute.instanceTemplates.list"]},
    ],
)
def test_what_cannot_be_read_is_an_error_and_no_risk(flags, settings, configure):
    with selftesting(MIGS, **PRIVATE, **settings) as site:
        result = run(site, *configure(site.cloud), *flags)
        assert site.is_clean
    assert (result.returncode, result.stderr[:7]) == (2, "error: ")


@pytest.mark.parametrize("settings", [{}, {"stock_outs": [{"series": "e2"}]}])
def test_the_report_names_nothing_and_the_emulator_takes_it(settings, configure, tmp_path):
    with selftesting(MIGS, behaviour={"visibility": "done"}, **PRIVATE, **settings) as site:
        result = run(site, *configure(site.cloud), "--yes", "-o", "json")
    assert "acme-prod" in result.stderr
    assert not re.search(
        r"acme|europe|payroll|zebra|hunter2|selftest-|\d+\.\d+\.\d+\.", result.stdout
    )
    assert json.loads(result.stdout)["finished"] == (not settings)
    keys = {"name", "assumed", "seen", "result", "rule"}
    assert all(each.keys() == keys for each in json.loads(result.stdout)["checks"])
    (tmp_path / "report.json").write_text(result.stdout)
    with emulating(None, report=tmp_path / "report.json") as (emulator, _):
        taken = requests.get(f"{emulator.url}/emulator/state", timeout=9).json()["settings"]
    assert (taken["visibility"], taken["mig_insert_time"]) == ("done", pytest.approx(2, abs=0.6))


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ('{"version": 2, "switches": {}, "delays": {}}', "needs a later migscaler"),
        ('{"version": 1, "switches": {"visibilty": "done"}, "delays": {}}', "did you mean"),
        ("0:00  Trying the permissions", "report.json"),
    ],
)
def test_a_wrong_report_is_refused_with_its_place(text, cure, tmp_path):
    (tmp_path / "report.json").write_text(text)
    with mock.patch("signal.signal"):
        result = in_process("emulate", "--port", 0, "--report", tmp_path / "report.json")
    assert result.returncode == 2
    assert cure in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_real_signal_leaves_nothing_that_clean_does_not_remove(number, configure):
    times = {"template_time": 0, "mig_insert_time": 0, "mig_delete_time": 0, "boot_time": 600}
    with emulator_for(MIGS, **PRIVATE, **times) as cloud:
        words, before = configure(cloud), (cloud.migs(), cloud.templates())
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*MIGSCALER, *words, "--yes"], **pipes) as process:
            eventually(lambda: len(cloud.changes) == 3, timeout=90)
            if number == signal.SIGHUP:  # The terminal has gone.
                process.stderr.close()
                process.stdout.close()
            process.send_signal(number)
            process.wait(90)
        if number == signal.SIGKILL:
            assert "the MIG acme-prod/" in migscaler(*words, "--clean", check=True).stdout
            assert len(cloud.changes) == 3
            migscaler(*words, "--clean", "--yes", check=True)
        else:
            assert process.returncode == 2
        assert (cloud.migs(), cloud.templates()) == before
