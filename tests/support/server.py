"""The real server in a process of its own, and a gRPC client for it."""

import contextlib
import subprocess
import sys
from datetime import UTC, datetime

import grpc
import pytest
import requests
import yaml
from google.protobuf import message_factory

from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.tls import pki
from tests.support.fleets import gce_block, group_id
from tests.support.programs import eventually, free_port, running

MIGSCALER = (sys.executable, "-m", "migscaler")
SERVICE = pb.DESCRIPTOR.services_by_name["CloudProvider"]


def migscaler(*arguments, **options):
    """Run a command to its end. Whatever it is given, it must not show a traceback."""
    command = [*MIGSCALER, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def client_credentials(directory, authority=None):
    return grpc.ssl_channel_credentials(
        ((authority or directory) / "ca.crt").read_bytes(),
        (directory / "client.key").read_bytes(),
        (directory / "client.crt").read_bytes(),
    )


class Client:
    """`client.NodeGroups()`, `client.NodeGroupIncreaseSize(id=..., delta=1)` and so on."""

    def __init__(self, address, credentials, options=()):
        self.like = lambda options: Client(address, credentials, options)
        options = [
            *options,
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 200),
        ]
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def __getattr__(self, method):
        request = message_factory.GetMessageClass(SERVICE.methods_by_name[method].input_type)
        return lambda timeout=5, **fields: self.raw(
            method, request(**fields).SerializeToString(), timeout
        )

    def raw(self, method, request, timeout=5):
        reply = message_factory.GetMessageClass(SERVICE.methods_by_name[method].output_type)
        call = self.channel.unary_unary(f"/{SERVICE.full_name}/{method}")
        return reply.FromString(call(request, timeout=timeout))

    def answers(self):
        try:
            self.NodeGroups()
        except grpc.RpcError:
            return False
        return True

    def groups(self):
        return {each.id.rpartition("/")[2]: each for each in self.NodeGroups().nodeGroups}

    def size(self, name):
        return self.NodeGroupTargetSize(id=group_id(name)).targetSize

    def instances(self, name):
        return list(self.NodeGroupNodes(id=group_id(name)).instances)

    def increase(self, name, delta, timeout=5):
        self.NodeGroupIncreaseSize(id=group_id(name), delta=delta, timeout=timeout)

    def delete(self, name, *provider_ids, timeout=5):
        nodes = [{"providerID": each} for each in provider_ids]
        self.NodeGroupDeleteNodes(id=group_id(name), nodes=nodes, timeout=timeout)


@contextlib.contextmanager
def refused(code, text=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code, caught.value.details()
    assert text in caught.value.details()


class Deployment:
    """A directory with certificates and a configuration, and the server that runs from it."""

    def __init__(self, directory, emulator, node_groups, **sections):
        directory.mkdir(exist_ok=True)
        port = free_port()
        self.address, self.http = f"127.0.0.1:{port}", f"127.0.0.1:{free_port()}"
        self.directory, self.tls = directory, directory / "tls"
        self.file, self._log = directory / "config.yaml", directory / "server.log"
        self.emulator = emulator
        pki.write_set(self.tls, datetime.now(UTC), port=port)
        tls = {"cert": "tls/server.crt", "key": "tls/server.key", "cacert": "tls/ca.crt"}
        self.config = {
            "server": {"listen": self.address, "http_listen": self.http, "tls": tls},
            "gce": gce_block(emulator),
            "node_groups": node_groups,
            **sections,
        }
        self.save()

    def save(self, **sections):
        self.config.update(sections)
        self.file.write_text(yaml.safe_dump(self.config, sort_keys=False))

    def add_expander(self):
        self.expander = f"127.0.0.1:{free_port()}"
        self.save(server={**self.config["server"], "expander_listen": self.expander})

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, text):
        eventually(lambda: text in self.log)

    def get(self, path):
        return requests.get(f"http://{self.http}{path}", timeout=10)

    @contextlib.contextmanager
    def serving(self, *flags, ready=True, **options):
        """Yields a client. `self.process` is the server."""
        command = [*MIGSCALER, "serve", "--config", self.file, *flags]
        credentials = client_credentials(self.tls) if "tls" in self.config["server"] else None
        with (
            running(command, self._log, **options) as self.process,
            Client(self.address, credentials) as client,
        ):

            def is_up():
                assert self.process.poll() is None, self.log
                return client.answers() if ready else "listening on" in self.log

            eventually(is_up, timeout=240)
            yield client
        assert "Traceback" not in self.log, self.log
        assert "hit a bug" not in self.log, self.log
