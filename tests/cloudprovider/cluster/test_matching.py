"""A VM is matched only to a Node that can be no other's."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.cluster.matching import Clues, match
from cloudprovider.model import Instance, InstanceState
from tests.support.nodes import node


def vm(name="ci-x7k2", zone="us-east1-b", **keys):
    return Instance(f"gce://acme/{zone}/{name}", name, InstanceState.RUNNING, **keys)


VM = vm()


def matched(instances, nodes):
    return {key: found.name for key, found in match(instances, nodes).nodes.items()}


@pytest.mark.parametrize(
    ("name", "provider_id"),
    [
        ("anything", "gce://acme/us-east1-b/ci-x7k2"),
        ("ci-x7k2", ""),
        ("ci-x7k2", "k3s://ci-x7k2"),
        ("ci-x7k2-1a2b3c4d", "k3s://ci-x7k2-1a2b3c4d"),
        ("ci-x7k2.c.acme.internal", "rke2://ci-x7k2.c.acme.internal"),
        ("ci-x7k2.us-east1-b.c.acme.internal-1a2b3c4d", "k3s://ci-x7k2"),
        ("ci-x7k2", "talos://gcp/10.0.0.7"),
        ("ci-x7k2", "gce://acme/us-east1/ci-x7k2"),
        ("ci-x7k2", "gce://123456/us-east1-b/ci-x7k2"),
    ],
)
def test_its_own_node(name, provider_id):
    assert matched([VM], [node(name, provider_id)]) == {VM.id: name}


@pytest.mark.parametrize(
    ("name", "provider_id"),
    [
        ("ci-x7k2", "gce://acme/us-east1-c/ci-x7k2"),
        ("ci-x7k2", "gce://other/us-east1-b/ci-x7k2"),
        ("ci-x7k2", "gce://acme/us-east1-b/db"),
        ("ci-x7k2", "aws:///us-east-1a/i-0abc"),
        ("ci-x7k2", "azure:///subscriptions/s/virtualMachines/ci-x7k2"),
        ("ci-x7k2", "k3s://db"),
        ("ci-x7k2", "gce://acme/us-east1-b/ci-x7k2/"),
        ("ci-x7k2.us-east1-c.c.acme.internal", ""),
        ("ci-x7k2.c.other.internal", "k3s://ci-x7k2.c.other.internal"),
    ],
)
def test_a_node_that_may_be_another_machines_is_no_match_but_protects_the_vm(name, provider_id):
    matches = match([VM], [node(name, provider_id)])
    assert (matches.nodes, list(matches.candidates)) == ({}, [VM.id])
    assert matched([VM], [node(name, provider_id), node("ci-x7k2-00000001", ready=False)]) == {
        VM.id: "ci-x7k2-00000001"
    }


@pytest.mark.parametrize(
    ("name", "is_candidate"),
    [("k8s-ci-x7k2", True), ("ci-x7k2-backup", True), ("ci-x7k22", False), ("x7k2", False)],
)
def test_a_name_within_a_longer_one_is_no_match_by_itself(name, is_candidate):
    matches = match([VM], [node(name, f"k3s://{name}")])
    assert (matches.nodes, bool(matches.candidates)) == ({}, is_candidate)


AT_ADDRESS = Clues({VM.id: ["10.0.0.7"]})
CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}


@pytest.mark.parametrize(
    ("name", "provider_id", "keys", "is_match"),
    [
        ("k8s-ci-x7k2", "k3s://k8s-ci-x7k2", {}, True),
        ("k8s-ci-x7k2", "k3s://k8s-ci-x7k2", {"ready": False}, True),
        ("k8s-ci-x7k2", "gce://acme/us-east1-b/k8s-ci-x7k2", {}, True),
        ("ip-10-0-0-7", "k3s://ip-10-0-0-7", {}, True),
        ("ip-10-0-0-7", "", {}, True),
        ("gone", "k3s://gone", {"ready": False}, False),
        ("server", "k3s://server", {"labels": CONTROL_PLANE}, False),
        ("db", "gce://other/us-east1-b/db", {}, False),
        ("ci-x7k2", "k3s://ci-x7k2", {"address": "192.168.0.7"}, False),
        ("ci-x7k2", "k3s://ci-x7k2", {"address": "100.101.0.7"}, True),
    ],
)
def test_by_address(name, provider_id, keys, is_match):
    own = node(name, provider_id, **{"address": "10.0.0.7", **keys})
    assert bool(match([VM], [own], AT_ADDRESS).nodes) is is_match


def test_an_address_tells_a_vms_node_from_its_namesake():
    nodes = [node("ci-x7k2", address="192.168.0.7"), node("ci-x7k2-0000000a", address="10.0.0.7")]
    matches = match([VM], nodes, AT_ADDRESS)
    assert (matches.nodes[VM.id].name, matches.rivals) == ("ci-x7k2-0000000a", {})


def test_an_address_on_another_network_is_no_match():
    ours = vm("web-1")
    nodes = [node("web-1", ours.id), node("static", "k3s://static", address="10.0.0.7")]
    clues = replace(AT_ADDRESS, networks={ours.id: "production", VM.id: "staging"})
    assert list(match([ours, VM], nodes, clues).nodes) == [ours.id]


def test_a_vm_that_has_not_booted_has_no_node_by_name():
    booting = replace(VM, state=InstanceState.CREATING)
    assert matched([booting], [node("ci-x7k2")]) == {}
    assert matched([booting], [node("ci-x7k2", VM.id)]) == {VM.id: "ci-x7k2"}


def test_readiness_does_not_choose_between_two_domains():
    assert matched([VM], [node("ci-x7k2", ready=False), node("ci-x7k2.example.com")]) == {}


def test_the_clouds_own_id_matches_whatever_pattern_is_configured():
    renamed = Instance("k3s://ci-x7k2", VM.name, VM.state, machine_id=VM.id)
    assert matched([renamed], [node("anything", VM.id)]) == {renamed.id: "anything"}


def test_a_name_that_fits_two_vms_matches_neither_until_an_id_settles_one():
    twin, by_name = vm(zone="us-east1-c"), node("ci-x7k2", "k3s://ci-x7k2")
    matches = match([VM, twin], [by_name])
    assert (matches.nodes, set(matches.candidates)) == ({}, {VM.id, twin.id})
    assert matched([VM, twin], [by_name, node("b", twin.id)]) == {VM.id: "ci-x7k2", twin.id: "b"}


@pytest.mark.parametrize(("ready", "expected"), [(True, {}), (False, {VM.id: "ci-x7k2-00000002"})])
def test_of_two_nodes_with_its_name_only_a_sole_ready_one_matches(ready, expected):
    nodes = [node("ci-x7k2-00000001", ready=ready), node("ci-x7k2-00000002")]
    assert matched([VM], nodes) == expected


NAMES = st.sampled_from(["a-1", "a-1-00000001", "b-1"])
ZONES = st.sampled_from(["us-east1-b", "us-east1-c"])
VMS = st.lists(st.builds(vm, NAMES, ZONES), unique=True)
IDS = st.just("") | NAMES.map("k3s://{}".format) | st.builds(vm, NAMES, ZONES).map(lambda v: v.id)
NODE_NAMES = st.tuples(NAMES, st.sampled_from(["", ".c.acme.internal", "-00000001"])).map("".join)
NODES = st.lists(st.builds(node, NODE_NAMES, IDS, ready=st.booleans()), unique_by=lambda n: n.name)


@given(VMS, NODES)
def test_no_node_serves_two_vms_and_order_does_not_matter(instances, nodes):
    found = matched(instances, nodes)
    assert len(set(found.values())) == len(found)
    assert found == matched(instances[::-1], nodes[::-1])
