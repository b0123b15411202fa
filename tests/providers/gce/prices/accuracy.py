"""Measures the estimator by hiding rates that are known.

    python -m tests.providers.gce.prices.accuracy

Each experiment prices machines from the whole shipped table, then from a table with some rates
taken out, and reports how far the second price is from the first.
"""

import logging
import random
import statistics

from providers.gce.model import machines
from providers.gce.prices.files import shipped_rates
from providers.gce.prices.pricelist import PriceList
from providers.gce.prices.table import RateTable
from tests.providers.gce.prices.samples import REAL_PRICES, hardware

FOLDS = 10


def sample_machines():
    """For each family or bundle, its middle machine type among those that have a real price."""
    by_rate = {}
    for name in sorted({row["name"] for row in REAL_PRICES}):
        rate, gpus = machines.family_of(name), machines.known_machine(name).accelerators
        if gpus and rate != "g2":
            rate += f"+{gpus[0].type}"
        by_rate.setdefault(rate, []).append(name)
    return {rate: names[len(names) // 2] for rate, names in by_rate.items()}


def errors(hidings, spot):
    """Relative errors of the machines whose rate is in each set of hidden keys."""
    table, samples = shipped_rates(), sample_machines()
    truth = PriceList(table, {})
    found = []
    for hidden in hidings:
        rest = {key: rate for key, rate in table.rates.items() if key not in hidden}
        guesser = PriceList(RateTable(table.date, rest), {})
        for key in hidden:
            if key.spot == spot and key.name in samples:
                machine = hardware(samples[key.name], key.region, spot)
                real = truth.of_machine(machine)
                if not real.estimated:
                    found.append(abs(guesser.of_machine(machine).hourly / real.hourly - 1))
    return found


def grouped(group_of):
    groups = {}
    for key in shipped_rates().rates:
        groups.setdefault(group_of(key), set()).add(key)
    return [keys for group, keys in groups.items() if group is not None]


def scattered():
    """A tenth of the rates at a time, on-demand and spot together."""
    return grouped(lambda key: random.Random(f"{key.region} {key.name}").randrange(FOLDS))


def whole_regions():
    return grouped(lambda key: key.region)


def whole_families():
    return grouped(lambda key: None if "+" in key.name else key.name.partition("-")[0])


def whole_bundles():
    return grouped(lambda key: key.name if "+" in key.name else None)


def main():
    logging.disable()
    print("| Hidden | Billing | Prices | Median error | 90th percentile | Worst |")
    for hide in (scattered, whole_regions, whole_families, whole_bundles):
        for spot in (False, True):
            found = errors(hide(), spot)
            figures = statistics.median(found), statistics.quantiles(found, n=10)[-1], max(found)
            cells = [hide.__name__, "spot" if spot else "on-demand", str(len(found))]
            print("|", " | ".join(cells + [f"{100 * f:.1f} %" for f in figures]), "|")


if __name__ == "__main__":
    main()
