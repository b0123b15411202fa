from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.config import documents
from cloudprovider.errors import InputError
from providers.gce.prices.files import load_rates, read_rates, save_rates, shipped_rates
from providers.gce.prices.settings import PriceSettings
from providers.gce.prices.table import Key, Rate, RateTable
from tests.providers.gce.prices.samples import DATA

DAY = date(2026, 10, 1)
START = "version: 1\ndate: 2026-10-01\nregions:\n  us-central1:\n    on_demand:\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        (tmp_path / "f").write_text(text)
        return (tmp_path / "f").relative_to(tmp_path)

    return write


def test_version_1_keeps_its_meaning():
    table = read_rates(DATA / "version-1.yaml")
    assert table.date == DAY
    assert {str(key): rate for key, rate in table.rates.items()} == {
        "on-demand a2+nvidia-tesla-a100 in europe-west4": Rate(DAY, vcpu=0.035, gpu=3.3),
        "on-demand c2 in europe-west4": Rate(date(2026, 7, 30), vcpu=0.057),
        "on-demand n2 in europe-west4": Rate(DAY, vcpu=0.035, gib=0.0047),
        "on-demand n2-custom in europe-west4": Rate(DAY, vcpu=0.037, gib=0.0049),
        "on-demand n2-extended in europe-west4": Rate(DAY, gib=0.0105),
        "on-demand nvidia-l4 in europe-west4": Rate(DAY, gpu=0.59),
        "on-demand pd-balanced in europe-west4": Rate(DAY, gib_month=0.11),
        "spot local-ssd in europe-west4": Rate(DAY, gib_month=0.05),
        "spot n2 in europe-west4": Rate(DAY, vcpu=0.013, gib=0.0017),
    }


def test_a_small_file_lies_over_the_shipped_rates_and_survives_saving(tmp_path):
    table = load_rates(DATA / "version-1.yaml")
    ours, theirs = Key("europe-west4", True, "n2"), Key("us-east1", True, "n2")
    assert table.rates[ours].vcpu == 0.013
    assert table.rates[theirs] == shipped_rates().rates[theirs]
    save_rates(table, tmp_path / "prices.yaml")
    assert load_rates(tmp_path / "prices.yaml") == table
    assert [path.name for path in tmp_path.iterdir()] == ["prices.yaml"]


@given(st.floats(1e-9, 1e4), st.dates())
def test_figures_and_dates_are_saved_exactly(tmp_path_factory, figure, day):
    table = RateTable(DAY, {Key("us-east1", True, "n2"): Rate(day, figure)})
    path = tmp_path_factory.getbasetemp() / "exact.yaml"
    save_rates(table, path)
    assert read_rates(path) == table


def test_half_a_bundle_is_not_ignored_in_silence(write, caplog):
    load_rates(write(START + "      nvidia-tesla-a100: {gpu: 2}"))
    assert caplog.messages == [
        "f: half of on-demand a2+nvidia-tesla-a100 in us-central1 has no effect; "
        "give both its host and its GPU"
    ]


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    for name in ("taken", "absent/prices.yaml"):
        with pytest.raises(InputError, match="cannot be written"):
            save_rates(RateTable(DAY, {}), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_newer_version_gets_one_clear_error(write):
    with pytest.raises(InputError, match=r"^f:1: version: is newer .* upgrade migscaler[^\n]*$"):
        load_rates(write("version: 3\ncurrency: EUR"))


def test_every_mistake_is_named_with_its_line(write):
    mistakes = {
        "n2: {vcpu: 0.03}": "n2: must read {vcpu: USD, gib: USD}",
        "n1: {vcpu: 0,03, gib: 0,004}": "n1: must read {vcpu: USD, gib: USD}, with points",
        "e2: {vcpu: $0.03, gib: 0}": "e2.vcpu: must be a price in USD",
        "c2: {vcpu: nan, gib: 0}": "c2.vcpu: must be a price in USD",
        "c3: {vcpu: 1, gib: -1}": "c3.gib: must be a price in USD",
        "nvidia-l4: {gpu: 0}": "nvidia-l4.gpu: must be above 0",
        "pd-ssd: {gib_month: 1, date: 01/02/2026}": "pd-ssd.date: must be a date",
        "T4: {gpu: 1}": "T4: must name a rate",
        "n4: 0.03": "n4: must read",
    }
    with pytest.raises(InputError) as error:
        load_rates(write(START + "".join(f"      {line}\n" for line in mistakes) + "  us-east1-b:"))
    *rows, zone = map(str, error.value.problems)
    for line, (problem, text) in enumerate(zip(rows, mistakes.values(), strict=True), 6):
        assert problem.startswith(f"f:{line}: regions.us-central1.on_demand.{text}")
    assert zone == "f:15: regions.us-east1-b: must be a region, such as us-central1"


def test_settings(write, tmp_path):
    text = "file: p.yaml\nrefresh: 24h\ndiscounts: {n2: 30%, q9z: 2.5 %}\napi_endpoint: http://a:1/"
    assert dict(documents.load(write(text), PriceSettings)) == {
        "file": tmp_path / "p.yaml",
        "refresh": 86400,
        "discounts": {"n2": 0.3, "q9z": 0.025},
        "api_endpoint": "http://a:1",
        "api_key_file": None,
    }


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("refresh: 5m", "refresh: must be 1h or more"),
        ("discounts: {n2: 0.3}", "discounts.n2: must be the percentage taken off"),
        ("discounts: {n2: 100%}", "below 100%"),
        ("discounts: {N2D-standard-4: 5%}", "did you mean n2d"),
        ("discounts: {all: 5%}", "must be a machine family, such as"),
        ("api_endpoint: http://a/?key=secret", "no password or query"),
    ],
)
def test_mistaken_settings(write, text, complaint):
    with pytest.raises(InputError, match=complaint):
        documents.load(write(text), PriceSettings)
