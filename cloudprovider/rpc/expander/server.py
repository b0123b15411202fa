"""The expander as the main process sees it: it starts the other process, and ranks for it."""

import logging
from collections.abc import Iterator

from cloudprovider.errors import ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.history import EventKind
from cloudprovider.model import Container, Pod, Resources
from cloudprovider.pools.controller import PoolController
from cloudprovider.pools.ranking import Choice, choose
from cloudprovider.provider import Provider, ReadsFailures
from cloudprovider.rpc import refusals
from cloudprovider.rpc.expander import requests
from cloudprovider.rpc.messages import Outcome
from cloudprovider.rpc.processes import Child, credentials_of
from cloudprovider.rpc.wire import expander_pb2 as pb
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog, fields
from cloudprovider.runtime.words import BUG, counted
from cloudprovider.tls.certificates import Identity

log = logging.getLogger(__name__)

_TIME_TO_READ = 1.5  # Of the 5 s that the autoscaler waits.


class Expander(Child):
    """Listens from the moment it is made. It changes nothing in the cloud."""

    def __init__(
        self,
        host: str,
        port: int,
        identity: Identity,
        provider: Provider,
        fleet: Fleet,
        pools: PoolController,
    ) -> None:
        self._provider = provider
        self._fleet = fleet
        self._pools = pools
        self._problems = ProblemLog(log)
        super().__init__("cloudprovider.rpc.expander")
        start = requests.Start(host, port, credentials_of(identity))
        self._listen(start, "server.expander_listen", f"port {port} of {host}")

    def close(self) -> None:
        """A call in flight fails, and the autoscaler then asks its next expander."""
        self._kill_after(0)
        self._link.close()

    def _receive(self, incoming: Iterator[object]) -> None:
        for call in incoming:
            assert isinstance(call, requests.Call)
            try:
                outcome = Outcome(call.number, reply=self._answer(call))
            except ProviderError as error:
                outcome = Outcome(call.number, error.code, message=str(error))
            except Exception:
                log.exception(BUG, "the expander")
                outcome = Outcome(call.number, "INTERNAL", message="a bug; see migscaler's log")
            self._link.send(outcome)

    def _answer(self, call: requests.Call) -> bytes:
        if not self._fleet.ready:
            raise refusals.not_ready()
        # The autoscaler's other connection may have gone to another replica.
        if isinstance(self._provider, ReadsFailures) and len(call.question.options) > 1:
            missed = self._provider.read_failures(Clock().monotonic() + _TIME_TO_READ)
            for group_id, (failure, time) in missed.items():
                self._fleet.note_failure(group_id, failure, time)
        choice = choose(call.question, self._pools.current().groups, self._price_of)
        if call.question.options and not (choice.ranked or choice.dropped):
            # An empty reply would stop the scale-up. After an error the next expander decides.
            raise UnavailableError("no option names a node group; NodeGroups lists their ids")
        self._log(choice, call.caller)
        best = [
            pb.Option(nodeGroupId=c.plan.group.id, nodeCount=c.node_count)
            for c in choice.ranked[:1]
        ]
        return pb.BestOptionsResponse(options=best).SerializeToString()

    def _price_of(self, requests: Resources) -> float:
        return self._provider.pod_price(Pod((Container(requests),)))

    def _log(self, choice: Choice, caller: str) -> None:
        for group in choice.dropped:
            message = (
                f"{group.name}: is not grown for some pods, which fit its old nodes but not its "
                "next VM. Give them a group with a larger machine, or lower their requests"
            )
            self._problems.report(group.id, "too small", message, cause=group.template.capacity)
        if not choice.ranked:
            return
        best, *others = choice.ranked
        group, runner_up = best.plan.group, others[0].plan.group.name if others else None
        other = f" over {runner_up}" if runner_up else ""
        summary = f"chosen{other} for {counted(best.pod_count, 'pod')}"
        self._fleet.history.record(group.id, EventKind.CHOICE, summary, detail=choice.reason)
        details = fields(
            caller=caller,
            group=group.id,
            nodes=best.node_count,
            pods=best.pod_count,
            runner_up=runner_up,
            reason=choice.reason,
        )
        log.info("expander: chose %s", group.name, extra=details)
