"""Carries out the calls that the front forwards, and logs each change.

A change gets a `requested` line before the provider hears of it, so that the log names its machines
even if the server is killed meanwhile. It gets an `audit` line before it is answered.
"""

import logging
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from google.protobuf.message import DecodeError

from cloudprovider.cluster.membership import Membership
from cloudprovider.cluster.proof import Request
from cloudprovider.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    ProviderError,
    UnavailableError,
)
from cloudprovider.fleet import Fleet
from cloudprovider.history import EventKind
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.nodes import SIMULATED_PREFIX
from cloudprovider.model import Node, NodeGroup
from cloudprovider.pools.admission import Admission
from cloudprovider.pools.controller import PoolController
from cloudprovider.provider import Provider, QueuesDeletions
from cloudprovider.rpc import codec, refusals
from cloudprovider.rpc.messages import Call, Outcome
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.runtime import logs
from cloudprovider.runtime.logs import fields
from cloudprovider.runtime.words import BUG
from cloudprovider.runtime.workers import Workers

log = logging.getLogger(__name__)

_T = TypeVar("_T")
Action = Callable[[], None]
Step = Callable[[], Action]

_LOG_WAIT = 0.1  # Seconds. Ample for a log that is being read, and little of a call's deadline.
_MOST_NODES = 10_000
_NODES_PER_LINE = 1000
_RESERVED_SHARE = 0.001  # A reserved place costs nothing more, but a price must be above zero.

_Result = Future[bytes] | Future[None]
"""A price request's reply. A change has none."""
_Start = Callable[[], _Result]


class Steps:
    """Lets calls wait for their log lines together, without a thread for each.

    A step logs something, and returns what must follow once those lines are out. One thread runs
    all the steps that are queued, waits once for the log, and then runs what follows each of them.

    Neither a step nor its action may wait for anything.
    """

    def __init__(self) -> None:
        self._queue = queue.SimpleQueue[Step | None]()
        threading.Thread(target=self._run, name="call-steps", daemon=True).start()

    def put(self, step: Step) -> None:
        self._queue.put(step)

    def close(self) -> None:
        self._queue.put(None)

    def _run(self) -> None:
        while True:
            steps = [self._queue.get()]
            steps += [self._queue.get() for _ in range(self._queue.qsize())]
            actions = [_attempt(step) for step in steps if step]
            logs.drain(_LOG_WAIT)
            for action in filter(None, actions):
                _attempt(action)
            if None in steps:
                return


def _attempt(function: Callable[[], _T]) -> _T | None:
    try:
        return function()
    except Exception:  # One call's trouble must not stop the others.
        log.exception(BUG, "a call")
        return None


@dataclass(slots=True)
class _Effect:
    """What a change does if it is answered OK."""

    group_id: str
    verb: str
    added: int = 0
    deleted: Sequence[str] = ()


@dataclass(slots=True)
class _Job:
    call: Call
    change: dict[str, object] = field(default_factory=dict)
    """What the log says of the change. Empty for a price request."""
    effect: _Effect | None = None
    """Set once a change has passed the checks here."""
    on_refusal: Action = lambda: None


