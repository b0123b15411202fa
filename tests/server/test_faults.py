"""The real server under concurrency, hangs, outages and signals."""

import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from providers.gce.emulator import Fault
from tests.support.fleets import emulator_for, group_id, provider_id
from tests.support.programs import eventually
from tests.support.server import Deployment, migscaler, refused

EVERY = {"name_regex": ".*", "max": 200}


def at_once(call, arguments):
    """The status of each of many concurrent calls."""

    def status(argument):
        try:
            call(argument)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(status, arguments))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    migs = [
        {"name": "many", "size": 110},
        {"name": "floor", "size": 10},
        {"name": "named"},
        {"name": "resized", "update_type": "PROACTIVE"},
        *({"name": name, "size": 1} for name in ("stuck", "free", "late", "retried", "gone")),
        {"name": "slow", "size": 1},
    ]
    entries = [
        {"mig": "floor", "min": 7, "max": 10},
        {"name_regex": "named|resized", "max": 5},
        EVERY,
    ]
    with emulator_for(migs) as emulator:
        deployment = Deployment(tmp_path_factory.mktemp("server"), emulator, entries)
        with deployment.serving() as client:
            yield client, emulator


@pytest.fixture
def served(shared):
    yield shared
    shared[1].clear_faults()
    shared[1].release_hangs()


def test_concurrent_deletions_share_calls(served):
    client, emulator = served
    victims = [provider_id(each) for each in emulator.members("many")[:100]]
    assert at_once(lambda each: client.delete("many", each, timeout=20), victims) == ["OK"] * 100
    assert client.size("many") == emulator.target_size("many") == 10
    assert len([each for each in emulator.changes if each.mig == "many"]) <= 10


def test_concurrent_deletions_stop_at_min_together(served):
    client, emulator = served
    victims = [provider_id(each) for each in emulator.members("floor")]
    statuses = at_once(lambda each: client.delete("floor", each, timeout=20), victims)
    assert sorted(statuses) == ["FAILED_PRECONDITION"] * 7 + ["OK"] * 3
    spared = {victim for victim, status in zip(victims, statuses, strict=True) if status != "OK"}
    assert set(map(provider_id, emulator.members("floor"))) == spared


@pytest.mark.parametrize("name", ["named", "resized"])
def test_concurrent_increases_stop_at_max_together(served, name):
    client, emulator = served
    statuses = at_once(lambda delta: client.increase(name, delta, timeout=20), [1] * 12)
    assert sorted(statuses) == ["FAILED_PRECONDITION"] * 7 + ["OK"] * 5
    assert client.size(name) == emulator.target_size(name) == 5


def test_a_group_that_hangs_fails_in_time_and_holds_up_no_other(served):
    client, emulator = served
    emulator.add_fault(Fault("hang", mig="stuck"))
    with ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(at_once, lambda _: client.increase("stuck", 1, timeout=4), range(20))
        eventually(lambda: emulator.hanging)
        client.increase("free", 1)
        assert client.size("stuck") == 1
        assert set(stuck.result()) == {"UNAVAILABLE"}  # Not DEADLINE_EXCEEDED.
    assert emulator.target_size("stuck") == 1


def test_an_attempt_that_hangs_leaves_time_for_another(served):
    client, emulator = served
    emulator.add_fault(Fault("hang", "createInstances", mig="retried", times=1, applied=True))
    client.increase("retried", 2, timeout=6)
    assert client.size("retried") == emulator.target_size("retried") == 3


@pytest.mark.parametrize("method", ["listManagedInstances", "createInstances"])
def test_an_attempt_that_is_only_slow_is_not_thrown_away(served, method):
    client, emulator = served
    size = client.size("slow")
    # More than half of the time that the provider has, so that starting again cannot help.
    emulator.add_fault(Fault("hang", method, mig="slow", seconds=5, applied="after"))
    client.increase("slow", 1, timeout=9)
    assert client.size("slow") == emulator.target_size("slow") == size + 1


