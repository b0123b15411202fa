"""Nodes that have the name of one of our machines, but not its provider id.

To the autoscaler such a machine has no node, so it deletes the machine without draining it. One
wrong setting could delete every node of the cluster that way. The caller, `Service`, holds a lock.
"""

_LOOPS_WITHOUT_ID = 18  # A guess. A new node has no id until the cloud controller has seen it.


class IdMismatches:
    def __init__(self) -> None:
        self._loops: dict[str, int] = {}
        """For each such machine seen in this loop, the number of consecutive loops that saw it."""
        self._loops_before: dict[str, int] = {}
        self._groups_warned_of: set[str] = set()

    def begin_loop(self) -> None:
        self._loops_before, self._loops = self._loops, {}

    def names(self) -> frozenset[str]:
        """The machines seen in this loop or the one before."""
        return frozenset({*self._loops, *self._loops_before})

    def record(self, group_id: str, name: str, provider_id: str) -> bool:
        """Note one such node. True if the group's single warning is due now."""
        loops = self._loops[name] = self._loops_before.get(name, 0) + 1
        if group_id in self._groups_warned_of or not (provider_id or loops >= _LOOPS_WITHOUT_ID):
            return False
        self._groups_warned_of.add(group_id)
        return True