class Calls:
    """Gives each call's outcome to `answer`, after the plan that shows the change."""

    def __init__(
        self,
        provider: Provider,
        fleet: Fleet,
        pools: PoolController,
        admission: Admission,
        membership: Membership,
        answer: Callable[[Outcome], None],
    ) -> None:
        self._provider = provider
        self._pools = pools
        self._admission = admission
        self._membership = membership
        self._queueing = provider if isinstance(provider, QueuesDeletions) else None
        self._fleet = fleet
        self._answer = answer
        self._steps = Steps()
        # A thread each: in a pool, one stuck group's calls would starve the others.
        self._workers = Workers()
        self._in_flight = 0
        self._call_ended = threading.Condition()
        # Each checks and logs its request, and returns what starts the work.
        self._methods: dict[str, Callable[[_Job], _Start]] = {
            "NodeGroupIncreaseSize": self._increase,
            "NodeGroupDeleteNodes": self._delete,
            "NodeGroupDecreaseTargetSize": self._decrease,
            "PricingNodePrice": lambda job: self._threaded(self._node_price, job.call),
            "PricingPodPrice": lambda job: self._threaded(self._pod_price, job.call),
        }

    def submit(self, call: Call) -> None:
        """Returns at once."""
        with self._call_ended:
            self._in_flight += 1
        self._steps.put(partial(self._begin, _Job(call)))

    def close(self, timeout: float) -> None:
        """Wait until the calls in flight have logged their outcomes."""
        with self._call_ended:
            self._call_ended.wait_for(lambda: not self._in_flight, timeout)
        self._steps.close()

    def _begin(self, job: _Job) -> Action:
        try:
            return partial(self._start, job, self._methods[job.call.method](job))
        except Exception as error:
            return self._end(job, error)

    def _start(self, job: _Job, start: _Start) -> None:
        def end(result: _Result) -> None:
            self._steps.put(partial(self._end, job, result.exception() or result.result()))

        try:
            start().add_done_callback(end)
        except Exception as error:
            self._steps.put(partial(self._end, job, error))

    def _end(self, job: _Job, result: object) -> Action:
        if isinstance(result, ProviderError):
            job.on_refusal()
        outcome = _outcome_of(job, result)
        if job.effect:
            self._record(job.effect, outcome)
        if job.change:
            reason = {"reason": outcome.message} if outcome.message else {}
            log.log(
                logging.INFO if outcome.code == "OK" else logging.WARNING,
                "audit: %s",
                job.call.method,
                extra=fields(
                    **self._origin(job.call), **job.change, outcome=outcome.code, **reason
                ),
            )
        deliver = partial(self._deliver, outcome)
        return partial(self._pools.when_current, deliver) if job.change else deliver

    def _record(self, effect: _Effect, outcome: Outcome) -> None:
        history, group_id, verb = self._fleet.history, effect.group_id, effect.verb
        added, deleted = effect.added, effect.deleted
        if outcome.code != "OK":
            history.change_ended(group_id, in_doubt=outcome.code == UnavailableError.code)
            details = {"detail": outcome.message, "hinders_growth": added > 0}
            history.record(group_id, EventKind.REFUSAL, f"VMs could not be {verb}", **details)
            return
        count = abs(added) or len(deleted)
        names = tuple(each.rpartition("/")[2][:100] for each in deleted[:3])
        if self._fleet.dry_run:
            self._fleet.pretend(group_id, added)
            verb, added, deleted = f"would be {verb}, but for the dry run", 0, ()
        if count:
            history.record(group_id, EventKind.CHANGE, verb, vms=count, names=names)
        history.change_ended(group_id, added, deleted)

    def _request(self, job: _Job, effect: _Effect, *lines: Mapping[str, object]) -> _Effect:
        for line in lines or [job.change]:
            details = fields(**self._origin(job.call), **line)
            log.info("requested: %s", job.call.method, extra=details)
        self._fleet.history.change_began(effect.group_id)
        job.effect = effect
        return effect

    def _origin(self, call: Call) -> dict[str, object]:
        return {"caller": call.caller, **({"dry_run": True} if self._fleet.dry_run else {})}

    def _deliver(self, outcome: Outcome) -> None:
        self._answer(outcome)
        with self._call_ended:
            self._in_flight -= 1
            self._call_ended.notify()

    def _increase(self, job: _Job) -> _Start:
        request = pb.NodeGroupIncreaseSizeRequest.FromString(job.call.request)
        job.change.update(group=request.id[:300], delta=request.delta)
        if request.delta <= 0:
            raise InvalidArgumentError(f"delta must be 1 or more, not {request.delta}")
        reason = self._admission.take_offer(request.id)
        group = self._require_group(request.id)
        if reason:
            job.change.update(choice=reason)
            self._fleet.history.record(group.id, EventKind.CHOICE, "chosen", detail=reason)
        effect = self._request(job, _Effect(group.id, "ordered", request.delta))
        return self._threaded(self._grow, job, group, effect)

    def _grow(self, job: _Job, group: NodeGroup, effect: _Effect) -> None:
        call, count = job.call, effect.added
        self._membership.admit_resize(group)
        effect.added = self._admission.increase(
            group, count, call.deadline, was_listed=call.was_listed
        )
        if effect.added < count:
            job.change.update(
                added=effect.added, reason="the rest of the room went to other groups"
            )

    def _delete(self, job: _Job) -> _Start:
        call = job.call
        request = pb.NodeGroupDeleteNodesRequest.FromString(call.request)
        job.change.update(group=request.id[:300])
        if len(request.nodes) > _MOST_NODES:
            raise InvalidArgumentError(f"the request is over the limit of {_MOST_NODES} nodes")
        provider_ids = list(dict.fromkeys(node.providerID for node in request.nodes))
        shown = [each[:300] for each in provider_ids]
        job.change.update(nodes=shown[:_NODES_PER_LINE])
        group = self._require_group(marks.origin_id(request.id))
        if call.is_from_autoscaler:
            _require_same_group(request)
        if "" in provider_ids:
            raise InvalidArgumentError("each node needs its providerID; NodeGroupNodes lists them")
        if not provider_ids:
            return self._threaded(lambda: None)
        instance_id = partial(self._membership.instance_id, group.id)
        provider_ids = list(dict.fromkeys(map(instance_id, provider_ids)))
        job.on_refusal = partial(self._fleet.note_refusal, group.id, provider_ids)
        requests = [
            (instance_id(each.providerID), _request_for(each, call)) for each in request.nodes
        ]
        self._membership.admit_deletion(group.id, requests)
        starts = range(0, len(shown), _NODES_PER_LINE)
        lines = ({"group": group.id, "nodes": shown[n : n + _NODES_PER_LINE]} for n in starts)
        self._request(job, _Effect(group.id, "deleted", deleted=provider_ids), *lines)
        arguments = group.id, provider_ids, call.deadline
        send = (
            partial(self._queueing.queue_deletion, *arguments)
            if self._queueing
            else self._threaded(self._provider.delete, *arguments)
        )
        return partial(self._admission.delete, group, provider_ids, call.deadline, send)

    def _decrease(self, job: _Job) -> _Start:
        request = pb.NodeGroupDecreaseTargetSizeRequest.FromString(job.call.request)
        job.change.update(group=request.id[:300], delta=request.delta)
        if request.delta >= 0:
            raise InvalidArgumentError(f"delta must be -1 or less, not {request.delta}")
        group = self._require_group(request.id)
        self._membership.admit_resize(group)
        job.on_refusal = partial(self._fleet.note_refusal, group.id, None)
        self._request(job, _Effect(group.id, "cancelled", request.delta))
        if self._fleet.dry_run and -request.delta <= self._fleet.facts().groups[group.id].pretended:
            return self._threaded(lambda: None)
        return self._threaded(self._provider.decrease, group.id, -request.delta, job.call.deadline)

    def _node_price(self, call: Call) -> bytes:
        request = pb.PricingNodePriceRequest.FromString(call.request)
        node = codec.decode_node(request.node)
        group = self._group_like(node)
        hourly = group.hourly_price if group else self._provider.node_price(node)
        if group and group.supply.reserved and node.name.startswith(SIMULATED_PREFIX):
            hourly *= _RESERVED_SHARE
        price = hourly * codec.decode_hours(request)
        return pb.PricingNodePriceResponse(price=price).SerializeToString()

    def _group_like(self, node: Node) -> NodeGroup | None:
        """The group that a node belongs to, or that the autoscaler simulates it in."""
        # A simulated node is named after the group's id, followed by one or more suffixes.
        if node.name.startswith(SIMULATED_PREFIX) and len(node.name) < 1000:
            stem = node.name.removeprefix(SIMULATED_PREFIX)
            while stem := stem.rpartition("-")[0]:
                if found := self._pools.latest.groups.get(stem):
                    return found.group
        return self._fleet.get(self._fleet.owner_of(node.provider_id) or "")

    def _pod_price(self, call: Call) -> bytes:
        request = pb.PricingPodPriceRequest.FromString(call.request)
        price = self._provider.pod_price(codec.decode_pod(request)) * codec.decode_hours(request)
        return pb.PricingPodPriceResponse(price=price).SerializeToString()

    def _require_group(self, group_id: str) -> NodeGroup:
        if not self._fleet.ready:
            raise refusals.not_ready()
        if (found := self._fleet.get(group_id)) is None:
            if origin := self._fleet.get(marks.origin_id(group_id)):
                raise FailedPreconditionError(
                    f"that group only has the leaving nodes of {origin.label}; resize {origin.id}"
                )
            raise refusals.no_such_group(group_id, (group.id for group in self._fleet.groups()))
        return found

    def _threaded(
        self, function: Callable[..., _T], *arguments: object
    ) -> Callable[[], Future[_T]]:
        return lambda: self._workers.start(partial(function, *arguments))


