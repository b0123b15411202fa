"""What machines and pods cost, for the autoscaler's price expander.

A `RateTable` holds dated rates, `files` reads and writes it, and `update` refreshes it from the
Cloud Billing Catalog. A `PriceList` turns rates into prices, with `estimates` filling the gaps.
"""
