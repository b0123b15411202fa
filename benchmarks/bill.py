"""The hourly bill for some workloads over their best packing, under each way of choosing machines.

`base` is one ordinary MIG, `machines` is that MIG in a pool that may choose its machines, `cheaper`
is that with `replace.cheaper`, and `karpenter` is Karpenter's kwok provider. It needs etcd,
kube-apiserver and kube-scheduler.

"First" is the bill when no pod waits for the first time, and "settled" the bill after scaling down.
For the day, "settled" is the mean bill, and "waiting" the share of their time that pods waited.
"""

import argparse
import contextlib
import itertools
import json
import math
import os
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import packing, workloads
from benchmarks.controllers import Api, Controllers
from benchmarks.karpenter import Karpenter
from benchmarks.workloads import WORKLOADS
from cloudprovider.kubernetes.marks import AVOID
from tests.autoscaler.conftest import Scene

MACHINES = {"series": list(packing.SERIES), "cpus": {"min": 2, "max": 64}}
DRAINING = {"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", AVOID.key}
MOST_SECONDS_TO_PLACE, MOST_SECONDS_TO_DRAIN = 180, 60
COLUMNS = {"first": ".3f", "settled": ".3f", "seconds": ".0f", "evictions": "d", "waiting": ".0%"}


class Autoscaler:
    def __init__(self, scene, workload, arguments, name):
        mig = {"name": "base", "machine_type": workload.base, "spot": workload.spot}
        mig |= {"image_has_gvnic": True, **workloads.DISK}
        entry, sections, boot = {"mig": "base", "max": 200}, {}, arguments.boot
        fleet = {"boot_time": boot, "node": {"not_ready_time": arguments.not_ready}}
        if name != "base":
            # Over a day, that is the default of half an hour.
            after = arguments.hour / 2 if len(workload.hours) > 1 else 5
            keys = {"cheaper": True, "after": f"{after}s"} if name == "cheaper" else {}
            pool = {"machines": MACHINES, "replace": keys}
            entry["pool"], sections = "general", {"pools": {"general": pool}}
            # Roughly as the recorded times of these calls are to a boot of a minute.
            fleet |= {
                "template_time": boot / 60,
                "mig_insert_time": boot / 3,
                "mig_delete_time": boot,
            }
        scene.serve([mig], [entry], view={}, sections=sections, **fleet)
        scene.start_autoscaler(*scene.printed_flags(), *arguments.autoscaler_flag)
        scene.pass_loops(2)
        self._emulator, self.process = scene.emulator, scene.autoscaler

    def step(self, _nodes):
        """Returns the type of each machine that is paid for."""
        return [
            vm.machine_type for vm in self._emulator.vms() if not vm.name.startswith("control-")
        ]


class Moment(NamedTuple):
    seconds: float
    machines: Counter
    bill: float
    """Over the best."""
    waiting: int
    pods: int
    evictions: int
    is_draining: bool


def moments(workload, best, controllers, contender, seconds_an_hour):
    began, prices = time.monotonic(), workloads.prices(workload.spot)
    while True:
        assert contender.process.poll() is None, "it exited; run with --logs to see why"
        hour = min(int((time.monotonic() - began) / seconds_an_hour), len(workload.hours) - 1)
        counts = [count for _, _, count in workload.hours[hour]]
        nodes, waiting = controllers.step(counts)
        machines = contender.step(nodes)
        taints = {taint["key"] for each in nodes for taint in each["spec"].get("taints", [])}
        yield Moment(
            time.monotonic() - began,
            Counter(machines),
            sum(prices[name] for name in machines) / best,
            waiting,
            sum(counts),
            controllers.evictions,
            bool(taints & DRAINING),
        )
        time.sleep(0.25)


def at_once(timeline, settle, quiet):
    first = next(e for e in timeline if not e.waiting or e.seconds > MOST_SECONDS_TO_PLACE)
    if first.waiting:
        return {"waiting": first.waiting / first.pods, "machines": first.machines}
    last = changed = first
    while settle and (left := first.seconds + settle - last.seconds) > -MOST_SECONDS_TO_DRAIN:
        last = next(timeline)
        # A bill in the middle of a move would count both machines, or neither.
        if last.waiting or last.is_draining or last.machines != changed.machines:
            changed = last
        elif left <= 0 or last.seconds - changed.seconds >= quiet:
            break
    return {
        "first": first.bill,
        "settled": last.bill,
        "seconds": first.seconds,
        "evictions": last.evictions,
        "waiting": last.waiting / last.pods,
        "first_machines": first.machines,
        "machines": last.machines,
    }


