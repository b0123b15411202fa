"""What the packing's machines cost over the least that is possible, and how long it takes.

The machines are the predefined E2, N2, N2D, C2D, C3D and T2D types of 2 to 64 CPUs in us-central1,
each with a boot disk at 4 USD a month. A node offers all its CPUs, 110 pods, and 97.7 % of its
memory less 100 MiB.
"""

import itertools
import random
import time
from decimal import Decimal

from benchmarks.scenarios import Row
from cloudprovider.kubernetes.units import MIB
from cloudprovider.planner.packing import Demand, MachineOption, pack
from providers.gce.model.machines import family_of, predefined_machines
from providers.gce.model.resources import Hardware
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.table import HOURS_A_MONTH
from providers.gce.prices.update import load_prices
from tests.support.machines import choosing

SERIES = ("e2", "n2", "n2d", "c2d", "c3d", "t2d")
# Each pod is its millicores, its MiB and how many there are. The batch pods have the shapes and
# rough proportions of the CPU-only ones in alibaba/clusterdata's cluster-trace-gpu-v2023. The shop
# has the requests of GoogleCloudPlatform/microservices-demo, with eight replicas of each service.
BATCH = [
    *((12500, 57344, 7), (32000, 49152, 6), (8000, 30517, 3)),
    *((15400, 51200, 2), (16500, 51200, 1), (20000, 65536, 1)),
]
SHOP = [(200, 180, 8), (300, 64, 8), (100, 64, 56), (100, 220, 8)]
# The pods, whether on spot, and the USD an hour of the best packing that an integer program found.
KNOWN = {
    "batch": (BATCH, False, 13.4735),
    "batch on spot": (BATCH, True, 3.8556),
    "shop": (SHOP, False, 0.3078),
}


def machines(spot=False, daemon_sets=(0, 0, 0)):
    prices, (millicores, mib, pods) = load_prices(PriceSettings()), daemon_sets
    for each in predefined_machines():
        is_plain = not (each.shared_cpu or each.local_ssd_count)
        if family_of(each.name) in SERIES and 2 <= each.cpus <= 64 and is_plain:
            price = prices.of_machine(Hardware("us-central1", each, spot)).hourly
            room = size(each.cpus * 1000 - millicores, int(each.memory_mib * 0.977) - 100 - mib)
            yield MachineOption(each.name, price + 4 / HOURS_A_MONTH, room | {"pods": 110 - pods})


def size(millicores, mib):
    return {"cpu": Decimal(millicores) / 1000, "memory": Decimal(mib * MIB), "pods": Decimal(1)}


def demands(pods):
    return [Demand(size(millicores, mib), count) for millicores, mib, count in pods]


def made_up(seed, shapes, count):
    """From 0.1 to 8 CPUs, each with 0.5 to 8 GiB."""
    chance = random.Random(seed)
    cpus = [round(100 * 80 ** chance.random(), -1) for _ in range(shapes)]
    kinds = chance.choices(range(shapes), k=count)
    return [
        (int(n), int(n * 0.5 * 16 ** chance.random()), kinds.count(k)) for k, n in enumerate(cpus)
    ]


def least(wanted, options):
    """A bound that no packing beats: pods are cut up, and machines bought in part. It is loose."""
    cpu, memory = (float(sum(e.requests[n] * e.pods for e in wanted)) for n in ("cpu", "memory"))
    units = [(float(e.room["cpu"]) / e.price, float(e.room["memory"]) / e.price) for e in options]
    costs = [max(cpu / a, memory / b) for a, b in units]
    for (a, b), (c, d) in itertools.combinations(units, 2):
        if determinant := a * d - b * c:
            parts = (cpu * d - memory * c) / determinant, (memory * a - cpu * b) / determinant
            costs += [sum(parts)] * (min(parts) >= 0)
    return min(costs)


def packing():
    for name, (pods, spot, best) in KNOWN.items():
        cost = pack(demands(pods), list(machines(spot))).cost
        yield Row(f"{name}, over the best known", cost / best, "times", 1.03)
    options = list(machines(daemon_sets=(400, 700, 5)))
    for shapes, count in ((10, 100), (40, 500), (200, 5000)):
        ratios, seconds = [], []
        for seed in range(5):
            wanted, began = demands(made_up(seed, shapes, count)), time.perf_counter()
            cost = pack(wanted, options).cost
            seconds.append(time.perf_counter() - began)
            ratios.append(cost / least(wanted, options))
        name = f"{count:,} pods of {shapes} shapes"
        yield Row(f"{name}, over the bound, worst of 5", max(ratios), "times")
        yield Row("The slowest", max(seconds), "s", 2)
    yield Row("The planner's step for 5,000, the slowest of 3", max(map(step, range(3))), "s", 2)


def step(seed):
    """With the default machines, over three zones, on spot and on demand."""
    zones, ways = [f"us-central1-{each}" for each in "abc"], ["spot", "on-demand"]
    settings = {"series": None, "cpus": None, "zones": zones, "provisioning": ways}
    with choosing(settings, entry={"max": 1000}) as site:
        for millicores, mib, count in made_up(seed, 200, 5000):
            site.wait(count, millicores / 1000, mib / 1024)
        began = time.perf_counter()
        assert site.offers()
        return time.perf_counter() - began
