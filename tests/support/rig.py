"""The provider in this process, against the emulator, on a clock that only the test moves.

Google's client and HTTP are real. Background jobs run in line, so a test never waits or races.
"""

import contextlib
import copy
import json

from cloudprovider.config.documents import Document
from cloudprovider.fleet import Fleet
from cloudprovider.model import InstanceState
from cloudprovider.pools.admission import Admission
from cloudprovider.pools.controller import PoolController
from cloudprovider.runtime.workers import Workers
from migscaler.config import Config
from migscaler.config_loader import LoadedConfig
from providers.gce.config.gce_conf import GceConf
from providers.gce.provider import GceProvider, connect
from tests.support.clock import FakeClock
from tests.support.fleets import emulator_for, gce_block
from tests.support.plans import heard


class InlineWorkers(Workers):
    def submit(self, key, job, *, queue=None):
        job()

    def _start(self, job):
        job()


def loaded_from(data):
    document = Document(None, json.loads(json.dumps(data)))
    return LoadedConfig(document.validate(Config), GceConf(), False, document)


class Rig:
    def __init__(self, emulator, clock, entries, gce, dry_run, pools, machines):
        self.emulator, self.clock, self.pools, self.machines = emulator, clock, pools, machines
        self._gce, self._dry_run = gce_block(emulator, **gce), dry_run
        self._loaded = self._load(entries)
        self.compute = connect(self._loaded.gce, clock)
        self.restart()

    @property
    def config(self):
        return self._loaded.gce

    def replica(self):
        """A second provider on the same emulator and clock."""
        other = copy.copy(self)
        other.restart()
        return other

    def restart(self):
        """A new provider, which knows nothing of the last one."""
        self.fleet = Fleet(dry_run=self._dry_run, clock=self.clock)
        self.provider = GceProvider(
            self.config,
            self.fleet,
            self.compute,
            InlineWorkers(),
            self.clock,
            dry_run=self._dry_run,
        )
        self.controller = PoolController(self.fleet, self.clock)
        self.controller.configure(self.pools)
        self.admission = Admission(
            self.provider, self.fleet, self.controller, self.clock, InlineWorkers()
        )
        self.provider.step()

    def reconfigure(self, entries):
        self._loaded = self._load(entries)
        self.provider.reconfigure(self._loaded.gce)
        self.provider.step()

    def run(self, seconds, step=1.0):
        end = self.clock.monotonic() + seconds
        while self.clock.monotonic() < end:
            self.clock.sleep(step)
            self.provider.step()

    def names(self):
        return sorted(group.name for group in self.fleet.groups())

    def plan(self, name):
        (plan,) = [e for e in self.controller.current().groups.values() if e.group.name == name]
        return plan

    def group(self, name):
        return heard(self.plan(name))

    def size(self, name):
        return self.group(name).target_size

    def ids(self, name, state=InstanceState.RUNNING):
        return [each.id for each in self.group(name).instances if each.state is state]

    def failures(self, name):
        return {each.id: each.failure for each in self.group(name).instances if each.failure}

    def owns(self, provider_id):
        return self.fleet.owner_of(provider_id) is not None

    def increase(self, name, count):
        self.admission.increase(self.group(name), count, self._deadline(), was_listed=False)

    def delete(self, name, *provider_ids):
        self.provider.delete(self.group(name).id, provider_ids, self._deadline())

    def decrease(self, name, count):
        self.provider.decrease(self.group(name).id, count, self._deadline())

    def _load(self, entries):
        pool = {} if self.machines is None else {"machines": self.machines}
        pools = {
            each["pool"]: pool for each in entries if isinstance(each, dict) and "pool" in each
        }
        return loaded_from({"gce": self._gce, "node_groups": entries, "pools": pools})

    def _deadline(self):
        return self.clock.monotonic() + 4.5


@contextlib.contextmanager
def rigged(
    migs, entries=None, *, gce=None, before=None, dry_run=False, pools=(), machines=None, **settings
):
    """Without `entries`, every MIG is discovered with limits 0 and 10."""
    clock = FakeClock()
    with emulator_for(migs, clock, **settings) as emulator:
        if before:
            before(emulator)
        entries = [{"name_regex": ".*", "max": 10}] if entries is None else entries
        rig = Rig(emulator, clock, entries, gce or {}, dry_run, pools, machines)
        try:
            yield rig
        finally:
            rig.compute.close()
