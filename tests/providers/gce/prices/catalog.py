"""SKUs in the shape that the Cloud Billing Catalog gives them."""


def sku(description, usd, unit="h", regions=("us-central1",), **category):
    units, nanos = divmod(round(usd * 1e9), 10**9)
    price = {"currencyCode": "USD", "units": str(units), "nanos": nanos}
    usage = "Preemptible" if "Preemptible" in description else "OnDemand"
    return {
        "description": description,
        "category": {"resourceFamily": "Compute", "usageType": usage, **category},
        "serviceRegions": list(regions),
        "pricingInfo": [
            {"pricingExpression": {"usageUnit": unit, "tieredRates": [{"unitPrice": price}]}}
        ],
    }


def host(series, vcpu, gib, **more):
    return [
        sku(f"{series} Instance Core running in Americas", vcpu, **more),
        sku(f"{series} Instance Ram running in Americas", gib, "GiBy.h", **more),
    ]
