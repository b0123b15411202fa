"""Signals in the real server: the reported minimum, the debug string, deletions and reloads."""

import json
import socket

from tests.support.etcd import Etcd
from tests.support.fleets import emulator_for
from tests.support.programs import eventually
from tests.support.server import Deployment


def test_a_signal_in_the_running_server(tmp_path, tls):
    migs = [{"name": "ci-a", "size": 2}, {"name": "ci-b"}]
    with (
        Etcd(tmp_path, tls=tls) as etcd,
        emulator_for(migs) as emulator,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        etcd.start().put("jobs", 50)
        keys = {"endpoints": etcd.endpoints, "watchKey": "jobs", "value": "10", "tls": "enable"}
        untrusting = {"type": "etcd", "metadata": keys}
        queue = {"type": "etcd", "name": "queue", "metadata": {**keys, "caFile": "../tls/ca.crt"}}
        address = f"http://127.0.0.1:{mute.getsockname()[1]}"
        slow = {
            "type": "load",
            "metadata": {"resource": "cpu", "value": 9, "watcherAddress": address},
        }
        entry = {"name_prefix": "ci-", "max": 9, "signals": [queue, slow, untrusting]}
        deployment = Deployment(tmp_path / "server", emulator, [entry], log={"format": "json"})
        with deployment.serving() as client:

            def minimums():
                return [each.minSize for each in client.groups().values()]

            eventually(lambda: minimums() == [3, 2])
            debug = (
                "ci-a (3:9); minimum 3 held by signal queue (etcd): "
                "key jobs is 50, at 10 a node, 5 split among 2 groups"
            )
            eventually(lambda: client.groups()["ci-a"].debug == debug)
            client.delete("ci-a", client.instances("ci-a")[0].id)
            assert client.size("ci-a") == 1, "only the configured min guards a deletion"

            etcd.put("jobs", 0)
            eventually(lambda: "cooling down" in client.groups()["ci-a"].debug)
            deployment.logged("failed the TLS handshake")
            deployment.save(node_groups=[{**entry, "max": 8, "signals": [queue]}])
            eventually(lambda: [each.maxSize for each in client.groups().values()] == [8, 8])
            assert minimums() == [3, 2]

            deployment.save(node_groups=[{**entry, "signals": [{**queue, "cooldown": "soon"}]}])
            deployment.logged("node_groups[0].signals[0].cooldown: must be a duration")
            assert minimums() == [3, 2]
            deployment.save(node_groups=[{**entry, "signals": []}])
            eventually(lambda: minimums() == [0, 0])
        assert deployment.process.returncode == 0
        assert all(json.loads(line) for line in deployment.log.splitlines())
