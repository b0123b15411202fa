"""What a copy is, when none is made, and what a failure or a kill leaves."""

import json

import pytest

from cloudprovider.model import InstanceState
from providers.gce.emulator import Fault
from providers.gce.making import copier
from tests.support.machines import CLUSTER, ENTRY, TYPE, Site, choosing

BASE = "n2-standard-4 in us-central1-a"
INSERTS = ("instanceTemplates.insert", "insert")


def order(site, machine="e2-standard-2"):
    site.wait(1, 1, selects={TYPE: machine})
    site.offers()
    return site.take()


def differences(old, new, path=""):
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return {} if old == new else {path.strip("."): new}
    parts = (differences(old.get(k), new.get(k), f"{path}.{k}") for k in old.keys() | new.keys())
    return {key: value for part in parts for key, value in part.items()}


def test_the_increase_is_answered_at_once_and_shows_as_a_creating_instance():
    with choosing() as site:
        name = order(site)
        assert site.made() == ([], [])
        assert len(site.rig.ids(name, InstanceState.CREATING)) == site.rig.size(name) == 1
        site.run(60)
        assert site.made() == ([name], [name])
        assert len(site.rig.ids(name)) == site.cloud.target_size(name) == 1
        mark = json.loads(site.cloud.templates()[name]["description"])
        assert (mark["migscaler"], mark["cluster"]) == (1, CLUSTER)
        assert "1 waiting pod" in site.rig.group(name).reason


@pytest.mark.parametrize(
    ("machines", "machine", "changed"),
    [
        ({}, "n2d-standard-2", {}),
        (
            {"series": ["n4"]},
            "n4-standard-2",
            {
                "disks.0.initializeParams.diskType": "hyperdisk-balanced",
                "networkInterfaces.0.nicType": "GVNIC",
            },
        ),
        (
            {"provisioning": ["spot"]},
            "n2d-standard-2",
            {
                "scheduling.provisioningModel": "SPOT",
                "scheduling.instanceTerminationAction": "STOP",
                "scheduling.onHostMaintenance": "TERMINATE",
                "scheduling.automaticRestart": False,
                "scheduling.preemptible": None,
            },
        ),
    ],
)
def test_a_copy_differs_only_where_its_machine_demands(machines, machine, changed):
    base = {"disk_type": "pd-balanced", "template_properties": {"fieldOfTomorrow": {"a": [1]}}}
    with choosing(machines, base) as site:
        (original,) = site.cloud.templates().values()
        name = order(site, machine)
        site.run(60)
        copy = site.cloud.templates()[name]["properties"]
        assert site.bought() == {machine: 1}
        assert differences(original["properties"], copy) == {"machineType": machine} | changed
        assert copy["fieldOfTomorrow"] == {"a": [1]}


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"stateful": True}, "stateful"),
        ({"per_instance_configs": True, "size": 1}, "stateful"),
        ({"canary": {"machine_type": "n2-standard-8"}}, "canary"),
        ({"template_labels": {"capg-cluster-prod": "owned"}}, "Cluster API"),
        (
            {"metadata": {"kube-env": f"AUTOSCALER_ENV_VARS: node_labels={TYPE}=n2-standard-4"}},
            "labels",
        ),
        ({"backend_service": "shop"}, "load balancer shop"),
        ({"backend_service": "shop", "regional_backend_service": True}, "load balancer shop"),
    ],
    ids=str,
)
def test_a_base_whose_copy_would_not_be_its_equal_is_refused_and_scales_on(keys, why, caplog):
    with choosing(base=keys) as site:
        site.wait(1, 1)
        site.run(30)
        assert list(site.offers()) == [BASE]
        (problem,) = site.rig.provider.status().making
        assert why in problem.text
        assert caplog.text.count("is not copied") == 1


def test_a_load_balancer_that_has_just_been_added_stops_the_copy():
    with choosing() as site:
        order(site)
        site.cloud.update_mig("base", backend_service="shop")
        site.run(60)
        assert site.made() == ([], [])


@pytest.mark.parametrize(
    "permission",
    [
        "instanceTemplates.list",
        "instanceTemplates.create",
        "instanceGroupManagers.create",
        "instanceGroupManagers.delete",
        "globalOperations.get",
        "backendServices.list",
    ],
)
def test_without_a_permission_it_says_so_once_and_scales_on_the_base(permission, caplog):
    with choosing(denied_permissions=[f"compute.{permission}"]) as site:
        site.wait(1, 1)
        site.run(100)
        if site.pods:
            assert list(site.offers()) == [BASE]
            assert caplog.text.count("iam-role-machines.yaml") == 1
        assert bool(site.pods) == (site.made()[0] == [])


def test_a_dry_run_makes_nothing():
    with choosing(dry_run=True) as site:
        order(site)
        site.run(100)
        assert site.cloud.changes == []


@pytest.mark.parametrize("method", INSERTS)
def test_a_late_failure_shows_on_the_instance_and_leaves_nothing(method):
    with choosing() as site:
        site.cloud.add_fault(Fault("operation_error", method, reason="UNSUPPORTED_OPERATION"))
        name = order(site)
        site.rig.run(30)
        (failure,) = site.rig.failures(name).values()
        assert failure.code == "UNSUPPORTED_OPERATION"
        site.pods.clear()
        site.idle(1100)
        assert (site.made(), site.rig.names()) == (([], []), ["base"])


