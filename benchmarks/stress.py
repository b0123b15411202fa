"""Scenarios at the edges: many groups, many calls at once, and many groups in trouble."""

import time

from benchmarks.scenarios import Row
from benchmarks.stage import Stage, migs
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from providers.gce.emulator import Fault
from tests.support.fleets import PROJECT, ZONE, group_id
from tests.support.programs import eventually
from tests.support.server import SERVICE

_RUNNING = pb.InstanceStatus.instanceRunning


def idle():
    """1,500 groups, of which 1,000 are empty, and no autoscaler."""
    fleet = [each | {"size": 0} if n % 3 else each for n, each in enumerate(migs(1500, 15000))]
    with Stage(1500, 5000, fleet=fleet) as stage, stage.serving():
        yield Row("Calls to start", stage.start_calls, "calls", 2100)
        time.sleep(5)
        before = stage.cpu_seconds()
        time.sleep(60)
        yield Row("Idle CPU, of one core", (stage.cpu_seconds() - before) / 60 * 100, "%", 5)


def deletions():
    """In a fleet of 65,000 nodes, with the autoscaler's deadline of 5 s."""
    fleet = [each | {"paginated": True, "size": 1800} for each in migs(36, 0)]
    fleet[0]["size"] = 2000
    with Stage(36, 65000, fleet=fleet) as stage, stage.serving() as client:
        ids = [each.id for each in client.instances("pool-0")]
        delete = client.channel.unary_unary(f"/{SERVICE.full_name}/NodeGroupDeleteNodes")
        requests = [
            pb.NodeGroupDeleteNodesRequest(id=group_id("pool-0"), nodes=[{"providerID": each}])
            for each in ids[:1500]
        ]
        began = time.perf_counter()
        calls = [delete.future(each.SerializeToString(), timeout=5) for each in requests]
        failed = sum(call.exception() is not None for call in calls)
        yield Row("1,500 concurrent deletions in one group: not OK", failed, "calls", 0)
        yield Row("The last of them is answered after", time.perf_counter() - began, "s", 5)
        eventually(lambda: len(client.instances("pool-0")) == 500 + failed)
        began = time.perf_counter()
        client.delete("pool-0", *ids[:900])
        yield Row("Deleting 900 nodes that are already gone", time.perf_counter() - began, "s", 5)


def isolation():
    """A healthy group's new VMs, beside 100 groups that hang and 5,000 entries that are wrong."""
    path = f"projects/{PROJECT}/zones/{ZONE.replace('central', 'centrl')}/instanceGroups"
    wrong = [f"0:1:{path}/m{number}" for number in range(5000)]
    with Stage(103, 103, entries=wrong) as stage, stage.serving() as client:
        yield Row("Start to ready", stage.start_seconds, "s")
        for name in (f"pool-{number}" for number in range(100)):
            stage.cloud("add_fault", Fault("hang", "listManagedInstances", mig=name))
            stage.cloud("resize", name, 2)
        eventually(lambda: stage.cloud("hanging"))

        def seconds_until_running(count):
            began = time.perf_counter()
            eventually(
                lambda: (
                    [e.status.instanceState for e in client.instances("pool-102")]
                    == [_RUNNING] * count
                ),
                timeout=120,
            )
            return time.perf_counter() - began

        stage.cloud("resize", "pool-102", 2)
        yield Row("A VM that someone else adds shows after", seconds_until_running(2), "s", 15)
        client.increase("pool-102", 1)
        yield Row("A VM that the autoscaler adds shows after", seconds_until_running(3), "s", 5)


def ready():
    """5,000 groups, whose reads take more than one minute of the default rate limit."""
    with Stage(5000, 5000) as stage, stage.serving(whole=False):
        yield Row("Groups missing when it is ready", stage.missing_at_start, "", 0)
        yield Row("Start to ready", stage.start_seconds, "s")
