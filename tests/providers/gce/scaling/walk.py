"""A seeded random walk of calls, outside changes, faults and restarts.

After every step the rules are checked against the emulator's own record. Each episode draws its
own setting of the emulator's behaviour switches.
"""

import random
from collections import Counter

from cloudprovider.errors import ProviderError
from cloudprovider.model import InstanceState
from providers.gce.emulator import Behaviour, Fault
from providers.gce.emulator.behaviour import Hazards
from providers.gce.groups.refresher import RESYNC
from tests.support.fleets import as_reported, provider_id
from tests.support.plans import heard
from tests.support.rig import rigged

EPISODE = 100
SECRET = "PRIVATE-KEY-9f3a"
LIMITS = {"named": (2, 6), "resized": (1, 5), "spread": (1, 5), "even": (0, 6)}
MIGS = [
    {"name": "named", "size": 3, "stopped": 1},
    {"name": "resized", "size": 2, "update_type": "PROACTIVE", "paginated": True},
    {
        "name": "spread",
        "size": 2,
        "region": "us-central1",
        "redistribution": "NONE",
        "target_shape": "BALANCED",
    },
    {"name": "even", "size": 3, "region": "us-central1"},
]
CHANGES = ["createInstances", "resize", "deleteInstances"]
READS = [
    "get",
    "aggregatedList",
    "listManagedInstances",
    "operations.get",
    "instanceTemplates.get",
    None,
]


def episode(seed):
    """Walk one episode, and return a count of what happened. A broken rule raises."""
    chance = random.Random(seed)
    random.seed(seed)  # The provider's names and jitter.
    settings = as_reported(
        switches(chance),
        operation_time=chance.choice([0, 1, 20]),
        boot_time=chance.choice([0, 8]),
        delete_time=chance.choice([0, 6]),
    )
    migs = [{**mig, "metadata": {"kube-env": f"KEY: [{SECRET}"}} for mig in MIGS]
    entries = [{"mig": name, "min": low, "max": high} for name, (low, high) in LIMITS.items()]
    with rigged(migs, entries, **settings) as rig:
        walk = Walk(rig, chance, settings)
        try:
            for _ in range(EPISODE - 1):
                walk.step()
            walk.settle()
        except AssertionError as error:
            error.add_note(f"seed {seed}, {settings}\n" + "\n".join(walk.story))
            raise
        return walk.counts


def switches(chance):
    chosen = {"page_size": chance.choice([None, 2])}
    for name, field in Behaviour.model_fields.items():
        if name in Hazards.model_fields:
            continue
        if field.annotation is bool:
            chosen[name] = chance.random() < 0.5
        elif isinstance(field.default, str):
            chosen[name] = chance.choice(field.annotation.__args__)
    return chosen


