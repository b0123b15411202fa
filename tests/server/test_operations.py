"""Probes, metrics, the audit log, a dry run, and a second replica."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families

from providers.gce.emulator import Fault
from tests.support.fleets import AT_ONCE, emulator_for, group_id
from tests.support.programs import eventually
from tests.support.server import Deployment, refused

WEB = "demo/us-central1-a/web"
SECRET = "-----BEGIN-PRIVATE-hunter2"


def metrics(deployment):
    families = text_string_to_metric_families(deployment.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_probes_metrics_and_the_audit_log(tmp_path):
    web = {
        "name": "web",
        "size": 2,
        "creation_error": "QUOTA_EXCEEDED",
        "metadata": {"kube-env": f"KEY: [{SECRET}"},
    }
    entries = [{"mig": "web", "min": 1, "max": 5, "price": 0.25}, {"name_prefix": "no", "max": 1}]
    with emulator_for([web], behaviour=AT_ONCE) as emulator:
        emulator.add_fault(Fault("status", status=429))
        deployment = Deployment(
            tmp_path, emulator, entries, log={"format": "json", "level": "debug"}
        )
        with deployment.serving(ready=False) as client:
            deployment.logged("cannot list MIGs")
            statuses = [deployment.get(path).status_code for path in ("/healthz", "/readyz", "/")]
            assert statuses == [200, 503, 200]
            page = deployment.get("/").text
            assert "Not ready" in page
            eventually(lambda: "cannot list MIGs" in deployment.get("/").text)
            emulator.clear_faults()
            eventually(lambda: deployment.get("/readyz").ok and client.answers())

            client.increase("web", 1)
            with refused("NOT_FOUND"):
                client.increase("forged\nline", 1)
            eventually(
                lambda: metrics(deployment)["migscaler_group_errors", "out_of_resources", WEB]
            )
            quiet = deployment.log
            for _ in range(3):
                client.Refresh()
                client.size("web")
            seen = metrics(deployment)
            assert deployment.log == quiet

    assert all(key[0].startswith("migscaler_") for key in seen)
    assert "forged" not in str(seen)
    assert SECRET not in str(seen) + deployment.log
    expected = {
        ("migscaler_ready",): 1,
        ("migscaler_idle_entries",): 1,
        ("migscaler_calls_total", "OK", "NodeGroupTargetSize"): 3,
        ("migscaler_calls_total", "OK", "NodeGroupIncreaseSize"): 1,
        ("migscaler_calls_total", "NOT_FOUND", "NodeGroupIncreaseSize"): 1,
        ("migscaler_call_duration_seconds_count", "NodeGroupIncreaseSize"): 2,
        ("migscaler_gce_calls_total", "InstanceGroupManagers.create_instances", "ok"): 1,
        ("migscaler_group_target_size", WEB): 3,
        ("migscaler_group_min_size", WEB): 1,
        ("migscaler_group_max_size", WEB): 3,  # The quota error caps it.
        ("migscaler_group_members", WEB, "running"): 2,
        ("migscaler_group_members", WEB, "creating"): 1,
        ("migscaler_group_hourly_cost_dollars", WEB): 0.5,  # The third has no VM.
    }
    assert {key: seen[key] for key in expected} == expected
    assert seen["migscaler_gce_throttled_total", "api"] >= 3

    lines = [json.loads(line) for line in deployment.log.splitlines()]
    done, forged = (line for line in lines if line["message"] == "audit: NodeGroupIncreaseSize")
    assert done["caller"].startswith("cluster-autoscaler at ipv4:127.0.0.1:")
    assert (done["group"], done["delta"], done["outcome"]) == (group_id("web"), 1, "OK")
    assert (forged["outcome"], forged["level"]) == ("NOT_FOUND", "warning")


def test_a_dry_run_reports_each_size_as_the_minimum_and_changes_nothing(tmp_path):
    with emulator_for([{"name": "web", "size": 3}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 5}])
        deployment.save(server={"listen": deployment.address, "insecure": True})
        with deployment.serving("--dry-run") as client:
            assert client.groups()["web"].minSize == 3
            client.increase("web", 2)
            assert "dry run: would call createInstances" in deployment.log
            assert deployment.log.count("dry_run=true") == 2
            # Or the autoscaler would ask again at once.
            assert client.size("web") == 5
            client.NodeGroupDecreaseTargetSize(id=group_id("web"), delta=-1)
            assert client.size("web") == 4
            eventually(lambda: client.Refresh() and client.size("web") == 3, interval=0)
        assert emulator.changes == []


@pytest.mark.parametrize("updates", ["OPPORTUNISTIC", "PROACTIVE"])
def test_one_of_two_servers_is_killed_in_a_scale_up_and_nothing_is_done_twice(tmp_path, updates):
    """The client acts as the autoscaler does: it asks for what the target size still lacks."""

    def reach(client, wanted):
        client.Refresh()
        if missing := wanted - client.size("web"):
            client.increase("web", missing)

    web, entries = {"name": "web", "size": 1, "update_type": updates}, [{"mig": "web", "max": 6}]
    with emulator_for([web], operation_time=3, boot_time=3) as emulator:
        a, b = (Deployment(tmp_path / name, emulator, entries) for name in "ab")
        with a.serving() as first, b.serving() as second, ThreadPoolExecutor(1) as pool:
            for method in ("createInstances", "resize"):
                emulator.add_fault(Fault("hang", method, times=1, applied=True))
            call = pool.submit(reach, first, 4)
            eventually(lambda: emulator.hanging)
            a.process.kill()
            with suppress(grpc.RpcError):
                call.result()
            # Even before it has polled, the survivor's guard knows of the change.
            with refused("FAILED_PRECONDITION", "would make 7"):
                second.increase("web", 3)
            reach(second, 4)
            eventually(lambda: [e.status.instanceState for e in second.instances("web")] == [1] * 4)
            reach(second, 5)
        assert [each.size_after for each in emulator.changes] == [4, 5]
