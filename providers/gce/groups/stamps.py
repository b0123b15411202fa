"""Puts reads in the order in which they began, since their replies can arrive in any other."""

import itertools
from dataclasses import dataclass, field

next_order = itertools.count(1).__next__


@dataclass(frozen=True, slots=True)
class ReadStamp:
    """When a read began."""

    time: float
    order: int = field(default_factory=next_order)
