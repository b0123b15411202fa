"""Finds the group that owns a provider id or a name. The fleet and the front each keep one."""

from collections.abc import Collection


class OwnerIndex:
    """One thread at a time may change it. Any may read, and never misses a key that stays."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}
        self._keys: dict[str, Collection[str]] = {}

    def owner(self, key: str) -> str | None:
        return self._owners.get(key)

    def assign(self, group_id: str, keys: Collection[str]) -> None:
        """The group owns these keys from now on, and no others."""
        for key in set(self._keys.pop(group_id, ())).difference(keys):
            if self._owners.get(key) == group_id:
                del self._owners[key]
        if keys:
            self._keys[group_id] = keys
            self._owners.update(dict.fromkeys(keys, group_id))
