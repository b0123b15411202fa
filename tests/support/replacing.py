"""A cluster in memory: the planner and the front's replies, among stand-ins for all the rest.

Its autoscaler keeps to what the real one was seen and read to do. It counts a drain under the
node's group, and that must still be its group at the end. Its scheduler follows no packing.
"""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal
from types import SimpleNamespace

from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.census import CensusTaker
from cloudprovider.kubernetes.hosts import Host, less, taken_by
from cloudprovider.kubernetes.observation import Observation, Ties
from cloudprovider.kubernetes.scheduling import Workload
from cloudprovider.model import Cost, Declaration, Instance, InstanceState, NodeState
from cloudprovider.planner.facts import Pool, Replace
from cloudprovider.pools.controller import PoolController
from cloudprovider.problems import Problem
from cloudprovider.rpc import codec, messages
from cloudprovider.rpc.front.reads import Reads, Table
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.status.replacing import progress_in
from tests.support import pools
from tests.support.clock import FakeClock
from tests.support.machines import needs

BOOT, UNNEEDED, RECHECK = 40, 600, 300
BUDGET = Problem("pod default/db", "budget default/db", "Wait", code="budget")
CONNECTION = SimpleNamespace(peer=lambda: "the autoscaler")


def pod(cpu, gib=1, apart="", **more):
    return Workload(needs(cpu, gib, **more), apart)


def group(name, *, cpus=2, gib=None, **fields):
    made = pools.group(name, cpus=cpus, **fields)
    size = {**made.template.capacity, "pods": Decimal(110)}
    size |= {"memory": Decimal(gib) * 2**30} if gib else {}
    template = replace(made.template, capacity=size, allocatable=size, labels={"zone": made.zone})
    return replace(made, template=template, declaration=Declaration("first", made.zone, ""))


@dataclass
class Vm:
    name: str
    group: str
    template: object
    content: str
    ordered: float
    price: float
    is_failed: bool = False
    is_ready: bool = False
    has_node: bool = False
    pods: list = field(default_factory=list)
    """Each as its number and its workload."""
    own: dict = field(default_factory=dict)
    """What its DaemonSets' pods take."""
    changed: float = 0.0
    is_requested: bool = False
    blocker: Problem | None = None
    is_stuck: bool = False
    """The autoscaler will not drain it, for a reason that only it knows."""
    mark: marks.Mark | None = None
    is_avoided: bool = False
    drain: tuple | None = None
    """The id under which it began, and when."""
    unneeded_since: float | None = None
    recheck_at: float = 0.0
    _free: tuple = (None, None)

    @property
    def free(self):
        if self._free[0] != self.pods:
            taken = taken_by(Counter(each for _, each in self.pods))
            self._free = list(self.pods), less(less(self.template.allocatable, self.own), taken)
        return self._free[1]

    def holds(self, workload, free=None):
        free = free or self.free
        is_open = self.is_ready and not self.drain and workload.needs.admits(self.template)
        return is_open and not (workload.needs.lacking(free) or free.get(workload.apart, 0) < 0)


class Server:
    def __init__(self, world):
        self.fleet = Fleet(clock=world.clock, dry_run=world.dry_run)
        self.pools, self.table = PoolController(self.fleet, world.clock), Table()
        start = messages.Start("", None, "", ())
        self._reads = Reads(start, self.table, CensusTaker(), lambda _: None).handlers()
        self.table.ready, self.notices = True, []
        self.pools.watch(lambda _, plan: self.notices.extend(plan.notices))

    def group_for(self, vm):
        node = {"name": vm.name, "providerID": vm.name, "labels": {"a": "b"}}
        node["annotations"] = {marks.MARK: vm.mark.text()} if vm.mark else {}
        request = pb.NodeGroupForNodeRequest(node=node).SerializeToString()
        reply = self._reads["NodeGroupForNode"](request, CONNECTION)
        return pb.NodeGroupForNodeResponse.FromString(reply).nodeGroup.id


