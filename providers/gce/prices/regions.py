"""How regions' prices relate, learned from the rates that a table does have.

The closest region on a map is a poor guide to a missing rate: Zurich and Milan are neighbours with
different prices. But Google prices a region at nearly one multiple of another across the board. So
the nearest region is the one whose price list is most nearly proportional, and a rate borrowed
from it is scaled by that proportion.

Spot rates follow no such pattern. They are estimated as a share of the on-demand rate.
"""

import math
from collections import defaultdict
from statistics import median

from providers.gce.prices.table import Rate, RateTable

_DOUBT = 0.1  # A guess. Keeps two regions that share one rate from looking perfectly proportional.
_SPOT_SHARE = 0.35  # A guess, for a table without any spot rate.


class Regions:
    def __init__(self, table: RateTable) -> None:
        self._on_demand: dict[str, dict[str, Rate]] = {}
        for key, rate in table.rates.items():
            if not key.spot:
                self._on_demand.setdefault(key.region, {})[key.name] = rate
        self._neighbours: dict[str, list[tuple[float, str, float]]] = {}
        self._name_shares, self._region_factors = self._learn_spot_shares(table)
        self._usual_share = median(self._name_shares.values() or [_SPOT_SHARE])

    def known(self, region: str) -> str:
        """The region itself or, if it has no rates, the best-stocked with the most similar name."""
        if region in self._on_demand:
            return region

        def likeness(other: str) -> tuple[int, int]:
            return len(_areas(region) & _areas(other)), len(self._on_demand[other])

        return max(sorted(self._on_demand), key=likeness, default=region)

    def borrow(self, region: str, name: str) -> tuple[Rate, str] | None:
        """An on-demand rate scaled to a known region, and the region that it came from."""
        if region not in self._on_demand:
            return None
        if region not in self._neighbours:  # Threads that race here compute the same list.
            self._neighbours[region] = sorted(self._compare(region, o) for o in self._on_demand)
        for _, other, proportion in self._neighbours[region]:
            if rate := self._on_demand[other].get(name):
                return rate.times(proportion), other
        return None

    def spot_share(self, region: str, name: str) -> float:
        """The likely spot rate over the on-demand one: the name's usual, tilted by the region's."""
        share = self._name_shares.get(name, self._usual_share)
        return min(1.0, share * self._region_factors.get(region, 1.0))

    def _compare(self, region: str, other: str) -> tuple[float, str, float]:
        """How far the two price lists are from proportional, `other`, and the proportion."""
        theirs = self._on_demand[other]
        ratios = [
            ratio
            for name, rate in self._on_demand[region].items()
            if name in theirs and (ratio := rate.ratio_to(theirs[name]))
        ]
        if not ratios:
            return math.inf, other, 1.0
        proportion = median(ratios)
        spread = sum(abs(math.log(ratio / proportion)) for ratio in ratios)
        return (spread + _DOUBT) / len(ratios), other, proportion

    def _learn_spot_shares(self, table: RateTable) -> tuple[dict[str, float], dict[str, float]]:
        shares: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for (region, spot, name), rate in table.rates.items():
            full = self._on_demand.get(region, {}).get(name)
            if spot and full and (share := rate.ratio_to(full)):
                shares[name][region] = share
        usual = {name: median(by_region.values()) for name, by_region in shares.items()}
        factors = defaultdict(list)
        for name, by_region in shares.items():
            for region, share in by_region.items():
                factors[region].append(share / usual[name])
        return usual, {region: median(found) for region, found in factors.items()}


def _areas(region: str) -> set[str]:
    """For europe-west4: europe and europe-west."""
    return {region.partition("-")[0], region.rstrip("0123456789")}
