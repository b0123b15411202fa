"""The endpoints under /emulator/, which give curl the same controls that Python has."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from providers.gce.emulator.faults import Fault
from providers.gce.emulator.fleet import Region, Zone
from providers.gce.emulator.schema import Block, Count
from providers.gce.emulator.wire import ApiError, Json, Reply, Request

if TYPE_CHECKING:
    from providers.gce.emulator.emulator import Emulator

PREFIX = "/emulator/"

_FAULT = TypeAdapter(Fault)


class _Resize(Block):
    size: Count


class _Outage(Block):
    zones: tuple[Zone | Region, ...]


def answer(emulator: "Emulator", request: Request) -> Reply:
    path = request.path.removeprefix(PREFIX).split("/")
    try:
        if request.verb == "GET":
            return Reply.of(_inspect(emulator, path))
        if path[0] == "migs":
            _change_mig(emulator, request.verb, path[1:], request.json())
        else:
            _switch(emulator, request.verb, path, request.json())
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


def _inspect(emulator: "Emulator", path: list[str]) -> Json:
    match path:
        case ["state"]:
            return emulator.describe()
        case ["history"]:
            return {
                "changes": [asdict(change) for change in emulator.changes],
                "deletions": [asdict(deletion) for deletion in emulator.deletions],
            }
    raise _no_such_endpoint()


def _switch(emulator: "Emulator", verb: str, path: list[str], body: Json) -> None:
    match verb, path:
        case "POST", ["faults"]:
            emulator.add_fault(_FAULT.validate_python(body))
        case "DELETE", ["faults"]:
            emulator.clear_faults()
            emulator.release_hangs()
        case "POST", ["settings"]:
            emulator.configure(**body)
        case "POST", ["unreachable"]:
            emulator.set_unreachable(_Outage.model_validate(body).zones)
        case "DELETE", ["tokens"]:
            emulator.expire_tokens()
        case _:
            raise _no_such_endpoint()


def _change_mig(emulator: "Emulator", verb: str, path: list[str], body: Json) -> None:
    match verb, path:
        case "POST", []:
            emulator.add_mig(body)
        case "POST", [*name, "resize"] if name:
            emulator.resize("/".join(name), _Resize.model_validate(body).size)
        case "DELETE", [*name, "members", member] if name:
            emulator.delete_member("/".join(name), member)
        case "DELETE", [_, *_]:
            emulator.delete_mig("/".join(path))
        case "PATCH", [_, *_]:
            emulator.update_mig("/".join(path), **body)
        case _:
            raise _no_such_endpoint()


def _no_such_endpoint() -> LookupError:
    return LookupError("there is no such endpoint; docs/emulator.md lists them")
