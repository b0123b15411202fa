"""Kubernetes quantities and Go durations."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.units import (
    format_quantity,
    format_resource,
    parse_duration,
    parse_quantity,
)


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("2", 2),
        (" 100m ", Decimal("0.1")),
        (".5Ki", 512),
        ("1.5Gi", 3 * 2**29),
        ("1G", 10**9),
        ("1E", 10**18),
        ("1E3", 1000),
        ("12e-1", Decimal("1.2")),
        ("-5k", -5000),
    ],
)
def test_quantities(text, amount):
    assert parse_quantity(text) == amount


@pytest.mark.parametrize("text", ["", "Mi", "1K", "1 Gi", "1GB", "1e", "nan", "٤", "8Ei", "1e999"])
def test_not_quantities(text):
    with pytest.raises(ValueError, match="Kubernetes quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("name", "amount", "text"),
    [
        ("cpu", "1.93", "1930m"),
        ("cpu", "0.0001", "1m"),
        ("pods", "1024", "1024"),
        ("memory", "0", "0"),
        ("memory", "1610612736", "1536Mi"),
        ("hugepages-2Mi", "1073741824", "1Gi"),
        ("ephemeral-storage", "47060071478", "47060071478"),
    ],
)
def test_each_resource_is_written_in_its_usual_units(name, amount, text):
    assert format_resource(name, Decimal(amount)) == text


@given(
    st.integers(-(2**22), 2**22), st.sampled_from(["m", "", "Ki", "M", "Gi", "Ti"]), st.booleans()
)
def test_a_quantity_survives_being_written(number, suffix, binary):
    amount = parse_quantity(f"{number}{suffix}")
    assert parse_quantity(format_quantity(amount, binary=binary)) == amount


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("1m500ms", 60.5), ("5µs", 5e-6)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "5", "m", "1d", "-5m", "1h 30m", "1.2.3s", "9999999h"])
def test_not_durations(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


@given(st.integers(0, 9999), st.integers(0, 99), st.integers(0, 99))
def test_the_parts_of_a_duration_add_up(hours, minutes, seconds):
    assert parse_duration(f"{hours}h{minutes}m{seconds}s") == (hours * 60 + minutes) * 60 + seconds


@pytest.mark.parametrize("parse", [parse_quantity, parse_duration])
@given(text=st.text("019.+-eEiKMGmsh ", max_size=8) | st.text(max_size=80))
def test_any_text_gives_a_number_in_range_or_a_value_error(parse, text):
    try:
        number = parse(text)
    except ValueError:
        return
    assert abs(number) < 2**63


@pytest.mark.parametrize("text", ["30d", "2 weeks"])
def test_days_are_refused_with_the_way_to_write_them(text):
    with pytest.raises(ValueError, match="720h for 30 days"):
        parse_duration(text)
