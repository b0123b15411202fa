"""The server with its real front process, over a provider that only publishes."""

import contextlib
import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import pytest

from cloudprovider.errors import FailedPreconditionError, NotFoundError
from cloudprovider.fleet import Fleet
from cloudprovider.rpc import codec
from cloudprovider.rpc.server import Server
from tests.support.programs import eventually
from tests.support.server import Client, refused
from tests.support.signals import group


class Cloud:
    gpu_label = "example.com/gpu"
    gpu_types = ()

    def __init__(self):
        self.fleet = Fleet()
        self.increased = threading.Event()
        self.fleet.put(group("web"))

    def increase(self, group_id, count, deadline):
        self.fleet.put(replace(group(group_id), target_size=count))
        self.increased.set()


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def server(cloud):
    with contextlib.closing(Server("127.0.0.1:0", None, cloud, cloud.fleet)) as server:
        yield server


@pytest.fixture
def client(cloud, server):
    cloud.fleet.mark_ready()
    eventually(lambda: server.ready)
    with Client(f"127.0.0.1:{server.port}", None) as client:
        yield client


@contextlib.contextmanager
def front_stopped(server):
    server._process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server._process.send_signal(signal.SIGCONT)


def size(client):
    return client.NodeGroupTargetSize(id="web").targetSize


def test_a_change_is_published_before_it_is_answered(cloud, client, monkeypatch):
    release, encode = threading.Event(), codec.encode_group
    monkeypatch.setattr(codec, "encode_group", lambda *a, **k: release.wait(10) and encode(*a, **k))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(client.NodeGroupIncreaseSize, id="web", delta=3, timeout=20)
        try:
            assert cloud.increased.wait(5), "publishing must not wait for the encoding"
            with pytest.raises(TimeoutError):
                answer.result(0.2)
        finally:
            release.set()
        answer.result()
    assert size(client) == 3


def test_a_stopped_front_blocks_nobody_and_then_catches_up(cloud, server, client):
    large = group("web", *(f"machine-{number}" for number in range(2000)))

    def publish():
        for number in range(1, 101):
            cloud.fleet.put(replace(large, target_size=number))
        cloud.fleet.put(group("brief"))
        cloud.fleet.remove("brief")
        cloud.fleet.put(group("last"))

    with ThreadPoolExecutor() as pool, front_stopped(server):
        pool.submit(publish).result(10)
    eventually(lambda: "last" in client.groups())
    assert list(client.groups()) == ["last", "web"]
    assert size(client) == 100


def test_it_is_ready_only_once_the_front_is(cloud, server):
    with front_stopped(server):
        cloud.fleet.mark_ready()
        assert not server.ready
    eventually(lambda: server.ready)


def test_a_group_that_cannot_be_encoded_stops_no_other(cloud, client, caplog):
    cloud.fleet.put(replace(group("huge"), target_size=2**40))
    client.NodeGroupIncreaseSize(id="web", delta=2)
    assert size(client) == 2
    assert "encoding a reply hit a bug" in caplog.text


def test_a_provider_that_queues_deletions_answers_through_its_futures():
    class Queueing(Cloud):
        def queue_deletion(self, group_id, provider_ids, deadline):
            if provider_ids == ["gone"]:
                raise NotFoundError("at once")
            return queued.setdefault(provider_ids[0], Future())

    def delete(name):
        return client.NodeGroupDeleteNodes(id="web", nodes=[{"providerID": name}], timeout=20)

    cloud, queued = Queueing(), {}
    cloud.fleet.mark_ready()
    with (
        contextlib.closing(Server("127.0.0.1:0", None, cloud, cloud.fleet)) as server,
        Client(f"127.0.0.1:{server.port}", None) as client,
        ThreadPoolExecutor() as pool,
    ):
        eventually(lambda: server.ready)
        first, second = pool.submit(delete, "a"), pool.submit(delete, "b")
        eventually(lambda: len(queued) == 2, 10)
        with refused("NOT_FOUND", "at once"):
            delete("gone")
        queued["b"].set_exception(FailedPreconditionError("later"))
        with refused("FAILED_PRECONDITION", "later"):
            second.result()
        assert not first.done()
        queued["a"].set_result(None)
        first.result()


def test_a_providers_bug_fails_only_its_call(client, caplog):
    with refused("INTERNAL", "a bug"):
        client.NodeGroupDecreaseTargetSize(id="web", delta=-1)  # `Cloud` lacks the method.
    assert "NodeGroupDecreaseTargetSize hit a bug" in caplog.text
    client.NodeGroupIncreaseSize(id="web", delta=1)
