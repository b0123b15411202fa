"""Changes that Compute Engine should refuse or ignore. Each names only the scratch resources.

They go past the server's guards, which would never send them, and each is tried just once, so that
its first answer is seen.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.compute.making import Json, Resource
from providers.gce.compute.retry import Attempts
from providers.gce.groups.changes import Change
from providers.gce.model.resources import Operation
from providers.gce.selftest.checks import Gap
from providers.gce.selftest.scratch import Scratch

_Send = Callable[[Attempts], Operation]
_NOT_READY, _CONFLICT, _REFUSED = "not_ready", "conflict", "refused"


def try_permissions(scratch: Scratch) -> None:
    """Those that come into play only once there is something to clean up. Raises ComputeError.

    Compute Engine checks a permission first, so another refusal shows that it is held.
    """
    compute, ref = scratch.compute, scratch.ref
    calls: list[Callable[[], object]] = [
        partial(compute.making.marked_templates, ref.project),
        partial(compute.list_operations, ref, seconds=0),
        partial(compute.delete_members, ref, [(ref.location, ref.name)], scratch.attempts()),
    ]
    for resource in (scratch.mig, scratch.template):
        calls.append(partial(compute.making.get_operation, resource, ref.name))
        calls.append(partial(compute.making.delete, resource, scratch.attempts()))
    for call in calls:
        try:
            call()
        except ComputeError as error:
            if error.cause not in (Cause.MISSING, Cause.REFUSED):
                raise


def insert_again(scratch: Scratch, body: Json, is_under_way: Callable[[], bool]) -> None:
    """`is_under_way` is about the MIG's first insert."""
    send = partial(scratch.compute.making.insert, scratch.mig, body)
    answer = is_under_way() and _answer(scratch, send)
    if answer != _NOT_READY and not is_under_way():
        scratch.report.note("busy_name_error", Gap.TOO_QUICK)
    else:
        is_known = answer in (_NOT_READY, _CONFLICT)
        scratch.report.note("busy_name_error", str(answer) if is_known else Gap.UNCLEAR)


def delete_used_template(scratch: Scratch) -> None:
    send = partial(scratch.compute.making.delete, scratch.template)
    scratch.report.note("in_use_error", _refusal(scratch, scratch.template, send))


def reuse_name(scratch: Scratch, member: str) -> None:
    send = partial(scratch.compute.create_members, scratch.ref, [member])
    scratch.report.note("duplicate_name_error", _refusal(scratch, scratch.mig, send))


def repeat(scratch: Scratch, creation: Change, first: Operation | None) -> bool:
    """Sends it again under its request id. False if that failed for some other reason."""
    send = partial(scratch.compute.create_members, scratch.ref, creation.names)
    answer = _answer(scratch, send, creation.request_id)
    if not isinstance(answer, Operation):
        scratch.report.note("repeated_request", _CONFLICT if answer == _CONFLICT else Gap.UNCLEAR)
        return answer == _CONFLICT
    has_failed = scratch.ended(scratch.mig, answer).error
    if has_failed or not first:
        scratch.report.note("repeated_request", Gap.UNCLEAR)
    else:
        scratch.report.note("repeated_request", "first" if answer.name == first.name else "noop")
    return not has_failed


def delete_absent(scratch: Scratch, names: Collection[str]) -> bool:
    """Twice, so that the second overlaps the first. False if neither had a clear answer."""
    compute, ref, note = scratch.compute, scratch.ref, scratch.report.note
    send = partial(compute.delete_members, ref, [(ref.location, name) for name in names])
    first, second = answers = [_answer(scratch, send) for _ in range(2)]
    if isinstance(first, Operation) and isinstance(second, Operation):
        has_ended = compute.get_operation(ref, first.name).done
        note("refuse_overlapping", Gap.TOO_QUICK if has_ended else False)
    else:
        is_busy = isinstance(first, Operation) and second == _NOT_READY
        note("refuse_overlapping", is_busy or Gap.UNCLEAR)
    ended = [scratch.ended(scratch.mig, each) for each in answers if isinstance(each, Operation)]
    if done := [each for each in ended if not each.error]:
        note("skipped_member", done[0].skipped.issuperset(names))
        return True
    is_refused = first in (_REFUSED, _CONFLICT)
    note("skipped_member", False if ended or is_refused else Gap.UNCLEAR)
    return is_refused


def _refusal(scratch: Scratch, resource: Resource, send: _Send) -> str | Gap:
    answer = _answer(scratch, send)
    if isinstance(answer, Operation):
        return "operation" if scratch.ended(resource, answer).error else Gap.UNCLEAR
    return "http" if answer in (_CONFLICT, _REFUSED) else Gap.UNCLEAR


def _answer(scratch: Scratch, send: _Send, request_id: str = "") -> Operation | str | None:
    """None for a failure that says nothing of the request."""
    try:
        return send(replace(scratch.attempts(request_id), most=1))
    except OutcomeUnknownError as error:  # The client takes every 409 for one.
        reply = error.__cause__
        return (
            _CONFLICT if isinstance(reply, ComputeError) and reply.cause is Cause.REFUSED else None
        )
    except ComputeError as error:
        if error.reason == "resourceNotReady":
            return _NOT_READY
        return _REFUSED if error.cause is Cause.REFUSED else None
