"""Real cluster-autoscaler, etcd, kube-apiserver and kube-scheduler around the real server.

CLUSTER_AUTOSCALER holds the paths of one or more binaries, separated by colons. Each test runs
with each of them.
"""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from cloudprovider.tls import pki
from providers.gce.emulator import NodeRegistrar
from providers.gce.model.names import ProviderIdFormat
from tests.support.autoscaler import autoscaler_command
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for
from tests.support.programs import eventually, running
from tests.support.server import Deployment, migscaler

BINARIES = [Path(each) for each in os.environ.get("CLUSTER_AUTOSCALER", "").split(":") if each]
PODS = "/api/v1/namespaces/default/pods"
GCE_IDS = ProviderIdFormat().pattern


class Scene:
    def __init__(self, binary, directory, stack):
        self.binary, self._directory, self._stack = binary, directory, stack
        self.cluster = stack.enter_context(cluster(directory, scheduler=True))
        self._autoscaler = stack.enter_context(contextlib.ExitStack())

    def serve(self, migs, entries, provider_id=GCE_IDS, view=None, sections=None, **settings):
        """Start the emulator and the server. One fixed node stands in for the control plane.

        `view` holds the keys of the `cluster` block, which is left out if it is None. With
        `sections`, which add to the configuration, the server has an expander.
        """
        migs = [{"name": "control", "size": 1, "node": {"taints": ["control:NoSchedule"]}}, *migs]
        self.emulator = self._stack.enter_context(
            emulator_for(migs, **{"boot_time": 1, **settings})
        )
        self._stack.enter_context(
            NodeRegistrar(self.emulator, self.cluster.kubeconfig, provider_id)
        )
        self.deployment = Deployment(self._directory / "server", self.emulator, entries)
        if view is not None:
            self.deployment.save(cluster={"kubeconfig": str(self.cluster.kubeconfig), **view})
        if sections is not None:
            self.deployment.save(**sections)
            self.deployment.add_expander()
        self._server = self._stack.enter_context(contextlib.ExitStack())
        self.start_server()

    def start_server(self, *flags):
        """Stops the one before, if any, and its autoscaler."""
        self._autoscaler.close()
        self._server.close()
        self.client = self._server.enter_context(self.deployment.serving(*flags))

    def restart_server(self):
        """The autoscaler goes on running."""
        self.deployment.process.kill()
        self._server.close()
        self.client = self._server.enter_context(self.deployment.serving())

    def printed_flags(self):
        result = migscaler("autoscaler-flags", "--config", self.deployment.file, check=True)
        return result.stdout.splitlines()

    def start_autoscaler(self, *flags):
        """Stops the one before, if any."""
        self._autoscaler.close()
        usage = subprocess.run([self.binary, "--help"], capture_output=True, text=True)
        for flag in flags:
            if flag.partition("=")[0] not in usage.stdout + usage.stderr:
                pytest.skip(f"{self.binary.name} is older than {flag}")
        cloud_config = self.deployment.tls / pki.CLOUD_CONFIG
        command = autoscaler_command(self.binary, self.cluster.kubeconfig, cloud_config, *flags)
        log = self._directory / "autoscaler.log"
        self.autoscaler = self._autoscaler.enter_context(running(command, log))

    def until(self, probe):
        def checked():
            assert self.autoscaler.poll() is None, f"it exited; see {self._directory}"
            return probe()

        return eventually(checked, timeout=120, interval=0.25)

    def pass_loops(self, count):
        def loops():
            metrics = self.deployment.get("/metrics").text
            return float(re.search(r'calls_total{code="OK",method="Refresh"} (.+)', metrics)[1])

        end = loops() + count
        self.until(lambda: loops() >= end)

    def age_node(self, name):
        """The autoscaler copies a real node, in place of our template, once it is a minute old."""
        path = f"/api/v1/nodes/{name}"
        conditions = self.cluster.request("GET", path)["status"]["conditions"]
        aged = [each | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for each in conditions]
        self.cluster.request("PATCH", f"{path}/status", {"status": {"conditions": aged}})

    def add_pod(self, name, requests, annotations=None, labels=None, **spec):
        resources = {"requests": requests, "limits": requests}
        containers = [{"name": "main", "image": "none", "resources": resources}]
        body = {
            "metadata": {"name": name, "annotations": annotations or {}, "labels": labels or {}},
            "spec": {"containers": containers, **spec},
        }
        self.cluster.request("POST", PODS, body)

    def remove_pod(self, name):
        self.cluster.request("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def node_of(self, pod):
        """Wait until the scheduler has bound the pod."""
        return self.until(
            lambda: self.cluster.request("GET", f"{PODS}/{pod}")["spec"].get("nodeName")
        )

    def sizes(self, *names):
        return [self.emulator.target_size(name) for name in names]


@pytest.fixture(params=BINARIES or [None], ids=lambda binary: binary.name if binary else "none")
def scene(request, tmp_path):
    if request.param is None:
        pytest.skip("set CLUSTER_AUTOSCALER to the path of a cluster-autoscaler binary")
    with contextlib.ExitStack() as stack:
        yield Scene(request.param, tmp_path, stack)
