"""Carries out the calls that the front forwards, and logs each change.

A change gets a `requested` line before the provider hears of it, so that the log names its machines
even if the server is killed meanwhile. It gets an `audit` line before it is answered.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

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
from cloudprovider.history import EventKind, Notice
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.nodes import SIMULATED_PREFIX
from cloudprovider.model import Instance, Node, NodeGroup
from cloudprovider.pools.admission import Admission
from cloudprovider.pools.controller import PoolController
from cloudprovider.provider import Provider, QueuesDeletions
from cloudprovider.rpc import codec, reasons, refusals
from cloudprovider.rpc.messages import Call, Outcome
from cloudprovider.rpc.steps import Action, Steps
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.runtime.logs import fields
from cloudprovider.runtime.words import BUG
from cloudprovider.runtime.workers import Workers

log = logging.getLogger(__name__)

_T = TypeVar("_T")

_MOST_NODES = 10_000
_NODES_PER_LINE = 1000
_RESERVED_SHARE = 0.001  # A reserved place costs nothing more, but a price must be above zero.

_Result = Future[bytes] | Future[None]
"""A price request's reply. A change has none."""
_Start = Callable[[], _Result]


@dataclass(slots=True)
class _Effect:
    """What a change does if it is answered OK."""

    group: NodeGroup
    verb: str
    added: int = 0
    why: str = ""
    deleted: Mapping[str, "_Going"] = field(default_factory=dict)
    """By the instance's id."""

    @property
    def going(self) -> dict[str, str]:
        return {each.name: each.why for each in self.deleted.values()}


class _Going(NamedTuple):
    name: str
    node: str
    """Empty if the call names none."""
    why: str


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
        self._by_id: tuple[NodeGroup | None, Mapping[str, Instance]] = None, {}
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
            job.change.update(why=job.effect.why)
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
        history, group_id, verb = self._fleet.history, effect.group.id, effect.verb
        added, going = effect.added, effect.going
        if outcome.code != "OK":
            is_in_doubt = outcome.code == UnavailableError.code
            history.change_ended(group_id, in_doubt=is_in_doubt, spared=going)
            details = {"detail": outcome.message, "hinders_growth": added > 0}
            history.record(group_id, EventKind.REFUSAL, f"VMs could not be {verb}", **details)
            return
        if is_dry := self._fleet.dry_run:
            self._fleet.pretend(group_id, added)
            verb = f"would be {verb}, but for the dry run"
        record = partial(history.record, group_id, EventKind.CHANGE, verb)
        if added:
            record(vms=abs(added), detail=effect.why, is_growth=added > 0)
        for why, names in _by_reason(going).items():
            record(vms=len(names), names=tuple(names), detail=why)
        if is_dry:
            history.change_ended(group_id, spared=going)
            return
        history.change_ended(group_id, added, effect.deleted)
        history.note_deleted(effect.group.label, going)
        history.notices += (
            Notice(each.node, logging.INFO, "VMDeleted", f"has its VM deleted {each.why}")
            for each in effect.deleted.values()
            if each.node
        )

    def _request(self, job: _Job, effect: _Effect, *lines: Mapping[str, object]) -> _Effect:
        for line in lines or [job.change]:
            details = fields(**self._origin(job.call), **line, why=effect.why)
            log.info("requested: %s", job.call.method, extra=details)
        self._fleet.history.change_began(
            effect.group.id, effect.why * (effect.added > 0), effect.going
        )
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
        is_its = job.call.is_from_autoscaler
        why = reasons.of_increase(self._pools.latest, group.id, is_from_autoscaler=is_its)
        effect = self._request(job, _Effect(group, "ordered", request.delta, why))
        return self._threaded(self._grow, job, group, effect)

    def _grow(self, job: _Job, group: NodeGroup, effect: _Effect) -> None:
        call, count = job.call, effect.added
        self._membership.admit_resize(group)
        effect.added = self._admission.increase(
            group, count, call.deadline, was_listed=call.was_listed
        )
        if effect.added < count:
            pause = self._pools.latest.facts.pause_of(group)
            reason = f"it is {pause}" if pause else "there is no room for the rest any more"
            job.change.update(added=effect.added, reason=reason)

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
        self._admission.require_unpaused(group.id, provider_ids)
        deleted = self._going(group, requests, request.nodes)
        why = "; ".join(sorted({each.why for each in deleted.values()}))
        parts = (shown[n : n + _NODES_PER_LINE] for n in range(0, len(shown), _NODES_PER_LINE))
        lines = ({"group": group.id, "nodes": each} for each in parts)
        self._request(job, _Effect(group, "deleted", 0, why, deleted), *lines)
        arguments = group.id, provider_ids, call.deadline
        send = (
            partial(self._queueing.queue_deletion, *arguments)
            if self._queueing
            else self._threaded(self._provider.delete, *arguments)
        )
        return partial(self._admission.delete, group, provider_ids, call.deadline, send)

    def _going(
        self,
        group: NodeGroup,
        requests: Sequence[tuple[str, Request]],
        nodes: Sequence[pb.ExternalGrpcNode],
    ) -> dict[str, _Going]:
        if self._by_id[0] is not group:  # A thousand calls may come for one group at once.
            self._by_id = group, {each.id: each for each in group.instances}
        found = {}
        for (key, request), node in zip(requests, nodes, strict=True):
            instance = self._by_id[1].get(key)
            name = instance.name if instance else key.rpartition("/")[2][:100]
            why = reasons.of_deletion(instance, request, marks.mark_in(node.annotations))
            found[key] = _Going(name, request.node_name[:253] * (not request.is_unregistered), why)
        return found

    def _decrease(self, job: _Job) -> _Start:
        request = pb.NodeGroupDecreaseTargetSizeRequest.FromString(job.call.request)
        job.change.update(group=request.id[:300], delta=request.delta)
        if request.delta >= 0:
            raise InvalidArgumentError(f"delta must be -1 or less, not {request.delta}")
        group = self._require_group(request.id)
        self._membership.admit_resize(group)
        job.on_refusal = partial(self._fleet.note_refusal, group.id, None)
        self._request(job, _Effect(group, "cancelled", request.delta, reasons.NEVER_CREATED))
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


def _by_reason(reasons: Mapping[str, str]) -> Mapping[str, list[str]]:
    names = defaultdict[str, list[str]](list)
    for name, why in reasons.items():
        names[why].append(name)
    return names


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
