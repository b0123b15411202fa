import itertools
import traceback
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.errors import ProviderError, UnavailableError
from providers.gce.model.resources import Disk
from providers.gce.prices.files import load_rates, save_rates, shipped_rates
from providers.gce.prices.pricelist import PriceList
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.table import Key, Rate, RateTable
from providers.gce.prices.update import update_rates
from tests.providers.gce.prices.catalog import host, sku
from tests.providers.gce.prices.samples import hardware

TODAY = date(2026, 11, 2)
SHIPPED = date(2026, 7, 30)
N2 = host("N2", 0.03, 0.004)
N2_KEY = Key("us-central1", False, "n2")


def update(*pages, old=None, calls=None, progress=lambda skus: None, **settings):
    """Each page is a list of SKUs, a whole reply, or an error."""

    def get(url, params):
        if calls is not None:
            calls.append((url, params))
        index = int(params.get("pageToken", 0))
        page = pages[index]
        if isinstance(page, Exception):
            raise page
        token = str(index + 1) if index + 1 < len(pages) else ""
        return {"skus": page, "nextPageToken": token} if isinstance(page, list) else page

    return update_rates(old or shipped_rates(), PriceSettings(**settings), get, TODAY, progress)


def price(result, name, **changes):
    return PriceList(result.table, {}).of_machine(hardware(name, **changes))


def test_pages_are_read_counted_and_joined():
    calls, heard = [], []
    odd = sku("Quantum Core running in Iowa", 1)
    result = update(N2[:1], [], [N2[1], odd, odd], calls=calls, progress=heard.append)
    assert calls[0][0] == "https://cloudbilling.googleapis.com/v1/services/6F81-5844-456A/skus"
    assert [params.get("pageToken") for _, params in calls] == [None, "1", "2"]
    assert heard == [1, 1, 4]
    assert (result.skus, result.refreshed, result.kept) == (4, 1, len(shipped_rates().rates) - 1)
    assert result.not_understood == ("Quantum Core running in Iowa",)
    assert result.table.rates[N2_KEY] == Rate(TODAY, 0.03, 0.004)


def test_a_price_is_as_old_as_its_oldest_rate(tmp_path):
    result = update(N2)
    assert price(result, "n2-standard-4").date == TODAY
    assert price(result, "n2-standard-4", spot=True).date == SHIPPED
    with_disk = price(result, "n2-standard-4", disks=(Disk(type="pd-ssd", size_gib=10),))
    assert [part.date for part in with_disk.parts] == [TODAY, TODAY, SHIPPED]
    assert with_disk.date == SHIPPED
    save_rates(result.table, tmp_path / "prices.yaml")
    assert load_rates(tmp_path / "prices.yaml") == result.table


@pytest.mark.parametrize(
    ("name", "series", "vcpu", "gib", "card", "gpu"),
    [
        ("c2-standard-8", "Compute optimized", 0.034, 0.0046, None, 0),
        ("m4-ultramem-224", "M4Ultramem224", 0.04, 0.0055, None, 0),
        ("a2-highgpu-2g", "A2", 0.032, 0.0042, "Nvidia Tesla A100 GPU", 2.9),
        ("a3-edgegpu-8g-nolssd", "A3", 0.025, 0.0022, "Nvidia H100 80GB GPU", 9.8),
        ("g4-standard-96", "G4", 0.049, 0.0059, "RTX 6000 96GB", 1.1),
    ],
)
def test_folded_rates_are_replaced_whole_or_not_at_all(
    tmp_path, name, series, vcpu, gib, card, gpu
):
    skus = host(series, vcpu, gib) + ([sku(f"{card} running in Americas", gpu)] if card else [])
    before = PriceList(shipped_rates(), {}).of_machine(hardware(name))
    for some in itertools.combinations(skus, len(skus) - 1):
        assert price(update([*N2, *some]), name) == before

    result = update(skus)
    machine = hardware(name).machine
    gpus = sum(accelerator.count for accelerator in machine.accelerators)
    expected = machine.cpus * vcpu + machine.memory_mib / 1024 * gib + gpus * gpu
    after = price(result, name)
    assert (after.hourly, after.date, after.estimated) == (pytest.approx(expected), TODAY, False)
    elsewhere = hardware(name, "europe-west4")
    assert PriceList(result.table, {}).of_machine(elsewhere).date == SHIPPED
    save_rates(result.table, tmp_path / "prices.yaml")
    assert load_rates(tmp_path / "prices.yaml") == result.table


