"""The kubelet's hard eviction thresholds, which it keeps free and so withholds from pods."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from cloudprovider.kubernetes.units import parse_amount

_PERCENTAGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,20})?)%")


@dataclass(frozen=True, slots=True)
class Threshold:
    """A hard eviction threshold: bytes, or a percentage of the capacity."""

    amount: Decimal
    percent: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `100Mi` or `10%`. Raises ValueError, which never quotes the text."""
        if match := _PERCENTAGE.fullmatch(text.strip()):
            if Decimal(match[1]) > 100:
                raise ValueError("must be 100% at most")
            return cls(Decimal(match[1]), percent=True)
        try:
            return cls(parse_amount(text))
        except ValueError:
            raise ValueError("must be a quantity or a percentage, such as 100Mi or 10%") from None

    def of(self, capacity: Decimal) -> Decimal:
        if not self.percent:
            return self.amount
        # To the kubelet, 100% is another way to turn a threshold off.
        return Decimal(0 if self.amount == 100 else math.ceil(capacity * self.amount / 100))
