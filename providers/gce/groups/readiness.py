"""Decides when a server that is starting knows enough to answer.

An empty or partial fleet would be taken for the truth, so it waits for every group that can be
read. But once some groups are known, one that stays unreadable must not keep those waiting.
"""

from providers.gce.compute.errors import Cause
from providers.gce.groups.inventory import Inventory

# Both count from when a group was last added.
_WAIT_FOR_FAILURES = 7.0  # Long enough for one more try.
_WAIT_FOR_DELAYS = 75.0  # Longer than the minute over which rate limits are counted.


class Readiness:
    def __init__(self) -> None:
        self._loaded = 0
        self._last_progress = 0.0

    def is_reached(self, inventory: Inventory, now: float) -> bool:
        loaded = sum(group.is_listed and not group.is_loading for group in inventory.groups)
        if loaded != self._loaded:
            self._loaded, self._last_progress = loaded, now
        wait = _WAIT_FOR_DELAYS if _is_delayed(inventory) else _WAIT_FOR_FAILURES
        if loaded and now - self._last_progress >= wait:
            return True
        if any(group.is_loading for group in inventory.groups):
            return False
        return _has_final_answers(inventory, has_groups=bool(loaded))


def _is_delayed(inventory: Inventory) -> bool:
    """Whether some groups are missing for no fault of their own."""
    if any(group.is_loading and not group.unreadable for group in inventory.groups):
        return True  # A read that hangs has a deadline, and then counts as a failure.
    errors = (
        *(project.error for project in inventory.projects.values()),
        *inventory.unreadable.values(),
        *(error for group in inventory.groups for error in group.unreadable.values()),
    )
    is_throttled = any(error and error.cause is Cause.THROTTLED for error in errors)
    return is_throttled or not all(project.is_listed for project in inventory.projects.values())


def _has_final_answers(inventory: Inventory, *, has_groups: bool) -> bool:
    selector, found = inventory.selector, {group.ref for group in inventory.groups}
    errors = [inventory.unreadable.get(ref) for ref in selector.named if ref not in found]
    if any(error is None or error.transient for error in errors):
        return False
    is_all_missing = all(error and error.cause is Cause.MISSING for error in errors)
    if selector.searches:
        project = inventory.projects[selector.scope.project]
        if not project.is_complete and (not project.error or project.error.transient):
            return False
        is_all_missing &= project.is_complete
    # A refusal is a final answer too, but if it is all we have, "no groups" would be a lie.
    return has_groups or (is_all_missing and not found)
