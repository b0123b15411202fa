"""Opens connections to the API server, and ends them all at shutdown."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cloudprovider.cluster.client import Api, Memory
from cloudprovider.cluster.supervisor import Supervisor
from cloudprovider.runtime import replies
from cloudprovider.runtime.clock import Clock


class Session(Supervisor):
    def __init__(self, kubeconfig: Path | None, clock: Clock) -> None:
        super().__init__(clock)
        self._kubeconfig = kubeconfig
        self._memory = Memory()

    @contextlib.contextmanager
    def connect(self) -> Iterator[Api]:
        """A new one each time, since credentials on disk are rotated. Raises RequestError."""
        with (
            contextlib.closing(Api(self._kubeconfig, self, self._memory)) as api,
            replies.parsing(),
        ):
            yield api
