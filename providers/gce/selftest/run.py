"""One selftest from start to end, and the removal of what earlier ones have left."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cloudprovider.errors import InputError, ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.compute.making import Json, Resource
from providers.gce.config import GceConfig
from providers.gce.groups.changes import UNKNOWN_LAG
from providers.gce.making.leftovers import Leftover, Leftovers
from providers.gce.model.marks import CLEAN_COMMAND, SELFTEST
from providers.gce.model.names import MigRef
from providers.gce.prices.update import load_prices
from providers.gce.provider import GceProvider, connect, projects_of
from providers.gce.selftest import cleanup, probes, reads
from providers.gce.selftest.checks import Gap
from providers.gce.selftest.cycle import Cycle
from providers.gce.selftest.plan import MARK, Plan, plan_for
from providers.gce.selftest.report import Report
from providers.gce.selftest.scratch import Scratch, StoppedError

# Seconds from the start. Both are under ten minutes, and so under the VMs' run limit.
_TEST_BY, _CLEAN_BY = 420.0, 570.0


class Selftest:
    """Raises InputError. `say` gets each line of progress, which may name the user's things."""

    def __init__(self, config: GceConfig, say: Callable[[str], None], clock: Clock) -> None:
        self.report = Report()
        self._config, self._say, self._clock = config, say, clock
        self._began = clock.monotonic()
        self._compute = connect(config, clock)

    def close(self) -> None:
        self._compute.close()

    def groups(self) -> list[MigRef]:
        """The configured ones that exist."""
        clock = self._clock
        fleet, workers = Fleet(clock=clock), Workers(clock=clock)
        provider = GceProvider(self._config, fleet, self._compute, workers, clock)
        provider.read_once()
        return sorted(e.ref for e in provider.status().inventory.groups if not e.ledger.mig.mark)

    def plan(self, base: MigRef) -> Plan:
        try:
            return plan_for(base, self._compute, load_prices(self._config.prices))
        except ComputeError as error:
            cure = "Run `migscaler check`, or choose another group with --group"
            raise InputError(f"cannot test beside {base} ({error})", cure) from error

    def leftovers(self) -> list[Leftover]:
        """Raises ProviderError."""
        projects = projects_of(self._config, self._compute)
        return Leftovers(self._compute, SELFTEST, self._clock).find(projects)

    def run(self, plan: Plan, stop: threading.Event) -> bool:
        """False if it did not get to its end, or has left something. It has then said why."""
        deadline = self._began + _TEST_BY
        scratch = Scratch(plan.ref, self._compute, self.report, self._clock, deadline, stop)
        try:
            self._say("Trying the permissions")
            probes.try_permissions(scratch)
        except ComputeError as error:
            self._say(f"Nothing was made: {_explained(error)}")
            return False
        is_whole = False
        try:
            self._test(scratch, plan)
            is_whole = True
        except StoppedError:
            self._say("Stopping, as asked")
        except (ComputeError, ProviderError) as error:
            self._say(f"Cannot go on: {_explained(error)}")
        finally:
            is_gone = self.remove(plan.ref, self._began)
        if is_whole and (unclear := self.report.unclear_hazards):
            self._say(f"A rule depends on what was not seen: {', '.join(unclear)}. Try again")
        return is_whole and is_gone and not self.report.unclear_hazards

    def remove(self, ref: MigRef, began: float | None = None) -> bool:
        """False if something has stayed. It has then said why."""
        self._say(f"Removing {ref.name}")
        deadline = (self._clock.monotonic() if began is None else began) + _CLEAN_BY
        try:
            cleanup.remove(Scratch(ref, self._compute, self.report, self._clock, deadline))
        except (ComputeError, ProviderError) as error:
            self.report.note("remove", Gap.FAILED)
            self._say(f"{ref.name} may STILL BE THERE: {_explained(error)}")
            self._say(f"To try again, run: {CLEAN_COMMAND}")
            return False
        self._say("Nothing of it is left")
        return True

    def _test(self, scratch: Scratch, plan: Plan) -> None:
        self._say("Reading quotas, reservations and machine types")
        reads.look(scratch, reads.OF_THE_PROJECT)
        self._step("make", f"Making {plan.ref.name}", partial(_make, scratch, plan))
        reads.look(scratch, reads.OF_AN_EMPTY_MIG)
        cycle = Cycle(scratch)
        self._step("grow_by_name", "Adding a VM by name", cycle.grow_by_name)
        self._say("Listing the MIG")
        reads.look(scratch, reads.OF_A_MIG_AT_REST)
        self._step("grow_by_resize", "Adding a VM by a resize", cycle.grow_by_resize)
        self._step("cancel", "Ordering a VM, and cancelling it", cycle.cancel)
        self._step("delete_by_name", "Deleting a VM by name", cycle.delete_by_name)
        self._say("Sending an old request again")
        cycle.repeat_request()
        self._say("Deleting that VM again")
        cycle.delete_again()
        self._say("Asking to delete the template while it is in use")
        probes.delete_used_template(scratch)
        self._step("delete_by_name", "Deleting the last VM", cycle.finish)

    def _step(self, name: str, text: str, step: Callable[[], Gap | None]) -> None:
        self._say(text)
        try:
            self.report.note(name, step() or True)
        except (ComputeError, ProviderError):
            self.report.note(name, Gap.FAILED)
            raise


def _make(scratch: Scratch, plan: Plan) -> None:
    _insert(scratch, scratch.template, plan.template)
    _insert(scratch, scratch.mig, plan.mig)


def _insert(scratch: Scratch, resource: Resource, body: Json) -> None:
    """Once begun it does not stop, since cleaning up could not yet see what is on its way."""
    scratch.heed()
    scratch, began = replace(scratch, stop=None), scratch.clock.monotonic()
    task = scratch.changes.ensure(resource, body, MARK)
    try:
        if not resource.is_template:
            probes.insert_again(scratch, body, is_under_way=lambda: not next(task, True))
        scratch.finish("it was made", task)
    except OutcomeUnknownError:
        end = scratch.clock.monotonic() + UNKNOWN_LAG
        next(now for now in scratch.polls("it showed") if now > end or scratch.exists(resource))
        raise
    delay = "template_time" if resource.is_template else "mig_insert_time"
    scratch.report.took(delay, scratch.clock.monotonic() - began)
    scratch.until("it showed", partial(scratch.exists, resource))  # Later than the server waits.


def _explained(error: ComputeError | ProviderError) -> str:
    if isinstance(error, ComputeError) and error.cause is Cause.FORBIDDEN:
        return f"{error}. Without --yes, `migscaler selftest` lists the permissions that it needs"
    return str(error)
