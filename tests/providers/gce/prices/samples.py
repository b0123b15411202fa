"""Short ways to name hardware, and the real machine types and prices."""

import csv
from importlib import resources
from pathlib import Path

from providers.gce.model import machines
from providers.gce.model.resources import Hardware

DATA = Path(__file__).parent / "data"


def rows(path):
    lines = path.read_text().splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


MACHINE_NAMES = [
    row["name"] for row in rows(resources.files("providers.gce") / "model/machines.csv")
]
REAL_PRICES = rows(DATA / "machine-prices.csv")


def hardware(name, region="us-central1", spot=False, **changes):
    machine = machines.known_machine(name)
    bundled = {
        "accelerators": machine.accelerators,
        "local_ssd_gib": machines.bundled_ssd_gib(machine),
    }
    return Hardware(region, machine, spot, **bundled | changes)
