"""Made-up pods on the demo's VMs, so that `migscaler cost` has a saving to show.

It answers just the two lists that `cost` asks a cluster for.
"""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cloudprovider.runtime.clock import Clock
from providers.gce.emulator import Emulator, nodes
from providers.gce.model.names import ProviderIdFormat

_PODS_ON_A_NODE = 5
_REQUESTS = {"cpu": "700m", "memory": "512Mi"}


@contextlib.contextmanager
def made_up_cluster(emulator: Emulator, kubeconfig: Path) -> Iterator[None]:
    """Writes `kubeconfig`, which works for the length of the block."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            items = _nodes(emulator)
            if self.path.startswith("/api/v1/pods"):
                items = [_pod(node) for node in items for _ in range(_PODS_ON_A_NODE)]
            body = json.dumps({"metadata": {"resourceVersion": "1"}, "items": items}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """The terminal is for the server's log."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        cluster = {"server": f"http://127.0.0.1:{server.server_port}"}
        settings = {
            "current-context": "demo",
            "clusters": [{"name": "demo", "cluster": cluster}],
            "contexts": [{"name": "demo", "context": {"cluster": "demo", "user": "demo"}}],
            "users": [{"name": "demo", "user": {}}],
        }
        kubeconfig.write_text(json.dumps(settings))
        threading.Thread(target=server.serve_forever, name="demo-cluster", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _nodes(emulator: Emulator) -> list[dict[str, Any]]:
    running = (vm for vm in emulator.vms() if vm.running)
    pattern = ProviderIdFormat().pattern
    items = [nodes.manifest(nodes.name(vm), nodes.state(vm, pattern)) for vm in running]
    for each in items:
        each["metadata"]["creationTimestamp"] = Clock().now().isoformat()
    return items


def _pod(node: dict[str, Any]) -> dict[str, Any]:
    containers = [{"resources": {"requests": _REQUESTS}}]
    return {
        "metadata": {},
        "spec": {"nodeName": node["metadata"]["name"], "containers": containers},
    }