def _require_same_group(request: pb.NodeGroupDeleteNodesRequest) -> None:
    """The last guard against a mark that has changed during a drain.

    The autoscaler counts a drain under the group that the node had at its start, and ends it under
    the present one. If those differ, it never drains again. But it ends a refused deletion under
    the first. The request shows the Node as it was at the start.
    """
    is_leaving = request.id != marks.origin_id(request.id)
    for node in request.nodes:
        if node.labels and marks.is_leaving(node.annotations) != is_leaving:
            raise FailedPreconditionError(
                f"the annotation {marks.MARK} of {node.name[:300]!r} changed during its drain, so "
                "nothing was deleted; the autoscaler may try again"
            )


def _request_for(node: pb.ExternalGrpcNode, call: Call) -> Request:
    # The autoscaler gives an instance's id as the name only when it knows of no node for it.
    return Request(node.name, node.name == node.providerID, call.is_from_autoscaler)


def _outcome_of(job: _Job, result: object) -> Outcome:
    call = job.call
    match result:
        case ProviderError():
            return Outcome(call.number, result.code, message=str(result))
        case DecodeError():
            return Outcome(call.number, InvalidArgumentError.code, message=refusals.MALFORMED)
        case BaseException():
            log.error(BUG, call.method, exc_info=result)
            return Outcome(call.number, "INTERNAL", message="a bug; see migscaler's log")
        case bytes() if not job.change:
            return Outcome(call.number, reply=result)
    return Outcome(call.number, changed=str(job.change["group"]))
