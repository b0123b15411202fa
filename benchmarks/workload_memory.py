"""What a `kubernetes-workload` signal costs in memory: `python -m benchmarks.workload_memory`.

It fills a real kube-apiserver with pods, then starts a fresh process that loads the server's code,
notes its resident size, and follows the pods through a list and a burst of changes. The figure is
how far that process's peak rose. Linux only, since it reads /proc.
"""

import argparse
import contextlib
import importlib
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

TARGET_MB = 100
PODS = "/api/v1/namespaces/default/pods"
_TIMEOUT = 300
_WRITERS = 4


def pod(number):
    """About as large as a Deployment's pod, once the API server has added its own fields."""
    container = {
        "name": "worker",
        "image": "registry.example.com/team/worker:1.2.3",
        "env": [{"name": f"SETTING_{n}", "value": f"value-{n}-{number}"} for n in range(30)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    }
    return {
        "metadata": {
            "name": f"worker-7d9f8b6c5d-{number:06}",
            "labels": {"app": "worker"},
            "annotations": {"example.com/settings": "x" * 2000},
        },
        "spec": {"nodeName": f"node-{number // 2:05}", "containers": [container]},
    }


def create(plane, numbers):
    def write(share):
        with requests.Session() as session:
            session.headers["Authorization"] = f"Bearer {plane.token}"
            for number in share:
                reply = session.post(
                    plane.url + PODS, json=pod(number), verify=str(plane.ca), timeout=60
                )
                reply.raise_for_status()
        return len(reply.content)

    with ThreadPoolExecutor(_WRITERS) as pool:
        return max(pool.map(write, (numbers[n::_WRITERS] for n in range(_WRITERS))))


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def follow(kubeconfig, total, pipe):
    importlib.import_module("migscaler.application")
    from cloudprovider.fleet import Fleet
    from cloudprovider.runtime.clock import Clock
    from cloudprovider.signals.demand import Demand
    from cloudprovider.signals.settings.trigger import Trigger

    before, began = megabytes("VmRSS"), time.monotonic()
    metadata = {"podSelector": "app=worker", "value": 10, "kubeconfig": kubeconfig}
    trigger = Trigger.model_validate({"type": "kubernetes-workload", "metadata": metadata})
    with contextlib.closing(Demand(Fleet(), Clock())) as demand:
        demand.configure({"workers": [trigger]})
        demand.wait_for_readings(_TIMEOUT)
        pipe.send((demand.statuses()[0].value, time.monotonic() - began))
        while demand.statuses()[0].value != total and time.monotonic() < began + _TIMEOUT:
            time.sleep(0.2)
        pipe.send((demand.statuses()[0].value, megabytes("VmHWM") - before))


def main():
    from tests.support.cluster import cluster  # Not at the top: the measured process runs that.

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pods", type=int, default=30_000)
    total = max(100, parser.parse_args().pods)
    listed = total * 9 // 10
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as directory, cluster(Path(directory)) as plane:
        size = create(plane, range(listed))
        child = context.Process(target=follow, args=(plane.kubeconfig, total, theirs), daemon=True)
        child.start()
        theirs.close()
        count, seconds = ours.recv()
        print(
            f"listed {count or 0:.0f} pods of {size / 1000:.1f} kB each in {seconds:.1f} s",
            flush=True,
        )
        create(plane, range(listed, total))
        count, growth = ours.recv()
        child.join()
    print(f"watched up to {count or 0:.0f}; peak memory rose by {growth:.1f} MB of {TARGET_MB}")
    return 0 if count == total and growth < TARGET_MB else 1


if __name__ == "__main__":
    sys.exit(main())
