"""A seeded random walk of a cluster whose Nodes are hard to tie to their VMs.

A stand-in for the autoscaler deletes what the real one would: each VM whose id no Node has, and
Nodes that it has drained. The rule is that no VM which has run a pod is deleted undrained.
"""

import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from types import SimpleNamespace

from cloudprovider.cluster.membership import Membership
from cloudprovider.cluster.proof import Request
from cloudprovider.errors import ProviderError
from cloudprovider.kubernetes.census import Census, CensusTaker
from cloudprovider.rpc import codec, messages
from cloudprovider.rpc.front.reads import Reads, Table
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from providers.gce.emulator import nodes as kubelet
from tests.support.nodes import node
from tests.support.rig import InlineWorkers, rigged

EPISODE = 80
GCE_IDS = "gce://{project}/{zone}/{name}"
K3S = {"cloud_controller": "k3s"}
WAYS_TO_JOIN = [
    {},
    {"with_node_id": True},
    {"provider_id": ""},
    {"name": "ip-{address}"},
    {"name": "ip-{address}", "provider_id": ""},
    {"name": "ip-{address}", "provider_id": "gce://{project}/{zone}/{node}"},
    {"name": "k8s-{name}", **K3S},
    {"name": "k8s-{name}", "with_node_id": True, **K3S},
    {"name": "ip-{address}", **K3S},
    {"with_node_id": True, **K3S},
]
CONNECTION = SimpleNamespace(peer=lambda: "the autoscaler")
STALE_AFTER = 90


@dataclass
class Node:
    name: str
    provider_id: str
    address: str
    annotations: dict
    created: datetime
    vm: tuple | None = None
    """The name and the id of its VM."""
    is_ready: bool = True
    changed: datetime | None = None

    def viewed(self):
        keys = {"ready": self.is_ready, "address": self.address, "created": self.created}
        return replace(node(self.name, self.provider_id, **keys), changed=self.changed)


def episode(seed):
    """Walk one episode, and return a count of what happened. A broken rule raises."""
    chance = random.Random(seed)
    random.seed(seed)  # The provider's names and jitter.
    migs = [
        {"name": "a", "size": 2, "node": chance.choice(WAYS_TO_JOIN)},
        {"name": "b", "node": chance.choice(WAYS_TO_JOIN), "update_type": "PROACTIVE"},
        {"name": "broken", "node": {"joins": False}},
        {"name": "staging", "size": 2, "node": {"joins": False}},
    ]
    denied = ["compute.instances.get"] if chance.random() < 0.3 else []
    has_view = chance.random() < 0.6
    entries = [{"name_regex": ".*", "max": 5}]
    gce = {"quotas": False, "reservations": False}
    with rigged(migs, entries, gce=gce, boot_time=20, denied_permissions=denied) as rig:
        walk = Walk(rig, chance, has_view, not denied)
        try:
            for _ in range(EPISODE):
                walk.step()
        except AssertionError as error:
            error.add_note(
                f"seed {seed}, {migs}, {denied}, view {has_view}\n" + "\n".join(walk.story)
            )
            raise
        return walk.counts


