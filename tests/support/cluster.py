"""A real Kubernetes control plane on loopback: etcd, kube-apiserver and, if asked, the scheduler.

There is no kubelet and no controller manager, so Nodes and Pods are only ever objects.
"""

import contextlib
import json
import secrets

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.programs import eventually, free_port, program, running

_START_TIMEOUT = 120


@contextlib.contextmanager
def etcd(directory):
    """Run etcd, and yield its endpoint as `127.0.0.1:PORT`."""
    endpoint, peer = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    command = [
        program("etcd"),
        f"--data-dir={directory / 'etcd'}",
        f"--listen-client-urls=http://{endpoint}",
        f"--advertise-client-urls=http://{endpoint}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
        "--unsafe-no-fsync",
    ]
    log = directory / "etcd.log"
    with running(command, log) as process:
        _await(process, log, lambda: requests.get(f"http://{endpoint}/health", timeout=5).ok)
        yield endpoint


@contextlib.contextmanager
def cluster(tmp_path, scheduler=False, flags=()):
    """Run a control plane with its files and logs in `tmp_path`, and yield it as a Cluster."""
    directory = tmp_path / "cluster"
    directory.mkdir()
    with contextlib.ExitStack() as stack:
        plane = Cluster(directory, stack.enter_context(etcd(directory)), flags)
        stack.callback(plane.stop_api_server)
        plane.start_api_server()
        if scheduler:
            command = [
                program("kube-scheduler"),
                f"--kubeconfig={plane.kubeconfig}",
                "--leader-elect=false",
                "--bind-address=127.0.0.1",
                "--secure-port=0",
            ]
            stack.enter_context(running(command, directory / "kube-scheduler.log"))
        yield plane


class Cluster:
    """An API server with RBAC on. `token` and `kubeconfig` are an administrator's."""

    def __init__(self, directory, etcd_endpoint, flags=()):
        self.etcd_endpoint = etcd_endpoint
        self.token = secrets.token_hex(16)
        self.ca = directory / "certs" / "apiserver.crt"
        self.kubeconfig = directory / "kubeconfig"
        self._port = free_port()
        self.url = f"https://127.0.0.1:{self._port}"
        self._directory = directory
        self._flags = flags
        self._api_server = contextlib.ExitStack()

        (directory / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (directory / "accounts.key").write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )
        self.write_kubeconfig(self.kubeconfig, self.token)

    def write_kubeconfig(self, path, token):
        """Write a kubeconfig for the bearer of `token`, such as a service account."""
        server = {"server": self.url, "certificate-authority": str(self.ca)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(json.dumps(config))

    def request(self, method, path, json=None):
        """Call the API as the administrator and return its JSON. An error status raises."""
        response = self._send(method, path, json)
        if not response.ok:
            raise requests.HTTPError(f"{method} {path}: {response.text}", response=response)
        return response.json()

    def start_api_server(self):
        directory = self._directory
        command = [
            program("kube-apiserver"),
            f"--etcd-servers=http://{self.etcd_endpoint}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            f"--cert-dir={self.ca.parent}",
            f"--token-auth-file={directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={directory / 'accounts.key'}",
            f"--service-account-signing-key-file={directory / 'accounts.key'}",
            "--service-cluster-ip-range=10.0.0.0/24",
            # The reconciler refuses a loopback address, and these plugins need controllers.
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._flags,
        ]
        log = directory / "kube-apiserver.log"
        process = self._api_server.enter_context(running(command, log))
        self._api_server.callback(process.kill)  # A graceful stop waits for every open watch.
        paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
        _await(process, log, lambda: all(self._send("GET", path).ok for path in paths))

    def stop_api_server(self):
        self._api_server.close()

    def restart_api_server(self):
        """The address, the certificate and the stored objects all stay the same."""
        self.stop_api_server()
        self.start_api_server()

    def _send(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        if method == "PATCH":
            headers["Content-Type"] = "application/merge-patch+json"
        return requests.request(
            method, self.url + path, json=body, headers=headers, verify=str(self.ca), timeout=30
        )


def _await(process, log, is_ready):
    def probe():
        assert process.poll() is None, f"{process.args[0]} exited:\n{log.read_text()[-2000:]}"
        try:
            return is_ready()
        except OSError:  # Not listening yet, or its certificate is not written yet.
            return False

    eventually(probe, timeout=_START_TIMEOUT, interval=0.2)
