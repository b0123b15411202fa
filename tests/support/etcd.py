"""Real etcd on loopback, whose members a test can start, kill and start again."""

import contextlib
import json
import subprocess

from tests.support.programs import eventually, free_port, program, running


class Etcd:
    """With `tls`, a directory that `pki.write_set` filled, it serves TLS."""

    def __init__(self, directory, size=1, tls=None, flags=()):
        self.addresses = [f"127.0.0.1:{free_port()}" for _ in range(size)]
        self.endpoints = ",".join(self.addresses)
        self._peers = [f"http://127.0.0.1:{free_port()}" for _ in range(size)]
        self._directory, self._tls, self._flags = directory, tls, flags
        self._scheme = "https" if tls else "http"
        self._members = {}
        self._login = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill(*self._members)

    def start(self, *members):
        for member in members or range(len(self.addresses)):
            stack = self._members[member] = contextlib.ExitStack()
            log = self._directory / f"etcd-{member}.log"
            stack.callback(stack.enter_context(running(self._command(member), log)).kill)
        eventually(lambda: self._run("get", "anything").returncode == 0)
        return self

    def kill(self, *members):
        for member in members:
            self._members.pop(member).close()

    def ctl(self, *arguments):
        """Run etcdctl against the living members, again if it meets an election."""

        def attempt():
            result = self._run(*arguments)
            return result.returncode == 0 and [result.stdout]

        return eventually(attempt)[0]

    def put(self, key, value):
        """Returns the new revision."""
        return json.loads(self.ctl("put", "-w", "json", "--", key, value))["header"]["revision"]

    def require_login(self, user, password, key):
        """Turn authentication on, with one user besides root, who may read one key."""
        self.ctl("user", "add", "root:root")
        self.ctl("user", "grant-role", "root", "root")
        self.ctl("user", "add", f"{user}:{password}")
        self.ctl("role", "add", "reader")
        self.ctl("role", "grant-permission", "reader", "read", key)
        self.ctl("user", "grant-role", user, "reader")
        self.ctl("auth", "enable")
        self._login = ["--user=root:root"]

    def _run(self, *arguments):
        living = ",".join(f"{self._scheme}://{self.addresses[m]}" for m in self._members)
        command = [
            program("etcdctl"),
            f"--endpoints={living}",
            "--command-timeout=1s",
            *self._login,
        ]
        if self._tls:
            files = {"cacert": "ca.crt", "cert": "client.crt", "key": "client.key"}
            command += [f"--{flag}={self._tls / name}" for flag, name in files.items()]
        return subprocess.run([*command, *map(str, arguments)], capture_output=True, timeout=60)

    def _command(self, member):
        url = f"{self._scheme}://{self.addresses[member]}"
        cluster = ",".join(f"m{index}={peer}" for index, peer in enumerate(self._peers))
        command = [
            program("etcd"),
            f"--name=m{member}",
            f"--data-dir={self._directory / f'etcd-{member}'}",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={self._peers[member]}",
            f"--initial-advertise-peer-urls={self._peers[member]}",
            f"--initial-cluster={cluster}",
            "--heartbeat-interval=30",
            "--election-timeout=300",
            "--bcrypt-cost=4",
            "--enable-grpc-gateway=false",
            *self._flags,
        ]
        if self._tls:
            command += [
                f"--cert-file={self._tls / 'server.crt'}",
                f"--key-file={self._tls / 'server.key'}",
            ]
        return command
