"""Kubernetes quantities and Go durations, as users and the autoscaler write them."""

import math
import re
from decimal import Decimal

KIB, MIB, GIB = 2**10, 2**20, 2**30

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": GIB, "Mi": MIB, "Ki": KIB}
_EXPONENTS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(rf"([+-]?{_NUMBER})(?:[eE]([+-]?[0-9]{{1,3}})|([KMGTPE]i|[numkMGTPE]?))")
_LARGEST = 2**63 - 1

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_DURATION_PART = re.compile(rf"({_NUMBER})(ns|us|µs|ms|s|m|h)")


def parse_quantity(text: str) -> Decimal:
    """Read a quantity such as `100m` or `2Gi`. Raises ValueError, which never quotes the text."""
    match = _QUANTITY.fullmatch(text.strip()) if len(text) <= 64 else None
    if not match:
        raise ValueError("must be a Kubernetes quantity, such as 2, 100m or 512Mi")
    number, exponent, suffix = match.groups()
    if suffix in _BINARY:
        amount = Decimal(number) * _BINARY[suffix]
    else:
        amount = Decimal(number).scaleb(int(exponent) if exponent else _EXPONENTS[suffix])
    if abs(amount) > _LARGEST:
        raise ValueError("is too large for a Kubernetes quantity; the limit is just under 8Ei")
    return amount


def parse_amount(text: str) -> Decimal:
    """Read a quantity that is not negative. Raises ValueError, which never quotes the text."""
    amount = parse_quantity(text)
    if amount < 0:
        raise ValueError("must not be negative")
    return amount


def format_quantity(amount: Decimal, *, binary: bool = False) -> str:
    """Write a quantity, rounded up to a thousandth as Kubernetes does. `binary` suits bytes."""
    millis = math.ceil(amount * 1000)
    if millis % 1000:
        return f"{millis}m"
    whole = millis // 1000
    if binary and whole:
        for suffix, size in _BINARY.items():
            if whole % size == 0:
                return f"{whole // size}{suffix}"
    return str(whole)


def format_resource(name: str, amount: Decimal) -> str:
    """Write an amount in the units that are usual for the resource."""
    is_bytes = name in ("memory", "ephemeral-storage") or name.startswith("hugepages-")
    return format_quantity(amount, binary=is_bytes)


def parse_duration(text: str) -> float:
    """Read a duration such as `1h30m` as seconds. Raises ValueError, which never quotes it."""
    text = text.strip()
    if text == "0":
        return 0.0
    if re.fullmatch(r"[0-9.]{1,9} ?(?:d|w|days?|weeks?)", text):
        raise ValueError("must be a duration in hours at the most, such as 720h for 30 days")
    if not text or len(text) > 64 or _DURATION_PART.sub("", text):
        raise ValueError("must be a duration with a unit, such as 90s, 5m or 1h30m")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))
    if seconds * 1e9 >= _LARGEST:
        raise ValueError("is too long for a duration; the limit is 292 years")
    return seconds
