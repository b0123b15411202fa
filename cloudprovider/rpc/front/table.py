"""The encoded replies that the front serves, indexed by each key that calls ask with.

It has no lock of its own: the caller, `Service`, holds one.
"""

from cloudprovider.rpc import refusals
from cloudprovider.rpc.messages import Replies


class Table:
    def __init__(self) -> None:
        self.ready = False
        self.by_provider_id: dict[str, Replies] = {}
        self.by_machine_name: dict[str, Replies] = {}
        self._groups: dict[str, Replies] = {}
        self._listing: bytes | None = None
        # The autoscaler abandons its loop if a listed group fails a read. So a group that is
        # removed keeps its last replies until the next loop begins.
        self._ids_in_loop: set[str] = set()
        self._removed_in_loop: dict[str, Replies] = {}
        self._last_listed: dict[str, Replies] | None = None
        """The groups as NodeGroups last listed them in this loop. None before the first loop."""

    def put(self, replies: Replies) -> None:
        self._unindex(replies.group_id)
        self._groups[replies.group_id] = replies
        self.by_provider_id.update(dict.fromkeys(replies.provider_ids, replies))
        self.by_machine_name.update(dict.fromkeys(replies.machine_names, replies))

    def remove(self, group_id: str) -> None:
        last = self._unindex(group_id)
        if last and group_id in self._ids_in_loop:
            self._removed_in_loop[group_id] = last

    def begin_loop(self) -> None:
        self.require_ready()
        self._removed_in_loop.clear()
        self._ids_in_loop = set(self._groups)
        self._last_listed = {}

    def listing(self) -> bytes:
        self.require_ready()
        if self._listing is None:
            # Concatenated protobuf messages parse as one, with their repeated fields joined.
            self._listing = b"".join(self._groups[key].group for key in sorted(self._groups))
            self._ids_in_loop.update(self._groups)
        if self._last_listed is not None:
            self._last_listed = self._groups.copy()
        return self._listing

    def target_size(self, group_id: str) -> bytes:
        """The autoscaler keeps each minimum for a whole loop, and grows a group that is below it.

        So where the minimum follows the size, a fall in both would make it buy back what someone
        has just removed. Such a fall shows from the next loop on.
        """
        now = self.group(group_id)
        listed = self._last_listed.get(group_id) if self._last_listed else None
        if listed and max(now.size, now.min_size) < listed.min_size <= listed.size:
            return listed.target_size
        return now.target_size

    def acknowledge(self, group_id: str) -> None:
        """The group's size must show at once, since a caller has changed it."""
        if self._last_listed:
            self._last_listed.pop(group_id, None)

    def group(self, group_id: str) -> Replies:
        self.require_ready()
        if replies := self._groups.get(group_id) or self._removed_in_loop.get(group_id):
            return replies
        raise refusals.no_such_group(group_id, self._groups)

    def require_ready(self) -> None:
        if not self.ready:
            raise refusals.not_ready()

    def _unindex(self, group_id: str) -> Replies | None:
        self._listing = None
        old = self._groups.pop(group_id, None)
        if old:
            for index, keys in (
                (self.by_provider_id, old.provider_ids),
                (self.by_machine_name, old.machine_names),
            ):
                for key in keys:
                    if index.get(key) is old:
                        del index[key]
        return old