@pytest.mark.parametrize("method", [*INSERTS, "createInstances"])
def test_a_lost_reply_makes_nothing_twice(method):
    with choosing() as site:
        site.cloud.add_fault(Fault("drop", method, times=1, applied=True))
        name = order(site)
        site.run(100)
        assert (site.made(), site.bought().total()) == (([name], [name]), 1)


@pytest.mark.parametrize("upset", ["lost reply", "kill"])
def test_a_mig_that_an_earlier_try_is_still_making_is_waited_for(upset):
    switches = {"repeated_request": "noop", "busy_name_error": "not_ready"}
    with choosing(behaviour=switches | {"visibility": "after", "lag": 0.5}) as site:
        if upset == "lost reply":
            site.cloud.add_fault(Fault("drop", "insert", times=1, applied=True))
        order(site)
        site.rig.run(3)
        if upset == "kill":
            site.restart()
        site.run(120)
        assert site.bought().total() == 1


@pytest.mark.parametrize("seconds", [0, 1, 3, 23])
@pytest.mark.parametrize("is_still_wanted", [True, False])
def test_a_kill_at_any_step_makes_nothing_twice_and_leaves_nothing(seconds, is_still_wanted):
    with choosing({"idle": "1m"}) as site:
        name = order(site)
        site.rig.run(seconds)
        site.restart()
        if is_still_wanted:
            site.run(120)
            assert (site.made(), site.bought().total()) == (([name], [name]), 1)
        site.pods.clear()
        site.run(40)
        site.empty()
        site.idle(400)
        assert site.made() == ([], [])


def test_two_replicas_that_are_both_asked_make_one_mig_and_keep_the_pools_max():
    with choosing(limits={"max": 1}) as site:
        other = Site(site.rig.replica())
        assert (name := order(site)) == order(other)
        for _ in range(60):
            site.rig.run(1)
            other.rig.provider.step()
        assert site.made() == ([name], [name])
        assert site.cloud.target_size(name) <= 1


@pytest.mark.parametrize("change", [{"metadata": {"token": "new"}}, {"target_pools": ["web"]}])
def test_copies_follow_the_base(change):
    with choosing() as site:
        old = order(site)
        site.run(60)
        site.cloud.update_mig("base", **change)
        site.run(20)
        site.wait(1, 1.5, selects={TYPE: "e2-standard-2"})
        site.run(80)
        (new,) = set(site.made()[0]) - {old}
        metadata = site.cloud.templates()[new]["properties"].get("metadata")
        assert ("new" in str(metadata)) == ("metadata" in change)
        assert [site.cloud.target_size(each) for each in (old, new)] == [1, 1]
        site.empty()
        site.run(150)
        assert site.made() == ([new], [new])


@pytest.mark.parametrize("quota", [None, "INSTANCE_GROUP_MANAGERS"])
def test_at_the_bound_an_idle_mig_makes_way(quota, monkeypatch):
    if not quota:
        monkeypatch.setattr(copier, "MOST_GROUPS", 1)
    with choosing(quotas=[{"metric": quota, "limit": 2}] if quota else []) as site:
        first = order(site)
        site.run(60)
        site.wait(1, 1, selects={TYPE: "e2-standard-8"})
        site.run(100)
        assert site.made()[0] == [first]
        site.empty()
        site.idle(400)
        site.run(100)
        assert site.bought() == {"e2-standard-8": 1}


def test_a_named_mig_that_is_missing_does_not_stop_its_pool():
    path = "projects/demo/zones/us-central1-a/instanceGroupManagers"
    with choosing() as site:
        site.rig.reconfigure([ENTRY | {"mig": f"{path}/{name}"} for name in ("base", "gone")])
        site.restart()
        site.wait(1, 1)
        site.run(100)
        assert not site.pods


def test_after_a_denial_the_migs_that_exist_still_grow():
    with choosing() as site:
        name = order(site)
        site.run(90)
        site.cloud.configure(denied_permissions=["compute.instanceGroupManagers.create"])
        order(site, "e2-standard-8")
        site.run(30)
        assert order(site) == name


def test_a_command_that_reports_removes_nothing():
    with choosing() as site:
        order(site)
        site.rig.run(1)
        site.rig.clock.sleep(600)
        rig, before = site.rig, site.made()
        rig.restart()
        rig.provider.use_cluster_id(CLUSTER)
        rig.provider.read_once()
        assert site.made() == before != ([], [])


def test_a_regional_base_gets_zonal_copies_in_its_zones():
    with choosing(base={"region": "us-central1"}) as site:
        site.wait(3, 1, apart="web")
        site.run(200)
        assert site.bought() == {"e2-highcpu-2": 3}
        assert len({vm.zone for vm in site.cloud.vms()}) == len(site.made()[0]) == 3


def test_a_mig_that_shows_only_after_its_insert_has_ended_gets_its_first_vm():
    with choosing(behaviour={"visibility": "after", "lag": 4}) as site:
        site.wait(1, cpu=1)
        site.offers()
        name = site.take()
        site.rig.run(45)
        assert (site.cloud.target_size(name), site.rig.failures(name)) == (1, {})
