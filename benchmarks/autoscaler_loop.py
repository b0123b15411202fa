"""The real autoscaler's own loop time at 50 groups and 1,000 busy nodes.

Usage: python -m benchmarks.autoscaler_loop PATH_OF_CLUSTER_AUTOSCALER
It also needs etcd and kube-apiserver.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import requests
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.stage import migs
from cloudprovider.tls import pki
from providers.gce.emulator import NodeRegistrar
from tests.support.autoscaler import autoscaler_command
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for
from tests.support.programs import eventually, free_port, running
from tests.support.server import Deployment

GROUPS, NODES, LOOPS = 50, 1000, 10


def total(url, name, **labels):
    try:
        text = requests.get(url, timeout=10).text
    except requests.ConnectionError:
        return 0
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def occupy(plane, emulator):
    """One pod on each node, large enough that no node is a candidate for removal."""
    for vm in emulator.vms():
        cpus = int(vm.machine_type.rpartition("-")[2])
        container = {"name": "a", "image": "none", "resources": {"requests": {"cpu": cpus * 0.75}}}
        pod = {
            "metadata": {"name": vm.name},
            "spec": {"nodeName": vm.name, "containers": [container]},
        }
        plane.request("POST", "/api/v1/namespaces/default/pods", pod)


def main(binary):
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plane = stack.enter_context(cluster(directory))
        emulator = stack.enter_context(emulator_for(migs(GROUPS, NODES), latency=0.1))
        stack.enter_context(NodeRegistrar(emulator, plane.kubeconfig))
        eventually(lambda: len(plane.request("GET", "/api/v1/nodes")["items"]) == NODES, 120, 2)
        occupy(plane, emulator)
        deployment = Deployment(
            directory / "server", emulator, [{"name_prefix": "pool-", "max": 99}]
        )
        stack.enter_context(deployment.serving())
        port, cloud_config = free_port(), deployment.tls / pki.CLOUD_CONFIG
        command = autoscaler_command(
            binary, plane.kubeconfig, cloud_config, "--scan-interval=10s", metrics_port=port
        )
        stack.enter_context(running(command, directory / "autoscaler.log"))

        def after(loops):
            url, name = (
                f"http://127.0.0.1:{port}/metrics",
                "cluster_autoscaler_function_duration_seconds",
            )
            eventually(lambda: total(url, f"{name}_count", function="main") >= loops, 300, 2)
            return (
                total(url, f"{name}_count", function="main"),
                total(url, f"{name}_sum", function="main"),
                total(f"http://{deployment.http}/metrics", "migscaler_calls_total"),
            )

        loops, seconds, calls = (b - a for a, b in zip(after(2), after(2 + LOOPS), strict=True))
        assert emulator.changes == []
        print(f"{loops:.0f} loops: {seconds / loops:.2f} s and {calls / loops:,.0f} calls each")


if __name__ == "__main__":
    main(sys.argv[1])
