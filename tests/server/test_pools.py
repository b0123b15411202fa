"""Pools and the expander, through the real server."""

import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import grpc
import pytest

from cloudprovider.rpc.expander.__main__ import MOST_CONNECTIONS
from cloudprovider.tls import pki
from tests.support.expander import METHOD, best, channel_to, option, pod
from tests.support.fleets import emulator_for
from tests.support.programs import eventually
from tests.support.server import SERVICE, Deployment, migscaler, refused

ALWAYS = {"timezone": "UTC", "start": "0 0 1 1 *", "end": "59 23 31 12 *"}
MIGS = [
    *({"name": f"{pool}-{each}"} for pool in ("race", "loop") for each in "abc"),
    {"name": "floor-a", "size": 2},
    {"name": "floor-b", "size": 1},
    {"name": "dear", "machine_type": "n2-standard-2"},
    {"name": "cheap", "machine_type": "e2-standard-8"},
    {
        "name": "out-1",
        "machine_type": "c3-standard-4",
        "creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED",
    },
    {"name": "out-2", "machine_type": "c3-standard-4"},
]
ENTRIES = [
    *({"name_prefix": f"{pool}-", "max": 9, "pool": pool} for pool in ("race", "loop", "floor")),
    {"mig": "dear", "max": 9, "price": 0.12},
    {"mig": "cheap", "max": 9, "price": 0.08},
    {"name_prefix": "out-", "max": 9, "priority": 1},
]
POOLS = {"race": {"max": 5}, "loop": {"max": 5}, "floor": {"min": 2}}
SMALL = [pod(cpu="100m")]


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with emulator_for(MIGS) as emulator:
        deployment = Deployment(tmp_path_factory.mktemp("pools"), emulator, ENTRIES, pools=POOLS)
        deployment.add_expander()
        with deployment.serving() as deployment.client:
            yield deployment


@pytest.fixture
def channel(deployment):
    with channel_to(deployment) as channel:
        yield channel


def sizes(deployment, pool):
    return [deployment.emulator.target_size(f"{pool}-{each}") for each in "abc"]


def test_increases_that_arrive_at_once_never_pass_the_max(deployment):
    def increase(name):
        with contextlib.suppress(grpc.RpcError):
            return deployment.client.increase(name, 1) or 1
        return 0

    deployment.emulator.resize("race-c", 2)
    with ThreadPoolExecutor(12) as threads:
        added = sum(threads.map(increase, ["race-a", "race-b"] * 6))
    assert (added, sum(sizes(deployment, "race"))) == (3, 5)


def test_a_scale_up_that_was_split_by_one_listing_is_cut_down_and_any_other_refused(deployment):
    client = deployment.client
    client.Refresh()
    assert [client.groups()[f"loop-{each}"].maxSize for each in "abc"] == [5, 5, 5]
    for each in "abc":
        client.increase(f"loop-{each}", 3)
    assert sizes(deployment, "loop") == [3, 2, 0]
    assert [client.groups()[f"loop-{each}"].maxSize for each in "abc"] == [3, 2, 0]
    assert 'loop-b" delta=3 added=2' in deployment.log
    with refused("FAILED_PRECONDITION", "pool loop: 1 more would make 6, above its max of 5"):
        client.increase("loop-c", 1)
    client.delete("loop-a", client.instances("loop-a")[0].id)
    assert client.groups()["loop-c"].maxSize == 1
    assert 'migscaler_pool_target_size{pool="loop"} 4.0' in deployment.get("/metrics").text


def test_deletions_that_arrive_at_once_leave_the_min(deployment):
    client = deployment.client
    assert sum(client.groups()[name].minSize for name in ("floor-a", "floor-b")) == 2
    nodes = [(name, each.id) for name in ("floor-a", "floor-b") for each in client.instances(name)]
    with ThreadPoolExecutor(3) as threads:
        errors = [each.exception() for each in [threads.submit(client.delete, *n) for n in nodes]]
    assert ["below its min of 2" in each.details() for each in errors if each] == [True, True]
    assert len(deployment.emulator.members("floor-a") + deployment.emulator.members("floor-b")) == 2


@pytest.mark.parametrize("generation", ["old", "new", "both"])
def test_a_large_cheap_machine_beats_a_small_dear_one(deployment, channel, generation):
    options = [option(name, 1, SMALL, generation) for name in ("dear", "cheap")]
    assert best(channel, *options) == ["cheap"]
    deployment.logged('runner_up="dear" reason="it is cheaper: 0.08 USD an hour for 1 pod')
    assert best(channel, option("dear", 1, [pod(cpu="6")], generation)) == []
    deployment.logged("dear: is not grown for some pods")


