"""A part of the server fails or is stuck, and the probes or the log show it."""

import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from cloudprovider.pools import controller
from cloudprovider.runtime import workers
from cloudprovider.runtime.clock import Clock
from cloudprovider.signals import demand
from cloudprovider.tls import pki
from migscaler import application
from migscaler.config_loader import ConfigLoader
from providers.gce.emulator import Fault
from providers.gce.provider import GceProvider
from tests.support.fleets import emulator_for, provider_id
from tests.support.programs import eventually
from tests.support.server import MIGSCALER, Client, Deployment, client_credentials, refused

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and F_SETPIPE_SZ")


@pytest.fixture
def deployment(tmp_path):
    with emulator_for([{"name": "web", "size": 2}]) as emulator:
        yield Deployment(tmp_path, emulator, [{"mig": "web", "max": 9}], log={"format": "json"})


def front_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def probes(deployment):
    with ThreadPoolExecutor() as pool:
        return [reply.status_code for reply in pool.map(deployment.get, ("/healthz", "/readyz"))]


def lines(deployment, message):
    records = (json.loads(line) for line in deployment.log.splitlines() if line.startswith("{"))
    return [record for record in records if message in record["message"]]


@contextlib.contextmanager
def serving_with_a_full_log(deployment):
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096))
    process = subprocess.Popen([*MIGSCALER, "serve", "--config", deployment.file], stderr=writer)
    try:
        with Client(deployment.address, client_credentials(deployment.tls)) as client:
            eventually(client.answers)
            yield process, client
    finally:
        process.kill()
        process.wait()
        os.close(reader)
        os.close(writer)


def test_a_log_that_nobody_reads_blocks_neither_changes_nor_sigterm(deployment):
    with serving_with_a_full_log(deployment) as (process, client):
        for _ in range(5):
            client.increase("web", 1)
        assert deployment.emulator.target_size("web") == 7
        process.terminate()
        assert process.wait(20) == 0


def test_nor_the_exit_after_the_front_has_died(deployment):
    with serving_with_a_full_log(deployment) as (process, _):
        os.kill(front_of(process), signal.SIGKILL)
        assert process.wait(20) == 1


def test_the_probes_fail_while_the_front_is_stopped(deployment):
    with deployment.serving():
        front = front_of(deployment.process)
        os.kill(front, signal.SIGSTOP)
        try:
            assert probes(deployment) == [503, 503]
        finally:
            os.kill(front, signal.SIGCONT)
        assert probes(deployment) == [200, 200]
        deployment.logged("the front process is stuck")


def test_the_probes_fail_while_the_background_work_is_stuck(deployment, monkeypatch):
    class LaterClock(Clock):
        ahead = 0

        def monotonic(self):
            return super().monotonic() + self.ahead

    clock, step = LaterClock(), GceProvider.step
    stop, is_stuck, release = threading.Event(), threading.Event(), threading.Event()

    def stuck_step(provider):
        is_stuck.set()
        release.wait(30)
        step(provider)

    monkeypatch.setattr(application, "Clock", lambda: clock)
    server = application.Application(ConfigLoader(deployment.file))
    with ThreadPoolExecutor() as pool:
        pool.submit(server.run, stop)
        try:
            eventually(lambda: probes(deployment) == [200, 200])
            monkeypatch.setattr(GceProvider, "step", stuck_step)
            assert is_stuck.wait(30)
            clock.ahead = 31
            assert probes(deployment) == [503, 503]
            assert deployment.get("/healthz").text == "the background work is stuck\n"

            # An outage, however long, fails neither.
            deployment.emulator.add_fault(Fault("hang"))
            release.set()
            eventually(lambda: deployment.emulator.hanging)
            clock.ahead += 31
            eventually(lambda: probes(deployment) == [200, 200])
        finally:
            release.set()
            stop.set()


@pytest.mark.parametrize(("part", "name"), [(controller, "planner"), (demand, "signals' thread")])
def test_the_probes_fail_while_a_loop_does_and_the_server_stops_if_it_dies(
    deployment, monkeypatch, part, name
):
    failure = None

    class Failing(workers.Loop):
        def __init__(self, name, step, *rest):
            super().__init__(name, lambda: failure() if failure else step(), *rest)

    window = {"timezone": "UTC", "start": "0 1 * * *", "end": "0 2 * * *", "desiredReplicas": 1}
    signals = [{"type": "cron", "metadata": window}]
    deployment.save(node_groups=[{"mig": "web", "max": 9, "signals": signals}])
    monkeypatch.setattr(part, "Loop", Failing)
    monkeypatch.setattr(threading, "excepthook", lambda _: None)
    server, stop = application.Application(ConfigLoader(deployment.file)), threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(server.run, stop)
        try:
            eventually(lambda: probes(deployment) == [200, 200])
            failure = partial(divmod, 1, 0)
            monkeypatch.setattr(workers, "_STUCK_AFTER", 3)
            eventually(lambda: deployment.get("/healthz").text == f"the {name} is stuck\n")
            failure = sys.exit
            assert "a part of the server died" in str(running.exception(30))
        finally:
            stop.set()


def test_a_deletion_is_logged_before_it_is_sent_and_after_the_front_has_died(deployment):
    emulator = deployment.emulator
    victim = provider_id(emulator.members("web")[0])
    with deployment.serving() as client, ThreadPoolExecutor(1) as pool:
        emulator.add_fault(Fault("hang", "deleteInstances", times=1, applied="after"))
        call = pool.submit(client.delete, "web", victim, timeout=20)
        eventually(lambda: emulator.hanging)
        (requested,) = lines(deployment, "requested: NodeGroupDeleteNodes")
        assert requested["nodes"] == [victim]

        os.kill(front_of(deployment.process), signal.SIGKILL)
        with refused("UNAVAILABLE"):
            call.result()
        deployment.logged("the front process has died")
        emulator.release_hangs()
        assert deployment.process.wait(30) == 1
    (audit,) = lines(deployment, "audit: NodeGroupDeleteNodes")
    assert (audit["nodes"], audit["outcome"]) == ([victim], "OK")


def test_failed_handshakes_are_counted_and_each_reason_is_logged_once(
    deployment, tmp_path, monkeypatch
):
    monkeypatch.setenv("GRPC_VERBOSITY", "NONE")  # As loading the etcd source leaves it.
    pki.write_set(tmp_path / "stranger", datetime.now(UTC), port=1)
    host, port = deployment.address.split(":")

    def counted():
        metrics = deployment.get("/metrics").text
        return float(re.search(r"\nmigscaler_tls_handshake_failures_total (.+)", metrics)[1])

    with deployment.serving():
        before = counted()  # On a busy machine, the client may have given up on a handshake.
        for _ in range(20):
            socket.create_connection((host, port)).close()
            with socket.create_connection((host, port), timeout=10) as scan:
                scan.sendall(b"GET / HTTP/1.0\r\n\r\n")
                scan.recv(100)
        eventually(lambda: counted() == before + 20)
        credentials = client_credentials(tmp_path / "stranger", authority=deployment.tls)
        with Client(deployment.address, credentials) as stranger:
            assert not stranger.answers()
        deployment.logged("CERTIFICATE_VERIFY_FAILED")
    assert len(lines(deployment, "a TLS handshake failed")) == 2 + bool(before)
    assert not lines(deployment, "the front process says")
