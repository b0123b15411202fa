"""The `prices:` block of the configuration."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from cloudprovider.config.schema import Duration, FilePath, Section, from_text, mistake
from providers.gce.prices.table import FAMILY

_LONGEST_FAMILY = 4  # Anything longer is not repeated, in case it is a password.
_SHORTEST_REFRESH = 3600  # A guess at politeness: catalog prices can be 12 hours old anyway.


def _check_refresh(seconds: float) -> float:
    if seconds < _SHORTEST_REFRESH:
        raise mistake("must be 1h or more", "24h is plenty, as the catalog changes slowly")
    return seconds


def _check_family(text: str) -> str:
    # Only the spelling is checked, since the family may be newer than any table of ours.
    if re.fullmatch(FAMILY, text):
        return text
    if (start := re.match(FAMILY, text.strip().lower())) and len(start[0]) <= _LONGEST_FAMILY:
        raise mistake("must be a machine family", f"did you mean {start[0]}?")
    raise ValueError("must be a machine family, such as n2 or c4a")


def _parse_discount(text: str) -> float:
    # The sign is required: a bare 0.3 could mean 30% off, 0.3% off or 70% off.
    match = re.fullmatch(r"([0-9]{1,2}(?:\.[0-9]{1,6})?)\s*%", text.strip())
    if not match:
        raise ValueError("must be the percentage taken off, below 100%, such as 30%")
    return float(match[1]) / 100


def _check_endpoint(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", text):
        raise ValueError("must be a URL with no password or query, such as http://127.0.0.1:9000")
    return text.rstrip("/")


# Pydantic would turn a bare pattern into one that lets other keys pass.
_Family = Annotated[
    str,
    AfterValidator(_check_family),
    WithJsonSchema({"type": "string", "allOf": [{"pattern": f"^(?:{FAMILY})$"}]}),
]


class PriceSettings(Section):
    """Where rates come from, and what you pay less than them."""

    file: FilePath | None = None
    """A price file, as `migscaler prices update` writes it. Absent: the shipped rates."""
    refresh: Annotated[Duration, AfterValidator(_check_refresh)] | None = None
    """How often the server reads the catalog by itself, into memory only. Absent: never."""
    discounts: dict[_Family, Annotated[float, from_text(_parse_discount)]] = Field(
        default_factory=dict
    )
    """By machine family, as in `n2: 30%`: taken off on-demand vCPUs, memory and GPUs."""
    api_endpoint: Annotated[str, AfterValidator(_check_endpoint)] | None = None
    """The address of the Cloud Billing API. Absent: Google's."""
    api_key_file: FilePath | None = None
    """A file that holds an API key for the Cloud Billing API."""