def test_an_increase_that_lands_after_the_deadline_is_shown_meanwhile_and_applied_once(served):
    client, emulator = served
    emulator.add_fault(Fault("hang", "createInstances", mig="late", applied="after"))
    with refused("UNAVAILABLE", "unknown"):
        client.increase("late", 2, timeout=4)
    eventually(lambda: client.size("late") == 3)
    assert emulator.target_size("late") == 1
    emulator.clear_faults()
    emulator.release_hangs()
    eventually(lambda: {each.status.instanceState for each in client.instances("late")} == {1})
    assert client.size("late") == emulator.target_size("late") == 3


def test_a_deleted_group_answers_until_the_next_refresh(served):
    client, emulator = served
    client.Refresh()
    assert "gone" in client.groups()
    emulator.delete_mig("gone")
    eventually(lambda: "gone" not in client.groups())
    assert (client.size("gone"), len(client.instances("gone"))) == (1, 1)
    assert client.NodeGroupTemplateNodeInfo(id=group_id("gone")).nodeBytes
    client.NodeGroupGetOptions(id=group_id("gone"))
    with refused("NOT_FOUND"):
        client.increase("gone", 1)
    client.Refresh()
    with refused("NOT_FOUND"):
        client.size("gone")


def test_it_waits_out_an_outage_at_start_and_reads_through_a_later_one(tmp_path):
    def health():
        check = health_pb2_grpc.HealthStub(client.channel).Check
        return check(health_pb2.HealthCheckRequest(), timeout=10, wait_for_ready=True).status

    with emulator_for([{"name": "web", "size": 2}]) as emulator:
        emulator.add_fault(Fault("status"))
        deployment = Deployment(tmp_path, emulator, [EVERY])
        with deployment.serving(ready=False) as client:
            deployment.logged("cannot list MIGs")
            assert health() == health_pb2.HealthCheckResponse.NOT_SERVING
            for call in (
                client.Refresh,
                client.NodeGroups,
                client.NodeGroupForNode,
                lambda: client.increase("web", 1),
            ):
                with refused("UNAVAILABLE", "has not read its node groups yet"):
                    call()
            assert client.GPULabel().label

            emulator.clear_faults()
            eventually(lambda: health() == health_pb2.HealthCheckResponse.SERVING)

            emulator.add_fault(Fault("drop"))
            with refused("UNAVAILABLE", "nothing was changed"):
                client.increase("web", 1)
            client.Refresh()
            assert (list(client.groups()), client.size("web")) == (["web"], 2)


def test_sigterm_finishes_the_call_in_flight_and_exits_0(tmp_path):
    with emulator_for([{"name": "web"}]) as emulator:
        deployment = Deployment(tmp_path, emulator, [EVERY])
        with deployment.serving() as client, ThreadPoolExecutor(1) as pool:
            emulator.add_fault(Fault("hang", "createInstances", times=1, applied="after"))
            call = pool.submit(client.increase, "web", 1, 20)
            eventually(lambda: emulator.hanging)
            deployment.process.send_signal(signal.SIGTERM)
            deployment.logged("stopping")
            eventually(lambda: not client.answers())
            emulator.release_hangs()
            call.result()
            assert deployment.process.wait(30) == 0
        assert emulator.target_size("web") == 1


def test_a_killed_server_frees_its_port_and_its_successor_knows_everything(tmp_path):
    with emulator_for([{"name": "web"}], boot_time=600) as emulator:
        deployment = Deployment(tmp_path, emulator, [EVERY])
        with deployment.serving() as client:
            second = migscaler("serve", "--config", deployment.file)
            assert second.returncode == 2
            assert "cannot listen on 127.0.0.1" in second.stderr
            client.increase("web", 2)
            before = client.instances("web")
            deployment.process.kill()
            eventually(lambda: not client.answers())
        with deployment.serving() as client:
            assert (client.size("web"), client.instances("web")) == (2, before)
