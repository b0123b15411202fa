"""Replies that depend on what the autoscaler has been told, or has asked, in its loops."""

import pytest

from cloudprovider.planner.groups import LOOPS_HIDDEN, REFUSALS
from providers.gce.emulator import Fault
from tests.support.fleets import REGION, emulator_for, group_id
from tests.support.programs import eventually
from tests.support.server import Deployment, refused

STOCK_OUT = {"creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"}


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    migs = [
        {"name": "stuck", "size": 1, **STOCK_OUT},
        {"name": "flaky", **STOCK_OUT},
        {"name": "blind", "size": 1},
        {"name": "even", "region": REGION, "size": 6},
        {"name": "dry", "region": REGION, **STOCK_OUT},
        {"name": "queue", "region": REGION, "queued": True},
    ]
    with emulator_for(migs) as emulator:
        directory = tmp_path_factory.mktemp("server")
        deployment = Deployment(directory, emulator, [{"name_regex": ".*", "max": 9}])
        with deployment.serving() as deployment.client:
            yield deployment


@pytest.fixture
def client(deployment):
    return deployment.client


def failed(client, group):
    instances = client.NodeGroupNodes(id=group).instances
    return [each.id for each in instances if each.status.errorInfo.errorCode]


def begin_loop(client):
    client.Refresh()
    return client.groups()


def test_failed_members_that_cannot_be_deleted_are_left_out_for_a_while(client, deployment):
    def refuse():
        with refused("FAILED_PRECONDITION"):
            client.delete("stuck", *stuck)

    client.increase("stuck", 2)
    eventually(lambda: len(failed(client, group_id("stuck"))) == 2)
    stuck = failed(client, group_id("stuck"))
    deployment.emulator.add_fault(Fault("status", "deleteInstances", mig="stuck", status=403))
    for _ in range(REFUSALS):
        assert client.size("stuck") == 3
        refuse()
    group = client.groups()["stuck"]
    assert (client.size("stuck"), len(client.instances("stuck")), group.maxSize) == (1, 1, 7)
    assert "2 more are not counted" in group.debug
    assert client.NodeGroupForNode(node={"providerID": stuck[0]}).nodeGroup.id == group.id
    metrics = deployment.get("/metrics").text
    for name in ("errors", "failures_total"):
        assert f'{name}{{class="out_of_resources",group="demo/us-central1-a/stuck"}} 2.0' in metrics

    for _ in range(LOOPS_HIDDEN):
        client.Refresh()
    eventually(lambda: client.size("stuck") == 3)
    refuse()
    assert client.size("stuck") == 1
    assert deployment.log.count("2 of its instances have no machine") == 2
    deployment.emulator.update_mig("stuck", creation_error=None)
    eventually(lambda: client.size("stuck") == len(client.instances("stuck")) == 3)


def test_refusals_that_passed_do_not_add_up(client, deployment):
    for _ in range(REFUSALS):
        client.increase("flaky", 1)
        (member,) = eventually(lambda: failed(client, group_id("flaky")))
        fault = Fault("status", "deleteInstances", mig="flaky", status=403, times=1)
        deployment.emulator.add_fault(fault)
        with refused("FAILED_PRECONDITION"):
            client.delete("flaky", member)
        assert client.size("flaky") == 1
        client.delete("flaky", member)


def test_a_size_that_no_member_stands_for_is_left_out_once_decreases_fail(client, deployment):
    deployment.emulator.add_fault(Fault("status", "listManagedInstances", mig="blind", status=403))
    deployment.emulator.resize("blind", 3)
    for _ in range(REFUSALS):
        eventually(lambda: client.size("blind") == 3)
        with refused("FAILED_PRECONDITION"):
            client.NodeGroupDecreaseTargetSize(id=group_id("blind"), delta=-2)
    assert client.size("blind") == 1


def test_a_held_size_stays_at_the_minimum_that_the_loop_was_told(client, deployment):
    even = group_id("even", REGION)
    assert begin_loop(client)["even"].minSize == 6
    deployment.emulator.resize("even", 3)
    eventually(lambda: len(client.NodeGroupNodes(id=even).instances) == 3)
    assert client.NodeGroupTargetSize(id=even).targetSize == 6
    assert begin_loop(client)["even"].minSize == client.NodeGroupTargetSize(id=even).targetSize == 3


def test_but_an_acknowledged_change_shows_at_once(client):
    queue = group_id("queue", REGION)
    client.NodeGroupIncreaseSize(id=queue, delta=3)
    assert begin_loop(client)["queue"].minSize == 3
    client.NodeGroupDecreaseTargetSize(id=queue, delta=-3)
    assert client.NodeGroupTargetSize(id=queue).targetSize == 0


def test_failed_members_do_not_raise_a_held_minimum(client):
    dry = group_id("dry", REGION)
    client.NodeGroupIncreaseSize(id=dry, delta=3)
    eventually(lambda: len(failed(client, dry)) == 3)
    assert begin_loop(client)["dry"].minSize == 0
