"""The ConfigMap of learned nodes, on a real API server."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest

from cloudprovider.cluster import store
from cloudprovider.cluster.changes import Change
from cloudprovider.cluster.learning import LearnedNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.store import NAME, Store
from cloudprovider.model import Instance, InstanceState, Taint
from tests.support.clock import FakeClock
from tests.support.cluster import cluster
from tests.support.signals import group

MAPS = "/api/v1/namespaces/default/configmaps"
SIZE = {"cpu": Decimal("1.93"), "memory": Decimal(8140000 * 1024)}
LEARNED = LearnedNode(
    content="v1",
    node="web-x7k2",
    labels={"pool": "web", "topology.kubernetes.io/zone": "{zone}", "empty": ""},
    taints=(Taint("a", "", "NoSchedule"), Taint("b", "c", "NoExecute")),
    capacity=SIZE,
    allocatable=SIZE,
    as_declared=frozenset(["pool"]),
    disputed=frozenset(["debug"]),
)
# As the first release that had the ConfigMap wrote it.
VERSION_1 = (
    '{"allocatable": {"cpu": "1930m", "memory": "8140000Ki"}, "as_declared": ["pool"], '
    '"capacity": {"cpu": "1930m", "memory": "8140000Ki"}, "content": "v1", "disputed": ["debug"], '
    '"group": "web", "labels": {"empty": "", "pool": "web", "topology.kubernetes.io/zone": '
    '"{zone}"}, "node": "web-x7k2", "taints": ["a:NoSchedule", "b=c:NoExecute"], "version": 1}'
)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("store")) as plane:
        yield plane


@pytest.fixture
def api(plane):
    plane.request("DELETE", MAPS)
    with Session(plane.kubeconfig, FakeClock()).connect() as api:
        yield api


def replica(api, clock=None, writes=True, **learned):
    found = Store("default", clock or FakeClock())
    found.update({(group, each.content): each for group, each in learned.items()}, ["v1"])
    found.sync(api, writes=writes)
    return found


def data(plane):
    return plane.request("GET", f"{MAPS}/{NAME}").get("data", {})


def test_two_replicas_keep_each_others_groups_and_a_restart_finds_both(api, plane):
    first = replica(api, web=LEARNED)
    assert list(data(plane).values()) == [VERSION_1]
    replica(api, ci=replace(LEARNED, node="ci-1"))
    version = plane.request("GET", f"{MAPS}/{NAME}")["metadata"]["resourceVersion"]
    first.sync(api, writes=True)
    assert plane.request("GET", f"{MAPS}/{NAME}")["metadata"]["resourceVersion"] == version
    assert not first.has_unsaved
    assert first.known() == replica(api).known()
    assert first.known() == {("web", "v1"): LEARNED, ("ci", "v1"): replace(LEARNED, node="ci-1")}


@pytest.mark.parametrize(
    "damage",
    [
        "",
        "{",
        "[" * 100_000,
        '{"version": 1}',
        VERSION_1.replace("1930m", "lots"),
        VERSION_1.replace('"web", "top', '"a b", "top'),
        VERSION_1.replace("NoExecute", "Never"),
    ],
    ids=range(7),
)
def test_a_damaged_key_costs_only_itself_and_is_mended_from_memory(api, plane, damage):
    running = replica(api, web=LEARNED, ci=LEARNED)
    whole = data(plane)
    key = next(key for key in whole if key.startswith("web-"))
    plane.request("PATCH", f"{MAPS}/{NAME}", {"data": {key: damage, "stray": damage}})
    assert list(replica(api, writes=False).known()) == [("ci", "v1")]
    running.sync(api, writes=True)
    assert data(plane) == whole


def test_a_lost_configmap_is_written_again(api, plane):
    running = replica(api, web=LEARNED)
    plane.request("DELETE", MAPS)
    running.sync(api, writes=True)
    assert list(data(plane).values()) == [VERSION_1]


def test_a_later_releases_keys_are_left_alone(api, plane):
    later = {"later": json.dumps({"version": 2})}
    plane.request("POST", MAPS, {"metadata": {"name": NAME}, "data": later})
    replica(api, web=LEARNED)
    assert (len(data(plane)), data(plane)["later"]) == (2, later["later"])


def test_content_that_no_group_has_had_for_an_hour_is_dropped(api, plane):
    clock = FakeClock()
    running = replica(api, clock, web=LEARNED, old=replace(LEARNED, content="v0"))
    for expected in (2, 1):
        clock.sleep(1800)
        running.update({}, ["v1"])
        running.sync(api, writes=True)
        assert len(data(plane)) == len(running.known()) == expected


def test_when_it_is_full_the_rest_stays_in_memory(api, plane, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES", 2 * len(VERSION_1))
    running = replica(api, web=LEARNED)
    running.update({("ci", "v1"): LEARNED}, ["v1"])
    assert running.sync(api, writes=True) == 1
    assert (list(data(plane).values()), len(running.known())) == ([VERSION_1], 2)


PURCHASE = '{"version":2,"group":"web","bought":{"web-x7k2":1767225600}}'


def test_replicas_keep_each_others_purchases_until_the_vm_has_joined_or_gone(api, plane):
    def sync(server, unjoined, *groups):
        server.update_purchases(server.bought(), unjoined, groups)
        server.sync(api, writes=True)

    clock = FakeClock()
    first, second = Store("default", clock), Store("default", clock)
    sync(first, {("web", "web-x7k2"): 0.0})
    assert list(data(plane).values()) == [PURCHASE]
    sync(second, {("web", "web-1"): 0.0})
    assert replica(api).bought() == {("web", "web-x7k2"): 0.0, ("web", "web-1"): 0.0}

    joined = replace(group("web"), instances=(Instance("id", "web-1", InstanceState.RUNNING),))
    sync(second, {}, joined)
    assert list(data(plane).values()) == [PURCHASE], "the other's VM may not show here yet"
    clock.sleep(601)
    sync(second, {}, joined)
    assert data(plane) == {}


def test_later_changes_and_trials_outlive_a_restart_and_reach_the_other_replica(api):
    now = FakeClock().now()
    changes = (Change("device", "a/gpu", "7", now), Change("taint", "a", "a:NoSchedule", now, True))
    learned = replace(LEARNED, newest=now, changes=changes, before="a1", revision=2)
    first, second = replica(api, web=learned), replica(api)
    for each, key in ((first, "v1"), (second, "v2")):
        each.note_tried([key])
        assert each.has_unsaved
        each.sync(api, writes=True)
    restarted = replica(api)
    assert (restarted.known(), set(restarted.tried())) == ({("web", "v1"): learned}, {"v1", "v2"})
    assert not second.has_unsaved


def test_only_trials_whose_content_is_out_of_use_are_forgotten(api):
    clock = FakeClock()
    own = replica(api, clock)
    for keys in (["v1"], [f"old-{n}" for n in range(400)]):
        own.note_tried(keys)
        clock.sleep(1)
    own.sync(api, writes=True)
    assert ("v1" in own.tried(), len(own.tried()), own.has_room_for_trials) == (True, 400, True)
    own.note_tried([f"v1.{n}" for n in range(390)])
    assert not own.has_room_for_trials
