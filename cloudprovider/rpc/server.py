"""The gRPC server as the main process sees it: it starts, updates and answers the front."""

import logging
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping

from cloudprovider.cluster.membership import Membership
from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes.census import Census
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.plan import Plan
from cloudprovider.pools.admission import Admission
from cloudprovider.pools.controller import PoolController
from cloudprovider.provider import Provider
from cloudprovider.rpc import codec, messages
from cloudprovider.rpc.calls import Calls
from cloudprovider.rpc.messages import CallStats
from cloudprovider.rpc.processes import Child, FrontLog, credentials_of
from cloudprovider.runtime.clock import Clock
from cloudprovider.tls.certificates import Identity

log = logging.getLogger(__name__)

_EXIT_WAIT = 25.0  # Longer than the longest call, and shorter than Kubernetes' 30 s of grace.
_FRONT_WAIT = 3.0  # A guess: how long the front may take to answer. A probe waits for 5 s.


class Server(Child):
    """Listens from the moment it is made. With no `identity` it speaks plaintext.

    `labels_nodes` says that the program gives nodes the GPU label, so they may come without it.
    """

    def __init__(
        self,
        address: str,
        identity: Identity | None,
        provider: Provider,
        fleet: Fleet,
        *,
        labels_nodes: bool = False,
        pools: PoolController | None = None,
        membership: Membership | None = None,
    ) -> None:
        self._gpu_label = provider.gpu_label
        self._labels_nodes = labels_nodes
        self._provider = provider
        self._fleet = fleet
        self._stats: Mapping[str, CallStats] = {}
        self._stats_arrived = threading.Condition()
        self._ready = threading.Event()
        # NONE is no wish of the user's: the etcd source sets it, for this process alone.
        verbose = os.environ.get("GRPC_VERBOSITY", "NONE") != "NONE"
        # At this level gRPC tells of failed handshakes, which it does in no other way.
        env = None if verbose else {**os.environ, "GRPC_VERBOSITY": "INFO"}
        super().__init__("cloudprovider.rpc.front", stderr=subprocess.PIPE, env=env)
        clock = Clock()
        self._pools = pools or PoolController(fleet, clock)
        self._pools.start()
        admission = Admission(provider, fleet, self._pools, clock)
        self._membership = membership or Membership(fleet, provider, clock)
        self._calls = Calls(
            provider, fleet, self._pools, admission, self._membership, self._link.send
        )
        assert self._process.stderr is not None
        self._front_log = FrontLog(self._process.stderr, clock, verbose=verbose)
        credentials = credentials_of(identity) if identity else None
        gpu_types = tuple(sorted(provider.gpu_types))
        start = messages.Start(address, credentials, self._gpu_label, gpu_types)
        self._listen(start, "server.listen", address)
        self._pools.watch(self._plan_changed)
        if fleet.ready:
            self._ready.wait(_FRONT_WAIT)

    @property
    def ready(self) -> bool:
        """Whether reads are answered. This follows `Fleet.ready` once the front has every group."""
        return self._ready.is_set()

    @property
    def failed_handshakes(self) -> int:
        return self._front_log.failed_handshakes

    def responds(self) -> bool:
        """Whether the front answers a message now. It may take a few seconds to say no."""
        with self._stats_arrived:
            before = self._stats
            self._link.send(messages.StatsRequest(), key=messages.StatsRequest)
            return self._stats_arrived.wait_for(lambda: self._stats is not before, _FRONT_WAIT)

    def tallies(self) -> Mapping[str, CallStats]:
        """The calls so far, by method."""
        self.responds()  # The answer brings them.
        return self._stats

    def close(self) -> None:
        """Refuse new calls, finish those in flight, and stop."""
        deadline = time.monotonic() + _EXIT_WAIT
        self._link.send(messages.Stop())
        self._kill_after(_EXIT_WAIT)
        # If the front has died, nobody waits for these calls, but their outcomes must be logged.
        self._calls.close(deadline - time.monotonic())
        self._pools.close()
        self._front_log.close()
        self._link.close()

    def _plan_changed(self, before: Plan, after: Plan) -> None:
        old, new = ({k: e for k, e in p.groups.items() if e.is_listed} for p in (before, after))
        for group_id, plan in new.items():
            last = old.get(group_id)
            if plan is not last and (not last or codec.inputs_of(plan) != codec.inputs_of(last)):
                self._link.send(plan, key=group_id)
        for group_id in old.keys() - new.keys():
            self._link.send(messages.Removed(group_id), key=group_id)
        if after.facts.is_ready and not before.facts.is_ready:
            self._link.send(messages.Ready())

    def _encode(self, message: object) -> object:
        if isinstance(message, GroupPlan):
            return codec.encode_group(message, self._gpu_label, labels_nodes=self._labels_nodes)
        return message

    def _receive(self, incoming: Iterator[object]) -> None:
        for message in incoming:
            match message:
                case messages.Call():
                    self._calls.submit(message)
                case messages.LoopBegan():
                    self._provider.refresh()
                    self._fleet.begin_loop(message.provision_time)
                case messages.Ready():
                    self._ready.set()
                case messages.Stats():
                    with self._stats_arrived:
                        self._stats = message.by_method
                        self._stats_arrived.notify_all()
                case Census():
                    self._membership.see_calls(message)
                case messages.MissingGpuLabel():
                    log.warning(
                        "node %.300r of the GPU group %s lacks the label %s, so the autoscaler "
                        "buys more VMs while a new node's driver installs. Set "
                        "cluster.label_nodes, or set gce.gpu_label to a label that these nodes "
                        "have from their start",
                        message.name,
                        message.group_id,
                        self._gpu_label,
                    )
