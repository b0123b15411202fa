"""A pool with `machines` on the rig, with stand-ins for the cluster and the autoscaler."""

import contextlib
import itertools
from collections import Counter
from decimal import Decimal

from cloudprovider.errors import ProviderError
from cloudprovider.kubernetes.scheduling import Needs, Requirement, Workload
from cloudprovider.model import InstanceState
from cloudprovider.planner.facts import Waiting
from providers.gce.model.marks import NAME_PREFIX
from tests.support.rig import loaded_from, rigged

CLUSTER = "cluster-1"
BASE = {"name": "base", "machine_type": "n2-standard-4"}
ENTRY = {"mig": "base", "max": 50, "pool": "general"}
TIMES = {"boot_time": 30, "template_time": 1, "mig_insert_time": 20, "mig_delete_time": 60}
TYPE, ZONE_KEY = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"
_numbers = itertools.count()


def needs(cpu, gib=1, selects=None, **more):
    requests = (("cpu", Decimal(str(cpu))), ("memory", Decimal(str(gib)) * 2**30))
    selector = tuple(Requirement(key, "In", (value,)) for key, value in (selects or {}).items())
    return Needs(requests + more.pop("requests", ()), selector, **more)


class Site:
    def __init__(self, rig):
        self.rig, self.cloud, self.pods, self.daemon_sets = rig, rig.emulator, {}, ()
        self._filled = set()
        self.start()

    def start(self):
        self.rig.provider.use_cluster_id(CLUSTER)
        self.rig.run(2)
        self._publish()

    def restart(self):
        self.rig.restart()
        self.start()

    def wait(self, count, cpu, gib=1, apart="", **more):
        workload = Workload(needs(cpu, gib, **more), apart)
        self.pods |= {f"default/pod-{next(_numbers)}": workload for _ in range(count)}
        self._publish()

    @property
    def plans(self):
        return list(self.rig.controller.current().groups.values())

    def listed(self):
        return [each for each in self.plans if each.is_listed]

    def offers(self):
        """By machine, the room of each listed group that has any, once the pods have settled."""
        self.rig.controller.current()
        self.rig.run(2)
        return {str(e.group.offering): e.prospects.room for e in self.listed() if e.prospects.room}

    def take(self):
        """Grows the first group that is on offer, by all its room. Returns its name, if any."""
        if not (plan := next((e for e in self.plans if e.choice and e.prospects.room), None)):
            return None
        rig, key = self.rig, plan.group.id
        rig.admission.take_offer(key)
        deadline = rig.clock.monotonic() + 4.5
        count = rig.admission.increase(
            rig.fleet.get(key), plan.prospects.room, deadline, was_listed=True
        )
        if rig.fleet.dry_run:
            rig.fleet.pretend(key, count)
        return plan.group.name if count else None

    def run(self, seconds, *, grows=True):
        """A loop every 10 s, and another at once after each increase."""
        for _ in range(seconds // 10):
            self._schedule()
            self.offers()
            self.rig.fleet.begin_loop()
            self.rig.controller.current()
            self.rig.provider.refresh()
            self.rig.provider.step()
            with contextlib.suppress(ProviderError):
                self._clear_failures()
                while grows and not self._new_vms() and self.take():
                    self.rig.fleet.begin_loop()
            self.rig.run(8, step=2)

    def idle(self, seconds):
        """As `run`, with fewer loops."""
        for _ in range(seconds // 100):
            self.run(10, grows=False)
            self.rig.run(90, step=45)

    def bought(self):
        """The running VMs, by machine type."""
        return Counter(vm.machine_type for vm in self.cloud.vms() if vm.running)

    def made(self):
        """The names of the MIGs, and of the templates."""
        names = self.cloud.migs(), sorted(self.cloud.templates())
        return tuple([each for each in some if each.startswith(NAME_PREFIX)] for some in names)

    def empty(self):
        for each in self.plans:
            if ids := [instance.id for instance in each.instances]:
                self.rig.delete(each.group.name, *ids)

    def _clear_failures(self):
        for each in self.listed():
            if failed := [instance.id for instance in each.instances if instance.failure]:
                self.rig.delete(each.group.name, *failed)

    def _new_vms(self):
        """The autoscaler counts on those, although no pod has been placed on them yet."""
        pairs = ((e, plan.group.template) for plan in self.plans for e in plan.instances)
        running = {e.id: node for e, node in pairs if e.state is InstanceState.RUNNING}
        return {key: node for key, node in running.items() if key not in self._filled}

    def _schedule(self):
        for key, node in self._new_vms().items():
            free, kinds = dict(node.allocatable), set()
            for name, pod in list(self.pods.items()):
                is_barred = pod.apart and pod in kinds
                if pod.needs.admits(node) and not (pod.needs.lacking(free) or is_barred):
                    free |= {key: free[key] - amount for key, amount in pod.needs.requests}
                    kinds.add(self.pods.pop(name))
            self._filled.add(key)
        self._publish()

    def _publish(self):
        self.rig.fleet.set_waiting(Waiting(dict(self.pods), self.daemon_sets))


@contextlib.contextmanager
def choosing(machines=None, base=None, *, entry=None, limits=None, **settings):
    """By default with few machines, which keeps a test quick."""
    machines = {"series": ["e2", "n2d"], "cpus": {"max": 16}} | (machines or {})
    machines = {key: value for key, value in machines.items() if value is not None}
    block = {"pools": {"general": {"machines": machines, **(limits or {})}}}
    (pool,) = loaded_from(block).config.pool_limits
    migs, entries = [BASE | (base or {})], [ENTRY | (entry or {})]
    with rigged(migs, entries, pools=[pool], machines=machines, **TIMES | settings) as rig:
        yield Site(rig)
