"""`make bench`. Prints each measure beside its target, and exits 1 if one is missed. Linux only."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from benchmarks import chart, cluster_view, expander, packing, planner, scenarios, stress, watchers

SIZES = {"small": (50, 1000), "medium": (500, 5000), "large": (1500, 15000)}
SCENARIOS = {
    **{name: partial(scenarios.loops, *size) for name, size in SIZES.items()},
    "frugality": scenarios.frugality,
    "churn": scenarios.churn,
    "idle": stress.idle,
    "deletions": stress.deletions,
    "isolation": stress.isolation,
    "ready": stress.ready,
    "view": cluster_view.view,
    "pods": cluster_view.pods,
    "expander": expander.expander,
    "packing": packing.packing,
    "planner": planner.planner,
    "replacing": planner.replacing,
    "watchers": watchers.watchers,
}
LINES = ("Loop of an empty server, threads", "Loop of an empty server, asyncio", "Idle loop")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(SCENARIOS), help="default: all")
    parser.add_argument("--chart", type=Path, help="write loop time against nodes to this SVG")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(unknown)}")
    # The servers have explicit credentials. Should one look for others, it stays on loopback.
    os.environ.update(GCE_METADATA_HOST="127.0.0.1:1", GCE_METADATA_IP="127.0.0.1:1")
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # As in the image.
    series, missed = {line: [] for line in LINES}, False
    for name in arguments.names or SCENARIOS:
        size = " ({:,} groups, {:,} nodes)".format(*SIZES[name]) if name in SIZES else ""
        print(f"\n{name}{size}", flush=True)
        for row in SCENARIOS[name]():
            verdict = "" if row.limit is None else f"at most {row.limit:g}" + " MISSED" * row.missed
            print(f"  {row.measure:<52}{row.value:>9.4g} {row.unit:<6}{verdict}", flush=True)
            missed |= row.missed
            if row.measure in series:
                series[row.measure].append((SIZES[name][1], row.value))
    if arguments.chart and series["Idle loop"]:
        names = ("empty grpcio server, threads", "empty grpcio server, asyncio", "migscaler")
        arguments.chart.write_text(chart.draw(dict(zip(names, series.values(), strict=True))))
    return missed


if __name__ == "__main__":
    sys.exit(main())
