"""Keeps each base's variants current, or the reason why it has none."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cloudprovider.model import NodeGroup
from cloudprovider.problems import Problem, fine
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.words import counted
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config.machines import MachineSettings
from providers.gce.groups.refresher import Refresher
from providers.gce.groups.state import GroupState
from providers.gce.making.variants import Family, Variant, refusal_of, zones_for
from providers.gce.model.machines import family_of
from providers.gce.model.names import MigRef, region_of

_READ_EVERY = 600.0
_RETRY = 15.0
_AFTER_DENIAL = 1800.0
_DELETE = "compute.instanceGroupManagers.delete"
_GOES_ON = "Its own MIG scales as before"


@dataclass(frozen=True, slots=True, eq=False)
class Base:
    content: Hashable
    """If that changes, its variants are wrong."""
    inputs: Hashable
    """If those change, they are worked out again, and stand meanwhile."""
    expires: float
    variants: Sequence[Variant] = ()
    problem: Problem | None = None


class Bases:
    """One thread steps it. Any may read."""

    def __init__(
        self,
        refresher: Refresher,
        gpu_label: str,
        compute: Compute,
        workers: Workers,
        problems: ProblemLog,
        clock: Clock,
    ) -> None:
        self._refresher = refresher
        self._gpu_label = gpu_label
        self._compute = compute
        self._workers = workers
        self._problems = problems
        self._clock = clock
        self._bases: dict[MigRef, Base] = {}
        self._denied: dict[MigRef, tuple[Problem, float]] = {}
        """With until when."""

    def step(
        self, states: Sequence[GroupState], settings: Mapping[str, MachineSettings], cluster_id: str
    ) -> dict[MigRef, Sequence[Variant]]:
        """Starts the reads that are due. A base whose variants are not known yet is left out."""
        now, found = self._clock.monotonic(), dict[MigRef, Sequence[Variant]]()
        for ref in self._bases.keys() - {each.ref for each in states}:
            del self._bases[ref]
            self._problems.clear(ref, "base")
        for state in states:
            own, base = settings[state.entry.pool or ""], self._bases.get(state.ref)
            content, inputs = _content(state), (state.next_node, state.entry, own, cluster_id)
            if not base or (base.content, base.inputs) != (content, inputs) or now >= base.expires:
                job = partial(self._read, state, own, cluster_id, Base(content, inputs, 0))
                self._workers.submit(("base", state.ref), job)
            if (base := self._bases.get(state.ref)) and base.content == content:
                found[state.ref] = base.variants
        return found

    def findings(self) -> Iterator[Problem]:
        problems = [*map(self.denial, list(self._denied))]
        problems += [each.problem for each in list(self._bases.values())]
        yield from dict.fromkeys(filter(None, problems))
        for ref, base in list(self._bases.items()):
            if count := len({each.spec.template.machine_type for each in base.variants}):
                yield fine(str(ref), f"can be copied with {counted(count, 'machine type')}")

    def deny(self, ref: MigRef, error: ComputeError) -> None:
        """No new MIG is made from this base for a while."""
        self._denied[ref] = self._report_denial(ref, error), self._clock.monotonic() + _AFTER_DENIAL

    def denial(self, ref: MigRef) -> Problem | None:
        problem, until = self._denied.get(ref, (None, -math.inf))
        return problem if self._clock.monotonic() < until else None

    def in_place(self, state: GroupState, settings: MachineSettings) -> list[NodeGroup]:
        """Its variants in its own zone and provisioning. It needs no role. Raises ComputeError."""
        family = self._family_of(state, "")
        if refusal_of(state, family.spec):
            return []
        own = settings.model_copy(update={"provisioning": ()})
        has_gvnic = self._refresher.specs.has_gvnic(family.spec)
        return [e.group for e in family.variants(own, {state.ledger.mig.zones[0]: None}, has_gvnic)]

    def _family_of(self, state: GroupState, cluster_id: str) -> Family:
        """Raises ComputeError."""
        spec, gap = self._refresher.specs.read(state.ledger.mig, state.mig_read_at)
        if gap:
            raise gap
        return Family(state, spec, cluster_id, self._refresher.prices, self._gpu_label)

    def refusal_of(self, family: Family) -> str:
        """It reads the load balancers afresh. Raises ComputeError."""
        state, ref = family.state, family.state.ref
        return refusal_of(state, family.spec) or refusal_of(
            state,
            family.spec,
            self._compute.making.backends(ref.project).get((ref.location, ref.name), ""),
        )

    def _report_denial(self, ref: MigRef, error: ComputeError) -> Problem:
        cure = (
            "Grant the role in deploy/iam-role-machines.yaml, and roles/iam.serviceAccountUser on "
            "the nodes' account; or remove `machines`. Your own MIGs scale on"
        )
        text = f"migscaler may not make MIGs for other machines ({error})"
        problem = Problem(ref.project, text, cure, code="cannot_make")
        self._problems.report(ref.project, "making", str(problem), cause="denied")
        return problem

    def _read(
        self, state: GroupState, settings: MachineSettings, cluster_id: str, base: Base
    ) -> None:
        ref, wait = state.ref, _READ_EVERY
        try:
            variants, problem = self._variants(state, settings, cluster_id)
        except ComputeError as error:
            old, variants, problem = self._bases.get(ref), (), None
            if error.cause is Cause.FORBIDDEN and state.prediction:
                problem = self._report_denial(ref, error)
            elif error.transient and old and old.content == base.content and old.variants:
                variants, wait = old.variants, _RETRY
            else:
                text = f"is not copied, since what that needs cannot be read ({error})"
                problem = Problem(str(ref), text, _GOES_ON, code="unread_base")
                wait = _RETRY if error.transient else wait
        expires = self._clock.monotonic() + wait
        self._bases[ref] = replace(base, expires=expires, variants=variants, problem=problem)
        if problem and problem.code != "cannot_make":
            cause = problem.code if problem.code == "unread_base" else None
            self._problems.report(ref, "base", str(problem), cause=cause)
        elif variants:
            self._problems.clear(ref, "base", f"{ref}: can be copied again")

    def _variants(
        self, state: GroupState, settings: MachineSettings, cluster_id: str
    ) -> tuple[Sequence[Variant], Problem | None]:
        ref, calls, family = state.ref, self._compute.making, self._family_of(state, cluster_id)
        if why := self.refusal_of(family):
            text = f"is not copied with other machines, since {why}"
            return (), Problem(str(ref), text, _GOES_ON, code="refused_base")
        self._try_role(ref)
        zones = zones_for(state.ledger.mig, settings)
        if settings.zones and set(zones).isdisjoint(settings.zones):
            text = f"is not copied, since machines.zones has none in {region_of(ref.location)}"
            return (), Problem(str(ref), text, "Add one, or remove the key", code="no_variants")
        if family.spec.template.accelerators and family_of(family.hardware.machine.name) == "n1":
            zones = state.ledger.mig.zones  # No list of machine types shows where its GPU is sold.
        sold = {zone: calls.machine_types(ref.project, zone) for zone in zones}
        has_gvnic = self._refresher.specs.has_gvnic(family.spec)
        if variants := tuple(family.variants(settings, sold, has_gvnic)):
            return variants, None
        text = (
            "is not copied, since no machine that `machines` allows suits its image and its labels"
        )
        cure = "Allow more series or cpus, and state no instance type in its nodes' labels"
        return (), Problem(str(ref), text, cure, code="no_variants")

    def _try_role(self, ref: MigRef) -> None:
        """What could be made and never removed is not made."""
        self._compute.making.marked_templates(ref.project)
        try:
            may_delete = _DELETE in self._compute.held_permissions(ref, [_DELETE])
        except ComputeError:
            return  # It is a beta call. The listing has shown that the role is there.
        if not may_delete:
            raise ComputeError(Cause.FORBIDDEN, f"it lacks {_DELETE}")


def _content(state: GroupState) -> Hashable:
    mig, prediction = state.ledger.mig, state.prediction
    content = prediction.declaration.content if prediction else ""
    return content, mig.template, mig.overrides_digest, mig.policies, mig.canary, mig.tie
