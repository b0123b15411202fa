"""The etcd signal against real etcd."""

import time

import pytest
import requests
from cryptography.hazmat.primitives import serialization

from cloudprovider.signals.sources import etcd as source
from cloudprovider.tls.certificates import read_key
from tests.support.etcd import Etcd
from tests.support.programs import eventually, free_port
from tests.support.signals import group, trigger


def jobs(etcd, hold="1h", **keys):
    metadata = {"endpoints": etcd.endpoints, "watchKey": "jobs", "value": 10, **keys}
    return trigger("etcd", metadata, hold=hold)


def metric(etcd, name, containing=""):
    lines = requests.get(f"http://{etcd.addresses[0]}/metrics", timeout=30).text.splitlines()
    return sum(float(x.split()[-1]) for x in lines if x.startswith(name) and containing in x)


def watches_begun(etcd):
    return metric(etcd, "grpc_server_started_total", 'grpc_method="Watch"')


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd")) as etcd:
        yield etcd.start()


@pytest.fixture
def etcd(shared):
    shared.put("jobs", 25)
    return shared


def test_a_write_arrives_by_itself_while_the_clock_stands_still(bench, etcd):
    bench.follow(jobs(etcd, username="unused", password="since authentication is off"))
    assert bench.minimum() == 3
    etcd.put("jobs", "41.5\n")
    eventually(lambda: bench.minimum() == 5)


@pytest.mark.parametrize("value", ["NaN", "+Inf", "-5", "hunter2", ""])
def test_a_value_that_is_no_count_asks_for_nothing(bench, etcd, caplog, value):
    bench.follow(jobs(etcd))
    etcd.put("jobs", value)
    bench.reaches(0)
    assert ("does not hold a number" in bench.status.problem) == (value in ("hunter2", ""))
    assert "hunter2" not in caplog.text


def test_a_missing_key_is_a_failure_until_it_is_written(bench, etcd):
    bench.follow(jobs(etcd, watchKey="later"))
    assert (bench.status.up, bench.status.value) == (False, None)
    assert "has no key later; write it" in bench.status.problem
    etcd.put("later", 10)
    bench.reaches(1)
    etcd.ctl("del", "later")
    bench.reaches(0)
    assert not bench.status.up


def test_keys_share_one_stream_and_a_reload_adds_one_without_an_outage(bench, etcd, caplog):
    etcd.put("other", 70)
    bench.fleet.put(group("ci"))
    bench.follow(jobs(etcd))
    bench.follow(jobs(etcd), ci=[jobs(etcd, watchKey="other")])
    assert (bench.minimum(), bench.minimum("ci")) == (3, 7)
    etcd.put("jobs", 50)
    bench.reaches(5)
    eventually(lambda: metric(etcd, "etcd_debugging_mvcc_watch_stream_total") == 1)
    assert not caplog.messages
    bench.follow()
    eventually(lambda: metric(etcd, "etcd_debugging_mvcc_watch_stream_total") == 0)


def test_a_silent_watch_is_replaced_after_twice_the_interval(bench, etcd, caplog):
    bench.follow(jobs(etcd, watchProgressNotifyInterval=100))
    before = watches_begun(etcd)
    bench.advance(199)
    etcd.put("jobs", 50)
    bench.reaches(5)
    bench.advance(199)
    assert watches_begun(etcd) == before
    bench.until(lambda: watches_begun(etcd) > before, tick=0.25)
    etcd.put("jobs", 60)
    bench.reaches(6)
    assert bench.status.up


def test_a_compaction_between_the_read_and_the_watch(bench, etcd, monkeypatch):
    read = source._read

    def read_then_compact(*arguments):
        monkeypatch.undo()
        reply = read(*arguments)
        etcd.put("jobs", 70)
        etcd.ctl("compact", "--physical", etcd.put("jobs", 80))
        return reply

    monkeypatch.setattr(source, "_read", read_then_compact)
    bench.follow(jobs(etcd))
    bench.until(lambda: "compacted" in bench.status.problem)
    bench.advance(2)
    bench.reaches(8)


def test_etcd_starts_late_and_restarts(bench, tmp_path):
    with Etcd(tmp_path) as etcd:
        bench.follow(jobs(etcd, hold="1m"))
        assert "refused the connection" in bench.status.problem
        etcd.start().put("jobs", 25)
        bench.reaches(3, tick=1)
        etcd.kill(0)
        bench.until(lambda: not bench.status.up)
        assert bench.minimum() == 3
        bench.advance(60)
        assert (bench.minimum(), bench.status.lapsed) == (0, True)
        etcd.start()
        bench.reaches(3, tick=1)


