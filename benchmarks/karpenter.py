"""Karpenter with its kwok provider, given the emulator's machines and migscaler's prices.

A released Karpenter serves metrics and health on every interface, and no flag turns that off. So
it is given ports that cannot be bound, and only a binary with both listeners disabled will start.
"""

import json
import time

import yaml

from benchmarks import workloads
from benchmarks.controllers import NODES
from tests.support.fleets import ZONE
from tests.support.programs import eventually, running

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
API = "/apis/karpenter.sh/v1"
STARTING = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
INSTANCE_TYPE = "node.kubernetes.io/instance-type"


def among(key, value):
    return {"key": key, "operator": "In", "values": [value]}


def instance_types(spot, capacity_type):
    where = [capacity_type, among("topology.kubernetes.io/zone", ZONE)]
    for name, price in workloads.prices(spot).items():
        millicores, kib, pods = workloads.allocatable(name)
        # The provider reserves 100m and 10Mi of whatever it is given.
        resources = {"cpu": f"{millicores + 100}m", "memory": f"{kib + 10240}Ki", "pods": str(pods)}
        yield {
            "name": name,
            "architecture": "amd64",
            "operatingSystems": ["linux"],
            "resources": resources,
            "offerings": [{"Price": price, "Available": True, "Requirements": where}],
        }


class Karpenter:
    def __init__(self, scene, api, workload, arguments, directory, stack):
        self._api, self._arguments, self._first_seen = api, arguments, {}
        capacity_type = among(
            "karpenter.sh/capacity-type", "spot" if workload.spot else "on-demand"
        )
        types = directory / "instance-types.json"
        types.write_text(json.dumps(list(instance_types(workload.spot, capacity_type))))
        self._install(capacity_type)
        command = [
            arguments.karpenter,
            f"--instance-types-file-path={types}",
            "--disable-leader-election=true",
            "--feature-gates=SpotToSpotConsolidation=true",
            "--metrics-port=-1",
            "--health-probe-port=-1",
        ]
        log, environment = directory / "karpenter.log", {"KUBECONFIG": scene.cluster.kubeconfig}
        self.process = stack.enter_context(running(command, log, env=environment))

        def is_ready():
            assert self.process.poll() is None, log.read_text()[-2000:]
            return has(api.call("GET", f"{API}/nodepools/default"), "Ready")

        eventually(is_ready, timeout=120, interval=0.25)

    def _install(self, capacity_type):
        for file in sorted(self._arguments.karpenter_crds.glob("*.yaml")):
            made = self._api.call("POST", CRDS, yaml.safe_load(file.read_text()))
            path = f"{CRDS}/{made['metadata']['name']}"
            eventually(lambda path=path: has(self._api.call("GET", path), "Established"))
        node_class = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}
        claim = {
            "nodeClassRef": node_class,
            "requirements": [capacity_type],
            "startupTaints": [STARTING],
        }
        # It waits as long as the autoscaler does. The default budget, a tenth, would only slow it.
        disruption = {
            "consolidationPolicy": "WhenEmptyOrUnderutilized",
            "consolidateAfter": "3s",
            "budgets": [{"nodes": "100%"}],
        }
        delay = {"nodeRegistrationDelay": f"{self._arguments.boot}s"}
        self._create("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", "kwoknodeclasses", delay)
        pool = {"template": {"spec": claim}, "disruption": disruption}
        self._create("karpenter.sh/v1", "NodePool", "nodepools", pool)

    def _create(self, version, kind, plural, spec):
        body = {"apiVersion": version, "kind": kind, "metadata": {"name": "default"}, "spec": spec}
        self._api.call("POST", f"/apis/{version}/{plural}", body)

    def step(self, nodes):
        """Do the kubelets' part. Returns the type of each machine that is paid for."""
        for node in nodes:
            taints = node["spec"].get("taints", [])
            others = [each for each in taints if each["key"] != STARTING["key"]]
            if self._age(node) >= self._arguments.not_ready and others != taints:
                path = f"{NODES}/{node['metadata']['name']}"
                status = {"conditions": [{"type": "Ready", "status": "True"}]}
                found = self._api.call("PATCH", f"{path}/status", {"status": status})
                others = [e for e in found["spec"]["taints"] if e["key"] != STARTING["key"]]
                version = {"resourceVersion": found["metadata"]["resourceVersion"]}
                patch = {"metadata": version, "spec": {"taints": others}}
                self._api.call("PATCH", path, patch, allowed=[404, 409])
        # The emulator's VMs, too, exist only from halfway through their boot.
        claims = self._api.items(f"{API}/nodeclaims")
        labels = [
            e["metadata"]["labels"] for e in claims if self._age(e) >= self._arguments.boot / 2
        ]
        return [each[INSTANCE_TYPE] for each in labels if INSTANCE_TYPE in each]

    def _age(self, found):
        now = time.monotonic()
        return now - self._first_seen.setdefault(found["metadata"]["uid"], now)


def has(found, condition):
    conditions = found.get("status", {}).get("conditions") or []
    return any(each["type"] == condition and each["status"] == "True" for each in conditions)
