"""What keeps the autoscaler from buying a second VM while the first one's node starts."""

import pytest

from providers.gce.emulator import NodeRegistrar
from providers.gce.model.names import ProviderIdFormat
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for, group_id, provider_id
from tests.support.programs import eventually
from tests.support.server import Client, Deployment, client_credentials

OLD = {"scaleDownUnneededTime": {"duration": 600 * 10**9}}
NEW = {"scaleDownUnneededDuration": {"seconds": 600}, "MaxNodeProvisionDuration": {"seconds": 900}}
GPU_LABEL = "cloud.google.com/gke-accelerator"
SHORT = {"scale_down_unneeded_time": "1m"}
SLOW = {"max_node_provision_time": "1h"}


class Caller:
    """One connection, which asks about one group as the autoscaler does."""

    def __init__(self, client, emulator, name):
        self.client, self.id, self.vms = client, group_id(name), emulator.members(name)

    def begin_loop(self):
        self.client.Refresh()
        self.target_size()

    def target_size(self):
        self.client.NodeGroupTargetSize(id=self.id)

    def for_node(self, index, name=None, labels=(("kubernetes.io/os", "linux"),)):
        vm = self.vms[index]
        node = {"providerID": provider_id(vm), "name": name or vm.name, "labels": dict(labels)}
        assert self.client.NodeGroupForNode(node=node).nodeGroup.id == self.id

    def for_unregistered(self, index):
        self.for_node(index, provider_id(self.vms[index]), ())

    def for_simulated(self, index):
        self.for_node(index, f"template-node-for-{self.id}-1234")

    def gets_options(self, times=1, defaults=NEW):
        replies = (
            self.client.NodeGroupGetOptions(id=self.id, defaults=defaults) for _ in range(times)
        )
        return [each.HasField("nodeGroupAutoscalingOptions") for each in replies]


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    migs = [
        *({"name": name, "size": 2} for name in ("short", "slow")),
        *({"name": name, "size": 2, "machine_type": "g2-standard-4"} for name in ("l4", "more")),
    ]
    entries = [
        {"mig": "short", "max": 9, "options": SHORT},
        {"mig": "slow", "max": 9, "options": SLOW},
        {"name_regex": ".*", "max": 9},
    ]
    with emulator_for(migs) as emulator:
        deployment = Deployment(tmp_path_factory.mktemp("server"), emulator, entries)
        with deployment.serving():
            yield deployment


def connect(deployment):
    return Client(deployment.address, client_credentials(deployment.tls))


@pytest.fixture
def caller(deployment):
    with connect(deployment) as client:
        yield lambda name: Caller(client, deployment.emulator, name)


def test_only_the_count_of_ready_nodes_goes_without_options(caller):
    slow, short = caller("slow"), caller("short")
    for _ in range(2):
        slow.client.Refresh()
        slow.for_node(0)
        slow.target_size()
        short.target_size()
        assert slow.gets_options(2) == [False, False]
        short.for_node(0)
        assert short.gets_options(2) == [False, False]
        slow.for_node(1)
        assert slow.gets_options(3) == [False, False, True]
        assert short.gets_options() == [True]


@pytest.mark.parametrize("defaults", [OLD, OLD | NEW | {"MaxNodeProvisionTime": {}}, None])
def test_releases_before_1_35_always_get_options(caller, defaults):
    short = caller("short")
    assert short.gets_options(1, defaults) == [True]
    short.begin_loop()
    short.for_node(0)
    assert short.gets_options(2, defaults) == [True, True]


@pytest.mark.parametrize(
    "next_step", [Caller.target_size, lambda slow: slow.for_unregistered(1)], ids=["size", "vm"]
)
def test_a_later_step_gets_options_even_if_the_count_asked_less_often(caller, next_step):
    slow = caller("slow")
    slow.begin_loop()
    slow.for_node(0)
    assert slow.gets_options() == [False]
    next_step(slow)
    assert slow.gets_options() == [True]


def test_simulated_nodes_are_not_counted(caller):
    slow = caller("slow")
    slow.begin_loop()
    slow.for_simulated(0)
    assert slow.gets_options() == [True]


def test_a_deletion_that_asks_early_in_a_loop_does_not_upset_the_count(caller):
    slow = caller("slow")
    slow.client.Refresh()
    slow.for_node(0)
    assert slow.gets_options() == [True]
    slow.target_size()
    assert slow.gets_options(3) == [False, False, True]


def test_nor_does_another_client(caller, deployment):
    slow = caller("slow")
    slow.begin_loop()
    slow.for_node(0)
    with connect(deployment) as client:
        other = Caller(client, deployment.emulator, "slow")
        other.begin_loop()
        assert other.gets_options() == [True]
    assert slow.gets_options(3) == [False, False, True]


def test_a_loop_that_began_on_another_connection_gets_the_cheaper_harm(caller):
    short, slow = caller("short"), caller("slow")
    assert (short.gets_options(), slow.gets_options()) == ([False], [True])
    slow.for_node(0)
    assert slow.gets_options(3) == [False, False, True]
    short.target_size()
    assert short.gets_options() == [True]


def test_a_gpu_node_without_the_label_is_warned_of_once_for_each_group(caller, deployment):
    l4, more = caller("l4"), caller("more")
    caller("short").for_node(0)
    l4.for_unregistered(0)
    l4.for_simulated(0)
    l4.for_node(0, labels={GPU_LABEL: "nvidia-l4"})
    for index in (0, 1, 0):
        more.for_node(index)
    l4.for_node(1)
    deployment.logged(f"node '{l4.vms[1].name}' of the GPU group {l4.id} lacks the label")
    warnings = [line for line in deployment.log.splitlines() if "lacks the label" in line]
    assert len(warnings) == 2
    for text in (more.vms[0].name, GPU_LABEL, "cluster.label_nodes", "gce.gpu_label"):
        assert text in warnings[0]


def test_the_view_tells_which_nodes_start_and_which_get_the_label(tmp_path):
    migs = [
        {"name": "short", "size": 1},
        {"name": "slow", "node": {"not_ready_time": 600}},
        {"name": "l4", "size": 1, "machine_type": "g2-standard-4", "node": {"gpu_label": False}},
    ]
    entries = [
        {"mig": "short", "max": 9, "options": SHORT},
        {"mig": "slow", "max": 9, "options": SLOW},
        {"mig": "l4", "max": 9},
    ]
    with (
        cluster(tmp_path) as api,
        emulator_for(migs) as emulator,
        NodeRegistrar(emulator, api.kubeconfig, ProviderIdFormat().pattern),
    ):
        view = {"kubeconfig": str(api.kubeconfig), "label_nodes": True}
        deployment = Deployment(tmp_path / "server", emulator, entries, cluster=view)
        with deployment.serving() as client:
            short, slow, l4 = (Caller(client, emulator, each["name"]) for each in migs)
            l4.for_node(0)
            eventually(lambda: short.gets_options() == [True])
            client.increase("slow", 1)
            eventually(lambda: slow.gets_options() == [False])
            emulator.update_mig("slow", queued=True)
            client.increase("slow", 1)
            assert slow.gets_options() == [True]
        assert "lacks the label" not in deployment.log