class Walk:
    def __init__(self, rig, chance, settings):
        self.rig, self.cloud, self.chance = rig, rig.emulator, chance
        self.counts, self.story = Counter(), []
        switches = settings["behaviour"]
        shows_at_once = switches["visibility"] == "accepted" and not switches["members_lag"]
        self._blind_time = 0 if shows_at_once else settings["operation_time"] + 5
        self._can_skip = not switches["url_before_vm"] and not switches["delete_without_url"]
        self._named = set()
        self._changes_seen = self._deletions_seen = self._sent = 0
        self._last_change = float("-inf")
        self._is_calm = True  # No fault or outside change since everything last agreed.
        self._needs_sweep = False
        self._listed = set(rig.names())

    def step(self):
        weights = {
            self.increase: 5,
            self.delete: 6,
            self.decrease: 2,
            self.wait: 6,
            self.fault: 3,
            self.heal: 2,
            self.meddle: 1.5,
            self.restart: 0.5,
            self.settle: 0.7,
        }
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        self.counts[action.__name__] += 1
        self.story.append(f"{self.rig.clock.monotonic():.1f} {action.__name__}")
        action()
        self._check_record()
        assert self._listed <= set(self.rig.names()), "a group was dropped"
        self._listed = set(self.rig.names())
        for group in map(heard, self.rig.controller.current().groups.values()):
            assert group.min_size <= group.max_size
            assert SECRET not in repr(group)
            if self._is_calm and not self._can_skip:
                assert group.target_size == self.cloud.target_size(group.name), "a read is behind"

    def increase(self):
        if name := self._pick():
            count = self.chance.randint(1, 3)
            before = self.cloud.target_size(name)
            accepted = self._call(self.rig.increase, name, count)
            self._check_record(may_grow=True)
            assert self.cloud.target_size(name) - before in (0, count), "applied twice"
            if accepted and not self.rig.failures(name) and self._is_calm:
                assert self.cloud.target_size(name) == before + count

    def delete(self):
        if (name := self._pick()) and (instances := self.rig.group(name).instances):
            victims = self.chance.sample(instances, min(len(instances), self.chance.randint(1, 2)))
            self._named.update(each.name for each in victims)
            if self._call(self.rig.delete, name, *(each.id for each in victims)):
                staying = {
                    e.id
                    for e in self.rig.group(name).instances
                    if e.state is not InstanceState.DELETING
                }
                assert staying.isdisjoint(each.id for each in victims), "a deletion does not show"

    def decrease(self):
        if name := self._pick():
            self._call(self.rig.decrease, name, self.chance.randint(1, 2))

    def wait(self):
        self.rig.run(*self.chance.choice([(1, 1), (5, 2.5), (24, 8)]))

    def fault(self):
        self._is_calm = False
        pick = self.chance.choice
        times = pick([1, 1, 2, 20])
        if self.chance.random() < 0.1:
            self.cloud.set_unreachable([pick(["us-central1-a", "us-central1"])])
            return
        fault = pick(
            [
                Fault(
                    pick(["drop", "truncate", "garbage", "empty", "status"]),
                    pick(CHANGES),
                    times=times,
                    applied=pick([True, True, False]),
                ),
                Fault(
                    pick(["drop", "truncate", "garbage", "empty", "status"]),
                    pick(CHANGES),
                    times=1,
                    applied=True,
                ),
                Fault(pick(["drop", "truncate", "garbage", "status"]), pick(READS), times=times),
                Fault(
                    "status",
                    pick(CHANGES + READS),
                    times=times,
                    status=403,
                    reason=pick(["rateLimitExceeded", "forbidden"]),
                ),
                Fault("operation_error", pick(CHANGES), times=times),
                Fault("skip", "deleteInstances", times=times),
            ]
        )
        self.story.append(f"    {fault}")
        self.cloud.add_fault(fault)

    def heal(self):
        self.cloud.clear_faults()
        self.cloud.set_unreachable([])

    def meddle(self):
        name = self.chance.choice(list(LIMITS))
        if self.chance.random() < 0.5:
            error = self.chance.choice([None, "ZONE_RESOURCE_POOL_EXHAUSTED"])
            self.story.append(f"    {name} {error}")
            self.cloud.update_mig(name, creation_error=error)
            return
        self._is_calm = False
        self._let_changes_show()
        known = self.rig.size(name) if name in self._listed else None
        self.cloud.resize(name, size := self.chance.randint(0, 7))
        self.story.append(f"    {name} {size}")
        self._needs_sweep |= size == known  # It may have undone another, and left no trace.
        self._deletions_seen = len(self.cloud.deletions)

    def restart(self):
        self._is_calm = False
        self._let_changes_show()
        self._listed = set()
        self.rig.restart()

    def settle(self):
        """Left in peace, the provider comes to agree with Compute Engine on everything."""
        self.heal()
        for _ in range(20):
            self.rig.run(30, step=15)
            self._check_record()
            groups = self.rig.provider.status().groups
            if all(c.grows and c.failure for group in groups for c in group.ledger.changes):
                break
        if self._needs_sweep:
            self.rig.run(RESYNC, step=RESYNC)
            self._needs_sweep = False
        self.rig.run(30, step=15)
        for name in LIMITS:
            members = [each for each in self.cloud.members(name) if not each.standby]
            real = {each.name for each in members}
            invented = [each for each in self.rig.group(name).instances if each.name not in real]
            assert all(each.failure for each in invented), "an instance that does not exist"
            if invented:
                self.rig.delete(name, *(each.id for each in invented))
            assert self.rig.size(name) == self.cloud.target_size(name), f"{name}'s size is wrong"
            running = {provider_id(each) for each in members if each.running}
            assert set(self.rig.ids(name)) == running, f"{name}'s members are wrong"
        self._is_calm = True

    def _pick(self):
        return self.chance.choice(self.rig.names() or [None])

    def _call(self, change, name, *arguments):
        began, outcome = self.rig.clock.monotonic(), "accepted"
        try:
            change(name, *arguments)
        except ProviderError as error:
            assert SECRET not in str(error)  # noqa: PT017
            outcome = error.code
            self.story.append(f"    {error}")
        self.story.append(f"    {name} {arguments} {outcome}")
        self.counts[outcome] += 1
        assert self.rig.clock.monotonic() - began <= 4.5, "the deadline was missed"
        return outcome == "accepted"

    def _let_changes_show(self):
        """What no read can show, no client can respect: docs/reliability.md states this limit."""
        self.rig.clock.sleep(
            max(self._last_change + self._blind_time - self.rig.clock.monotonic(), 0)
        )

    def _check_record(self, may_grow=False):
        # A change that is going to fail hides later ones meanwhile, just as one that will work.
        if (sent := sum(self.cloud.calls[method] for method in CHANGES)) != self._sent:
            self._sent, self._last_change = sent, self.rig.clock.monotonic()
        changes = self.cloud.changes[self._changes_seen :]
        self._changes_seen += len(changes)
        growths = [each for each in changes if each.method != "deleteInstances"]
        assert len(growths) <= may_grow, f"applied twice: {growths}"
        for change in changes:
            self.counts["applied"] += 1
            low, high = LIMITS[change.mig]
            if change in growths:
                assert change.size_before < change.size_after <= high, f"passed max: {change}"
            elif change.running_after < change.running_before:
                assert change.running_after >= low, f"went below min: {change}"
        deletions = self.cloud.deletions[self._deletions_seen :]
        self._deletions_seen += len(deletions)
        for each in deletions:
            is_asked_for = each.name in self._named or not each.had_vm
            assert each.cause == "named", f"lost a VM: {each}"
            assert is_asked_for, f"lost a VM: {each}"


def walk(steps, first_seed=0):
    return sum((episode(first_seed + n) for n in range(steps // EPISODE)), Counter())
