import pytest

from providers.gce.prices.skus import parse_sku
from tests.providers.gce.prices.catalog import sku

UNITS = {"vcpu": "h", "gpu": "h", "gib": "GiBy.h", "gib_month": "GiBy.mo"}


@pytest.mark.parametrize(
    ("description", "name", "figure"),
    [
        ("N2D AMD Instance Core running in Americas", "n2d", "vcpu"),
        ("Spot Preemptible T2A Arm Instance Ram running in Netherlands", "t2a", "gib"),
        ("N1 Predefined Instance Ram running in Sao Paulo", "n1", "gib"),
        ("Custom Instance Core running in Americas", "n1-custom", "vcpu"),
        ("Spot Preemptible N2D AMD Custom Instance Ram running in Paris", "n2d-custom", "gib"),
        ("Custom Extended Instance Ram running in Americas", "n1-extended", "gib"),
        ("N2 Custom Extended Instance Ram running in Americas", "n2-extended", "gib"),
        ("Compute optimized Core running in Americas", "c2", "vcpu"),
        ("Compute optimized Instance Ram running in Madrid", "c2", "gib"),
        ("Memory-optimized Instance Core running in Americas", "m1", "vcpu"),
        ("M3 Memory-optimized Instance Core running in Americas", "m3", "vcpu"),
        ("M4Ultramem224 Instance Ram running in Americas", "m4-ultramem-224", "gib"),
        ("N9 Instance Core running in Americas", "n9", "vcpu"),
        ("Spot Preemptible Small Instance with 1 VCPU running in Americas", "g1", "vcpu"),
        ("Nvidia Tesla T4 GPU running in Americas", "nvidia-tesla-t4", "gpu"),
        ("Nvidia L4 GPU attached to Spot Preemptible VMs running in Seoul", "nvidia-l4", "gpu"),
        ("Nvidia Tesla A100 80GB GPU running in Americas", "nvidia-a100-80gb", "gpu"),
        ("Nvidia H100 80GB GPU running in Americas", "nvidia-h100-80gb", "gpu"),
        ("Nvidia H100 80GB Plus GPU running in Americas", "nvidia-h100-mega-80gb", "gpu"),
        ("H200 141GB GPU running in Americas", "nvidia-h200-141gb", "gpu"),
        ("A4 Nvidia B200 (1 gpu slice) running in Americas", "nvidia-b200", "gpu"),
        ("A3Plus Instance Core running in Americas", "a3-megagpu", "vcpu"),
        ("Spot Preemptible A3Ultra Instance Ram running in Americas", "a3-ultragpu", "gib"),
        ("Nvidia X900 GPU running in Americas", "nvidia-x900", "gpu"),
        ("RTX 6000 96GB running in Iowa", "nvidia-rtx-pro-6000", "gpu"),
        ("Storage PD Capacity", "pd-standard", "gib_month"),
        ("Hyperdisk Throughput Capacity in Iowa", "hyperdisk-throughput", "gib_month"),
        ("SSD backed Local Storage attached to Spot Preemptible VMs", "local-ssd", "gib_month"),
        ("C4A Instance Local SSD running in Iowa", "local-ssd-c4a", "gib_month"),
    ],
)
def test_descriptions(description, name, figure):
    read = parse_sku(sku(description, 1.25, UNITS[figure]))
    assert (read.name, read.figure, read.usd) == (name, figure, 1.25)
    assert read.spot == ("Spot" in description)


@pytest.mark.parametrize(
    "raw",
    [
        sku("N2 Instance Core running in Americas", 1, usageType="Commit1Yr"),
        sku("N2 Sole Tenancy Instance Core running in Americas", 1),
        sku("Memory Optimized Upgrade Premium for Memory-optimized Instance Core", 1),
        sku("Nvidia L4 GPU attached to DWS Calendar Mode VMs running in Americas", 1),
        sku("Regional Balanced PD Capacity", 1, "GiBy.mo"),
        sku("Hyperdisk Balanced Throughput in Iowa", 1),
        sku("Network Internet Data Transfer Out", 1, resourceFamily="Network"),
    ],
)
def test_what_no_node_pays_for_is_passed_over(raw):
    assert parse_sku(raw) is None


@pytest.mark.parametrize(
    ("raw", "why"),
    [
        (sku("N2 Turbo Instance Core running in Americas", 1), "wording"),
        (sku("A9 Nvidia Z900 (1 gpu slice) running in Americas", 1), "wording"),
        (sku("N2 Instance Core running in Americas", 1, "s"), "malformed"),
        (sku("N2 Instance Core running in Americas", 0), "no usable price"),
        (sku("N2 Instance Core running in Americas", -1), "no usable price"),
        (sku("N2 Instance Core running in Americas", 1, regions=["global"]), "no region"),
    ],
)
def test_what_is_not_understood(raw, why):
    with pytest.raises(ValueError, match=why):
        parse_sku(raw)


def test_a_free_tier_is_skipped_and_another_currency_refused():
    raw = sku("Storage PD Capacity", 0.04, "GiBy.mo")
    tiers = raw["pricingInfo"][0]["pricingExpression"]["tieredRates"]
    tiers.insert(0, {"unitPrice": {"currencyCode": "USD"}})
    assert parse_sku(raw).usd == 0.04
    tiers[1]["unitPrice"]["currencyCode"] = "EUR"
    with pytest.raises(ValueError, match="currency"):
        parse_sku(raw)


def test_decimal_gigabytes_are_converted():
    assert parse_sku(sku("C4D Instance Ram running in Iowa", 1, "GBy.h")).usd == 1.073741824
