"""The Cloud Billing Catalog's list of Compute Engine SKUs.

The sample is small, but it has each shape of description that a reader of the real catalog must
tell apart. Its rates are near list prices and are not meant for pricing anything.
"""

import zlib
from collections.abc import Iterator, Sequence

from providers.gce.emulator import paging
from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.wire import Json, Request, present

SERVICE = "services/6F81-5844-456A"
PATH = f"/v1/{SERVICE}/skus"

_MAX_PAGE = 5000
_SPOT_SHARE = 0.35
_PLACES = {  # The regions of a place, and its rates relative to the first place's.
    "Americas": (("us-central1", "us-east1", "us-west1"), 1.0),
    "Netherlands": (("europe-west4",), 1.1),
    "Tokyo": (("asia-northeast1",), 1.28),
}
_SERIES = {  # The start of the description, and the hourly rates of a core and a GiB.
    "E2 Instance": (0.02181159, 0.00292353),
    "N1 Predefined Instance": (0.031611, 0.004237),
    "Custom Instance": (0.033174, 0.004446),
    "N2 Instance": (0.031611, 0.004237),
    "N2 Custom Instance": (0.033174, 0.004446),
    "N2D AMD Instance": (0.027502, 0.003686),
    "N2D AMD Custom Instance": (0.028877, 0.00387),
    "T2A Arm Instance": (0.0249, 0.0034),
    "C3 Instance": (0.03465, 0.003938),
    "A3Plus Instance": (0.027, 0.0023),
    "A3Ultra Instance": (0.02, 0.002),
    "G2 Instance": (0.024988, 0.002927),
    "Compute optimized": (0.03398, 0.00455),
    "Memory-optimized Instance": (0.0348, 0.0051),
}
_WHOLE_VMS = {
    "Micro Instance with burstable CPU": ("F1Micro", 0.0076),
    "Small Instance with 1 VCPU": ("G1Small", 0.0257),
}
_GPUS = {
    "Nvidia Tesla T4": 0.35,
    "Nvidia L4": 0.56004,
    "Nvidia H100 80GB": 9.796551,
    "Nvidia H100 80GB Plus": 10.3,
    "H200 141GB": 9.3,
}
_A4_SLICE = 16.11
_FLEX_START = {  # These too have the usage type OnDemand.
    "DWS Defined Duration G2 Core": ("CPU", "h", 0.015),
    "DWS Defined Duration G2 Ram": ("RAM", "GiBy.h", 0.002),
    "Nvidia L4 GPU attached to DWS Defined Duration VMs": ("GPU", "h", 0.3),
}
_DISKS = {
    "Storage PD Capacity": ("PDStandard", 0.04),
    "Balanced PD Capacity": ("SSD", 0.1),
    "SSD backed PD Capacity": ("SSD", 0.17),
    "Regional Balanced PD Capacity": ("SSD", 0.2),
    "SSD backed Local Storage": ("LocalSSD", 0.08),
}
_DECOYS = [  # Rates that look like a machine's but are not its list price, then unknown ones.
    ("Commitment v1: N2 Cpu in {} for 1 Year", "CPU", "Commit1Yr", "h", 0.019915),
    ("Commitment v1: N2 Ram in {} for 1 Year", "RAM", "Commit1Yr", "GiBy.h", 0.002669),
    ("N2 Sole Tenancy Instance Core running in {}", "CPU", "OnDemand", "h", 0.0347),
    ("Sole Tenancy Premium for N2 Instance Ram running in {}", "RAM", "OnDemand", "GiBy.h", 0.0004),
    ("N2 Custom Extended Instance Ram running in {}", "RAM", "OnDemand", "GiBy.h", 0.00955),
    ("Memory Optimized Upgrade Premium for Core running in {}", "CPU", "OnDemand", "h", 0.004524),
    ("Q9 Photonic Lattice Slice running in {}", "CPU", "OnDemand", "h", 1.25),
    ("Acme Tensor Tile attached in {}", "GPU", "OnDemand", "h", 2.5),
]


