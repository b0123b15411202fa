"""A kubeconfig's `exec` credential plugin, as a real script against a real kube-apiserver."""

import base64
import json
import logging
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cloudprovider.cluster.session import Session
from cloudprovider.runtime.replies import RequestError
from tests.support.clock import FakeClock
from tests.support.cluster import cluster
from tests.support.old_certificates import issue
from tests.support.scripted_api import write_kubeconfig

V1 = "client.authentication.k8s.io/v1"
# Notes how it was run, and prints the reply for that run or else the last one.
SCRIPT = """
echo "$KUBERNETES_EXEC_INFO" > "$HERE/info"
echo "$*" >> "$HERE/runs"
echo hunter2 >&2
cat "$HERE/reply-$(grep -c '' "$HERE/runs")" || cat "$HERE/reply"
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plugins")
    issue(directory, "alice", issue(directory, "users", is_ca=True))
    with cluster(directory, flags=[f"--client-ca-file={directory / 'users.crt'}"]) as plane:
        plane.alice = {
            "clientCertificateData": (directory / "alice.crt").read_text(),
            "clientKeyData": (directory / "alice.key").read_text(),
        }
        yield plane


class Site:
    def __init__(self, plane, directory):
        self.plane, self.directory, self.clock = plane, directory, FakeClock()

    def prepare(self, *statuses, script=SCRIPT, user=None, cluster=None, says=None, **keys):
        (self.directory / "plugin").write_text(f"#!/bin/sh\n{script}")
        (self.directory / "plugin").chmod(0o755)
        env = [{"name": "HERE", "value": str(self.directory)}]
        keys = {"apiVersion": V1, "command": "./plugin", "interactiveMode": "Never", **keys}
        for number, status in enumerate(statuses, 1):
            reply = {"apiVersion": says or keys["apiVersion"], "kind": "ExecCredential"}
            for name in ("reply", f"reply-{number}"):
                (self.directory / name).write_text(json.dumps({**reply, "status": status}))
        self.kubeconfig = write_kubeconfig(
            self.directory / "kubeconfig",
            self.plane.url,
            {"exec": {"env": env, **keys}, **(user or {})},
            **{"certificate-authority": str(self.plane.ca), **(cluster or {})},
        )
        self.session = Session(self.kubeconfig, self.clock)

    def get(self):
        with self.session.connect() as api:
            return api.get("/api/v1/namespaces/default")["metadata"]["name"]

    def failure(self):
        with pytest.raises(RequestError) as caught:
            self.get()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
        return str(caught.value)

    def runs(self):
        return (self.directory / "runs").read_text().splitlines()

    def info(self):
        return json.loads((self.directory / "info").read_text())


@pytest.fixture
def site(plane, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    yield Site(plane, tmp_path)
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert "hunter2" not in str([logged, capfd.readouterr()])


@pytest.mark.parametrize("version", [V1, f"{V1}beta1"])
def test_a_token_is_fetched_once_for_all_connections(site, version):
    site.prepare({"token": site.plane.token}, apiVersion=version, args=["a b", "$c"])
    assert [site.get(), site.get()] == ["default"] * 2
    assert site.runs() == ["a b $c"]
    spec = {"interactive": False}
    assert site.info() == {"apiVersion": version, "kind": "ExecCredential", "spec": spec}


def test_a_command_is_found_beside_the_kubeconfig_or_on_the_path(site, monkeypatch):
    site.prepare({"token": site.plane.token}, args=None)
    monkeypatch.chdir(site.directory)
    site.session = Session(Path("kubeconfig"), site.clock)
    assert site.get() == "default"
    site.prepare({"token": site.plane.token}, command="plugin")
    assert "is not installed" in site.failure()
    monkeypatch.setenv("PATH", f"{site.directory}{os.pathsep}{os.environ['PATH']}")
    assert site.get() == "default"


def test_it_is_told_of_the_cluster_if_it_asks(site):
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    site.prepare(
        {"token": site.plane.token}, provideClusterInfo=True, cluster={"extensions": extensions}
    )
    site.get()
    assert site.info()["spec"]["cluster"] == {
        "server": site.plane.url,
        "certificate-authority-data": base64.b64encode(site.plane.ca.read_bytes()).decode(),
        "config": {"audience": "a"},
    }


def test_a_certificate_is_replaced_when_it_expires_even_on_an_open_connection(site):
    expiring = {**site.plane.alice, "expirationTimestamp": "2026-01-01T00:10:00Z"}
    site.prepare(expiring, {"token": site.plane.token})
    with site.session.connect() as api:
        for _ in range(2):
            with pytest.raises(RequestError, match="answered 403"):  # Known, but without rights.
                api.get("/api/v1/nodes")
            site.clock.sleep(300)
        api.get("/api/v1/nodes")
    assert len(site.runs()) == 2


def test_a_401_runs_it_again_but_once(site):
    site.prepare({"token": "hunter2"}, {"token": "hunter2"}, {"token": site.plane.token})
    assert "answered 401" in site.failure()
    assert (site.get(), len(site.runs())) == ("default", 3)


def test_a_token_in_the_kubeconfig_comes_first_as_with_kubectl(site):
    site.prepare(command="absent", user={"token": site.plane.token})
    assert site.get() == "default"


@pytest.mark.parametrize(
    ("status", "keys", "words"),
    [
        ({}, {"command": "gke-auth", "installHint": "Run\nmake"}, "gke-auth is not installed"),
        ({}, {"command": "./absent", "installHint": "Run\nmake"}, "Run make"),
        ({}, {"command": "./reply"}, "cannot be run (Permission denied)"),
        ({}, {"script": "echo hunter2; echo hunter2 >&2; exit 3"}, "exited with status 3"),
        ({}, {"script": "echo hunter2"}, "printed no ExecCredential"),
        ({}, {"script": "yes hunter2"}, "printed over 1 MiB"),
        ({}, {"interactiveMode": "Always"}, "needs a terminal"),
        ({}, {"apiVersion": "hunter2"}, "apiVersion"),
        ({}, {"args": "hunter2"}, "cannot be used"),
        ({}, {"args": ["hunter2\0"]}, "cannot be run"),
        ({}, {}, "neither a token nor"),
        ({"token": "hunter2"}, {"says": f"{V1}beta1"}, f"printed no ExecCredential of {V1};"),
        ({"token": "hunter2\nx"}, {}, "printed no ExecCredential"),
        ({"token": "t", "expirationTimestamp": "hunter2"}, {}, "printed no ExecCredential"),
        ({"clientKeyData": "hunter2"}, {}, "neither a token nor"),
        ({"clientKeyData": "hunter2", "clientCertificateData": "x"}, {}, "certificate or key"),
    ],
)
def test_a_failure_names_its_cause_and_quotes_no_output(site, status, keys, words):
    site.prepare(status, **keys)
    assert words in site.failure()


@pytest.mark.parametrize("ending", ["deadline", "shutdown"])
def test_one_that_hangs_is_ended_with_its_children(site, ending):
    os.mkfifo(held := site.directory / "held")
    site.prepare(script='sleep 600 > "$HERE/held" & wait')
    with ThreadPoolExecutor(1) as threads:
        failure = threads.submit(site.failure)
        with held.open() as child:
            site.clock.sleep(30) if ending == "deadline" else site.session.close()
            assert "did not finish in 30s" in failure.result() or ending == "shutdown"
            assert child.read() == ""


def test_a_child_that_it_leaves_running_is_not_waited_for(site):
    os.mkfifo(held := site.directory / "held")
    site.prepare({"token": site.plane.token}, script=f'cat "$HERE/held" &\n{SCRIPT}')
    assert site.get() == "default"
    held.write_text("")


def test_only_a_command_at_a_terminal_lets_it_prompt(site, monkeypatch):
    site.prepare({"token": site.plane.token}, interactiveMode="IfAvailable")
    site.get()
    assert not site.info()["spec"]["interactive"]

    ours, theirs = os.openpty()
    with os.fdopen(ours, "wb", 0) as keyboard, os.fdopen(theirs) as terminal:
        monkeypatch.setattr(sys, "stdin", terminal)
        monkeypatch.setattr(sys, "stderr", terminal)
        site.session = Session(site.kubeconfig, site.clock)
        with ThreadPoolExecutor(1) as threads:
            threads.submit(site.get).result()
        assert not site.info()["spec"]["interactive"]

        script = f'read answer; set "$answer"\n{SCRIPT}'
        site.prepare({"token": site.plane.token}, script=script, interactiveMode="Always")
        keyboard.write(b"yes\n")
        site.get()
        monkeypatch.undo()
    assert (site.info()["spec"]["interactive"], site.runs()[-1]) == (True, "yes")
