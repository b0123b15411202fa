"""What the provider proposes for a new configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Block = Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Draft:
    """Each block has keys and values as the file spells them."""

    gce: Block
    pools: Mapping[str, Block]
    entries: Sequence[tuple[Block, str]]
    """Each with a few words on what it selects."""
    notes: Sequence[str]
    """What was left out, and why."""
