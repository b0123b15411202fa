"""Makes a group's template and MIG at its first increase, which has been answered by then.

Until its MIG exists, the group is *planned*. Its ledger holds the increases back, so their VMs show
as being created, count against every limit, and fail in the usual way if the MIG cannot be made.
"""

import logging
from collections.abc import Callable
from dataclasses import replace

from cloudprovider.errors import ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.making import Resource
from providers.gce.groups.changes import Change, ReadStamp
from providers.gce.groups.group import Group
from providers.gce.groups.state import GroupState
from providers.gce.making import copies
from providers.gce.making.bases import Bases
from providers.gce.making.changes import Changes, Task
from providers.gce.making.variants import Variant, content_of
from providers.gce.scaling import guards
from providers.gce.scaling.sender import Sender

log = logging.getLogger(__name__)

_TIME_TO_SEND = 15.0
_LONGEST_WAIT = 120.0  # For another replica to finish making the same MIG.


def deferred(state: GroupState) -> list[Change]:
    return [each for each in state.ledger.changes if each.is_deferred and not each.failure]


class Maker:
    def __init__(
        self, bases: Bases, sender: Sender, fleet: Fleet, compute: Compute, clock: Clock
    ) -> None:
        self._bases = bases
        self._sender = sender
        self._fleet = fleet
        self._compute = compute
        self._changes = Changes(compute.making, clock)
        self._clock = clock

    def make(self, group: Group, variant: Variant, check_room: Callable[[], None]) -> Task:
        """`check_room` raises ComputeError if no more MIGs may be made."""
        try:
            if group.state.is_planned:
                check_room()
                yield from self._insert(group, variant)
            yield from self._send_increases(group)
        except (ComputeError, ProviderError) as error:
            code = error.reason if isinstance(error, ComputeError) else ""
            if isinstance(error, ComputeError) and error.cause is Cause.FORBIDDEN:
                self._bases.deny(variant.family.state.ref, error)
            text = f"its MIG could not be made ({error})" if group.state.is_planned else str(error)
            for change in deferred(group.state):
                group.change_refused(change, text, code.upper() or "NOT_MADE")

    def _insert(self, group: Group, variant: Variant) -> Task:
        ref, family, calls = group.state.ref, variant.family, self._compute.making
        mark, prediction = group.state.ledger.mig.mark, group.state.prediction
        assert mark
        assert prediction
        base, mig = calls.get_mig(family.state.ref)
        original, template = calls.get_template(mig.template, ref.project)
        now = replace(family, spec=replace(family.spec, mig=mig, template=template))
        if content_of(now.spec) != content_of(family.spec) or self._bases.refusal_of(now):
            raise ComputeError(Cause.OUTDATED, f"{mig.ref} has just changed", "BASE_CHANGED")
        log.info("%s: making its instance template and MIG, as copies of %s", ref, mig.ref.name)
        own = Resource(ref, is_template=True)
        body = copies.template_for(ref.name, mark, original, family.hardware, prediction.hardware)
        yield from self._changes.ensure(own, body, mark)
        yield from self._changes.ensure(Resource(ref), copies.mig_for(own, mark, base), mark)
        stamp = ReadStamp(self._clock.monotonic())
        group.made(self._compute.get_mig(ref), stamp)

    def _send_increases(self, group: Group) -> Task:
        end = self._clock.monotonic() + _LONGEST_WAIT
        while changes := deferred(group.state):
            deadline = self._clock.monotonic() + _TIME_TO_SEND
            try:
                # Another replica could not see these VMs, and may have used their room.
                self._fleet.confirm_increase(group.state.ref.id, deadline)
                with self._sender.exclusive(group, deadline):
                    state = self._sender.read(group, deadline)
                    others = state.ledger.without(changes[0])
                    guards.growth(others, len(changes[0].names), state.entry.max, by_name=True)
                    self._sender.send(group, changes[0], deadline)
            except ProviderError as error:
                if error.code != guards.NotYetError.code or self._clock.monotonic() > end:
                    raise
                yield