def test_the_catalog_fills_gaps_that_were_estimated():
    extended = sku("N2 Custom Extended Instance Ram running in Americas", 0.01, "GiBy.h")
    result = update([*host("N2 Custom", 0.033, 0.0044), extended])
    after = price(result, "n2-custom-2-20480-ext")
    assert (after.hourly, after.estimated) == (pytest.approx(0.066 + 16 * 0.0044 + 0.04), False)


def test_the_sku_for_fewer_regions_wins_in_any_order():
    skus = N2 + host("N2", 0.04, 0.005, regions=("us-central1", "us-east1"))
    for order in (skus, skus[::-1]):
        assert update(order).table.rates[N2_KEY].vcpu == 0.03


def test_odd_rates_are_rejected_one_by_one():
    result = update(N2 + host("N4", 0.03, 0.004) + host("E2", 2.2, 0.29) + host("C4", 1, 1)[:1])
    assert result.rejected == (
        "on-demand c4 in us-central1: the catalog prices its vCPUs or its memory, but not both",
        "on-demand e2 in us-central1: 100 times the old rate",
    )
    assert price(result, "e2-small").date == SHIPPED


@pytest.mark.parametrize(
    ("pages", "complaint"),
    [
        ([N2, UnavailableError("no answer")], "no answer"),
        ([N2, {}], "page 2 of the catalog lists no SKUs"),
        ([N2, "<html>"], "page 2 of the catalog lists no SKUs"),
        ([N2, {"skus": N2, "nextPageToken": "1"}], "never end"),
        ([[]], "none of the catalog's 0 SKUs"),
        ([[sku("Nvidia L4 GPU running in Americas", 0.5)]], "gave a machine's rate"),
        ([host("N2", 3, 0.4)], "times the old ones"),
    ],
)
def test_a_bad_read_gives_no_table(pages, complaint):
    with pytest.raises(ProviderError, match=complaint):
        update(*pages)


def test_the_api_key_is_sent_and_never_shown(tmp_path):
    secret, calls = "k3y/s3cret", []
    (tmp_path / "key").write_bytes(f"\ufeff{secret}\r\n".encode())
    failure = UnavailableError(f"503 for ?key={secret.replace('/', '%2F')} ({secret})")
    with pytest.raises(UnavailableError) as error:
        update(N2, failure, calls=calls, api_key_file=tmp_path / "key")
    assert [params["key"] for _, params in calls] == [secret, secret]
    assert "s3cret" not in "".join(traceback.format_exception(error.value))
    assert error.value.__context__ is None


def test_a_key_file_with_no_key_is_named(tmp_path):
    (tmp_path / "json").write_text('{"private_key": "s3cret"}')
    for name, complaint in (("json", "and nothing else$"), ("absent", "cannot be read")):
        with pytest.raises(ProviderError, match=f"^prices.api_key_file: .*{complaint}"):
            update(N2, api_key_file=tmp_path / name)


def places_in(value):
    """Every (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@given(st.data(), json_values)
def test_a_malformed_sku_costs_only_itself(data, junk):
    page = [sku("Nvidia L4 GPU running in Americas", 0.5)]
    places = list(places_in(page))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    container[key] = junk
    result = update(page + N2, old=RateTable(SHIPPED, {}))
    assert result.table.rates[N2_KEY] == Rate(TODAY, 0.03, 0.004)
    assert all(line.isprintable() for line in result.not_understood)
