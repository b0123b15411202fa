"""Hand-made status documents, and a server of them."""

import contextlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from prometheus_client import CollectorRegistry

from cloudprovider.history import EventKind
from cloudprovider.model import NodeState
from cloudprovider.status.document import (
    Document,
    GroupEvent,
    GroupStatus,
    Limit,
    MachineState,
    MachineStatus,
    NextNode,
)
from cloudprovider.status.http_server import HttpServer, Views
from tests.support.clock import FakeClock

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def machine(name, **fields):
    plain = MachineStatus(name, name, MachineState.RUNNING, NodeState.READY, None, False, "")
    return replace(plain, **fields)


def event(text, minutes_ago=1, kind=EventKind.FAILURE, cure="Wait"):
    return GroupEvent(NOW - timedelta(minutes=minutes_ago), kind, text, cure)


def group(name, size=2, low=0, high=10, **fields):
    plain = GroupStatus(
        id=name,
        name=name,
        path=f"demo/us-east1-b/{name}",
        entry=f"mig={name}",
        pool="",
        priority=0,
        zone="us-east1-b",
        machine_type="n2-standard-4",
        is_spot=False,
        size=size,
        min=Limit(low, "configuration", "the configured min"),
        max=Limit(high, "configuration", "the configured max"),
        notes=(),
        node_price=0.25,
        hourly_cost=0.25 * size,
        obstacle=None,
        obstacle_reason="",
        risk="",
        reserved=0,
        next_node=NextNode({"kubernetes.io/os": "linux"}, (), {"cpu": "4"}, True),
        machines=[machine(f"{name}-{number}") for number in range(size)],
        trouble=(),
        history=(),
    )
    return replace(plain, **fields)


def document(*groups, **fields):
    plain = Document(
        version=1,
        time=NOW,
        ready=True,
        dry_run=False,
        last_loop=NOW,
        trouble=(),
        pools=(),
        groups=groups,
        quotas=(),
        signals=(),
    )
    return replace(plain, **fields)


@contextlib.contextmanager
def served(build, clock=None, port=0):
    """Yields the page's address."""
    views = Views(build, clock or FakeClock())
    server = HttpServer("127.0.0.1", port, lambda: True, CollectorRegistry(), views=views)
    with contextlib.closing(server):
        yield f"http://127.0.0.1:{server.server_address[1]}/"
