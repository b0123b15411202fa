"""Starts and stops the processes that serve the two ports, and reads what the front writes."""

import abc
import logging
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from multiprocessing.connection import Pipe
from typing import IO

from cloudprovider.errors import InputError
from cloudprovider.rpc.link import Link
from cloudprovider.rpc.messages import Credentials
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.damper import Damper
from cloudprovider.tls.certificates import Identity, certificates_pem

log = logging.getLogger(__name__)

_GRPC_LINE = re.compile(r"[IWE]\d{4} \d\d:|WARNING: All log messages before absl")
_FAILED_HANDSHAKE = re.compile(r"Handshake failed with .*?OPENSSL_internal:(\w+)")
_QUIET_TIME = 600.0  # Seconds between lines with the same reason.


class Child(abc.ABC):
    """A process that serves one port, as the main process sees it. `link.run_child` is its side."""

    def __init__(
        self, module: str, *, stderr: int | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        ours, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stderr=stderr,
                env=env,
            )
        self._link = Link(ours, self._encode)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def use_identity(self, identity: Identity) -> None:
        """New connections get these certificates; open ones carry on."""
        self._link.send(credentials_of(identity), key=Credentials)

    @abc.abstractmethod
    def close(self) -> None: ...

    @abc.abstractmethod
    def _receive(self, incoming: Iterator[object]) -> None: ...

    def _encode(self, message: object) -> object:
        return message

    def _listen(self, start: object, key: str, address: str) -> None:
        """Send the first message. If the child cannot listen, close and raise InputError."""
        self._link.send(start)
        incoming = self._link.receive()
        port = next(incoming, None)
        self._reader = threading.Thread(target=self._receive, args=[incoming], daemon=True)
        self._reader.start()
        if not isinstance(port, int):
            self.close()
            cure = "choose a free port, on an address that this machine has"
            raise InputError(f"{key}: cannot listen on {address}", cure, key=key)
        self.port = port

    def _kill_after(self, seconds: float) -> None:
        """Returns once it has exited, and its last message has been taken in."""
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._reader.join()


def credentials_of(identity: Identity) -> Credentials:
    return Credentials(
        certificates_pem(*identity.chain),
        identity.key_pem,
        certificates_pem(*identity.authorities),
        identity.allowed_clients,
    )


class FrontLog:
    """Reads the front's standard error, and passes on to the log what is worth a line.

    grpcio has no hook for a failed TLS handshake. Its core only writes a line about it, in a format
    of its own and among many others.

    With `verbose`, gRPC's other lines are passed on too.
    """

    def __init__(self, stream: IO[bytes], clock: Clock, *, verbose: bool = False) -> None:
        self.failed_handshakes = 0
        self._verbose = verbose
        self._logged = Damper(_QUIET_TIME, _QUIET_TIME, clock)
        """By reason, of which the TLS library has a fixed set."""
        self._reader = threading.Thread(target=self._read, args=[stream], daemon=True)
        self._reader.start()

    def close(self) -> None:
        """Wait for the last line. The front must have exited."""
        self._reader.join()

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for raw in stream:
                line = raw.decode(errors="replace").rstrip()
                if failed := _FAILED_HANDSHAKE.search(line):
                    self._note_handshake(failed[1])
                elif self._verbose or not _GRPC_LINE.match(line):
                    log.error("the front process says: %s", line)

    def _note_handshake(self, reason: str) -> None:
        self.failed_handshakes += 1
        if self._logged.is_due(reason):
            self._logged.note(reason)
            log.warning(
                "a TLS handshake failed with %s; if the autoscaler cannot connect, "
                "`migscaler check --autoscaler-config FILE` says why",
                reason,
            )
