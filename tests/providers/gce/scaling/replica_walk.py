"""A seeded random walk of concurrent calls to two replicas, while changes are slow to show.

As the autoscaler does, it calls one replica at a time. Unlike the other walk, it moves to the other
replica, restarts and reconfigures without waiting for anything. The seed fixes the steps, but not
the order in which the threads of one step run.

In every fourth episode the groups share a pool, whose max is lower than theirs together.
"""

import contextlib
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from cloudprovider.errors import ProviderError
from cloudprovider.planner.facts import Pool
from providers.gce.emulator import Fault
from tests.support.fleets import as_reported
from tests.support.rig import rigged

EPISODE = 25
LOW, HIGH = 3, 9
MIGS = [{"name": "named", "size": 5}, {"name": "resized", "size": 5, "update_type": "PROACTIVE"}]
ENTRIES = [{"mig": mig["name"], "min": LOW, "max": HIGH, "pool": "ci"} for mig in MIGS]
POOL = Pool("ci", max=13)


def episode(seed):
    """Walk one episode, and return a count of what happened. A broken rule raises."""
    chance = random.Random(seed)
    behaviour = {
        "visibility": chance.choice(["accepted", "done", "after"]),
        "members_lag": chance.random() < 0.5,
        "lag": chance.choice([2, 10]),
        "repeated_request": chance.choice(["first", "conflict", "noop"]),
    }
    settings = as_reported(
        behaviour, operation_time=chance.choice([1, 20]), boot_time=90, delete_time=40
    )
    pools = [POOL] * (seed % 4 == 0)
    with (
        rigged(MIGS, ENTRIES, pools=pools, **settings) as rig,
        ThreadPoolExecutor(4) as threads,
    ):
        walk = ReplicaWalk([rig, rig.replica()], chance, threads)
        try:
            for _ in range(EPISODE):
                walk.step()
        except AssertionError as error:
            error.add_note(f"seed {seed}, {settings}\n" + "\n".join(walk.story))
            raise
        return walk.counts + Counter(applied=len(rig.emulator.changes))


class ReplicaWalk:
    def __init__(self, replicas, chance, threads):
        self.replicas, self.chance, self.threads = replicas, chance, threads
        self.cloud = replicas[0].emulator
        self.counts, self.story = Counter(), []
        self._named = set()

    @property
    def active(self):
        return self.replicas[0]

    def step(self):
        weights = {
            self.call: 8,
            self.switch: 4,
            self.wait: 4,
            self.restart: 1,
            self.leave_configuration: 1,
            self.throttle: 1,
        }
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        self.story.append(f"{self.active.clock.monotonic():.1f} {action.__name__}")
        action()
        sizes = {mig["name"]: mig["size"] for mig in MIGS}
        for change in self.cloud.changes:
            sizes[change.mig] = change.size_after
            assert not self.active.pools or sum(sizes.values()) <= POOL.max, (
                f"passed the pool's max: {change}"
            )
            if change.method != "deleteInstances":
                assert change.size_before < change.size_after, f"a resize lowered it: {change}"
                assert change.size_after <= HIGH, f"passed max: {change}"
            elif change.running_after < change.running_before:
                assert change.running_after >= LOW, f"went below min: {change}"
        for each in self.cloud.deletions:
            assert each.name in self._named, f"lost a VM: {each}"

    def call(self):
        name = self.chance.choice(MIGS)["name"]
        calls = []
        for _ in range(self.chance.randint(1, 4)):
            if self.active.pools:
                name = self.chance.choice(MIGS)["name"]
            if self.chance.random() < 0.5:
                calls.append((self.active.increase, name, self.chance.randint(1, 3)))
            else:
                instance = self.chance.choice(self.active.group(name).instances)
                self._named.add(instance.name)
                calls.append((self.active.delete, name, instance.id))
        outcomes = list(self.threads.map(lambda call: _outcome(*call), calls))
        self.counts.update(outcomes)
        if self.active.pools:
            self.switch()  # So that the other replica often has yet to see these changes.
        self.story += [f"    {call[1:]} {to}" for call, to in zip(calls, outcomes, strict=True)]

    def switch(self):
        self.replicas.reverse()

    def wait(self):
        for _ in range(self.chance.choice([1, 3])):
            self.active.clock.sleep(self.chance.choice([2, 12]))
            for each in self.replicas:
                each.provider.step()

    def restart(self):
        self.active.restart()

    def leave_configuration(self):
        self.active.reconfigure([])
        self.active.run(3, step=3)
        self.active.reconfigure(ENTRIES)

    def throttle(self):
        method = self.chance.choice(["createInstances", "resize", "deleteInstances"])
        self.cloud.add_fault(Fault("status", method, status=429, applied=True, times=1))


def _outcome(call, *arguments):
    with contextlib.suppress(ProviderError):
        call(*arguments)
        return "accepted"
    return "refused"


def replica_walk(steps):
    return sum((episode(seed) for seed in range(steps // EPISODE)), Counter())
