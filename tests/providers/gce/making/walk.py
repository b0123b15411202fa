"""A seeded random walk of pods, kills, faults and outside changes, on two replicas that make MIGs.

After every step the rules are checked against the emulator's own record. At the end the pods go,
and nothing that was made may be left.
"""

import contextlib
import random
from collections import Counter

from cloudprovider.errors import ProviderError
from providers.gce.emulator import Fault
from tests.providers.gce.scaling.walk import switches
from tests.support.fleets import as_reported
from tests.support.machines import TYPE, Site, choosing

EPISODE = 30
MOST = 5
TYPES = ["e2-standard-2", "e2-highcpu-2", "n2d-standard-2"]
CHANGES = ["instanceTemplates.insert", "instanceTemplates.delete", "insert", "delete"]
OTHERS = ["createInstances", "get", "aggregatedList", "listManagedInstances", "operations.get"]
LOOKALIKE = {"name": "migscaler-e2-standard-2-0badc0de", "disk_size_gb": 100}


def episode(seed):
    """Walk one episode, and return a count of what happened. A broken rule raises."""
    chance = random.Random(seed)
    random.seed(seed)  # The provider's names and jitter.
    behaviour = switches(chance) | {"page_size": 100}  # A zone has hundreds of machine types.
    settings = as_reported(behaviour, boot_time=10)
    machines = {"cpus": {"max": 2}, "idle": "30s"}
    with choosing(machines, limits={"max": MOST}, **settings) as site:
        site.cloud.add_mig(LOOKALIKE)
        walk = MakingWalk([site, Site(site.rig.replica())], chance)
        try:
            for _ in range(EPISODE):
                walk.step()
            walk.end()
        except AssertionError as error:
            error.add_note(f"seed {seed}, {settings}\n" + "\n".join(walk.story))
            raise
        return Counter(each.method for each in site.cloud.changes)


class MakingWalk:
    def __init__(self, replicas, chance):
        self.replicas, self.chance, self.cloud = replicas, chance, replicas[0].cloud
        self.story, self._seen, self._by_hand, self._named = [], 0, set(), set()

    @property
    def active(self):
        return self.replicas[0]

    def step(self):
        weights = {
            self.order: 5,
            self.loop: 8,
            self.empty: 3,
            self.fault: 3,
            self.cloud.clear_faults: 2,
            self.switch: 2,
            self.active.restart: 1.5,
            self.grow_by_hand: 2,
            self.new_template: 0.5,
        }
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        self.story.append(f"{self.active.rig.clock.monotonic():.1f} {action.__name__}")
        with contextlib.suppress(ProviderError):
            action()
        self._check()

    def order(self):
        self.active.wait(self.chance.randint(1, 2), 1.5, selects={TYPE: self.chance.choice(TYPES)})
        self.active.offers()
        self.active.take()
        self.active.rig.run(self.chance.choice([0, 2, 10]))

    def loop(self):
        for _ in range(self.chance.choice([1, 4])):
            self._note_failures()
            self.active.run(10)
            self.replicas[1].rig.provider.step()
            self._check()

    def empty(self):
        self.active.pods.clear()
        self._named.update(each.name for plan in self.active.plans for each in plan.instances)
        self.active.empty()

    def fault(self):
        pick = self.chance.choice
        method = pick([*CHANGES, *CHANGES, *OTHERS])
        kind = pick(["drop", "garbage", "status", *["operation_error"] * (method in CHANGES)])
        is_applied = kind != "operation_error" and pick([True, False])
        fault = Fault(kind, method, times=pick([1, 1, 20]), applied=is_applied)
        self.story.append(f"    {fault}")
        self.cloud.add_fault(fault)

    def switch(self):
        self.replicas.reverse()
        self.active.pods, self.replicas[1].pods = self.replicas[1].pods, {}

    def grow_by_hand(self):
        """Only a fresh read will show it."""
        deleted = {e.mig for e in self.cloud.changes if e.method == "delete"}
        deleted.add(LOOKALIKE["name"])
        if names := [each for each in self.active.made()[0] if each not in deleted]:
            name = self.chance.choice(names)
            self.cloud.resize(name, self.cloud.target_size(name) + 1)
            self._by_hand.update(each.name for each in self.cloud.members(name))
            self.cloud.add_fault(Fault("status", "aggregatedList", times=20))

    def new_template(self):
        self.cloud.update_mig("base", metadata={"token": str(self.chance.random())})

    def end(self):
        self.cloud.clear_faults()
        for _ in range(3):
            self.active.pods.clear()
            self.active.idle(400)
            with contextlib.suppress(ProviderError):
                self.empty()
        self.active.idle(1200)
        self._check()
        left = [LOOKALIKE["name"]]
        assert self.active.made()[0] == left, "a MIG was left behind"
        assert len(self.active.made()[1]) == 1, "a template was left behind"

    def _note_failures(self):
        instances = (each for plan in self.active.plans for each in plan.instances)
        self._named.update(each.name for each in instances if each.failure)

    def _check(self):
        changes, self._seen = self.cloud.changes[self._seen :], len(self.cloud.changes)
        for change in changes:
            if change.method.endswith("delete"):
                assert not change.mig.startswith(("base", LOOKALIKE["name"])), f"not ours: {change}"
                assert not change.size_before, f"deleted a MIG with members: {change}"
        if not self._by_hand:
            assert sum(map(self.cloud.target_size, self.cloud.migs())) <= MOST, "passed the max"
        for each in self.cloud.deletions:
            assert each.name in self._named or not each.had_vm, f"lost a VM: {each}"


def making_walk(steps, first_seed=0):
    return sum((episode(first_seed + n) for n in range(steps // EPISODE)), Counter())
