"""`migscaler check`: each finding comes with its cure, and nothing is changed."""

import json
import os
import re
import shlex

import pytest
import yaml

from providers.gce.emulator import Fault
from tests.support.fleets import emulator_for
from tests.support.programs import ROOT, free_port
from tests.support.server import Deployment, migscaler

FORBIDDEN = {"status": 403, "reason": "forbidden"}
CRON = {"timezone": "UTC", "start": "0 9 * * *", "end": "0 17 * * *", "desiredReplicas": 2}


def check(deployment):
    result = migscaler("check", "--config", deployment.file, "-o", "json")
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    assert deployment.emulator.changes == []
    found = [each for each in report["findings"] if each["level"] != "ok"]
    assert all(each["cure"] for each in found)
    return report["ok"], [
        " | ".join(map(each.get, ("level", "subject", "text", "cure"))) for each in found
    ]


def one(found, *parts):
    assert len([each for each in found if all(part in each for part in parts)]) == 1, (parts, found)


def test_a_cron_window_that_keda_reads_otherwise_is_a_warning(tmp_path):
    signals = [{"type": "cron", "metadata": {**CRON, "end": "0 17 * * 1-5"}}]
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 5, "signals": signals}])
        passed, found = check(deployment)
    assert passed
    one(found, "warning", "node_groups[0].signals[0]", "when KEDA's would be shut")


def test_a_sound_installation_passes(tmp_path):
    entries = [{"name_prefix": "w", "max": 5, "signals": [{"type": "cron", "metadata": CRON}]}]
    with emulator_for([{"name": "web", "size": 1}]) as emulator:
        result = migscaler("check", "--config", Deployment(tmp_path, emulator, entries).file)
    assert (result.returncode, result.stderr) == (0, "")
    for line in (
        "ok       server certificate: is for 127.0.0.1, localhost",
        "cloud-config.yaml will connect to 127.0.0.1",
        "ok       demo: may use compute.zoneOperations.get",
        "ok       demo: may use compute.instanceGroupManagers.update",
        "ok       name_prefix=w: selects web (us-central1-a)",
        "ok       demo/us-central1-a/web: e2-standard-2: 2 CPUs and 7.6 GiB for pods, 0.0725 USD",
        "ok       name_prefix=w: signal cron",
        "Failures: 0. Warnings: 0.",
    ):
        assert line in result.stdout
    role = yaml.safe_load((ROOT / "deploy/iam-role.yaml").read_text())
    named = set(re.findall(r"compute\.\w+\.\w+", result.stdout))
    assert len(named) == 10
    assert named <= set(role["includedPermissions"])


def test_every_trouble_is_found_in_one_run(tmp_path):
    migs = [
        {"name": "fought", "autoscaler": True, "size": 3},
        {"name": "even", "region": "us-central1"},
        {"name": "blind"},
        {"name": "short", "creation_error": "QUOTA_EXCEEDED"},
        {"name": "odd", "metadata": {"kube-env": "AUTOSCALER_ENV_VARS: node_taints=hunter2"}},
        {"name": "workers-1"},
    ]
    etcd = {"endpoints": f"127.0.0.1:{free_port()}", "watchKey": "jobs", "value": 1}
    entries = [
        {"name_regex": "[a-s].*", "max": 2},
        {"name_prefix": "wokrers-", "max": 2},
        {"mig": "absent", "max": 2, "signals": [{"type": "etcd", "metadata": etcd}]},
    ]
    with emulator_for(migs) as emulator:
        emulator.resize("short", 2)
        emulator.add_fault(Fault("status", "instanceTemplates.get", mig="blind", **FORBIDDEN))
        emulator.add_fault(Fault("status", "machineTypes.get", **FORBIDDEN))
        passed, found = check(Deployment(tmp_path, emulator, entries))
    assert not passed
    one(found, "failure", "compute.machineTypes.get", "gcloud projects add-iam-policy-binding demo")
    one(found, "failure", "blind", "cannot read its instance template")
    one(found, "failure", "mig=absent |", "gcloud compute instance-groups managed list")
    one(found, "failure", "mig=absent: signal etcd")
    one(found, "warning", "name_prefix=wokrers-", "Near misses: workers-1")
    one(found, "warning", "stop-autoscaling fought --project demo --zone us-central1-a")
    one(found, "warning", "fought", "its size 3 is outside 0 to 2")
    one(found, "warning", "update even", "--instance-redistribution-type=NONE")
    one(found, "warning", "2 of its VMs cannot be created (QUOTA_EXCEEDED)", "list-errors short")
    one(found, "warning", "/odd", "Correct it in the instance metadata")
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (FORBIDDEN, "add-iam-policy-binding"),
        ({"status": 403, "reason": "insufficientPermissions"}, "--scopes=cloud-platform"),
        ({"status": 403, "reason": "SERVICE_DISABLED"}, "services enable compute.googleapis.com"),
        ({"status": 403, "reason": "BILLING_DISABLED"}, "gcloud billing projects link"),
    ],
)
def test_no_access_is_a_failure_and_not_an_empty_fleet(tmp_path, fault, cure):
    with emulator_for([{"name": "web"}]) as emulator:
        emulator.add_fault(Fault("status", **fault))
        deployment = Deployment(tmp_path, emulator, [{"name_prefix": "w", "max": 1}])
        passed, found = check(deployment)
        groups = migscaler("groups", "--config", deployment.file)
    assert not passed
    one(found, "cannot list MIGs", cure)
    assert (groups.returncode, groups.stdout) == (1, "")


