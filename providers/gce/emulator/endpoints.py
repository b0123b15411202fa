"""The endpoints under /emulator/, which give curl the same controls that Python has."""

from dataclasses import asdict

from pydantic import TypeAdapter, ValidationError

from providers.gce.emulator.controls import Controls
from providers.gce.emulator.faults import Fault
from providers.gce.emulator.schema import Block, Count
from providers.gce.emulator.values import Region, Zone
from providers.gce.emulator.wire import ApiError, Json, Reply, Request

PREFIX = "/emulator/"

_FAULT = TypeAdapter(Fault)


class _Resize(Block):
    size: Count


class _Outage(Block):
    zones: tuple[Zone | Region, ...]


def answer(controls: Controls, request: Request) -> Reply:
    path = request.path.removeprefix(PREFIX).split("/")
    try:
        if request.verb == "GET":
            return Reply.of(_inspect(controls, path))
        if path[0] == "migs":
            _change_mig(controls, request.verb, path[1:], request.json())
        else:
            _switch(controls, request.verb, path, request.json())
    except ApiError as error:
        return error.reply()
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return ApiError(400, "invalid", "; ".join(problems)).reply()
    except ValueError as error:
        return ApiError(400, "invalid", str(error)).reply()
    except LookupError as error:
        return ApiError(404, "notFound", str(error)).reply()
    return Reply.of({})


def _inspect(controls: Controls, path: list[str]) -> Json:
    match path:
        case ["state"]:
            return controls.describe()
        case ["history"]:
            return {
                "changes": [asdict(change) for change in controls.changes],
                "deletions": [asdict(deletion) for deletion in controls.deletions],
            }
    raise _no_such_endpoint()


def _switch(controls: Controls, verb: str, path: list[str], body: Json) -> None:
    match verb, path:
        case "POST", ["faults"]:
            controls.add_fault(_FAULT.validate_python(body))
        case "DELETE", ["faults"]:
            controls.clear_faults()
            controls.release_hangs()
        case "POST", ["settings"]:
            controls.configure(**body)
        case "POST", ["unreachable"]:
            controls.set_unreachable(_Outage.model_validate(body).zones)
        case "POST", ["quotas"]:
            controls.set_quota(**body)
        case "POST", ["reservations"]:
            controls.set_reservation(**body)
        case "DELETE", ["reservations", name]:
            controls.delete_reservation(name)
        case "DELETE", ["tokens"]:
            controls.expire_tokens()
        case _:
            raise _no_such_endpoint()


def _change_mig(controls: Controls, verb: str, path: list[str], body: Json) -> None:
    match verb, path:
        case "POST", []:
            controls.add_mig(body)
        case "POST", [*name, "members", member, "abandon"] if name:
            controls.abandon_member("/".join(name), member)
        case "POST", [*name, "members", member, "stop"] if name:
            controls.stop_member("/".join(name), member)
        case "POST", [*name, "members", member, "preempt"] if name:
            controls.preempt_member("/".join(name), member)
        case "POST", [*name, "members", member, "recreate"] if name:
            controls.recreate_member("/".join(name), member)
        case "POST", [*name, "members", member, "end-run"] if name:
            controls.end_run("/".join(name), member)
        case "POST", [*name, "resize"] if name:
            controls.resize("/".join(name), _Resize.model_validate(body).size)
        case "DELETE", [*name, "members", member] if name:
            controls.delete_member("/".join(name), member)
        case "DELETE", [_, *_]:
            controls.delete_mig("/".join(path))
        case "PATCH", [_, *_]:
            controls.update_mig("/".join(path), **body)
        case _:
            raise _no_such_endpoint()


def _no_such_endpoint() -> LookupError:
    return LookupError("there is no such endpoint; docs/emulator.md lists them")