def over_time(timeline, seconds):
    seen = list(itertools.takewhile(lambda each: each.seconds < seconds, timeline))
    spans = [(a, b.seconds - a.seconds) for a, b in itertools.pairwise(seen)]
    return {
        "settled": sum(e.bill * span for e, span in spans) / sum(span for _, span in spans),
        "seconds": next((each.seconds for each in seen if not each.waiting), math.inf),
        "evictions": seen[-1].evictions,
        "waiting": sum(e.waiting * n for e, n in spans) / sum(e.pods * n for e, n in spans),
        "machines": seen[-1].machines,
    }


def run(name, workload, best, arguments, *, label):
    with contextlib.ExitStack() as stack:
        if arguments.logs:
            arguments.logs.mkdir(parents=True, exist_ok=True)
            directory = Path(tempfile.mkdtemp(prefix=f"{label}-{name}-", dir=arguments.logs))
        else:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scene = Scene(arguments.autoscaler, directory, stack)
        api = stack.enter_context(Api(scene.cluster))
        controllers = Controllers(api, workload, shuffled=arguments.shuffle)
        if name == "karpenter":
            contender = Karpenter(scene, api, workload, arguments, directory, stack)
        else:
            contender = Autoscaler(scene, workload, arguments, name)
        timeline = moments(workload, best, controllers, contender, arguments.hour)
        if len(workload.hours) > 1:
            return over_time(timeline, len(workload.hours) * arguments.hour)
        return at_once(timeline, arguments.settle, arguments.quiet)


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    add, contenders = parser.add_argument, ["base", "machines", "cheaper", "karpenter"]
    seconds = partial(add, type=float, metavar="SECONDS")
    add("names", nargs="*", metavar="|".join(WORKLOADS), help="default: all")
    add("--autoscaler", type=Path, required=True)
    add("--autoscaler-flag", action="append", default=[], help="overrides the benchmark's own")
    add("--karpenter", type=Path, help="its kwok binary, with metrics and health disabled")
    add("--karpenter-crds", type=Path, help="a directory with its CRDs, and its kwok provider's")
    add("--contender", action="append", choices=contenders, help="default: all that can run")
    add("--daemon-sets", choices=["without", "with", "both"], default="both")
    add("--shuffle", action="store_true", help="make the pods in a random order")
    seconds("--settle", default=150, help="for scaling down, once all pods are placed")
    seconds("--quiet", default=math.inf, help="end that early, after so long without a change")
    seconds("--hour", default=30, help="for each hour of a day; a drain alone takes about 10")
    seconds("--boot", default=3, help="until a machine has a Node")
    seconds("--not-ready", default=2, help="from then until it takes more than DaemonSets' pods")
    add("--json", type=Path, help="append a line to this file for each run")
    add("--logs", type=lambda text: Path(text).resolve(), help="keep each run's files in here")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - WORKLOADS.keys():
        parser.error(f"no such workload: {', '.join(unknown)}")
    arguments.contender = arguments.contender or contenders[: 4 if arguments.karpenter else 3]
    if "karpenter" in arguments.contender and not (
        arguments.karpenter and arguments.karpenter_crds
    ):
        parser.error("Karpenter needs both --karpenter and --karpenter-crds")
    return arguments


def chosen(arguments):
    for name in arguments.names or WORKLOADS:
        if arguments.daemon_sets != "with":
            yield name, WORKLOADS[name]
        if arguments.daemon_sets != "without":
            yield f"{name}+ds", WORKLOADS[name].with_daemon_sets()


def show(label, name, result):
    figures = (format(result[key], form) if key in result else "-" for key, form in COLUMNS.items())
    machines = ", ".join(f"{count} {kind}" for kind, count in result["machines"].most_common())
    print(f"{label:<15}{name:<10}", *(f"{e:>9}" for e in figures), f" {machines}", flush=True)


def main():
    arguments = parse()
    # The server has explicit credentials. Should it look for others, it stays on loopback.
    os.environ.update(GCE_METADATA_HOST="127.0.0.1:1", GCE_METADATA_IP="127.0.0.1:1")
    print(" " * 25, *(f"{each:>9}" for each in COLUMNS), " machines at the end", flush=True)
    for label, workload in chosen(arguments):
        best = workloads.best(workload)
        for name in arguments.contender:
            result = run(name, workload, best, arguments, label=label)
            show(label, name, result)
            if arguments.json:
                about = {"workload": label, "contender": name, "shuffled": arguments.shuffle}
                with arguments.json.open("a") as file:
                    print(json.dumps(about | {"best": best} | result), file=file)


if __name__ == "__main__":
    main()
