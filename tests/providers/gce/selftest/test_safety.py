"""What a selftest makes, and that it touches nothing else and leaves nothing, however it ends."""

import contextlib
import itertools
import json
import random
import threading
from unittest import mock

import pytest
import yaml

from providers.gce.compute.transport import Transport
from providers.gce.emulator import Fault
from providers.gce.model.marks import Mark
from providers.gce.model.names import MigRef
from providers.gce.selftest import plan
from providers.gce.selftest.run import Selftest
from tests.support.programs import ROOT
from tests.support.rig import Rig
from tests.support.selftest import WEB, selftesting

LATE = {"visibility": "after", "members_lag": True, "lag": 1}
CARD = {
    "network": "projects/host/global/networks/shared",
    "subnetwork": "projects/host/regions/us-central1/subnetworks/nodes",
}
RICH = WEB | {
    "region": "us-central1",
    "machine_type": "g2-standard-4",
    "image": "global/images/joins-by-itself",
    "external_ip": True,
    "service_account": "nodes@demo.iam.gserviceaccount.com",
    "metadata": {"user-data": "token: SECRET"},
    "all_instances_metadata": {"startup-script": "join SECRET"},
    "target_pools": ["ingress"],
    "template_properties": {"networkInterfaces": [CARD], "tags": {"items": ["node"]}},
}


def metadata_of(template):
    return {each["key"]: each["value"] for each in template["properties"]["metadata"]["items"]}


def test_its_three_vms_have_only_the_groups_network_and_cost_no_more_than_it_said():
    with selftesting([RICH]) as site:
        seen = {}
        site.on_line["Deleting a VM by name"] = lambda: seen.update(site.cloud.templates())
        assert site.run()
        assert site.is_clean
        ours, changes = seen[site.plan.ref.name], site.cloud.changes
        assert {reason for _, reason in site.cloud.reasons} == {"migscaler: selftest"}
        deletions = {(each.cause, each.had_vm) for each in site.cloud.deletions}
    assert ours["properties"]["networkInterfaces"] == [CARD]
    assert ours["properties"]["machineType"] == "e2-micro"
    assert ours["properties"].keys().isdisjoint({"serviceAccounts", "tags", "guestAccelerators"})
    assert metadata_of(ours) == {"block-project-ssh-keys": "true"}
    assert "joins-by-itself" not in json.dumps(ours)
    assert sum(max(each.size_after - each.size_before, 0) for each in changes) == 3
    assert {"createInstances", "resize"} < {each.method for each in changes}
    assert deletions == {("named", True), ("named", False)}
    # An e2-micro is listed at $0.0084 an hour, and its disk at $0.40 a month.
    assert site.plan.most_cost == pytest.approx(3 * (0.0084 + 0.4 / 730) / 4, rel=0.02)


@pytest.mark.parametrize(
    "project",
    [
        {"project_metadata": {"startup-script-url": "gs://join"}},
        {"denied_permissions": ["compute.projects.get"]},
    ],
)
def test_a_projects_startup_script_is_kept_from_running(project):
    with selftesting(**project) as site:
        script = metadata_of(site.selftest.plan(site.selftest.groups()[0]).template)[
            "startup-script"
        ]
    assert script.startswith("#")
    assert "\n" not in script


def test_it_runs_with_just_the_permissions_that_it_lists_and_the_roles_have_those():
    roles = [yaml.safe_load(each.read_text()) for each in ROOT.glob("deploy/iam-role*.yaml")]
    granted = {name for role in roles for name in role["includedPermissions"]}
    assert {*plan.PERMISSIONS, *plan.OPTIONAL_PERMISSIONS} <= granted
    with selftesting(denied_permissions=[*granted.difference(plan.PERMISSIONS)]) as site:
        assert site.run()
        assert site.selftest.leftovers() == []
    assert {"reservations", "usage_lag", "project_quotas"} <= site.results("not_seen")


@pytest.mark.parametrize(
    "denied",
    [
        "globalOperations.get",
        "zoneOperations.get",
        "zoneOperations.list",
        "instanceGroupManagers.update",
        "instanceGroupManagers.delete",
        "instanceTemplates.delete",
        "instanceTemplates.list",
        "instanceTemplates.create",
        "instances.create",
    ],
)
def test_a_missing_permission_is_named_and_leaves_nothing(denied):
    with selftesting(denied_permissions=[f"compute.{denied}"]) as site:
        assert not site.run()
        assert site.is_clean
    assert any(f"compute.{denied}" in each for each in site.lines)


def test_a_stock_out_ends_it_at_once_with_the_cause():
    with selftesting(stock_outs=[{"series": "e2"}]) as site:
        assert not site.run()
        assert site.is_clean
    assert any("ZONE_RESOURCE_POOL_EXHAUSTED" in each for each in site.lines)
    assert (site.results("failed"), site.results("at_risk")) == ({"grow_by_name"}, set())


