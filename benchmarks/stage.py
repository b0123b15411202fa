"""The emulator, the real server and the baselines, each in a process of its own."""

import contextlib
import copy
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

from providers.gce.model.names import MigRef
from tests.support.fleets import REGION, emulator_for
from tests.support.programs import eventually, free_port, running
from tests.support.server import Client, Deployment, client_credentials

LATENCY = 0.1
MACHINES = ("n2-standard-4", "e2-standard-8", "c3-standard-4", "t2a-standard-4")


def migs(groups, nodes):
    """Each with a template of its own, over three zones."""
    return [
        {
            "name": f"pool-{number}",
            "zone": f"{REGION}-{'abc'[number % 3]}",
            "size": nodes // groups,
            "machine_type": MACHINES[number % len(MACHINES)],
            "metadata": {"kube-env": f"AUTOSCALER_ENV_VARS: node_labels=pool=p{number};os=linux"},
        }
        for number in range(groups)
    ]


def _emulate(pipe, fleet):
    os.nice(19)  # The real Compute Engine takes none of this machine's time.
    with emulator_for(fleet, latency=LATENCY) as emulator:
        while message := pipe.recv():
            name, arguments, options = message
            found = getattr(emulator, name)
            pipe.send(found(*arguments, **options) if callable(found) else found)


class Cloud:
    """An emulator in another process: `cloud("resize", name, 3)`, `cloud("calls")`."""

    def __init__(self, fleet):
        self._pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_emulate, args=(theirs, fleet), daemon=True)
        self._process.start()
        self.url = self("url")

    def __call__(self, name, /, *arguments, **options):
        self._pipe.send((name, arguments, options))
        return self._pipe.recv()

    def close(self):
        self._pipe.send(None)
        self._process.join()


class Stage:
    def __init__(self, groups, nodes, *, fleet=None, entries=()):
        """Without a `fleet`, the nodes are spread evenly. `entries` add to the usual one."""
        self.groups, self.nodes = groups, nodes
        self._fleet, self._entries = fleet or migs(groups, nodes), entries
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        self.directory = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self.cloud = self._stack.enter_context(contextlib.closing(Cloud(self._fleet)))
        entries = [{"name_prefix": "pool-", "max": 4000}, *self._entries]
        self.deployment = Deployment(self.directory, self.cloud, entries)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def beside(self, **sections):
        """A second server of the same fleet, with more in its configuration."""
        other, entries = copy.copy(self), self.deployment.config["node_groups"]
        other.deployment = Deployment(self.directory / "beside", self.cloud, entries, **sections)
        return other

    @contextlib.contextmanager
    def serving(self, *, whole=True):
        """Yields a client once the server is ready, and sets `start_seconds` and `start_calls`."""
        began, calls = time.monotonic(), self.calls()
        with self.deployment.serving() as client:
            self.start_seconds, self.start_calls = time.monotonic() - began, self.calls() - calls
            self.missing_at_start = self.groups - len(client.groups())
            assert not (whole and self.missing_at_start), "it was ready before it had every group"
            yield client

    @contextlib.contextmanager
    def baseline(self, style):
        address, tls = f"127.0.0.1:{free_port()}", self.deployment.tls
        command = [sys.executable, "-m", "benchmarks.baseline", style, address, tls]
        with (
            running(command, self.directory / "baseline.log"),
            Client(address, client_credentials(tls)) as client,
        ):
            eventually(client.answers)
            yield client

    def calls(self, *methods):
        counts = self.cloud("calls")
        return sum(counts[method] for method in methods or counts)

    def nodes_by_group(self):
        found = {}
        for vm in self.cloud("vms"):
            ref = MigRef(vm.project, vm.zone, vm.name.rpartition("-")[0])
            found.setdefault(ref.id, []).append(f"gce://{vm.project}/{vm.zone}/{vm.name}")
        return found

    def megabytes(self):
        """The resident memory of the server's processes together, shared pages counted twice."""
        pages = (int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in self.pids())
        return sum(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_seconds(self):
        """What the server's processes have used so far, in user and system time."""
        fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in self.pids())
        ticks = sum(int(count) for each in fields for count in each.split()[11:13])
        return ticks / os.sysconf("SC_CLK_TCK")

    def pids(self):
        main = self.deployment.process.pid
        return [main, *Path(f"/proc/{main}/task/{main}/children").read_text().split()]
