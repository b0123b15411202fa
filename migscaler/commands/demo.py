"""`migscaler demo`: the real server, over mutual TLS, in front of the emulator."""

import contextlib
import json
import random
import shlex
import socket
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cloudprovider.errors import InputError
from cloudprovider.rpc.client import Client
from cloudprovider.runtime.clock import Clock
from cloudprovider.tls import pki
from migscaler.commands import bad_day
from migscaler.commands.autoscaler_flags import flags_for
from migscaler.commands.demo_cluster import made_up_cluster
from migscaler.commands.emulate import emulating
from migscaler.commands.serve import serve
from migscaler.config_loader import ConfigLoader
from providers.gce.emulator import Emulator, Fleet
from providers.gce.model.names import MigRef, ProviderIdFormat, region_of

_SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
_POOLED = ("general", "spot")
# Below those that the kernel gives to new connections, one of which could take ours meanwhile.
_SPARE_PORTS = range(24_000, 32_000)


class _Ports(NamedTuple):
    grpc: int
    http: int
    expander: int


_USUAL = _Ports(8086, 8087, 8088)


def demo(
    port: int | None, kubeconfig: Path | None, stop: threading.Event, *, is_bad_day: bool
) -> None:
    fleet_file = bad_day.FLEET if is_bad_day else None
    with (
        emulating(fleet_file, kubeconfig=kubeconfig) as (emulator, fleet),
        tempfile.TemporaryDirectory(prefix="migscaler-demo-") as temporary,
        made_up_cluster(emulator, pods := Path(temporary) / "kubeconfig"),
    ):
        directory = Path(temporary)
        port = port or _free_port(_USUAL.grpc if port is None else 0)
        ports = _Ports(
            port, *(_free_port(each if port == _USUAL.grpc else 0) for each in _USUAL[1:])
        )
        pki.write_set(directory, Clock().now(), port=port)
        config = directory / "config.yaml"
        settings = _places(emulator, fleet, ports) | (
            bad_day.SETTINGS if is_bad_day else _groups(fleet)
        )
        config.write_text(yaml.safe_dump(settings, sort_keys=False))
        tour = (
            bad_day.questions(emulator, config)
            if is_bad_day
            else _calls(emulator, fleet, directory, port)
        )

        cost = bad_day.command("cost", "--kubeconfig", str(kubeconfig or pods), config=config)
        whose = "the cluster's" if kubeconfig else "some made-up"
        tour += f"\n\nSee what {whose} pods would cost on the best machines:\n  {cost}"

        def begin() -> None:
            print(_guide(emulator, config, ports, tour), flush=True)
            # With a cluster, a real autoscaler plays its own part.
            if is_bad_day and not kubeconfig:
                client = Client(f"127.0.0.1:{port}", f"127.0.0.1:{ports.expander}", directory)
                threading.Thread(
                    target=bad_day.play, args=[client, emulator, fleet, stop], daemon=True
                ).start()

        serve(ConfigLoader(config), stop, when_ready=begin)


def _free_port(preferred: int) -> int:
    for port in filter(None, (preferred, *random.sample(_SPARE_PORTS, 20))):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise InputError("found no free port on 127.0.0.1", "give one with --port")


def _places(emulator: Emulator, fleet: Fleet, ports: _Ports) -> dict[str, Any]:
    return {
        "server": {
            "listen": f"127.0.0.1:{ports.grpc}",
            "http_listen": f"127.0.0.1:{ports.http}",
            "expander_listen": f"127.0.0.1:{ports.expander}",
            "tls": {"cert": "server.crt", "key": "server.key", "cacert": "ca.crt"},
        },
        "gce": {
            "project": fleet.project,
            "locations": [region_of(fleet.zone)],
            "credentials": "anonymous",
            "api_endpoint": emulator.url,
        },
        "prices": {"api_endpoint": emulator.url},
    }


def _groups(fleet: Fleet) -> dict[str, Any]:
    return {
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


def _calls(emulator: Emulator, fleet: Fleet, directory: Path, port: int) -> str:
    def path(name: str) -> str:
        return shlex.quote(str(directory / name))

    def call(method: str, group: str = "", **request: object) -> str:
        if group:
            request = {"id": MigRef(fleet.project, fleet.zone, group).id, **request}
        data = f" -d {shlex.quote(json.dumps(request))}" if request else ""
        return (
            f"  grpcurl -cacert {path('ca.crt')} -cert {path('client.crt')} "
            f"-key {path('client.key')}{data} 127.0.0.1:{port} {_SERVICE}/{method}"
        )

    vm = emulator.members("general")[0]
    node = {"providerID": ProviderIdFormat().format(fleet.project, vm.zone, vm.name)}
    return f"""List the groups:
{call("NodeGroups")}

See the node that the empty GPU group would get:
{call("NodeGroupTemplateNodeInfo", "gpu")}

Grow the spot group from zero, and watch its VMs boot:
{call("NodeGroupIncreaseSize", "spot", delta=2)}
{call("NodeGroupNodes", "spot")}

Delete one VM by name:
{call("NodeGroupDeleteNodes", "general", nodes=[node])}"""


def _guide(emulator: Emulator, config: Path, ports: _Ports, tour: str) -> str:
    flags = [
        *flags_for(ConfigLoader(config).load().config),
        f"--cloud-config={config.parent / pki.CLOUD_CONFIG}",
    ]
    return f"""
migscaler is serving an emulated fleet on 127.0.0.1:{ports.grpc}. Ctrl-C stops it.

{tour}

Run cluster-autoscaler against it, with these flags:
  {shlex.join(map(str, flags))}

Configuration, which reloads when edited: {config}
Status page: http://127.0.0.1:{ports.http}/
Metrics: http://127.0.0.1:{ports.http}/metrics
Emulator: {emulator.url}
"""
