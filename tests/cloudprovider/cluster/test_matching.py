"""A VM is matched only to a Node that can be no other's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.cluster.matching import match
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


@pytest.mark.parametrize("name", ["ci-x7k2-backup", "ci-x7k22"])
def test_a_node_of_another_name_is_not_even_a_candidate(name):
    assert match([VM], [node(name)]).candidates == {}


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
