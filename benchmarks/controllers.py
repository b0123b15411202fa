"""Stands in for the ReplicaSet and DaemonSet controllers, and clears the pods of deleted Nodes.

The controller manager cannot run here, since it would take Nodes without a kubelet for dead.
"""

import itertools
import random
from collections import defaultdict

import requests

PODS = "/api/v1/namespaces/default/pods"
NODES = "/api/v1/nodes"


class Api(requests.Session):
    """Keeps its connection, so that hundreds of pods are made in a second or two."""

    def __init__(self, cluster):
        super().__init__()
        self.url, self.verify, self.trust_env = cluster.url, str(cluster.ca), False
        self.headers.update(
            {"Authorization": f"Bearer {cluster.token}", "Accept-Encoding": "identity"}
        )

    def call(self, method, path, body=None, allowed=()):
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        reply = self.request(method, self.url + path, json=body, headers=headers, timeout=60)
        if not reply.ok and reply.status_code not in allowed:
            raise requests.HTTPError(f"{method} {path}: {reply.text}", response=reply)
        return reply.json()

    def items(self, path):
        return self.call("GET", path)["items"]


class Controllers:
    def __init__(self, api, workload, *, shuffled):
        self._api, self._shuffled = api, shuffled
        self._numbers, self._chance = itertools.count(), random.Random(0)
        self._expected = set()
        """The ReplicaSets' pods that were made here, and not yet deleted here or missed."""
        self.evictions = 0
        self._replica_sets = [
            self._owner("ReplicaSet", f"app-{n}", cpu, mib)
            for n, (cpu, mib, _) in enumerate(workload.hours[0])
        ]
        urgent = {
            "priorityClassName": "system-node-critical",
            "tolerations": [{"operator": "Exists"}],
        }
        self._daemon_sets = [
            self._owner("DaemonSet", f"agent-{n}", *each, **urgent)
            for n, each in enumerate(workload.daemon_sets)
        ]

    def step(self, counts):
        """Bring each ReplicaSet to its count. Returns the Nodes, and how many pods have none."""
        # Pods first, so that a pod's Node is never newer than the list of Nodes.
        pods, nodes = self._api.items(PODS), self._api.items(NODES)
        names = {each["metadata"]["name"] for each in nodes}
        live = defaultdict(dict)
        for pod in pods:
            name, node = pod["metadata"]["name"], pod["spec"].get("nodeName")
            if node and node not in names:
                self._delete(name)
            else:
                live[pod["metadata"]["labels"]["app"]][name] = node
        lost = self._expected.difference(*live.values())
        self.evictions += len(lost)
        self._expected -= lost
        for owner in self._daemon_sets:
            self._cover(owner, names, live[owner["metadata"]["name"]])
        return nodes, self._scale(counts, live)

    def _cover(self, owner, nodes, found):
        wanted = {f"{owner['metadata']['name']}-{node}": node for node in nodes}
        for name in found.keys() - wanted.keys():
            self._delete(name)
        for name in sorted(wanted.keys() - found.keys()):
            field = {"key": "metadata.name", "operator": "In", "values": [wanted[name]]}
            terms = {"nodeSelectorTerms": [{"matchFields": [field]}]}
            affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
            self._create(owner, name, affinity=affinity)

    def _scale(self, counts, live):
        missing, waiting = [], 0
        for owner, count in zip(self._replica_sets, counts, strict=True):
            name = owner["metadata"]["name"]
            if owner["spec"]["replicas"] != count:
                owner["spec"]["replicas"] = count
                path = f"/apis/apps/v1/namespaces/default/replicasets/{name}"
                self._api.call("PATCH", path, {"spec": {"replicas": count}})
            # Those without a Node go first, and then the newest.
            found = sorted(live[name].items(), key=lambda each: (not each[1], each[0]))
            for pod, _ in found[count:]:
                self._expected.discard(pod)
                self._delete(pod)
            missing += [owner] * (count - len(found))
            waiting += count - sum(bool(node) for _, node in found[:count])
        if self._shuffled:
            self._chance.shuffle(missing)
        for owner in missing:
            name = f"{owner['metadata']['name']}-{next(self._numbers):05}"
            self._create(owner, name)
            self._expected.add(name)
        return waiting

    def _owner(self, kind, name, millicores, mib, **spec):
        resources = {"requests": {"cpu": f"{millicores}m", "memory": f"{mib}Mi"}}
        containers = [{"name": "main", "image": "none", "resources": resources}]
        template = {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": containers, "terminationGracePeriodSeconds": 0, **spec},
        }
        body = {
            "metadata": {"name": name},
            "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
        }
        return self._api.call("POST", f"/apis/apps/v1/namespaces/default/{kind.lower()}s", body)

    def _create(self, owner, name, **spec):
        template = owner["spec"]["template"]
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata = template["metadata"] | {"name": name, "ownerReferences": [reference]}
        self._api.call("POST", PODS, {"metadata": metadata, "spec": template["spec"] | spec})

    def _delete(self, name):
        self._api.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0", allowed=[404])