def test_a_slow_compute_engine_leaves_time_for_every_check():
    times = {"boot_time": 60, "delete_time": 150, "operation_time": 10, "template_time": 13}
    with selftesting(behaviour=LATE, mig_insert_time=23, mig_delete_time=77, **times) as site:
        site.slow_down(2)
        assert site.run(), site.lines
        assert site.is_clean


def test_however_slow_compute_engine_is_it_ends_within_ten_minutes_and_says_what_is_left():
    with selftesting(boot_time=9000, mig_delete_time=9000) as site:
        site.slow_down(5)
        assert not site.run()
    assert site.clock.monotonic() < 600
    assert site.results("failed") == {"grow_by_name", "remove"}
    assert site.lines[-1].endswith("migscaler selftest --config FILE --clean --yes")


@pytest.mark.parametrize("seed", range(8))
def test_a_fault_leaves_nothing_and_is_never_taken_for_a_risk(seed):
    chance = random.Random(seed)
    random.seed(seed)
    changes = ["instanceTemplates.insert", "insert", "createInstances", "resize", "deleteInstances"]
    others = ["delete", "instanceTemplates.delete", "get", "listManagedInstances", "operations.get"]
    with selftesting(behaviour=LATE if seed % 2 else {}) as site:
        site.on_line["Making"] = lambda: [
            site.cloud.add_fault(
                Fault(
                    chance.choice(["status", "drop", "garbage", "operation_error"]),
                    method,
                    applied=chance.random() < 0.6,
                    skip=chance.choice([0, 0, 1, 2]),
                    times=chance.choice([1, 1, 2, 9]),
                )
            )
            for method in (changes[seed % 5], chance.choice(changes), chance.choice(others))
        ]
        site.run()
        site.clock.sleep(60)
        assert site.is_clean, site.lines
    assert site.document["rules_at_risk"] == []


@pytest.mark.parametrize("pauses", [1, 4, 8, 14, 40, 64])
def test_it_cleans_up_whenever_it_is_stopped(pauses):
    with selftesting(behaviour=LATE) as site:
        count = itertools.count(1)
        site.on_sleep = lambda: next(count) == pauses and site.stop.set()
        assert not site.run()
        assert site.is_clean
    assert "Stopping, as asked" in site.lines
    assert site.results("failed") == site.results("at_risk") == set()


class Killed(BaseException):
    pass


def kill(site, when):
    """Runs it until `when()` holds at a call, from which on every call fails."""
    exchange, is_dead, main = Transport._exchange, [], threading.current_thread()

    def until_killed(*arguments):
        if threading.current_thread() is main and (is_dead or when()):
            is_dead.append(True)
            raise Killed
        return exchange(*arguments)

    with mock.patch.object(Transport, "_exchange", until_killed), pytest.raises(Killed):
        site.run()


@pytest.mark.parametrize("changes", [1, 2, 3, 5, 7, 10, 11])
def test_clean_finds_what_a_kill_has_left_after_any_change(changes):
    with selftesting(behaviour=LATE if changes > 1 else {"visibility": "accepted"}) as site:
        kill(site, lambda: len(site.cloud.changes) >= changes)
        assert not site.is_clean
        with contextlib.closing(Selftest(site.config, print, site.clock)) as later:
            assert [later.remove(each.ref) for each in later.leftovers()] == [True]
        assert site.is_clean
        assert all(not each.size_before for each in site.cloud.changes if each.method == "delete")


def test_after_a_kill_no_server_adopts_its_mig_and_its_vms_end_by_themselves():
    with selftesting(behaviour={"run_limit_lowers_size": True}) as site:
        kill(site, lambda: len(site.cloud.vms()) == 4)
        rig = Rig(site.cloud, site.clock, [{"name_regex": ".*", "max": 9}], {}, False, (), None)
        with contextlib.closing(rig.compute):
            rig.run(10)
            assert rig.names() == ["web"]
        site.clock.sleep(plan.RUN_LIMIT)
        assert site.cloud.members(site.plan.ref.name) == []


def test_clean_leaves_what_only_looks_like_its_own():
    base = MigRef("demo", "us-central1-a", "web")
    descriptions = {
        "migscaler-selftest-00000001": None,
        "migscaler-selftest-00000002": plan.MARK.description("migscaler-selftest-00000001"),
        "migscaler-selftest-00000003": Mark("a", base).description("migscaler-selftest-00000003"),
        "selftest": plan.MARK.description("selftest"),
    }
    migs = [{"name": name, "description": each, "size": 1} for name, each in descriptions.items()]
    with selftesting(migs) as site:
        assert site.selftest.leftovers() == []
        for name in descriptions:
            assert not site.selftest.remove(MigRef("demo", "us-central1-a", name))
        assert site.is_clean
