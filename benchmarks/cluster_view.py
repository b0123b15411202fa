"""What the view of the cluster costs, against a real API server with objects of a real size."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks import loop, workload_memory
from benchmarks.scenarios import Row
from benchmarks.stage import Stage, migs
from tests.support.cluster import cluster
from tests.support.nodes import node_json, waiting_pod
from tests.support.programs import eventually

GROUPS, NODES, PODS = 1500, 15000, 10000
_IMAGES = [
    {"names": [f"example.com/app-{n}@sha256:{n:064}", f"example.com/app-{n}:v1"], "sizeBytes": n}
    for n in range(25)
]
_STATUS_EVERY = 300  # As a kubelet reports it when nothing changes.


def _node(vm):
    labels = {f"feature.node.kubernetes.io/cpu-cpuid.F{number}": "true" for number in range(40)}
    labels |= {"pool": vm.name.rpartition("-")[0], "topology.kubernetes.io/zone": vm.zone}
    provider_id = f"gce://{vm.project}/{vm.zone}/{vm.name}"
    size = {"memory": f"{8_000_000 + hash(vm.name) % 4 * 8}Ki"}
    node = node_json(vm.name, provider_id, labels=labels, size=size)
    node["status"]["images"] = _IMAGES
    return node


def _caller(plane, collection="/api/v1/nodes"):
    local = threading.local()

    def call(method, path, body, kind="json"):
        local.session = getattr(local, "session", None) or requests.Session()
        headers = {"Authorization": f"Bearer {plane.token}", "Content-Type": f"application/{kind}"}
        url = f"{plane.url}{collection}{path}"
        local.session.request(
            method, url, json=body, headers=headers, verify=str(plane.ca), timeout=60
        ).raise_for_status()

    return call


def view():
    """Two servers of one fleet take turns at the loop, one with the view and one without."""
    with Stage(GROUPS, NODES) as plain, cluster(plain.directory) as plane:
        vms, call = plain.cloud("vms"), _caller(plane)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda vm: call("POST", "", _node(vm)), vms))
        seeing = plain.beside(cluster={"kubeconfig": str(plane.kubeconfig)})
        stop = threading.Event()

        def report_status():
            for vm in vms:
                if stop.wait(_STATUS_EVERY / NODES):
                    return
                status = {"status": {"nodeInfo": {"bootID": str(time.time())}}}
                call("PATCH", f"/{vm.name}/status", status, "merge-patch+json")

        with plain.serving() as without, seeing.serving() as client, ThreadPoolExecutor(1) as pool:
            yield Row("Start to ready, without the view", plain.start_seconds, "s")
            yield Row("Start to ready, with it", seeing.start_seconds, "s")
            # On a busy machine the list of Nodes can outlast the server's wait for it.
            eventually(
                lambda: "migscaler_cluster_up 1.0" in seeing.deployment.get("/metrics").text,
                timeout=120,
            )
            plain.deployment.get("/metrics")
            kubelets = pool.submit(report_status)
            calls = loop.script(plain.nodes_by_group())
            before, after = loop.race([without, client], calls[:2] + calls[2::3])
            stop.set()
            kubelets.result()
            yield Row(
                "Loop with the view, over without", after.seconds / before.seconds, "times", 1.05
            )
            yield Row("Memory that the view adds", seeing.megabytes() - plain.megabytes(), "MB", 60)


def pods():
    """No two of the pods need the same, and each might fit any of 50 empty groups."""
    fleet = [each | {"metadata": {"startup-script": "/opt/join"}} for each in migs(50, 0)]
    with Stage(50, 0, fleet=fleet) as base, cluster(base.directory) as plane:
        call = _caller(plane, workload_memory.PODS)

        def add(number):
            pod = workload_memory.pod(number)
            tolerations = [{"key": f"example.com/t{n}", "operator": "Exists"} for n in range(4)]
            pod["spec"] |= {"nodeSelector": {"job": f"j{number}"}, "tolerations": tolerations}
            del pod["spec"]["nodeName"]
            call("POST", "", pod)
            status = {"status": waiting_pod("")["status"]}
            call("PATCH", f"/{pod['metadata']['name']}/status", status, "merge-patch+json")

        seeing = base.beside(cluster={"kubeconfig": str(plane.kubeconfig)})
        with seeing.serving():
            time.sleep(5)
            before = seeing.megabytes()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(add, range(PODS)))
        with seeing.serving():
            eventually(lambda: "trial VM" in seeing.deployment.get("/status.json").text, 120, 1)
            time.sleep(200)  # Until every pod has been held against the groups.
            yield Row("Memory that 10,000 waiting pods add", seeing.megabytes() - before, "MB", 50)
