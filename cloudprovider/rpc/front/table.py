"""The encoded replies that the front serves, indexed by each key that calls ask with.

It has no lock of its own: the caller, `Service`, holds one.
"""

from cloudprovider.rpc import refusals
from cloudprovider.rpc.messages import Replies
from cloudprovider.runtime.owners import OwnerIndex


class Table:
    def __init__(self) -> None:
        self.ready = False
        self._provider_ids = OwnerIndex()
        self._groups: dict[str, Replies] = {}
        self._listing: bytes | None = None
        # The autoscaler abandons its loop if a listed group fails a read. So a group that is
        # removed keeps its last replies until the next loop begins.
        self._ids_in_loop: set[str] = set()
        self._removed_in_loop: dict[str, Replies] = {}
        self._last_listed: dict[str, Replies] | None = None
        """The groups as NodeGroups last listed them in this loop. None before the first loop."""
        self._changed_in_loop: set[str] = set()

    def put(self, replies: Replies) -> None:
        self._listing = None
        self._groups[replies.group_id] = replies
        self._provider_ids.assign(replies.group_id, replies.provider_ids)

    def remove(self, group_id: str) -> None:
        self._listing = None
        self._provider_ids.assign(group_id, ())
        last = self._groups.pop(group_id, None)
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
            self._changed_in_loop.clear()
        return self._listing

    def target_size(self, group_id: str) -> bytes:
        now = self.group(group_id)
        listed = self._last_listed.get(group_id) if self._last_listed else None
        # The autoscaler keeps each minimum for a whole loop, and grows a group that is below it.
        # Under a hold the minimum follows the size. If someone shrinks such a group in mid-loop,
        # the new size beside the old minimum would make the autoscaler buy the machines back.
        if (
            listed
            and group_id not in self._changed_in_loop
            and max(now.size, now.min_size) < listed.min_size <= listed.size
        ):
            return listed.target_size
        return now.target_size

    def was_listed(self, group_id: str, increase: int) -> bool:
        """Whether this loop's listing offered room for such an increase."""
        listed = self._last_listed.get(group_id) if self._last_listed else None
        now = self._groups.get(group_id)
        # The autoscaler keeps the maximum for the whole loop, and asks for the size afresh.
        return bool(listed and now and now.size + increase <= listed.max_size)

    def acknowledge(self, group_id: str) -> None:
        """The group's size must show at once, since a caller has changed it."""
        if self._last_listed and group_id in self._last_listed:
            self._changed_in_loop.add(group_id)

    def group(self, group_id: str) -> Replies:
        self.require_ready()
        if replies := self._groups.get(group_id) or self._removed_in_loop.get(group_id):
            return replies
        raise refusals.no_such_group(group_id, self._groups)

    def by_provider_id(self, provider_id: str) -> Replies | None:
        return self._groups.get(self._provider_ids.owner(provider_id) or "")

    def require_ready(self) -> None:
        if not self.ready:
            raise refusals.not_ready()
