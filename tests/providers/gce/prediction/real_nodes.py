"""Sets predictions beside real nodes. Run it as a module to print the errors."""

import csv
import statistics
from dataclasses import dataclass
from pathlib import Path

from cloudprovider.kubernetes.units import MIB, parse_quantity
from cloudprovider.model import Resources
from providers.gce.model.resources import Disk
from tests.providers.gce.prediction.samples import predicted


@dataclass(frozen=True)
class Comparison:
    name: str
    real: Resources
    predicted: Resources

    def shortfall(self, resource):
        return self.real[resource] - self.predicted[resource]


def comparisons():
    lines = Path(__file__).with_suffix(".csv").read_text().splitlines()
    return [_compare(row) for row in csv.DictReader(x for x in lines if not x.startswith("#"))]


def _compare(row):
    disk = Disk(boot=True, size_gib=int(row["disk_gib"] or 0), source_image=row["os"])
    node = predicted(
        row["machine_type"], disks=(disk,), threads_per_core=int(row["threads"] or 0)
    ).node
    real = {"cpu": row["cpu"], "memory": row["memory"], "ephemeral-storage": row["storage"]}
    return Comparison(
        name=f"{row['machine_type']}/{row['kernel'] or 'unknown'}",
        real={name: parse_quantity(text) for name, text in real.items() if text},
        predicted=node.capacity,
    )


def main():
    for resource in ("cpu", "memory", "ephemeral-storage"):
        nodes = [node for node in comparisons() if resource in node.real]
        gaps = [node.shortfall(resource) for node in nodes]
        shares = [gap / node.real[resource] for gap, node in zip(gaps, nodes, strict=True)]
        exact, high = gaps.count(0), sum(gap < 0 for gap in gaps)
        print(f"{resource}: {len(nodes)} nodes, {exact} exact, {high} too high")
        if any(gaps):
            print(f"  too low by {min(shares):.2%} to {max(shares):.2%}", end=", ")
            print(f"median {statistics.median(shares):.2%}; at least {min(gaps) / MIB:.0f} MiB")


if __name__ == "__main__":
    main()
