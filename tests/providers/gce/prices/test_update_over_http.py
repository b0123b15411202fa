"""The update against the emulator's catalog, which shares no code with the reader."""

from datetime import date

import pytest
import requests

from cloudprovider.errors import ProviderError, UnavailableError
from providers.gce.emulator import Emulator, Fault, Fleet
from providers.gce.prices.files import shipped_rates
from providers.gce.prices.pricelist import PriceList
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.update import update_rates
from tests.providers.gce.prices.catalog import host
from tests.providers.gce.prices.samples import MACHINE_NAMES, hardware

TODAY = date(2026, 11, 2)


@pytest.fixture
def emulator():
    with Emulator(Fleet()) as running:
        running.configure(page_size=50, short_pages=True)
        yield running


def get(url, params):
    try:
        with requests.get(url, params, timeout=30) as reply:
            reply.raise_for_status()
            return reply.json()
    except requests.RequestException as error:
        raise UnavailableError(str(error)) from error


def update(emulator, **settings):
    return update_rates(
        shipped_rates(), PriceSettings(api_endpoint=emulator.url, **settings), get, TODAY
    )


def test_every_sku_is_read_and_only_the_invented_ones_puzzle(emulator):
    result = update(emulator)
    assert (result.skus, result.rejected) == (len(emulator.skus), ())
    assert {text.split()[0] for text in result.not_understood} == {"Q9", "Acme"}


def test_the_same_prices_split_another_way_give_the_same_totals(emulator):
    """The emulator lists us-central1's on-demand prices, with memory and GPUs apart."""
    old, new = (PriceList(table, {}) for table in (shipped_rates(), update(emulator).table))
    refreshed = set()
    for name in MACHINE_NAMES:
        before, after = old.of_machine(hardware(name)), new.of_machine(hardware(name))
        if not before.estimated:
            assert after.hourly == pytest.approx(before.hourly, rel=0.001), name
        if after.date == TODAY:
            refreshed.add(name)
    assert {"c2-standard-4", "g2-standard-4", "t2a-standard-1", "f1-micro"} <= refreshed
    assert "a3-highgpu-8g" not in refreshed  # The catalog has its GPU, but not its host.


@pytest.mark.parametrize("kind", ["status", "drop", "truncate", "garbage", "empty"])
def test_a_spoiled_page_fails_the_update_without_showing_the_key(emulator, tmp_path, kind):
    (tmp_path / "key").write_text("s3cret\n")
    emulator.add_fault(Fault(kind=kind, method="skus.list", skip=2))
    with pytest.raises(ProviderError) as error:
        update(emulator, api_key_file=tmp_path / "key")
    assert emulator.calls["skus.list"] == 3
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "spot", "hourly"),
    [
        ("a4-highgpu-8g", False, 8 * 16.11),
        ("a4-highgpu-8g", True, 8 * 16.11 * 0.35),
        ("a3-ultragpu-8g-nolssd", False, 8 * 9.3 + 224 * 0.02 + 2952 * 0.002),
        ("a3-megagpu-8g", False, 8 * 10.3 + 208 * 0.027 + 1872 * 0.0023 + 6000 * 0.08 / 730),
    ],
)
def test_a3_and_a4_machines_are_priced_from_their_own_skus(emulator, name, spot, hourly):
    emulator.skus += host("A3", 0.025, 0.002)
    price = PriceList(update(emulator).table, {}).of_machine(hardware(name, "us-central1", spot))
    assert (price.hourly, price.date, price.estimated) == (pytest.approx(hourly), TODAY, False)
