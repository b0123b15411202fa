"""What to do about a limit, by what set it."""

from cloudprovider.limits import Source
from cloudprovider.status.document import Limit

_LOWERING_MIN: dict[str, str] = {
    Source.CONFIGURATION: "Lower min in node_groups",
    Source.PROVIDER: "`migscaler check` has the cure",
    Source.POOL_MIN: "Lower the pool's min, or wait for its signal to fall",
    Source.SIGNAL: "Wait for the signal and its cooldown, or change the signal",
    Source.MOVE_BACK: "Wait for the move to end",
    Source.DRY_RUN: "End the dry run",
    Source.MEMBERSHIP: "`migscaler check` has the cure",
}
_RAISING_MAX: dict[str, str] = {
    Source.SUPPLY: "Have that limit raised, or add another kind of group",
    Source.POOL_MAX: "Raise max in pools",
    Source.UNREMOVABLE: "The log's audit lines say why they cannot be removed",
    Source.MEMBERSHIP: "`migscaler check` has the cure",
}


def cure_for_min(limit: Limit) -> str:
    return _LOWERING_MIN.get(limit.source, "")


def cure_for_max(limit: Limit) -> str:
    return _RAISING_MAX.get(limit.source, "Raise max in node_groups")
