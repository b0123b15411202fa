"""One group, `web`, with the real provider on a clock that the test moves."""

from dataclasses import replace

from cloudprovider.cluster.membership import Membership
from cloudprovider.cluster.proof import Request
from cloudprovider.errors import ProviderError
from cloudprovider.kubernetes.census import CensusTaker
from cloudprovider.rpc import codec
from tests.support.fleets import group_id, provider_id
from tests.support.nodes import node
from tests.support.rig import InlineWorkers

UNREGISTERED = Request("any", is_unregistered=True)


class Site:
    """The view shows `nodes`, or without one the autoscaler's calls do."""

    def __init__(self, rig, has_view):
        self._has_view = has_view
        self.rig, self.cloud, self.nodes, self.is_fresh = rig, rig.emulator, {}, True
        self.restart()

    def restart(self):
        self.rig.restart()
        self._census = CensusTaker()
        self.membership = Membership(
            self.rig.fleet, self.rig.provider, self.rig.clock, InlineWorkers()
        )

    def register(self, name, node_id="", **keys):
        self.nodes[name] = node(name, node_id, created=self.rig.clock.now(), **keys)

    def set_ready(self, name, is_ready):
        now = self.rig.clock.now()
        self.nodes[name] = replace(self.nodes[name], is_ready=is_ready, changed=now)

    def join(self, vm):
        self.register(vm.name, provider_id(vm))

    def buy(self):
        self.wait(10)
        self.rig.increase("web", 1)
        self.wait(10)
        return self.cloud.members("web")[-1]

    def wait(self, seconds):
        for step in [0, *[min(seconds, 30)] * int(max(seconds // 30, 1))]:
            self.rig.run(step, step=step)
            if self._has_view:
                self.membership.see_view(dict(self.nodes), {}, is_fresh=self.is_fresh)
            else:
                self._loop()
            self.roster = self.membership.update()

    def admit(self, *vms, request=UNREGISTERED):
        self.membership.admit_deletion(group_id("web"), [(provider_id(e), request) for e in vms])

    def objection(self, *vms, request=UNREGISTERED):
        try:
            self.admit(*vms, request=request)
        except ProviderError as error:
            return str(error)
        return ""

    def reported(self):
        """The size and the limits that the autoscaler hears."""
        replies = codec.encode_group(self.rig.plan("web"))
        return replies.min_size, replies.size, replies.max_size

    def address(self, vm):
        return next(each.address for each in self.cloud.vms() if each.name == vm.name)

    def _loop(self):
        for each in self.nodes.values():
            self._census.node("autoscaler", each.name, each.provider_id, each.addresses, False)
        registered = {each.provider_id for each in self.nodes.values()}
        for each in set(self.rig.ids("web")) - registered:
            self._census.unregistered("autoscaler", each)
        if census := self._census.begin_loop("autoscaler"):
            self.membership.see_calls(census)
