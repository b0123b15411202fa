"""The front's memory: ready-made replies, indexed the ways that calls ask for them.

It does not lock: `Service` does.
"""

from cloudprovider.rpc import refusals
from cloudprovider.rpc.link import Replies


class Table:
    def __init__(self) -> None:
        self.ready = False
        self.by_provider_id: dict[str, Replies] = {}
        self.by_machine_name: dict[str, Replies] = {}
        self._listed: dict[str, Replies] = {}
        self._listing: bytes | None = None
        # The autoscaler abandons its loop if a group that it was told of fails a read. So a
        # group that goes away answers as it last did, until the next loop begins.
        self._promised: set[str] = set()
        self._retired: dict[str, Replies] = {}
        self._told: dict[str, Replies] | None = None
        """The groups as this loop's listing had them. None until there has been a loop."""

    def put(self, replies: Replies) -> None:
        self._unindex(replies.group_id)
        self._listed[replies.group_id] = replies
        self.by_provider_id.update(dict.fromkeys(replies.provider_ids, replies))
        self.by_machine_name.update(dict.fromkeys(replies.machine_names, replies))

    def remove(self, group_id: str) -> None:
        last = self._unindex(group_id)
        if last and group_id in self._promised:
            self._retired[group_id] = last

    def begin_loop(self) -> None:
        self.require_ready()
        self._retired.clear()
        self._promised = set(self._listed)
        self._told = {}

    def listing(self) -> bytes:
        self.require_ready()
        if self._listing is None:
            # Encoded messages laid end to end read as one whose repeated field has them all.
            self._listing = b"".join(self._listed[key].group for key in sorted(self._listed))
            self._promised.update(self._listed)
        if self._told is not None:
            self._told = self._listed.copy()
        return self._listing

    def target_size(self, group_id: str) -> bytes:
        """The autoscaler keeps each minimum for a whole loop, and grows a group that is below it.

        So where the minimum follows the size, a fall in both would make it buy back what someone
        has just removed. Such a fall shows from the next loop on.
        """
        now = self.group(group_id)
        told = self._told.get(group_id) if self._told else None
        if told and max(now.size, now.min_size) < told.min_size <= told.size:
            return told.target_size
        return now.target_size

    def acknowledge(self, group_id: str) -> None:
        """The group's size must show at once, since a caller has changed it."""
        if self._told:
            self._told.pop(group_id, None)

    def group(self, group_id: str) -> Replies:
        self.require_ready()
        if replies := self._listed.get(group_id) or self._retired.get(group_id):
            return replies
        raise refusals.no_such_group(group_id, self._listed)

    def require_ready(self) -> None:
        if not self.ready:
            raise refusals.not_ready()

    def _unindex(self, group_id: str) -> Replies | None:
        self._listing = None
        old = self._listed.pop(group_id, None)
        if old:
            for index, keys in (
                (self.by_provider_id, old.provider_ids),
                (self.by_machine_name, old.machine_names),
            ):
                for key in keys:
                    if index.get(key) is old:
                        del index[key]
        return old
