"""Flex-start has rates of its own, which only the catalog gives."""

import pytest

from providers.gce.prices.files import load_rates, save_rates, shipped_rates
from providers.gce.prices.pricelist import PriceList
from tests.providers.gce.prices.catalog import sku
from tests.providers.gce.prices.samples import hardware
from tests.providers.gce.prices.test_update import N2, update

GPU = sku("Nvidia Tesla A100 GPU attached to DWS Defined Duration VMs running in Americas", 1.5)
HOST = [
    sku("DWS Defined Duration A2 Core running in Americas", 0.02),
    sku("DWS Defined Duration A2 Ram running in Americas", 0.002, "GiBy.h"),
]


def price(table, name="a2-highgpu-1g", **keys):
    return PriceList(table, {"a2": 0.3}).of_machine(hardware(name, flex_start=True, **keys))


def test_its_own_skus_price_it_and_leave_the_ordinary_rates_alone():
    table = update([*N2, GPU, *HOST]).table

    assert price(table).hourly == pytest.approx(1.5 + 12 * 0.02 + 85 * 0.002)
    assert not price(table).estimated
    assert table.rates == update(N2).table.rates


@pytest.mark.parametrize(
    ("skus", "region"), [([], "us-central1"), (HOST, "us-central1"), ([GPU, *HOST], "us-east1")]
)
def test_without_the_gpus_rate_it_is_an_estimate_from_on_demand(skus, region):
    table = update([*N2, *skus]).table
    full = PriceList(table, {}).of_machine(hardware("a2-highgpu-1g", region))

    assert price(table, region=region).hourly == pytest.approx(full.hourly / 2)
    assert all(part.estimated for part in price(table, region=region).parts)


def test_without_the_hosts_rate_only_the_host_is_an_estimate():
    result = update([*N2, GPU, HOST[0]])

    parts = price(result.table).parts
    assert [each.hourly for each in parts if not each.estimated] == [1.5]
    assert len(parts) == 3
    assert result.rejected[0].startswith("flex-start a2 in us-central1")


def test_a_file_keeps_the_rates_and_is_of_version_2_only_with_them(tmp_path):
    file, table = tmp_path / "prices.yaml", update([*N2, GPU, *HOST]).table

    save_rates(table, file)
    assert "\nversion: 2\n" in file.read_text()
    assert update(N2, old=load_rates(file)).table.flex_start == table.flex_start

    save_rates(shipped_rates(), file)
    assert "\nversion: 1\n" in file.read_text()
