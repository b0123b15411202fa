"""Deletes our idle MIGs, and the templates that no MIG of ours uses.

Deleting a MIG deletes its VMs and takes no precondition, and no role can confine it to our own.
So `guards.may_be_removed` on a fresh read is all that stands between this code and a user's VMs.
A template needs no such care beyond its mark: Compute Engine keeps one that is in use.
"""

import contextlib
import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from cloudprovider.errors import ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.compute.making import Resource
from providers.gce.groups.changes import LONGEST_OPERATION
from providers.gce.groups.discovery import Discovery
from providers.gce.groups.group import Group
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.making.changes import Changes, Task
from providers.gce.model.names import MigRef
from providers.gce.scaling import guards
from providers.gce.scaling.sender import Sender

log = logging.getLogger(__name__)

_TIME_TO_READ = 5.0
_RETRY = 30.0
_YOUNG = timedelta(minutes=1)  # Another replica may be about to make this template's MIG.
_IN_USE = ("resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")


class Remover:
    def __init__(
        self,
        discovery: Discovery,
        sender: Sender,
        fleet: Fleet,
        compute: Compute,
        problems: ProblemLog,
        clock: Clock,
    ) -> None:
        self._discovery = discovery
        self._sender = sender
        self._fleet = fleet
        self._compute = compute
        self._changes = Changes(compute.making, clock)
        self._problems = problems
        self._clock = clock

    def remove(self, group: Group, cluster_id: str) -> Task:
        """The task lasts until it is worth trying again."""
        ref, wait = group.state.ref, _RETRY
        try:
            deadline = self._clock.monotonic() + _TIME_TO_READ
            with self._sender.exclusive(group, deadline):
                ledger = self._sender.read(group, deadline).ledger
                if not (
                    guards.may_be_removed(ledger, cluster_id) and self._fleet.is_unused(ref.id)
                ):
                    return
                group.removal_changed(is_removed=True)
            log.info("%s: is idle, so its MIG and instance template are deleted", ref)
            operation = self._changes.delete(
                Resource(ref), partial(require_removable, self._compute, ref, cluster_id)
            )
            yield from self._changes.follow(Resource(ref), operation)
            self._discovery.confirm(ref)
            yield from self._remove_template(ref, cluster_id)
            return
        except OutcomeUnknownError:
            wait = LONGEST_OPERATION  # It takes no VM for as long as the deletion may yet land.
        except ComputeError as error:
            group.removal_changed(is_removed=False)
            wait = _RETRY if error.transient else LONGEST_OPERATION
            self._report(ref, "MIG", error)
        except ProviderError:
            pass  # Its own reads say why.
        end = self._clock.monotonic() + wait
        while self._clock.monotonic() < end and self._discovery.group(ref) is group:
            yield
        if self._discovery.group(ref) is group:
            group.removal_changed(is_removed=False)

    def sweep(self, project: str, cluster_id: str, is_wanted: Callable[[str], bool]) -> Task:
        """Deletes the templates that a kill or a failure has left. `is_wanted` takes a name."""
        with contextlib.suppress(ComputeError):  # The bases say so, if it lasts.
            for name, mark, created in self._compute.making.marked_templates(project):
                is_old = self._clock.now() - created >= _YOUNG
                if mark.cluster == cluster_id and is_old and not is_wanted(name):
                    yield from self._remove_template(MigRef(project, "", name), cluster_id)

    def _remove_template(self, ref: MigRef, cluster_id: str) -> Task:
        resource = Resource(ref, is_template=True)
        try:
            mark = self._compute.making.mark_of(resource)
            if mark and mark.cluster == cluster_id:
                yield from self._changes.follow(resource, self._changes.delete(resource))
        except ComputeError as error:
            if not error.transient and error.reason not in _IN_USE:
                self._report(ref, "instance template", error)

    def _report(self, ref: MigRef, what: str, error: ComputeError) -> None:
        if error.cause is not Cause.MISSING:
            text = (
                f"{ref.name}: this idle {what} cannot be deleted ({error}). It is tried again. "
                "It needs the role in deploy/iam-role-machines.yaml"
            )
            self._problems.report(ref.project, f"deleting a {what}", text, cause=error.kind)


def require_removable(compute: Compute, ref: MigRef, cluster_id: str) -> None:
    """By a fresh read. Raises ComputeError."""
    members = {each.name: each for each in compute.list_members(ref)}
    ledger = LedgerView(compute.get_mig(ref), members, has_members=True)
    if not guards.may_be_removed(ledger, cluster_id):
        raise ComputeError(Cause.OUTDATED, "it is no longer empty and at rest")
