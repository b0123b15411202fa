"""gRPC's standard health service, for the server as a whole and for its one service."""

from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2


class Health(health.HealthServicer):
    """Says NOT_SERVING until `set_serving`."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._names = ("", service)
        for name in self._names:
            self.set(name, health_pb2.HealthCheckResponse.NOT_SERVING)

    def set_serving(self) -> None:
        for name in self._names:
            self.set(name, health_pb2.HealthCheckResponse.SERVING)

    def Watch(  # noqa: N802  # The name is gRPC's.
        self,
        request: health_pb2.HealthCheckRequest,
        context: grpc.ServicerContext,
        send_response_callback: Any = None,
    ) -> Any:
        # The library keeps every name that was ever watched, so all unknown ones share one.
        if request.service not in self._names:
            request = health_pb2.HealthCheckRequest(service="unknown")
        return super().Watch(request, context, send_response_callback)