def test_three_members_lose_one_then_their_leader_and_recover(bench, tmp_path):
    with Etcd(tmp_path, size=3) as etcd:
        etcd.start().put("jobs", 10)
        bench.follow(jobs(etcd, endpoints=f"127.0.0.1:{free_port()},{etcd.endpoints}"))
        assert bench.minimum() == 1
        etcd.kill(0)  # The one that is being watched.
        etcd.put("jobs", 20)
        bench.reaches(2, tick=0.5)
        etcd.kill(2)  # The watched member lives on, alone.
        bench.until(lambda: "has no leader" in bench.status.problem, tick=0.5)
        assert bench.minimum() == 2
        etcd.start(0).put("jobs", 30)
        bench.reaches(3, tick=2)


def test_tls_checks_the_server(bench, tmp_path, tls):
    with Etcd(tmp_path, tls=tls) as etcd:
        etcd.start().put("jobs", 25)
        bench.follow(jobs(etcd, tls="enable"))
        assert "failed the TLS handshake" in bench.status.problem
        bench.follow(jobs(etcd))
        assert "tls" in bench.status.problem
        bench.follow(jobs(etcd, tls="enable", ca=(tls / "ca.crt").read_text()))
        assert bench.minimum() == 3


@pytest.mark.parametrize("form", ["PKCS8", "TraditionalOpenSSL"])
def test_mutual_tls_with_an_encrypted_key_logs_in_by_common_name(
    bench, tmp_path, tls, monkeypatch, caplog, form
):
    locked = read_key(tls / "client.key").private_bytes(
        serialization.Encoding.PEM,
        getattr(serialization.PrivateFormat, form),
        serialization.BestAvailableEncryption(b"hunter2"),
    )
    monkeypatch.setenv("ETCD_KEY", locked.decode())
    password = tmp_path / "password"
    password.write_text("hunter1\n")
    flags = ["--client-cert-auth", f"--trusted-ca-file={tls / 'ca.crt'}"]
    with Etcd(tmp_path, tls=tls, flags=flags) as etcd:
        etcd.start().put("jobs", 25)
        etcd.require_login("cluster-autoscaler", "unused", "jobs")
        keys = {"tls": "enable", "caFile": tls / "ca.crt"}
        bench.follow(jobs(etcd, **keys))
        assert "cert" in bench.status.problem
        keys["certFile"] = tls / "client.crt"
        bench.follow(jobs(etcd, **keys, keyFile=tls / "server.key"))
        assert "key is not the key of cert" in bench.status.problem
        bench.follow(jobs(etcd, **keys, keyFromEnv="ETCD_KEY"))
        assert "set keyPassword" in bench.status.problem
        bench.follow(jobs(etcd, **keys, keyFromEnv="ETCD_KEY", keyPasswordFile=password))
        assert "keyPassword does not open key" in bench.status.problem
        password.write_text("hunter2\n")
        bench.reaches(3, tick=0.5)
    assert "hunter" not in caplog.text


def test_a_login_survives_expiry_rotation_and_a_forbidden_key(bench, tmp_path, caplog):
    password = tmp_path / "password"
    login = {"username": "scaler", "passwordFile": password}
    with Etcd(tmp_path, flags=["--auth-token-ttl=1"]) as etcd:
        etcd.start().put("jobs", 25)
        etcd.require_login("scaler", "hunter2", "jobs")
        bench.follow(jobs(etcd))
        assert "set username and password" in bench.status.problem
        bench.follow(jobs(etcd, **login))
        assert "passwordFile: " in bench.status.problem
        password.write_text("hunter1\n")
        bench.until(lambda: "refused the user or the password" in bench.status.problem, tick=0.5)
        password.write_text("hunter2\n")
        bench.reaches(3, tick=0.5)

        time.sleep(2.2)  # The token expires by etcd's clock, which no test can move.
        etcd.put("jobs", 40)
        bench.reaches(4)
        bench.follow(jobs(etcd, **login), jobs(etcd, **login, watchKey="private"))
        assert [status.up for status in bench.demand.statuses()] == [True, False]
        assert "forbids reading key private" in bench.demand.statuses()[1].problem
        etcd.put("jobs", 50)
        bench.reaches(5)

        etcd.put("private", 90)
        etcd.ctl("role", "grant-permission", "reader", "read", "private")
        bench.reaches(9, tick=5)
    assert "hunter" not in caplog.text
