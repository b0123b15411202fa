"""The MIGs and templates that were made for a cluster, for `migscaler uninstall`."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cloudprovider.errors import UnavailableError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.words import counted
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.making import Resource
from providers.gce.making.changes import Changes, Task
from providers.gce.making.remover import require_removable
from providers.gce.model.marks import SELFTEST
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Mig

_POLL = 1.0
_WHY = "by uninstall"


class Leftover(NamedTuple):
    ref: MigRef
    has_mig: bool
    """Otherwise only its template is left."""
    obstacle: str = ""
    """Why it must stay."""

    def __str__(self) -> str:
        if self.has_mig:
            return f"the MIG {self.ref}, and its instance template"
        return f"the instance template {self.ref.project}/{self.ref.name}"


class Leftovers:
    def __init__(self, compute: Compute, cluster_id: str, clock: Clock) -> None:
        self._compute, self._cluster_id, self._clock = compute, cluster_id, clock
        self._changes = Changes(compute.making, clock)

    def find(self, projects: Collection[str]) -> list[Leftover]:
        """Raises UnavailableError."""
        found: dict[str, Leftover] = {}
        for project in sorted(projects):
            try:
                found |= {each.ref.name: each for each in self._of_project(project)}
            except ComputeError as error:
                raise UnavailableError(f"{project}: cannot be listed ({error})") from None
        return list(found.values())

    def remove(self, leftovers: Sequence[Leftover]) -> Iterator[tuple[Leftover, str]]:
        """All at once. It yields each as it ends, with why that has failed, if it has."""
        tasks = {each: self._remove(each) for each in leftovers}
        while tasks:
            for each, task in list(tasks.items()):
                try:
                    failure = None if next(task, True) is None else ""
                except ComputeError as error:
                    failure = str(error)
                if failure is not None:
                    del tasks[each]
                    yield each, failure
            self._clock.sleep(_POLL * bool(tasks))

    def _of_project(self, project: str) -> Iterator[Leftover]:
        pages = list(self._compute.list_migs(project))
        if any(each.partial or each.unreachable for each in pages):
            raise ComputeError(Cause.NOT_TAKEN, "some zones do not answer; try again")
        listed = (each for page in pages for each in page.migs)
        migs = [each for each in listed if each.mark and each.mark.cluster == self._cluster_id]
        try:
            for name, mark, _ in self._compute.making.marked_templates(project):
                if mark.cluster == self._cluster_id:
                    yield Leftover(MigRef(project, "", name), has_mig=False)
        except ComputeError as error:
            # A server without the second role has made none. A selftest runs as anyone.
            if error.cause is not Cause.FORBIDDEN or self._cluster_id == SELFTEST:
                raise
        yield from (Leftover(each.ref, True, _obstacle(each)) for each in migs)

    def _remove(self, leftover: Leftover) -> Task:
        ref, changes = leftover.ref, self._changes
        if leftover.has_mig:
            check = partial(require_removable, self._compute, ref, self._cluster_id)
            with _unless_gone():
                check()
                yield from changes.follow(Resource(ref), changes.delete(Resource(ref), check, _WHY))
        template = Resource(ref, is_template=True)
        with _unless_gone():
            mark = self._compute.making.mark_of(template)
            if mark and mark.cluster == self._cluster_id:
                yield from changes.follow(template, changes.delete(template, why=_WHY))


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except ComputeError as error:
        if error.cause is not Cause.MISSING:
            raise


def _obstacle(mig: Mig) -> str:
    size = mig.target_size + mig.standby_size
    return "" if mig.is_empty else f"it has {counted(size, 'VM')}" if size else "it is changing"