def test_a_bad_file_is_reported_as_findings_too(tmp_path):
    with emulator_for([]) as emulator:
        passed, found = check(Deployment(tmp_path, emulator, [{"mig": "a", "max": "x", "mni": 1}]))
    assert (passed, len(found)) == (False, 2)
    one(found, "config.yaml:", "node_groups[0].mni", "id you mean min?")


def test_flags_alone_can_be_checked(tmp_path):
    # Without a file the API's address is Google's, so stop short of it: at the credentials.
    key = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent.json")}
    result = migscaler("check", "--nodes", "0:1:web", env={**os.environ, **key})
    assert "ok       configuration: is valid" in result.stdout
    assert "warning  certificates: are not tried" in result.stdout
    assert "absent.json is missing" in result.stdout


def test_the_cure_for_a_missing_name_loses_nothing(tmp_path):
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 1}])
        migscaler("certs", deployment.tls, "--renew", "--host", "old.example")
        file = deployment.tls / "cloud-config.yaml"
        settings = yaml.safe_load(file.read_text())
        settings |= {"address": "10.0.0.9:9443", "grpc_timeout": "15s"}
        file.write_text(yaml.safe_dump(settings))
        _, (finding,) = check(deployment)
        cure = finding.partition("Run: migscaler ")[2].replace("DIR", str(deployment.tls))
        migscaler(*shlex.split(cure))
        output = migscaler("check", "--config", deployment.file).stdout
    assert "is for 10.0.0.9, old.example, 127.0.0.1, localhost" in output
    assert yaml.safe_load(file.read_text()) == settings


def test_the_autoscalers_files_must_be_here_only_if_it_was_named(tmp_path):
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 1}])
        (deployment.tls / "client.key").unlink()
        passed, found = check(deployment)
        flag = f"--autoscaler-config={deployment.tls / 'cloud-config.yaml'}"
        named = migscaler("check", "--config", deployment.file, flag)
    one(found, "warning", "client.key")
    assert (passed, named.returncode) == (True, 1)


def test_an_empty_cluster_key_is_pointed_out(tmp_path):
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 1}], cluster=None)
        result = migscaler("check", "--config", deployment.file)
    assert "cluster: is empty, so the server does not look at the Nodes" in result.stdout


def test_a_file_that_cannot_be_read_is_reported_at_the_line_of_its_key(tmp_path):
    etcd = {"endpoints": "127.0.0.1:1", "watchKey": "k", "value": 1, "tls": "enable"}
    signals = [{"type": "etcd", "metadata": {**etcd, "caFile": "absent.crt"}}]
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 5, "signals": signals}])

        def place(key):
            lines = enumerate(deployment.file.read_text().splitlines(), 1)
            return f"{deployment.file}:{next(n for n, line in lines if f'{key}:' in line)}"

        one(check(deployment)[1], f"{place('caFile')}: etcd at", ": caFile: ", "| Check the path")
        deployment.config["server"]["tls"]["cacert"] = "absent.crt"
        deployment.save(prices={"file": "absent.yaml"})
        _, found = check(deployment)
    one(found, f"{place('cacert')}: server.tls.cacert: ")
    one(found, f"{place('file')}: prices.file: ", "| Check the path")
