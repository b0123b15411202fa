"""Carries out the calls that the front forwards, and logs each change.

A change gets a `requested` line before the provider hears of it, so that the log names its machines
even if the server is killed meanwhile. It gets an `audit` line once its outcome is known.
"""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterable, Iterator

from google.protobuf.message import DecodeError

from cloudprovider.errors import FailedPreconditionError, InvalidArgumentError, ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.model import InstanceState, NodeGroup
from cloudprovider.provider import Provider
from cloudprovider.rpc import codec, refusals
from cloudprovider.rpc.messages import Call, Outcome
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.status import log_queue
from cloudprovider.status.logs import fields

log = logging.getLogger(__name__)

_MOST_NODES = 10_000
_NODES_PER_LINE = 1000
_LOG_WAIT = 0.1  # Seconds. Ample for a log that is being read, and little of a call's deadline.


class Calls:
    def __init__(self, provider: Provider, fleet: Fleet) -> None:
        self._provider = provider
        self._fleet = fleet
        self._methods: dict[str, Callable[[Call, dict[str, object]], bytes]] = {
            "NodeGroupIncreaseSize": self._increase,
            "NodeGroupDeleteNodes": self._delete,
            "NodeGroupDecreaseTargetSize": self._decrease,
            "PricingNodePrice": self._node_price,
            "PricingPodPrice": self._pod_price,
        }

    def carry_out(self, call: Call) -> Outcome:
        change: dict[str, object] = {}
        try:
            reply = self._methods[call.method](call, change)
            outcome = Outcome(call.number, reply=reply, changed=str(change.get("group", "")))
        except ProviderError as error:
            outcome = Outcome(call.number, error.code, message=str(error))
        except DecodeError:
            outcome = Outcome(call.number, InvalidArgumentError.code, message=refusals.MALFORMED)
        except Exception:
            log.exception("%s hit a bug in migscaler; please report this line", call.method)
            outcome = Outcome(call.number, "INTERNAL", message="a bug; see migscaler's log")
        if change:
            reason = {"reason": outcome.message} if outcome.message else {}
            log.log(
                logging.INFO if outcome.code == "OK" else logging.WARNING,
                "audit: %s",
                call.method,
                extra=fields(caller=call.caller, **change, outcome=outcome.code, **reason),
            )
            log_queue.drain(_LOG_WAIT)
        return outcome

    def _increase(self, call: Call, change: dict[str, object]) -> bytes:
        request = pb.NodeGroupIncreaseSizeRequest.FromString(call.request)
        change.update(group=request.id[:300], delta=request.delta)
        if request.delta <= 0:
            raise InvalidArgumentError(f"delta must be 1 or more, not {request.delta}")
        group = self._require_group(request.id)
        _log_request(call, **change)
        self._provider.increase(group.id, request.delta, call.deadline)
        return b""

    def _delete(self, call: Call, change: dict[str, object]) -> bytes:
        request = pb.NodeGroupDeleteNodesRequest.FromString(call.request)
        change.update(group=request.id[:300])
        if len(request.nodes) > _MOST_NODES:
            raise InvalidArgumentError(f"the request is over the limit of {_MOST_NODES} nodes")
        provider_ids = list(dict.fromkeys(node.providerID for node in request.nodes))
        shown = [each[:300] for each in provider_ids]
        change.update(nodes=shown[:_NODES_PER_LINE])
        group = self._require_group(request.id)
        if "" in provider_ids:
            raise InvalidArgumentError("each node needs its providerID; NodeGroupNodes lists them")
        if provider_ids:
            with self._noting_refusal(group, provider_ids):
                _refuse_if_ids_mismatch(group, request.nodes, call.mismatched_names)
                for first in range(0, len(shown), _NODES_PER_LINE):
                    _log_request(call, group=group.id, nodes=shown[first : first + _NODES_PER_LINE])
                self._provider.delete(group.id, provider_ids, call.deadline)
        return b""

    def _decrease(self, call: Call, change: dict[str, object]) -> bytes:
        request = pb.NodeGroupDecreaseTargetSizeRequest.FromString(call.request)
        change.update(group=request.id[:300], delta=request.delta)
        if request.delta >= 0:
            raise InvalidArgumentError(f"delta must be -1 or less, not {request.delta}")
        group = self._require_group(request.id)
        _log_request(call, **change)
        with self._noting_refusal(group, None):
            self._provider.decrease(group.id, -request.delta, call.deadline)
        return b""

    def _node_price(self, call: Call, _: dict[str, object]) -> bytes:
        request = pb.PricingNodePriceRequest.FromString(call.request)
        node = codec.decode_node(request.node)
        group = self._fleet.group_like(node)
        hourly = group.hourly_price if group else self._provider.node_price(node)
        price = hourly * codec.decode_hours(request)
        return pb.PricingNodePriceResponse(price=price).SerializeToString()

    def _pod_price(self, call: Call, _: dict[str, object]) -> bytes:
        request = pb.PricingPodPriceRequest.FromString(call.request)
        price = self._provider.pod_price(codec.decode_pod(request)) * codec.decode_hours(request)
        return pb.PricingPodPriceResponse(price=price).SerializeToString()

    def _require_group(self, group_id: str) -> NodeGroup:
        if not self._fleet.ready:
            raise refusals.not_ready()
        if (found := self._fleet.get(group_id)) is None:
            raise refusals.no_such_group(group_id, (group.id for group in self._fleet.groups()))
        return found

    @contextlib.contextmanager
    def _noting_refusal(self, group: NodeGroup, ids: Collection[str] | None) -> Iterator[None]:
        try:
            yield
        except ProviderError:
            self._fleet.note_refusal(group.id, ids)
            raise


def _log_request(call: Call, **change: object) -> None:
    log.info("requested: %s", call.method, extra=fields(caller=call.caller, **change))
    log_queue.drain(_LOG_WAIT)


def _refuse_if_ids_mismatch(
    group: NodeGroup, nodes: Iterable[pb.ExternalGrpcNode], mismatched_names: Collection[str]
) -> None:
    """Refuse to delete as unregistered a machine that has a node under another provider id."""
    # The autoscaler gives an instance's id as the name only when it knows of no node for it.
    unregistered = {node.providerID for node in nodes if node.name == node.providerID}
    if not unregistered or not mismatched_names:
        return
    for each in group.instances:
        is_running = each.state is InstanceState.RUNNING
        if is_running and each.id in unregistered and each.name in mismatched_names:
            raise FailedPreconditionError(
                f"{each.name} is said to have no node, but a node of that name has another "
                f"provider id or none, so nothing was deleted; it should be {each.id}, or else "
                "correct the provider_id setting"
            )
