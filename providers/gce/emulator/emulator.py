"""The emulator as a program or a test sees it: its controls, and a server that starts and stops.

The endpoints under /emulator/ give curl the same controls that Python has.
"""

import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Self

from pydantic import TypeAdapter, ValidationError

from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.controls import Controls
from providers.gce.emulator.faults import Fault
from providers.gce.emulator.fleet import Fleet
from providers.gce.emulator.server import HOST, Server
from providers.gce.emulator.values import Block, Count, Region, Zone
from providers.gce.emulator.wire import ApiError, Json, Reply, Request

_PREFIX = "/emulator/"
_FAULT = TypeAdapter(Fault)


class Emulator(Controls):
    """Serves a fleet on 127.0.0.1 for the length of a `with` block."""

    def __init__(
        self,
        fleet: Fleet,
        *,
        port: int = 0,
        clock: Callable[[], float] = time.monotonic,
        started: datetime | None = None,
    ) -> None:
        """`started` is the date and time now, for a `clock` that is not the real one."""
        super().__init__(Cloud(fleet, clock, started or datetime.now(UTC)))
        self.fleet = fleet
        self._port = port

    def __enter__(self) -> Self:
        """Raises OSError if the port is taken."""
        self._server = Server(self._port, self._answer)
        self._port = self._server.port
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.release_hangs()
        self._server.close()

    @property
    def address(self) -> str:
        return f"{HOST}:{self._port}"

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def _answer(self, request: Request) -> Reply | None:
        if request.path.startswith(_PREFIX):
            return _control(self, request)
        return super()._answer(request)


class _Resize(Block):
    size: Count


class _Outage(Block):
    zones: tuple[Zone | Region, ...]


def _control(controls: Controls, request: Request) -> Reply:
    path = request.path.removeprefix(_PREFIX).split("/")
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
        case "POST", ["stock-outs"]:
            controls.add_stock_out(**body)
        case "DELETE", ["stock-outs"]:
            controls.clear_stock_outs()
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
