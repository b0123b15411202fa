"""Lets a group that a reading has capped try for one VM now and then, in case the reading is wrong.

If the VM comes, readings cap that kind of VM no more, until an error shows them right after all.
Nothing here locks or does I/O.
"""

from collections.abc import Collection

from providers.gce.capacity.counts import Count
from providers.gce.capacity.needs import Meter, Profile
from providers.gce.model.names import MigRef

TRIAL_EVERY = 600.0
# Several of the autoscaler's loops, and yet short, so that a burst of pods seldom meets a trial.
TRIAL_LASTS = 60.0
_DISTRUSTED_FOR = 3600.0


class Trials:
    def __init__(self) -> None:
        self._full_since: dict[Meter, float] = {}
        self._awaited: dict[MigRef, int] = {}
        """How many VMs each group on trial has if it succeeds."""
        self._distrusted_until: dict[Profile, float] = {}

    def trusts(self, profile: Profile) -> bool:
        return profile not in self._distrusted_until

    def is_open(self, meter: Meter, now: float) -> bool:
        """Whether the groups that this meter stops may have one VM between them."""
        since = self._full_since.setdefault(meter, now)
        return (now - since) % TRIAL_EVERY >= TRIAL_EVERY - TRIAL_LASTS

    def keep(self, full: Collection[Meter], now: float) -> None:
        """Forget the meters that stop no group any more."""
        self._full_since = {m: since for m, since in self._full_since.items() if m in full}
        self._distrusted_until = {p: t for p, t in self._distrusted_until.items() if now < t}

    def begin(self, ref: MigRef, meter: Meter, count: Count, now: float) -> None:
        self._full_since[meter] = now
        self._awaited[ref] = count.total

    def has_succeeded(self, ref: MigRef, profile: Profile, count: Count, now: float) -> bool:
        """True once, when the group's trial has brought a VM."""
        awaited = self._awaited.get(ref)
        if awaited is None or count.vms < awaited <= count.total:
            return False
        del self._awaited[ref]
        if count.vms >= awaited:
            self._distrusted_until[profile] = now + _DISTRUSTED_FOR
        return count.vms >= awaited

    def refused(self, profile: Profile) -> None:
        self._distrusted_until.pop(profile, None)
