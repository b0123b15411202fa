"""The emulator as a program or a test sees it: its controls, and a server that starts and stops."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Self

from providers.gce.emulator import endpoints
from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.controls import Controls
from providers.gce.emulator.fleet import Fleet
from providers.gce.emulator.gateway import Gateway
from providers.gce.emulator.server import HOST, Server
from providers.gce.emulator.wire import Reply, Request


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
        super().__init__(Gateway(Cloud(fleet, clock, started or datetime.now(UTC))))
        self.fleet = fleet
        self._port = port

    def __enter__(self) -> Self:
        """Raises OSError if the port is taken."""
        self._server = Server(self._port, self._answer)
        self._port = self._server.port
        return self

    def __exit__(self, *_: object) -> None:
        self._gateway.close()
        self._server.close()

    @property
    def address(self) -> str:
        return f"{HOST}:{self._port}"

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def _answer(self, request: Request) -> Reply | None:
        if request.path.startswith(endpoints.PREFIX):
            return endpoints.answer(self, request)
        return self._gateway.answer(request)