def test_a_stock_out_in_one_group_ranks_its_like_last(deployment, channel):
    options = [option(name, 1, SMALL) for name in ("out-2", "dear")]
    assert best(channel, *options) == ["out-2"]
    deployment.client.increase("out-1", 1)
    eventually(lambda: best(channel, *options) == ["dear"])
    assert best(channel, options[0]) == ["out-2"]


def test_a_replica_that_has_missed_the_stock_out_ranks_alike(tmp_path):
    with emulator_for(MIGS[-4:]) as emulator:
        first, second = (Deployment(tmp_path / each, emulator, ENTRIES[3:]) for each in "ab")
        with first.serving() as client:
            client.increase("out-1", 1)
            eventually(
                lambda: [e for e in client.instances("out-1") if e.status.errorInfo.errorCode]
            )
            client.delete("out-1", client.instances("out-1")[0].id)
            eventually(lambda: not emulator.members("out-1"))
        second.add_expander()
        with second.serving(), channel_to(second) as channel:
            assert best(channel, option("out-2", 1, SMALL), option("dear", 1, SMALL)) == ["dear"]


def test_requests_far_over_grpcs_usual_limit_are_answered_one_after_another(channel):
    pods = [pod(f"pod-{n}", 100_000, cpu="100m") for n in range(100)]
    options = [option(name, 9, pods) for name in ("dear", "cheap")]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda _: best(channel, *options), range(3))) == [["cheap"]] * 3


def test_the_port_serves_nothing_else_and_survives_bad_requests(deployment, channel):
    before = len(deployment.emulator.changes)
    for path in (f"/{SERVICE.full_name}/NodeGroupIncreaseSize", "/grpc.health.v1.Health/Check"):
        with refused("UNIMPLEMENTED", "serves only"):
            channel.unary_unary(path)(b"x" * 10**6, timeout=20)
    with refused("INVALID_ARGUMENT"):
        channel.unary_unary(METHOD)(b"\x0a\xff", timeout=20)
    with refused("UNIMPLEMENTED", "compressed"):
        channel.unary_unary(METHOD)(b"\0" * 9999, timeout=20, compression=grpc.Compression.Gzip)
    with refused("RESOURCE_EXHAUSTED", "bytes in one pod"):
        best(channel, option("dear", 1, [pod(padding=3 * 2**20)]))
    with refused("UNAVAILABLE", "no option names a node group"):
        best(channel, option("absent", 1, SMALL))
    assert best(channel) == []
    assert best(channel, option("absent", 1, SMALL), option("dear", 1, SMALL)) == ["dear"]
    assert len(deployment.emulator.changes) == before


def test_silent_connections_make_way_for_a_caller(deployment):
    host, port = deployment.expander.split(":")
    with contextlib.ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection((host, int(port)), timeout=5))
            for _ in range(2 * MOST_CONNECTIONS)
        ]
        with channel_to(deployment) as channel:
            assert best(channel, option("dear", 1, SMALL)) == ["dear"]
        assert silent[0].recv(1) == b""


def test_a_renewed_certificate_reaches_the_expander(tmp_path):
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 9}])
        deployment.add_expander()
        with deployment.serving():
            pki.write_set(tmp_path / "new", datetime.now(UTC))
            tls = {"cert": "new/server.crt", "key": "new/server.key", "cacert": "new/ca.crt"}
            deployment.save(server=deployment.config["server"] | {"tls": tls})

            def answers():
                with (
                    channel_to(deployment, tmp_path / "new") as c,
                    contextlib.suppress(grpc.RpcError),
                ):
                    return best(c, option("web", 1, SMALL))

            assert eventually(answers) == ["web"]


def test_groups_shows_pools_and_check_warns_of_floors_that_cannot_be_held(tmp_path):
    window = {"type": "cron", "metadata": {**ALWAYS, "desiredReplicas": 8}}
    pools = {"ci": {"min": 5, "max": 6, "move_back": "1h", "signals": [window]}, "idle": None}
    entries = [{"name_prefix": "ci-", "max": 2, "pool": "ci", "priority": 3}]
    with emulator_for([{"name": "ci-a", "size": 1}, {"name": "ci-b"}]) as emulator:
        file = Deployment(tmp_path, emulator, entries, pools=pools).file
        table = migscaler("groups", "--config", file, check=True).stdout
        first, _ = json.loads(migscaler("groups", "--config", file, "-o", "json").stdout)
        found = migscaler("check", "--config", file, check=True).stdout
    assert ["ci", "1", "5", "6", "4", "ci-a,", "ci-b"] in [
        line.split() for line in table.splitlines()
    ]
    assert {"pool": "ci", "priority": 3, "pool_max": 6, "min_in_force": 2}.items() <= first.items()
    for text in (
        "pool ci: its min is 5, but its groups' max add up to only 4",
        "asks for 8 nodes, but the limits allow only 4",
        "pool ci: has move_back, but no group is better",
        "pool idle: has no entry",
        "priority: is not heeded for pending pods",
    ):
        assert text in found
