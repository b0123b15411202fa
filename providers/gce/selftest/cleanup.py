"""Removes a scratch MIG and its template, from whatever state a run has left them in.

Each round reads afresh and does the next thing that is due, so it needs nothing but the marks. As
everywhere else, VMs go by name, and a MIG only once it is empty.
"""

from functools import partial

from cloudprovider.errors import UnavailableError
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.making.remover import require_removable
from providers.gce.model.marks import SELFTEST
from providers.gce.model.members import is_leaving
from providers.gce.selftest.scratch import Scratch

_PAUSE = 1.0


def remove(scratch: Scratch) -> None:
    """Raises ComputeError or ProviderError."""
    obstacle = ""
    try:
        for _ in scratch.polls("it was gone"):
            try:
                if _remove_mig(scratch):
                    return _remove_template(scratch)
            except ComputeError as error:
                if error.cause is Cause.FORBIDDEN:
                    raise
                obstacle = f" ({error})"
            scratch.clock.sleep(_PAUSE)
    except UnavailableError as error:
        raise UnavailableError(f"{error}{obstacle}") from None


def _remove_mig(scratch: Scratch) -> bool:
    """False while it has members."""
    compute, ref = scratch.compute, scratch.ref
    if not ref.location:  # Only its template was found, but it may have been on its way.
        migs = (mig for page in compute.list_migs(ref.project) for mig in page.migs)
        ref = scratch.ref = next((e.ref for e in migs if e.ref.name == ref.name), ref)
    if not ref.location or not scratch.exists(scratch.mig):
        return True
    if members := scratch.members():
        if staying := [(ref.location, name) for name, e in members.items() if not is_leaving(e)]:
            scratch.ended(scratch.mig, compute.delete_members(ref, staying, scratch.attempts()))
        return False
    check = partial(require_removable, compute, ref, SELFTEST)
    check()
    began, operation = scratch.clock.monotonic(), scratch.changes.delete(scratch.mig, check)
    scratch.finish("the MIG was gone", scratch.changes.follow(scratch.mig, operation))
    scratch.report.took("mig_delete_time", scratch.clock.monotonic() - began)
    return True


def _remove_template(scratch: Scratch) -> None:
    if scratch.exists(scratch.template):
        operation = scratch.changes.delete(scratch.template)
        scratch.finish("the template was gone", scratch.changes.follow(scratch.template, operation))
    if "mig_delete_time" in scratch.report.delays:
        scratch.report.note("remove", True)
