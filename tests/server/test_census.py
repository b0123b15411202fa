"""Without a view of the cluster, the server goes by what the autoscaler's calls show."""

import grpc
import pytest

from tests.support.fleets import emulator_for, group_id, provider_id
from tests.support.programs import eventually
from tests.support.server import Client, Deployment, client_credentials, migscaler, refused


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    migs = [{"name": name, "size": 1} for name in ("renamed", "twins", "staging", "early")]
    with emulator_for(migs) as emulator:
        directory = tmp_path_factory.mktemp("server")
        deployment = Deployment(directory, emulator, [{"name_regex": ".*", "max": 9}])
        with deployment.serving() as deployment.client:
            # Before any loop, which the other tests are about to begin.
            deployment.early_deletion = delete_as_autoscaler(deployment, "early")
            yield deployment


def delete_as_autoscaler(deployment, name):
    (vm,) = deployment.emulator.members(name)
    with Client(deployment.address, None) as client:
        client.channel.close()
        agent = [("grpc.primary_user_agent", "grpc-go/1.80.0")]
        credentials = client_credentials(deployment.tls)
        client.channel = grpc.secure_channel(deployment.address, credentials, agent)
        try:
            nodes = [{"providerID": provider_id(vm), "name": vm.name}]
            client.NodeGroupDeleteNodes(id=group_id(name), nodes=nodes)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def loop(client, *nodes):
    """Returns the name of each node's group."""
    client.Refresh()
    return [client.NodeGroupForNode(node=each).nodeGroup.id.rpartition("/")[2] for each in nodes]


def unregistered(vm):
    return {"providerID": provider_id(vm), "name": provider_id(vm)}


def test_the_autoscaler_deletes_nothing_until_one_of_its_loops_has_shown_the_nodes(deployment):
    assert deployment.early_deletion == "UNAVAILABLE"
    (vm,) = deployment.emulator.members("early")
    for _ in range(2):
        loop(deployment.client, {"providerID": provider_id(vm), "name": vm.name})
    assert delete_as_autoscaler(deployment, "early") == "OK"


def test_a_renamed_node_is_matched_by_the_address_in_its_annotations(deployment):
    client, (vm,) = deployment.client, [e for e in deployment.emulator.vms() if "renamed" in e.name]
    node = {"providerID": "k3s://x", "name": "x", "annotations": {"k3s.io/internal-ip": vm.address}}
    assert loop(client, node, unregistered(vm)) == ["", "renamed"]
    with refused("FAILED_PRECONDITION"):
        client.NodeGroupDeleteNodes(id=group_id("renamed"), nodes=[unregistered(vm)])
    eventually(lambda: loop(client, node) == ["renamed"])
    assert [each.id for each in client.instances("renamed")] == ["k3s://x"]


def test_a_vm_with_two_nodes_is_out_of_the_autoscalers_reach_until_one_has_gone(deployment):
    client, (vm,) = deployment.client, deployment.emulator.members("twins")
    old, new = ({"providerID": provider_id(vm), "name": f"{vm.name}-{n:08}"} for n in (1, 2))
    loop(client, old)
    loop(client, old, new)
    with refused("FAILED_PRECONDITION", f"also has the node {new['name']}"):
        client.NodeGroupDeleteNodes(id=group_id("twins"), nodes=[old])
    assert loop(client, old, new) == ["", ""]
    assert (client.size("twins"), client.groups()["twins"].maxSize) == (0, 8)
    deployment.logged("have several nodes")

    eventually(lambda: loop(client, new) == ["twins"])
    client.NodeGroupDeleteNodes(id=group_id("twins"), nodes=[new])
    assert deployment.emulator.target_size("twins") == 0


def test_another_clusters_group_does_not_grow_even_in_the_first_loop(deployment):
    client, (vm,) = deployment.client, deployment.emulator.members("staging")
    loop(client, unregistered(vm))
    with refused("FAILED_PRECONDITION", "is left alone"):
        client.increase("staging", 1)
    deployment.logged("staging: is left alone: it has 1 running VM")
    result = migscaler("check", "--config", deployment.file)
    assert (result.returncode, "staging: is left alone" in result.stdout) == (1, True)
