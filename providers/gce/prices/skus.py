"""Reads one SKU of the Cloud Billing Catalog as one figure of a rate.

The catalog names the series and the part only in an English description. The patterns here match
the whole of it, so an unfamiliar variant is reported instead of being taken for the plain rate.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cloudprovider.kubernetes.units import GIB
from providers.gce.model import machines
from providers.gce.model.names import is_region
from providers.gce.prices.table import HOURS_A_MONTH, is_price

WHOLE_MACHINES = ("f1", "g1")
"""Families with one SKU for the VM, and none for its memory."""

_UNRELATED = re.compile(
    r"Commit|Sole.?Tenan|Premium|Reserved|\bDWS\b|Calendar|Licens|Regional|High Availability"
    r"|Confidential|Snapshot|Image|IOPS|IO Requests|Replication|Storage Pool"
    r"|(?<!Hyperdisk )Throughput",
    re.IGNORECASE,
)
_SPOT_WORDS = re.compile(r"^(?:Spot )?Preemptible | attached to (?:Spot )?[Pp]reemptible VMs")
_FLEX_WORDS = re.compile(
    r"^DWS (?:Defined Duration|Flex Start) | attached to DWS (?:Defined Duration|Flex Start) VMs"
)
_PLACE = re.compile(r" (?:running )?in .*")

_HOST = re.compile(
    r"(?:(?P<series>[A-Z][0-9][A-Z]?)(?: AMD| Arm| Predefined| Memory-optimized)? "
    r"|(?P<worded>Compute optimized|Memory-optimized|M4Ultramem224|A3Plus|A3Ultra) |(?=Custom))"
    r"(?P<custom>Custom )?(?P<extended>Extended )?(?:Instance )?(?P<part>Core|Ram)"
)
_WORDED_SERIES = {
    "Compute optimized": "c2",
    "Memory-optimized": "m1",
    "M4Ultramem224": "m4-ultramem-224",
    "A3Plus": "a3-megagpu",
    "A3Ultra": "a3-ultragpu",
    None: "n1",
}
_SERIES_SSD = re.compile(r"([A-Z][0-9][A-Z]?) Instance Local SSD")
_HYPERDISK = re.compile(r"Hyperdisk (Balanced|Extreme|ML|Throughput) Capacity")
_NEW_GPU = re.compile(r"nvidia-[a-z]+[0-9]+")
_FIXED_WORDINGS = {
    "Micro Instance with burstable CPU": ("f1", "vcpu"),
    "Small Instance with 1 VCPU": ("g1", "vcpu"),
    "Nvidia Tesla A100 80GB GPU": ("nvidia-a100-80gb", "gpu"),
    "Nvidia H100 80GB Mega GPU": ("nvidia-h100-mega-80gb", "gpu"),
    "Nvidia H100 80GB Plus GPU": ("nvidia-h100-mega-80gb", "gpu"),
    "A4 Nvidia B200 (1 gpu slice)": ("nvidia-b200", "gpu"),
    "RTX 6000 96GB": ("nvidia-rtx-pro-6000", "gpu"),
    "Storage PD Capacity": ("pd-standard", "gib_month"),
    "Balanced PD Capacity": ("pd-balanced", "gib_month"),
    "SSD backed PD Capacity": ("pd-ssd", "gib_month"),
    "Extreme PD Capacity": ("pd-extreme", "gib_month"),
    "SSD backed Local Storage": ("local-ssd", "gib_month"),
}
# By figure and the SKU's unit: what to multiply its price by.
_UNITS: Mapping[str, Mapping[str, float]] = {
    "vcpu": {"h": 1},
    "gpu": {"h": 1},
    "gib": {"GiBy.h": 1, "GBy.h": GIB / 1e9},
    "gib_month": {"GiBy.mo": 1, "GBy.mo": GIB / 1e9, "GiBy.h": HOURS_A_MONTH},
}


@dataclass(frozen=True, slots=True)
class Sku:
    name: str
    """The rate that it belongs to."""
    figure: str
    spot: bool
    regions: tuple[str, ...]
    usd: float
    flex_start: bool = False


def parse_sku(raw: Any) -> Sku | None:
    """None for a SKU that no node's price includes. Raises ValueError if it is not understood."""
    try:
        return _parse(raw)
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError("malformed") from error


def describe(raw: object) -> str:
    """One printable line for any SKU, however malformed."""
    text = raw.get("description") if isinstance(raw, Mapping) else None
    if not isinstance(text, str) or not text:
        return "(no description)"
    return "".join(char if char.isprintable() else " " for char in text[:200])


def _parse(raw: Any) -> Sku | None:
    description, flex_words = _FLEX_WORDS.subn("", raw["description"])
    category = raw["category"]
    if (
        category["resourceFamily"] not in ("Compute", "Storage")
        or category["usageType"] not in ("OnDemand", "Preemptible")
        or _UNRELATED.search(description)
    ):
        return None
    wording, spot_words = _SPOT_WORDS.subn("", description)
    name, figure = _subject(_PLACE.sub("", wording))
    regions = tuple(filter(is_region, raw["serviceRegions"]))
    if not regions:
        raise ValueError("no region")
    # The usage type alone will not do: A4's spot SKU is filed under OnDemand.
    spot = bool(spot_words) or category["usageType"] == "Preemptible"
    if spot and flex_words:
        raise ValueError("both spot and flex-start")
    return Sku(name, figure, spot, regions, _price(raw["pricingInfo"][-1], figure), flex_words > 0)


def _subject(wording: str) -> tuple[str, str]:
    """The rate and the figure that a description stands for, once its place and spot are gone."""
    if wording in _FIXED_WORDINGS:
        return _FIXED_WORDINGS[wording]
    if match := _HOST.fullmatch(wording):
        family = (match["series"] or _WORDED_SERIES[match["worded"]]).lower()
        figure = "vcpu" if match["part"] == "Core" else "gib"
        if not match["extended"]:
            return family + ("-custom" if match["custom"] else ""), figure
        if figure == "gib" and "-" not in family:
            return f"{family}-extended", figure
    if match := _SERIES_SSD.fullmatch(wording):
        return f"local-ssd-{match[1].lower()}", "gib_month"
    if match := _HYPERDISK.fullmatch(wording):
        return f"hyperdisk-{match[1].lower()}", "gib_month"
    card = "nvidia-" + wording.lower().removeprefix("nvidia ").removesuffix(" gpu")
    card = card.replace(" ", "-")
    is_new = wording.lower().startswith("nvidia ") and _NEW_GPU.fullmatch(card)
    if wording.endswith(" GPU") and (card in machines.GPU_TYPES or is_new):
        return card, "gpu"
    raise ValueError("unknown wording")


def _price(pricing: Any, figure: str) -> float:
    """The first tier that is not free: a cluster is past any free allowance."""
    expression = pricing["pricingExpression"]
    for tier in expression["tieredRates"]:
        money = tier.get("unitPrice", {})
        if money.get("currencyCode", "USD") != "USD":
            raise ValueError("another currency")
        # Whole nanos first, so that the figure prints as briefly as Google wrote it.
        if nanos := int(money.get("units", 0)) * 10**9 + int(money.get("nanos", 0)):
            usd = round(nanos * _UNITS[figure][expression["usageUnit"]]) / 1e9
            if is_price(usd):
                return usd
            break
    raise ValueError("no usable price")
