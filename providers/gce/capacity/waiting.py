"""What it means when members stay without a VM, or lose theirs. No I/O."""

from collections.abc import Collection
from datetime import datetime, timedelta

from providers.gce.groups.ledger_view import LedgerView
from providers.gce.groups.state import GroupState
from providers.gce.model import members

# All are guesses.
LONGEST_RECREATION = timedelta(minutes=3)
"""After this, a spot member that still has no VM is not just slow."""
LONG_QUEUE = timedelta(minutes=10)
_CLOCK_SKEW = timedelta(minutes=1)


def lost_members(state: GroupState, preempted: Collection[str], now: datetime) -> frozenset[str]:
    """Spot members that will not get their VM back soon, although they report no error."""
    if not state.prediction or not state.prediction.hardware.spot:
        return frozenset()
    listed = state.ledger.members
    overdue = (
        name
        for name, since in state.waiting_since.items()
        if listed[name].action == "RECREATING" and now - since >= LONGEST_RECREATION
    )
    # Only where an operation confirms it, since someone may have stopped the VM on purpose.
    unrepaired = (
        name
        for name in (() if state.ledger.mig.repairs else preempted)
        if name in listed and members.is_down_unasked(listed[name], state.ledger.mig)
    )
    return frozenset((*overdue, *unrepaired))


def queue_risk(state: GroupState, now: datetime) -> str:
    since = min(state.queued_since.values(), default=now)
    if now - since < LONG_QUEUE:
        return ""
    return f"its VMs have been queued since {since:%Y-%m-%dT%H:%M:%SZ}"


def ended_runs(before: LedgerView, after: LedgerView, now: datetime) -> list[str]:
    """The VMs that have begun to leave at their run limit."""
    due = [each for each in before.counted if each.run_ends and each.run_ends <= now + _CLOCK_SKEW]
    staying = {each.name for each in after.counted} if due else ()
    return [each.name for each in due if each.name not in staying]