class World:
    """`variants` are the copies that the first group may have."""

    def __init__(self, *groups, variants=(), dry_run=False, seed=0, replace=None, **limits):
        self.clock, self.chance, self.dry_run = FakeClock(), random.Random(seed), dry_run
        self.groups, self.variants = {each.id: each for each in groups}, variants
        self.pool = Pool("ci", replace=Replace(**replace or {}), **limits)
        self.vms, self.waiting, self._numbers = {}, [], itertools.count()
        self.sold_out, self.broken = set(), set()
        """Groups' ids, and templates' contents."""
        self.drain_time = 20
        self.enforces_minimums = self.sees_cluster = True
        self.bought, self.deleted, self.moves, self.waits = [], [], Counter(), 0
        self.servers = [Server(self)]

    @property
    def now(self):
        return self.clock.monotonic()

    @property
    def plan(self):
        return self.servers[0].pools.current()

    @property
    def bill(self):
        return sum(each.price for each in self.vms.values() if not each.is_failed)

    def sizes(self):
        return Counter(each.group for each in self.vms.values())

    def summary(self):
        return "; ".join(each.summary for each in progress_in(self.plan))

    def is_clean(self):
        return not any(each.mark or each.is_avoided for each in self.vms.values())

    def add(self, key, *pods, count=1, **fields):
        """Nodes that are Ready, each with these pods."""
        found = [self._new_vm(key) for _ in range(count)]
        for vm in found:
            vm.is_ready = vm.has_node = True
            vm.pods, vm.changed = [(next(self._numbers), each) for each in pods], self.now
            vars(vm).update(fields)
        return found

    def set(self, key, **fields):
        self.groups[key] = replace(self.groups[key], **fields)

    def roll(self, key, content="second", **fields):
        self.set(key, declaration=replace(self.groups[key].declaration, content=content), **fields)

    def configure(self, **keys):
        self.pool = replace(self.pool, replace=Replace(**keys))

    def restart(self):
        self.servers[0] = Server(self)

    def run(self, seconds, until=lambda: False):
        for _ in range(seconds // 10):
            self.loop()
            if until():
                return

    def loop(self):
        """The cluster moves on before and after it, so that each side may be a step behind."""
        self._pass(5)
        server = self.servers[0]
        server.fleet.begin_loop()
        listed = [codec.encode_group(e) for e in self.plan.groups.values() if e.is_listed]
        for each in listed:
            server.table.put(each)
        by_id = {e.group_id: e for each in listed for e in (each, each.leaving) if e}
        owners = {e.name: server.group_for(e) for e in self.vms.values() if e.has_node}
        self._pass(0)
        self._end_drains(owners)
        failed = {each.group for each in self.vms.values() if each.is_failed}
        self.vms = {key: each for key, each in self.vms.items() if not each.is_failed}
        self._scale_down(by_id, owners)
        for key, each in by_id.items() if self.enforces_minimums else ():
            assert each.min_size <= max(each.max_size, each.size)
            self.bought += [
                self._new_vm(key) for _ in range(each.size, each.min_size) if key not in failed
            ]
        self._pass(5)

    def _new_vm(self, key):
        self.groups.setdefault(key, next((each for each in self.variants if each.id == key), None))
        own, name = self.groups[key], f"{key}-{next(self._numbers)}"
        price = own.dearest.hourly if own.dearest else own.hourly_price
        vm = Vm(name, key, own.template, own.declaration.content, self.now, price)
        vm.is_failed, self.vms[name] = key in self.sold_out, vm
        return vm

    def _end_drains(self, owners):
        for vm in [each for each in self.vms.values() if each.drain]:
            assert owners[vm.name] == vm.drain[0], f"{vm.name} changed group during its drain"
            self.moves.update(number for number, _ in vm.pods)
            self.waiting, vm.pods = self.waiting + vm.pods, []
            if self.now >= vm.drain[1] + self.drain_time:
                self.deleted.append(self.vms.pop(vm.name))

    def _scale_down(self, by_id, owners):
        drains = Counter(each.drain[0] for each in self.vms.values() if each.drain)
        nodes = [each for each in self.vms.values() if each.name in owners and not each.drain]
        free = {each.name: each.free for each in nodes}
        for vm in sorted(nodes, key=lambda each: bool(each.pods)):
            own = by_id.get(owners[vm.name])
            options = own and own.options and own.options.scale_down_utilization_threshold
            usage = 1 - min(vm.free[n] / vm.template.allocatable[n] for n in ("cpu", "memory"))
            is_candidate = own and own.size > own.min_size and self.now >= vm.recheck_at
            if not (is_candidate and usage < (options or 0.5)):
                vm.unneeded_since = None
            elif vm.blocker or vm.is_stuck or not self._is_removable(vm, free):
                vm.unneeded_since, vm.recheck_at = None, self.now + RECHECK
            else:
                vm.unneeded_since = vm.unneeded_since or self.now
                is_due = self.now > vm.unneeded_since + (1 if options else UNNEEDED)
                has_turn = (
                    not (vm.pods and drains) and own.size - drains[own.group_id] > own.min_size
                )
                if is_due and has_turn:
                    vm.drain = own.group_id, self.now
                    drains[own.group_id] += 1

    def _is_removable(self, vm, free):
        after = {key: each for key, each in free.items() if key != vm.name}
        for _, each in vm.pods:
            if not (key := next((k for k in after if self.vms[k].holds(each, after[k])), None)):
                return False
            after[key] = less(after[key], taken_by({each: 1}))
        free.clear()
        free.update(after)
        return True

    def _pass(self, seconds):
        self.clock.sleep(seconds)
        for vm in self.vms.values():
            if not (vm.has_node or vm.is_failed) and self.now >= vm.ordered + BOOT:
                vm.has_node, vm.is_ready, vm.changed = True, vm.content not in self.broken, self.now
        self._schedule()
        for server in self.servers:
            self._show(server)
            self._write(server.pools.current())

    def _schedule(self):
        pods, self.waiting = self.chance.sample(self.waiting, len(self.waiting)), []
        for each in pods:
            if fitting := [vm for vm in self.vms.values() if vm.holds(each[1])]:
                vm = max(fitting, key=self._score)
                vm.pods, vm.changed = [*vm.pods, each], self.now
            else:
                self.waiting.append(each)
                self.waits += 1

    def _score(self, vm):
        free = sum(vm.free[n] / vm.template.allocatable[n] for n in ("cpu", "memory"))
        is_shunned = vm.is_avoided + (vm.unneeded_since is not None)
        return float(free) + self.chance.random() / 2 - 6 * is_shunned

    def _show(self, server):
        fleet = server.fleet
        if server.pools.pools.get("ci") != self.pool:
            server.pools.configure([self.pool])
        for key, each in self.groups.items():
            own = [vm for vm in self.vms.values() if vm.group == key]
            instances = tuple(self._instance(vm, each) for vm in own)
            if (shown := replace(each, instances=instances, target_size=len(own))) != fleet.get(
                key
            ):
                fleet.put(shown)
            states = {e.name: NodeState.READY if e.is_ready else NodeState.STARTING for e in own}
            fleet.set_observation(key, Observation(states))
            leaving = frozenset(vm.name for vm in own if vm.mark and vm.mark.is_leaving)
            fleet.set_ties(key, Ties(leaving=leaving))
        if self.variants:
            fleet.set_variants({self.variants[0].base: self.variants}, is_crowded=False)
        hosts = {key: self._host(each) for key, each in self.vms.items() if each.has_node}
        fleet.set_hosts(hosts if self.sees_cluster else None)
        fleet.mark_ready()

    def _instance(self, vm, own):
        is_current = vm.content == own.declaration.content
        return Instance(
            vm.name,
            vm.name,
            InstanceState.RUNNING if vm.has_node else InstanceState.CREATING,
            pools.STOCK_OUT if vm.is_failed else None,
            is_current=is_current,
            is_outdated=not is_current,
            cost=Cost(vm.price, cpus=int(vm.template.capacity["cpu"])),
        )

    def _host(self, vm):
        return Host(
            replace(vm.template, name=vm.name, unschedulable=bool(vm.drain) or not vm.is_ready),
            Counter(each for _, each in vm.pods),
            own=vm.own,
            free=vm.free,
            created=vm.ordered,
            changed=vm.changed,
            blocker=vm.blocker,
            is_requested=vm.is_requested,
            mark=vm.mark,
            is_avoided=vm.is_avoided,
            is_draining=bool(vm.drain),
            is_starting=not vm.is_ready,
        )

    def _write(self, plan):
        """With no check for a drain, since the real one is a moment late."""
        for replacing in plan.memory.replacing.values():
            for key, wish in replacing.wishes.items():
                self.vms[key].mark, self.vms[key].is_avoided = wish
