"""One made-up day of load and spot stock-outs, under the price expander and under a pool.

It needs etcd, kube-apiserver and kube-scheduler, and takes 13 minutes.
"""

import argparse
import contextlib
import json
import math
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import requests

from tests.autoscaler.conftest import PODS, Scene
from tests.support.fleets import REGION
from tests.support.server import migscaler

SPEED = 120
"""Seconds of the day in one of ours. Both programs' waits are cut by as much, but no polling."""
# No setting cuts this one, which would else keep a pool from spot for the rest of the day.
SERVER = f"""
from providers.gce.capacity import preemptions
preemptions.LOSSES_COUNT_FOR /= {SPEED}
import migscaler.__main__
"""
ZONES = "abc"
MOST_NODES = 40
STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"
EVICTABLE = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
# The autoscaler's defaults in minutes, except the scan, which cannot be cut to a tenth of a second.
TIMERS = {
    "scan-interval": 1,
    "scale-down-unneeded-time": 10,
    "scale-down-delay-after-add": 10,
    "scale-down-delay-after-failure": 3,
    "unremovable-node-recheck-timeout": 5,
    "initial-node-group-backoff-duration": 5,
    "max-node-group-backoff-duration": 30,
    "node-group-backoff-reset-timeout": 180,
}


class Span(NamedTuple):
    """In hours of the day."""

    name: str
    start: float
    end: float


def day(seed):
    """The pods, which peak at midday and run for about 3 hours, and each zone's stock-outs."""
    chance = random.Random(seed)
    starts = sorted(chance.triangular(0, 22, 10) for _ in range(120))
    pods = [
        Span(f"pod-{n}", t, t + chance.lognormvariate(math.log(3), 0.6))
        for n, t in enumerate(starts)
    ]
    outages = []
    for zones in (ZONES, ZONES, *ZONES):
        start, length = chance.uniform(3, 18), chance.uniform(1, 2.5)
        outages += [Span(zone, start, start + length) for zone in zones]
    return pods, outages


def compressed(minutes):
    return f"{minutes * 60 / SPEED:g}s"


def start(scene, *, with_pool):
    migs = [
        {
            "name": f"{kind}-{zone}",
            "zone": f"{REGION}-{zone}",
            "spot": kind == "spot",
            "machine_type": "n2-standard-4",
        }
        for kind in ("spot", "steady")
        for zone in ZONES
    ]
    entries = [{"name_prefix": f"{kind}-", "max": MOST_NODES} for kind in ("spot", "steady")]
    sections = None
    if with_pool:
        entries = [entries[0] | {"pool": "ci"}, entries[1] | {"pool": "ci", "priority": -1}]
        pool = {"max": MOST_NODES, "move_back": compressed(30)}
        sections = {"pools": {"ci": pool}, "backoff": compressed(5)}
    with mock.patch("tests.support.server.MIGSCALER", (sys.executable, "-c", SERVER)):
        scene.serve(migs, entries, view={"label_nodes": True}, sections=sections)
    timers = [f"--{name}={compressed(minutes)}" for name, minutes in TIMERS.items()]
    scene.start_autoscaler(*scene.printed_flags(), "--balance-similar-node-groups", *timers)
    groups = migscaler("groups", "--config", scene.deployment.file, "-o", "json").stdout
    return {each["name"]: each["hourly"] for each in json.loads(groups)}


def preempt_half(emulator, mig):
    for member in emulator.members(mig)[::2]:
        with contextlib.suppress(ValueError):  # It is not running.
            emulator.preempt_member(mig, member.name)


def replay(scene, prices, *, seed, preempt):
    pods, outages = day(seed)
    hours, waited, made = Counter(), Counter(), Counter()
    began, last, out = time.monotonic(), 0.0, set()
    while (now := (time.monotonic() - began) * SPEED / 3600) < 24:
        before, out = out, {each.name for each in outages if each.start <= now < each.end}
        for zone in before ^ out:
            scene.emulator.update_mig(
                f"spot-{zone}", creation_error=STOCK_OUT if zone in out else None
            )
        for zone in out - before if preempt else ():
            preempt_half(scene.emulator, f"spot-{zone}")
        found = {
            each["metadata"]["name"]: each["spec"]
            for each in scene.cluster.request("GET", PODS)["items"]
        }
        wanted = {each.name for each in pods if each.start <= now < each.end}
        running = {vm.name for vm in scene.emulator.vms() if vm.running}
        # No controller runs here to clear the pods of a VM that has gone.
        lost = {
            name for name, spec in found.items() if spec.get("nodeName", "") not in {"", *running}
        }
        for name in lost | found.keys() - wanted:
            with contextlib.suppress(requests.HTTPError):  # It has just been evicted.
                scene.remove_pod(name)
        for name in sorted(wanted - found.keys()):
            scene.add_pod(name, {"cpu": "1500m"}, EVICTABLE, terminationGracePeriodSeconds=0)
            made[name] += 1
        for name in wanted & found.keys():
            waited[name] += 0 if found[name].get("nodeName") else (now - last) * 60
        for vm in scene.emulator.vms():
            hours[vm.name.rpartition("-")[0]] += now - last
        last = now
        time.sleep(0.2)
    waits = [waited[name] for name in made]
    return {
        "Cost, USD": sum(hours[name] * price for name, price in prices.items()),
        "Spot node-hours": sum(hours[f"spot-{zone}"] for zone in ZONES),
        "On-demand node-hours": sum(hours[f"steady-{zone}"] for zone in ZONES),
        "A pod's wait, mean, minutes": statistics.mean(waits),
        "A pod's wait, 95th percentile": statistics.quantiles(waits, n=20)[-1],
        "Pods evicted or preempted": made.total() - len(made),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("autoscaler", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--preempt", action="store_true", help="a stock-out takes half of its zone's spot VMs"
    )
    arguments = parser.parse_args()
    play = partial(replay, seed=arguments.seed, preempt=arguments.preempt)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as threads:
        directories = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        scenes = [Scene(arguments.autoscaler, each, stack) for each in directories]
        prices = [start(each, with_pool=bool(n)) for n, each in enumerate(scenes)]
        alone, pooled = threads.map(play, scenes, prices)
    print(f"{'':<32}{'price':>9}{'pool':>9}")
    for measure in alone:
        print(f"{measure:<32}{alone[measure]:>9.2f}{pooled[measure]:>9.2f}")


if __name__ == "__main__":
    main()
