"""A selftest in this process, against the emulator, on a clock that moves only when it sleeps."""

import contextlib
import threading

from providers.gce.selftest.run import Selftest
from tests.support.clock import FakeClock
from tests.support.fleets import emulator_for, gce_block
from tests.support.rig import loaded_from

TIMES = {
    "operation_time": 1.5,
    "boot_time": 12,
    "delete_time": 2,
    "mig_insert_time": 2,
    "mig_delete_time": 1,
}
WEB = {"name": "web", "size": 2}


class Site:
    def __init__(self, emulator, clock):
        self.cloud, self.clock, self.lines, self.stop = emulator, clock, [], threading.Event()
        self.on_line, self.on_sleep = {}, lambda: None
        """What to do when a line of progress starts with a text, and at each pause."""
        data = {"gce": gce_block(emulator), "node_groups": [{"name_regex": ".*", "max": 9}]}
        self.config = loaded_from(data).gce
        self.selftest = Selftest(self.config, self._hear, clock)
        self._before = self.resources()
        sleep = clock.sleep
        clock.sleep = lambda seconds: (sleep(seconds), self.on_sleep())

    def run(self):
        self.plan = self.selftest.plan(self.selftest.groups()[0])
        return self.selftest.run(self.plan, self.stop)

    def slow_down(self, seconds):
        """Adds to each pause, so that a long wait takes few calls."""
        self.on_sleep = lambda: FakeClock.sleep(self.clock, seconds)

    def resources(self):
        return {*self.cloud.migs(), *self.cloud.templates(), *(vm.name for vm in self.cloud.vms())}

    @property
    def is_clean(self):
        """All that was there is there, and nothing else has been changed or is left."""
        changed = {each.mig for each in (*self.cloud.changes, *self.cloud.deletions)}
        return self.resources() == self._before and changed.isdisjoint(self._before)

    @property
    def document(self):
        return self.selftest.report.document()

    def results(self, result):
        return {each["name"] for each in self.document["checks"] if each["result"] == result}

    def _hear(self, line):
        self.lines.append(line)
        for start, act in self.on_line.items():
            if line.startswith(start):
                act()


@contextlib.contextmanager
def selftesting(migs=(WEB,), **settings):
    clock = FakeClock()
    with emulator_for(migs, clock, **TIMES | settings) as emulator:
        site = Site(emulator, clock)
        with contextlib.closing(site.selftest):
            yield site