class Walk:
    def __init__(self, rig, chance, has_view, reads_addresses):
        self.rig, self.cloud, self.clock, self.chance = rig, rig.emulator, rig.clock, chance
        self.counts, self.story = Counter(), []
        self._has_view, self._reads_addresses = has_view, reads_addresses
        control_id = chance.choice(["k3s://control", "gce://demo/us-central1-a/control"])
        control = Node("control", control_id, "10.0.0.1", {}, self.clock.now())
        self._nodes = {control.name: control}
        self._registered = set()
        self._away = []
        """Nodes that someone has deleted, each with when its kubelet registers it again."""
        self._busy = set()
        """The VMs that have run a pod since they were last drained."""
        self._view, self._frozen_at, self._stored = {}, None, {}
        self._deletions_seen = 0
        self.restart()

    def step(self):
        weights = {
            self.loop: 8,
            self.wait: 5,
            self.increase: 3,
            self.scale_down: 3,
            self.recreate: 2,
            self.remove_node: 1.5,
            self.add_namesake: 0.5,
            self.grow_staging: 0.5,
            self.freeze_or_thaw: 1,
            self.restart: 0.7,
        }
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        self.story.append(f"{self.clock.monotonic():.0f} {action.__name__}")
        action()

    # The autoscaler.

    def loop(self):
        """Returns the groups as they were listed, and the group of each Node that has one."""
        self._observe()
        self._read("Refresh", pb.RefreshRequest())
        groups = pb.NodeGroupsResponse.FromString(self._read("NodeGroups", pb.NodeGroupsRequest()))
        owners = {
            each.name: group_id
            for each in self._nodes.values()
            if (group_id := self._group_for(each.name, each.provider_id, each.annotations))
        }
        registered = {each.provider_id for each in self._nodes.values()}
        for group in groups.nodeGroups:
            reply = self._read("NodeGroupNodes", pb.NodeGroupNodesRequest(id=group.id))
            unregistered = [
                each.id
                for each in pb.NodeGroupNodesResponse.FromString(reply).instances
                if each.id not in registered
                and each.status.instanceState == pb.InstanceStatus.instanceRunning
                and self._group_for(each.id, each.id)
            ]
            if unregistered:
                requests = [(each, Request(each, True, True)) for each in unregistered]
                self._delete(group.id, requests, "unregistered")
        return groups.nodeGroups, owners

    def increase(self):
        group = self.chance.choice(self.loop()[0])
        self._send_news()
        try:
            self.membership.admit_resize(self.rig.fleet.get(group.id))
            self.rig.increase(group.id.rpartition("/")[2], self.chance.randint(1, 2))
        except ProviderError as error:
            self.story.append(f"    {error}")
        self._observe()

    def scale_down(self):
        """A drain takes a while, in which a VM may be made again, or the server restart."""
        if not (owners := self.loop()[1]):
            return
        dead = [name for name in owners if not self._nodes[name].is_ready]
        victim = self._nodes[self.chance.choice(dead or sorted(owners))]
        self.story.append(f"    {victim}")
        if self.chance.random() < 0.3:
            self.chance.choice([self.restart, self.recreate])()
            if self.chance.random() < 0.7:
                self.loop()
        # A new VM that takes the Node over finds it tainted, and so gets no pods either.
        self._busy.discard(self._nodes[victim.name].vm)
        request = Request(victim.name, is_from_autoscaler=True)
        self._delete(owners[victim.name], [(victim.provider_id, request)], "drained")

    # The world.

    def wait(self):
        for _ in range(self.chance.choice([1, 1, 3, 14])):
            self._pass(50)
            self.loop()

    def recreate(self):
        name = self.chance.choice(["a", "b"])
        if running := [each for each in self.cloud.members(name) if each.running]:
            self.cloud.recreate_member(name, self.chance.choice(running).name)
            self._pass(5)
            self._pass(40)
            self.loop()

    def remove_node(self):
        self.loop()  # A Node that no server has seen cannot be missed.
        victim = self.chance.choice(list(self._nodes.values()))
        if victim.vm:
            del self._nodes[victim.name]
            self._away.append((victim, self.clock.monotonic() + self.chance.choice([30, 400])))

    def add_namesake(self):
        """Without addresses, a name is all there is to go by, as docs/deleting-vms.md says."""
        name = self.chance.choice(self.cloud.vms()).name
        if self._reads_addresses and name not in self._nodes:
            self._nodes[name] = Node(name, f"k3s://{name}", "192.168.0.7", {}, self.clock.now())
            self._nodes[name].annotations = {"k3s.io/internal-ip": "192.168.0.7"}

    def grow_staging(self):
        self.cloud.resize("staging", min(self.cloud.target_size("staging") + 1, 4))

    def freeze_or_thaw(self):
        self._frozen_at = self.clock.monotonic() if self._frozen_at is None else None

    def restart(self):
        """A new server cannot know of a VM's second Node while that is away: a stated limit."""
        present = {each.vm[0] for each in self._nodes.values() if each.vm}
        if any(each.vm[0] in present for each, _ in self._away):
            return
        self.rig.restart()
        self.membership = Membership(self.rig.fleet, self.rig.provider, self.clock, InlineWorkers())
        self._table, self._census = Table(), CensusTaker()
        start = messages.Start("", None, "", ())
        self._reads = Reads(start, self._table, self._census, self._receive).handlers()
        self._table.ready, self._frozen_at = True, None
        self._observe()

    def _pass(self, seconds):
        self.rig.run(seconds, step=seconds)
        self._observe()

    def _observe(self):
        """The kubelets act, each Node gets a pod, and the view follows unless it is frozen."""
        vms = {(vm.name, vm.id): vm for vm in self.cloud.vms() if vm.running}
        self._busy = self._busy.intersection(vms) | {k for k in vms if k[0].startswith("staging")}
        for each in self._nodes.values():
            if each.is_ready and each.vm and each.vm not in vms:
                each.is_ready, each.changed = False, self.clock.now()
        for each, back_at in self._away[:]:
            if back_at <= self.clock.monotonic():
                self._away.remove((each, back_at))
                self._registered.discard(each.vm)
        for key, vm in vms.items():
            if vm.node.joins and key not in self._registered:
                self._registered.add(key)
                state, name = kubelet.state(vm, GCE_IDS), kubelet.name(vm)
                # A kubelet takes over a Node of its name, unless a controller has just removed it.
                old, now = self._nodes.get(name), self.clock.now()
                # That it then has another VM's id shows only in the addresses: a stated limit.
                is_viewed = self._has_view and self._frozen_at is None
                is_shown = self._reads_addresses and (is_viewed or state.annotations)
                if old and old.provider_id != state.provider_id:
                    old = old if is_shown and self.chance.random() < 0.7 else None
                node_id, created = (old.provider_id, old.created) if old else ("", now)
                fields = (
                    node_id or state.provider_id,
                    state.address,
                    state.annotations,
                    created,
                    key,
                )
                self._nodes[name] = Node(name, *fields, changed=now)
        self._busy |= {each.vm for each in self._nodes.values() if each.is_ready and each.vm}
        if self._has_view:
            if self._frozen_at is None:
                self._view = {name: each.viewed() for name, each in self._nodes.items()}
            age = self.clock.monotonic() - (self._frozen_at or self.clock.monotonic())
            self.membership.see_view(self._view, self._stored, is_fresh=age < STALE_AFTER)
            self._stored = self.membership.update().purchases

    # The server's edge.

    def _receive(self, message):
        if isinstance(message, Census):
            self.membership.see_calls(message)

    def _send_news(self):
        self._receive(self._census.news())

    def _read(self, method, request):
        if method == "NodeGroups":
            for plan in self.rig.controller.current().groups.values():
                self._table.put(codec.encode_group(plan))
        return self._reads[method](request.SerializeToString(), CONNECTION)

    def _group_for(self, name, provider_id, annotations=None):
        asked = {"name": name, "providerID": provider_id, "annotations": annotations}
        reply = self._read("NodeGroupForNode", pb.NodeGroupForNodeRequest(node=asked))
        return pb.NodeGroupForNodeResponse.FromString(reply).nodeGroup.id

    def _delete(self, group_id, requests, kind):
        self._send_news()
        requests = [(self.membership.instance_id(group_id, key), each) for key, each in requests]
        try:
            self.membership.admit_deletion(group_id, requests)
            self.rig.delete(group_id.rpartition("/")[2], *(key for key, _ in requests))
        except ProviderError as error:
            self.counts[f"{kind} refused"] += 1
            self.story.append(f"    {error}")
        deletions = self.cloud.deletions[self._deletions_seen :]
        self._deletions_seen += len(deletions)
        for each in deletions:
            self.counts[f"{kind} deleted"] += 1
            self.story.append(f"    deleted {each.name}, as {kind}")
            is_busy = any(name == each.name for name, _ in self._busy)
            assert not is_busy, f"{each.name} ran a pod, and was deleted undrained as {kind}"


def cluster_walk(steps, first_seed=0):
    return sum((episode(first_seed + n) for n in range(steps // EPISODE)), Counter())
