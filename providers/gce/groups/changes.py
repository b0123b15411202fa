"""A change to a MIG and how far it has come, and the order of the reads that show it."""

import enum
import itertools
import math
import uuid
from dataclasses import dataclass, field

from cloudprovider.model import CreationFailure

next_order = itertools.count(1).__next__
# All in seconds, and all guesses: Compute Engine documents no bound on any of them.
LAG = 15.0
"""How long after its operation ends a change may take to show."""
UNKNOWN_LAG = 60.0
"""How long a change whose outcome is unknown may take to show."""
LONGEST_OPERATION = 600.0


_OURS = "316c5ca1"


def new_request_id() -> str:
    """A UUID whose start tells any replica that a migscaler has made the change."""
    return _OURS + str(uuid.uuid4())[len(_OURS) :]


def is_by_migscaler(request_id: str) -> bool:
    return request_id.startswith(_OURS)


class Kind(enum.Enum):
    CREATE = "createInstances"
    RESIZE = "resize"
    DELETE = "deleteInstances"


@dataclass(frozen=True, slots=True)
class Change:
    """Known by its request id. The ledger replaces it with a new value at each step."""

    kind: Kind
    names: tuple[str, ...]
    """For a resize, placeholders for the names that Compute Engine will choose."""
    size: int = 0
    """For a resize, the size asked for."""
    only_without_vm: bool = False
    """A cancellation. Nobody named its members, so it must spare any that gets a VM."""
    is_deferred: bool = False
    """An increase that has been answered, and waits for its MIG to be made."""
    attempt: int = 1
    request_id: str = field(default_factory=new_request_id)

    # The rest is set by the ledger. Times are on `Clock.monotonic`.
    began: float = 0.0
    unseen: frozenset[str] = frozenset()
    """The names whose change no read has shown yet."""
    reported: bool = False
    """Our replies include it. One that is not reported still counts against the limits."""
    acknowledged: bool = False
    """The caller was answered OK."""
    operation: str = ""
    """The operation to poll; empty once it has ended or cannot be polled."""
    succeeded: bool = False
    failure: CreationFailure | None = None
    expires: float = math.inf
    """If a read that begins after this does not show the change, none will."""
    arrived_by: float = math.inf
    """For an unknown outcome: when the request had certainly reached Compute Engine, if ever."""
    next_check: float = math.inf
    """When its operation is next polled, or its failure dealt with."""

    @property
    def grows(self) -> bool:
        return self.kind is not Kind.DELETE


@dataclass(frozen=True, slots=True)
class ReadStamp:
    """When a read began. Replies can arrive in any other order."""

    time: float
    order: int = field(default_factory=next_order)
