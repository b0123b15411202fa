"""Makes the few calls with which the demo stands in for the autoscaler."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import ServiceDescriptor

from cloudprovider.errors import UnavailableError
from cloudprovider.rpc.wire import expander_pb2, externalgrpc_pb2, kubernetes_pb2

_PROVIDER = externalgrpc_pb2.DESCRIPTOR.services_by_name["CloudProvider"]
_EXPANDER = expander_pb2.DESCRIPTOR.services_by_name["Expander"]
_TIMEOUT = 5.0


class Client:
    """`certificates` is a folder from `migscaler certs`. A failed call raises UnavailableError."""

    def __init__(self, address: str, expander: str, certificates: Path) -> None:
        ca, key, cert = (
            (certificates / n).read_bytes() for n in ("ca.crt", "client.key", "client.crt")
        )
        options = [("grpc.enable_http_proxy", 0)]
        self._provider = grpc.secure_channel(
            address, grpc.ssl_channel_credentials(ca, key, cert), options
        )
        self._expander = grpc.secure_channel(expander, grpc.ssl_channel_credentials(ca), options)

    def close(self) -> None:
        self._provider.close()
        self._expander.close()

    def refresh(self) -> None:
        _call(self._provider, _PROVIDER, "Refresh")

    def increase(self, group_id: str, count: int) -> None:
        _call(self._provider, _PROVIDER, "NodeGroupIncreaseSize", id=group_id, delta=count)

    def failed_instances(self, group_id: str) -> list[str]:
        instances = _call(self._provider, _PROVIDER, "NodeGroupNodes", id=group_id).instances
        return [each.id for each in instances if each.status.errorInfo.errorCode]

    def delete(self, group_id: str, provider_ids: Sequence[str]) -> None:
        nodes = [{"providerID": each} for each in provider_ids]
        _call(self._provider, _PROVIDER, "NodeGroupDeleteNodes", id=group_id, nodes=nodes)

    def best_of(self, group_ids: Sequence[str], pods: int, cpu: str) -> str:
        """For pods that each need a node."""
        container = {"resources": {"requests": {"cpu": {"string": cpu}}}}
        pod = kubernetes_pb2.Pod(spec={"containers": [container]}).SerializeToString()
        options = [
            {"nodeGroupId": each, "nodeCount": pods, "podBytes": [pod] * pods} for each in group_ids
        ]
        return str(
            _call(self._expander, _EXPANDER, "BestOptions", options=options).options[0].nodeGroupId
        )


def _call(channel: grpc.Channel, service: ServiceDescriptor, name: str, **fields: object) -> Any:
    method = service.methods_by_name[name]
    request, reply = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    call: Any = channel.unary_unary(f"/{service.full_name}/{name}")
    try:
        return reply.FromString(call(request(**fields).SerializeToString(), timeout=_TIMEOUT))
    except grpc.RpcError as error:
        raise UnavailableError(f"{name} failed: {error.details()}") from error
