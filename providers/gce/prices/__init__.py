"""What machines and pods cost, for the autoscaler's price expander.

A `RateTable` holds dated rates, `files` reads and writes it, and `update` refreshes it from the
Cloud Billing Catalog. A `PriceList` turns rates into prices, with `estimates` filling the gaps.
"""

from providers.gce.prices.files import load_rates, save_rates, shipped_rates
from providers.gce.prices.pricelist import Price, PriceList
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.table import RateTable
from providers.gce.prices.update import update_rates

__all__ = [
    "Price",
    "PriceList",
    "PriceSettings",
    "RateTable",
    "load_rates",
    "save_rates",
    "shipped_rates",
    "update_rates",
]
