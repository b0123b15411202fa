"""`migscaler demo`: the real server, over mutual TLS, in front of the emulator."""

import contextlib
import json
import random
import shlex
import socket
import tempfile
import threading
from pathlib import Path

import yaml

from cloudprovider.errors import InputError
from cloudprovider.runtime.clock import Clock
from cloudprovider.tls import pki
from migscaler.commands.autoscaler_flags import flags_for
from migscaler.commands.emulate import emulating
from migscaler.commands.serve import serve
from migscaler.config_loader import ConfigLoader
from providers.gce.emulator import Emulator, Fleet
from providers.gce.model.names import MigRef, ProviderIdFormat, region_of

_SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
_USUAL_PORT, _USUAL_HTTP_PORT, _USUAL_EXPANDER_PORT = 8086, 8087, 8088
_POOLED = ("general", "spot")
# Below those that the kernel gives to new connections, one of which could take ours meanwhile.
_SPARE_PORTS = range(24_000, 32_000)


def demo(port: int | None, kubeconfig: Path | None, stop: threading.Event) -> None:
    with (
        emulating(None, kubeconfig=kubeconfig) as (emulator, fleet),
        tempfile.TemporaryDirectory(prefix="migscaler-demo-") as temporary,
    ):
        directory = Path(temporary)
        port = port or _free_port(_USUAL_PORT if port is None else 0)
        http_port = _free_port(_USUAL_HTTP_PORT if port == _USUAL_PORT else 0)
        expander_port = _free_port(_USUAL_EXPANDER_PORT if port == _USUAL_PORT else 0)
        pki.write_set(directory, Clock().now(), port=port)
        config = directory / "config.yaml"
        config.write_text(_configuration(emulator, fleet, port, http_port, expander_port))
        guide = _guide(emulator, fleet, config, port, http_port)
        serve(ConfigLoader(config), stop, when_ready=lambda: print(guide, flush=True))


def _free_port(preferred: int) -> int:
    for port in filter(None, (preferred, *random.sample(_SPARE_PORTS, 20))):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise InputError("found no free port on 127.0.0.1; give one with --port")


def _configuration(
    emulator: Emulator, fleet: Fleet, port: int, http_port: int, expander_port: int
) -> str:
    config = {
        "server": {
            "listen": f"127.0.0.1:{port}",
            "http_listen": f"127.0.0.1:{http_port}",
            "expander_listen": f"127.0.0.1:{expander_port}",
            "tls": {"cert": "server.crt", "key": "server.key", "cacert": "ca.crt"},
        },
        "gce": {
            "project": fleet.project,
            "locations": [region_of(fleet.zone)],
            "credentials": "anonymous",
            "api_endpoint": emulator.url,
        },
        "prices": {"api_endpoint": emulator.url},
        "pools": {"workers": {"max": 15}},
        "node_groups": [
            {
                "mig": mig.name,
                "min": min(mig.size, 1),
                "max": 10,
                **({"pool": "workers"} if mig.name in _POOLED else {}),
                "template": {"labels": dict(mig.node.labels), "taints": list(mig.node.taints)},
            }
            for mig in fleet.migs
        ],
    }
    return yaml.safe_dump(config, sort_keys=False)


def _guide(emulator: Emulator, fleet: Fleet, config: Path, port: int, http_port: int) -> str:
    def path(name: str) -> str:
        return shlex.quote(str(config.parent / name))

    def call(method: str, group: str = "", **request: object) -> str:
        if group:
            request = {"id": MigRef(fleet.project, fleet.zone, group).id, **request}
        data = f" -d {shlex.quote(json.dumps(request))}" if request else ""
        return (
            f"  grpcurl -cacert {path('ca.crt')} -cert {path('client.crt')} "
            f"-key {path('client.key')}{data} 127.0.0.1:{port} {_SERVICE}/{method}"
        )

    flags = " ".join(map(str, flags_for(ConfigLoader(config).load().config)))
    vm = emulator.members("general")[0]
    node = {"providerID": ProviderIdFormat().format(fleet.project, vm.zone, vm.name)}
    return f"""
migscaler is serving an emulated fleet on 127.0.0.1:{port}. Ctrl-C stops it.

List the groups:
{call("NodeGroups")}

See the node that the empty GPU group would get:
{call("NodeGroupTemplateNodeInfo", "gpu")}

Grow the spot group from zero, and watch its VMs boot:
{call("NodeGroupIncreaseSize", "spot", delta=2)}
{call("NodeGroupNodes", "spot")}

Delete one VM by name:
{call("NodeGroupDeleteNodes", "general", nodes=[node])}

Run cluster-autoscaler against it, with these flags:
  {flags} --cloud-config={path(pki.CLOUD_CONFIG)}

Configuration, which reloads when edited: {config}
Metrics: http://127.0.0.1:{http_port}/metrics
Emulator: {emulator.url}
"""
