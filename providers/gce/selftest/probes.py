"""Changes that Compute Engine should refuse or ignore. Each names only the scratch resources.

They go past the server's guards, which would never send them, and each is tried just once, so that
its first answer is seen.
"""

from collections.abc import Callable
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
    """Those that cleaning up takes, before there is anything to clean. Raises ComputeError.

    Compute Engine checks a permission first, so "not found" shows that it is held.
    """
    compute, ref = scratch.compute, scratch.ref
    calls: list[Callable[[], object]] = [
        partial(compute.making.marked_templates, ref.project),
        partial(compute.delete_members, ref, [(ref.location, ref.name)], scratch.attempts()),
    ]
    for resource in (scratch.mig, scratch.template):
        calls.append(partial(compute.making.get_operation, resource, ref.name))
        calls.append(partial(compute.making.delete, resource, scratch.attempts()))
    for call in calls:
        try:
            call()
        except ComputeError as error:
            if error.cause is not Cause.MISSING:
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


def repeat(scratch: Scratch, creation: Change) -> bool:
    """Sends it twice more under its request id. False if neither try may have got through."""
    send = partial(scratch.compute.create_members, scratch.ref, creation.names)
    one, other = (_answer(scratch, send, creation.request_id) for _ in range(2))
    if isinstance(one, Operation) and isinstance(other, Operation):
        scratch.report.note("repeated_request", "first" if one.name == other.name else "noop")
    else:
        scratch.report.note("repeated_request", _CONFLICT if one == _CONFLICT else Gap.UNCLEAR)
    for each in (one, other):
        if isinstance(each, Operation):
            scratch.ended(scratch.mig, each)
    return any(isinstance(each, Operation) or each == _CONFLICT for each in (one, other))


def delete_absent(scratch: Scratch, name: str) -> None:
    """Twice, so that the second overlaps the first."""
    compute, ref, report = scratch.compute, scratch.ref, scratch.report
    send = partial(compute.delete_members, ref, [(ref.location, name)])
    first = send(scratch.attempts())
    second = _answer(scratch, send)
    if isinstance(second, Operation):
        has_ended = compute.get_operation(ref, first.name).done
        report.note("refuse_overlapping", Gap.TOO_QUICK if has_ended else False)
        scratch.ended(scratch.mig, second)
    else:
        report.note("refuse_overlapping", second == _NOT_READY or Gap.UNCLEAR)
    ended = scratch.ended(scratch.mig, first)
    report.note("skipped_member", not ended.error and name in ended.skipped)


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
