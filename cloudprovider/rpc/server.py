"""The gRPC server as the main process sees it: starts the front, feeds it and answers it."""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping

from cloudprovider.errors import InputError
from cloudprovider.fleet import Fleet
from cloudprovider.model import NodeGroup
from cloudprovider.provider import Provider
from cloudprovider.rpc import codec, link
from cloudprovider.rpc.calls import Calls
from cloudprovider.status.calls import CallStats
from cloudprovider.tls.certificates import Identity, certificates_pem

log = logging.getLogger(__name__)

_EXIT_WAIT = 25.0  # Longer than the longest call, and shorter than Kubernetes' 30 s of grace.


class Server:
    """Listens from the moment it is made. With no `identity` it speaks plaintext."""

    def __init__(
        self, address: str, identity: Identity | None, provider: Provider, fleet: Fleet
    ) -> None:
        self._provider = provider
        self._fleet = fleet
        self._calls = Calls(provider, fleet)
        self._tallies: Mapping[str, CallStats] = {}
        self._tallies_arrived = threading.Event()
        ours, theirs = socket.socketpair()
        self._link = link.Link(ours)
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "cloudprovider.rpc.front",
                    str(theirs.fileno()),
                ],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                # gRPC's own lines have another format, and one comes with each port scan.
                env={"GRPC_VERBOSITY": "NONE", **os.environ},
            )
        credentials = _credentials(identity) if identity else None
        gpu_types = tuple(sorted(provider.gpu_types))
        self._link.send(link.Start(address, credentials, provider.gpu_label, gpu_types))
        messages = self._link.messages()
        started = next(messages, None)
        self._reader = threading.Thread(target=self._follow, args=[messages], daemon=True)
        self._reader.start()
        if not isinstance(started, link.Started) or started.port is None:
            self.close()
            raise InputError(
                f"server.listen: cannot listen on {address}; "
                "choose a free port, on an address that this machine has"
            )
        self.port = started.port
        fleet.watch(self)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def use_identity(self, identity: Identity) -> None:
        """New connections get these certificates; open ones carry on."""
        self._link.send(_credentials(identity))

    def tallies(self) -> Mapping[str, CallStats]:
        """The calls so far, by method."""
        self._tallies_arrived.clear()
        self._link.send(link.TalliesWanted())
        self._tallies_arrived.wait(2)
        return self._tallies

    def close(self) -> None:
        """Refuse new calls, finish those in flight, and stop."""
        self._link.send(link.Stop())
        try:
            self._process.wait(_EXIT_WAIT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._reader.join()
        self._link.close()

    def group_changed(self, group: NodeGroup) -> None:
        self._link.send(codec.encode_group(group))

    def group_removed(self, group_id: str) -> None:
        self._link.send(link.Removed(group_id))

    def fleet_ready(self) -> None:
        self._link.send(link.Ready())

    def _follow(self, messages: Iterator[object]) -> None:
        for message in messages:
            match message:
                case link.Call():
                    # A thread each: in a pool, one stuck group's calls would starve the others.
                    threading.Thread(target=self._answer, args=[message], daemon=True).start()
                case link.LoopBegan():
                    self._provider.refresh()
                    self._fleet.begin_loop()
                case link.Tallies():
                    self._tallies = message.by_method
                    self._tallies_arrived.set()
                case link.IdMismatch():
                    log.warning(
                        "node %.300r has the name of a machine in %s, but its provider id %.300r "
                        "is not that machine's, so the autoscaler cannot manage it. If they are "
                        "the same, give the node its id or correct the provider_id setting",
                        message.name,
                        message.group_id,
                        message.provider_id,
                    )

    def _answer(self, call: link.Call) -> None:
        self._link.send(self._calls.carry_out(call))


def _credentials(identity: Identity) -> link.Credentials:
    return link.Credentials(
        certificates_pem(*identity.chain),
        identity.key_pem,
        certificates_pem(*identity.authorities),
        identity.allowed_clients,
    )