def sku(
    description: str, group: str, usage: str, unit: str, rate: float, regions: Sequence[str]
) -> Json:
    """One SKU as the catalog writes it, priced in USD for each `unit`."""
    digits = f"{zlib.crc32(f'{description}{regions}'.encode()):012X}"
    number = "-".join(digits[start : start + 4] for start in (8, 4, 0))
    units, nanos = divmod(round(rate * 1e9), 10**9)
    price = {"currencyCode": "USD", "units": str(units), "nanos": nanos}
    expression = {
        "usageUnit": unit,
        "displayQuantity": 1,
        "tieredRates": [{"startUsageAmount": 0, "unitPrice": price}],
    }
    return {
        "name": f"{SERVICE}/skus/{number}",
        "skuId": number,
        "description": description,
        "category": {
            "serviceDisplayName": "Compute Engine",
            "resourceFamily": "Storage" if unit == "GiBy.mo" else "Compute",
            "resourceGroup": group,
            "usageType": usage,
        },
        "serviceRegions": list(regions),
        "pricingInfo": [{"pricingExpression": expression, "currencyConversionRate": 1}],
        "serviceProviderName": "Google",
    }


def sample() -> list[Json]:
    skus = [
        sku(description, group, usage, unit, rate * factor, regions)
        for place, (regions, factor) in _PLACES.items()
        for description, group, usage, unit, rate in _offers(place)
    ]
    # The first 30 GiB of standard disk are free, so its first tier is not its price.
    standard = next(each for each in skus if each["description"] == "Storage PD Capacity")
    tiers = standard["pricingInfo"][0]["pricingExpression"]["tieredRates"]
    free = tiers[0] | {"unitPrice": tiers[0]["unitPrice"] | {"nanos": 0}}
    tiers[:] = [free, tiers[0] | {"startUsageAmount": 30}]
    return skus


def list_skus(skus: Sequence[Json], request: Request, behaviour: Behaviour) -> Json:
    size = min(request.number("pageSize") or _MAX_PAGE, _MAX_PAGE)
    token = request.query.get("pageToken", "")
    indexes, following = paging.page(range(len(skus)), "{:09}".format, size, token, behaviour)
    served = [skus[index] for index in indexes]
    return present(skus=behaviour.array(served), nextPageToken=following or "")


def _offers(place: str) -> Iterator[tuple[str, str, str, str, float]]:
    machines = [(name, group, "h", rate) for name, (group, rate) in _WHOLE_VMS.items()]
    for series, (core, gib) in _SERIES.items():
        n1 = series.startswith("N1")
        machines.append((f"{series} Core", "N1Standard" if n1 else "CPU", "h", core))
        machines.append((f"{series} Ram", "N1Standard" if n1 else "RAM", "GiBy.h", gib))
    for name, group, unit, rate in machines:
        description = f"{name} running in {place}"
        yield description, group, "OnDemand", unit, rate
        yield f"Spot Preemptible {description}", group, "Preemptible", unit, rate * _SPOT_SHARE

    spot = "attached to Spot Preemptible VMs"
    for name, rate in _GPUS.items():
        yield f"{name} GPU running in {place}", "GPU", "OnDemand", "h", rate
        yield f"{name} GPU {spot} running in {place}", "GPU", "Preemptible", "h", rate * _SPOT_SHARE
    # Google files the spot SKU of A4 under OnDemand too.
    a4 = f"A4 Nvidia B200 (1 gpu slice) running in {place}"
    yield a4, "GPU", "OnDemand", "h", _A4_SLICE
    yield f"Spot Preemptible {a4}", "GPU", "OnDemand", "h", _A4_SLICE * _SPOT_SHARE
    for name, (group, unit, rate) in _FLEX_START.items():
        yield f"{name} running in {place}", group, "OnDemand", unit, rate
    suffix = "" if place == "Americas" else f" in {place}"
    for name, (group, rate) in _DISKS.items():
        yield name + suffix, group, "OnDemand", "GiBy.mo", rate
        if group == "LocalSSD":
            yield f"{name} {spot}{suffix}", group, "Preemptible", "GiBy.mo", rate * _SPOT_SHARE
    for description, group, usage, unit, rate in _DECOYS:
        yield description.format(place), group, usage, unit, rate
