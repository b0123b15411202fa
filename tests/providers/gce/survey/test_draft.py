"""Which MIGs a draft takes, and how it names them. Reading them is tested with the command."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudprovider.cluster.outline import Outline
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.selection import SearchScope, Selector
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Affiliation, InstanceTemplate, Member, Mig
from providers.gce.survey import membership, proposal
from providers.gce.survey.reading import Found
from tests.support.nodes import node

ROLE = {"node-role.kubernetes.io/control-plane": ""}
K8S = {"kube-env": "X: y"}


def mig(name, place="a", *, vms=0, template="", spot=False, metadata=None, project="p", **clues):
    """`place` is a zone's letter, or a whole location."""
    zone = place if place[1:] else f"us-east1-{place}"
    members = [Member(f"{name}-{n}", zone, status="RUNNING") for n in range(vms)]
    ref = MigRef(project, zone, name)
    return Found(
        Mig(ref, (zone,), name, vms, template=template or str(ref)),
        tuple(clues.pop("members", members)),
        InstanceTemplate("t", "e2-small", spot=spot, metadata=metadata or {}),
        Affiliation(**clues),
    )


def nodes_of(found, spell="gce://{0.project}/{0.location}/{1}", **options):
    return [node(m.name, spell.format(found.mig.ref, m.name), **options) for m in found.members]


def workers(migs, nodes):
    return membership.workers(migs, Outline(nodes))


def draft(migs, nodes):
    chosen, notes = workers(migs, nodes)
    return proposal.propose(chosen, [each.mig.ref for each in migs], notes)


WEB = mig("web-a", vms=1, template="web", boot_digest="agent", clusters={"ours"})
BRAIN = mig("brain-a", vms=1, template="brain", boot_digest="server")
THEIRS = mig("shop-a", vms=1, template="shop", boot_digest="shop", clusters={"theirs"})
FAILING = Member("web-b-0", action="CREATING", errors=(("ZONE_RESOURCE_POOL_EXHAUSTED", ""),))


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (mig("web-b", "b"), None),
        (mig("web-spot-us-east1-b", "b"), None),
        (mig("web-b", "b", members=[FAILING]), None),
        (mig("anything", "europe-west1-b", template="web"), None),
        (mig("big", boot_digest="agent"), None),
        (mig("gpu", clusters={"ours"}, metadata=K8S), None),
        (mig("runner", clusters={"ours"}), "no sign"),
        (mig("gpu", clusters={"ours", "theirs"}, metadata=K8S), "no sign"),
        (mig("gpu", clusters={"ours"}, metadata=K8S, network="staging"), "another cluster"),
        (mig("web-b", "b", clusters={"theirs"}), "another cluster"),
        (mig("web-b", "b", template="shop"), "no sign"),
        (mig("web-b", "b", network="staging"), "no sign"),
        (mig("web-b", "b", project="staging"), "no sign"),
        (mig("web-b", "europe-west1-b"), "no sign"),
        (mig("web-b", "c"), "no sign"),
        (mig("web-staging-b", "b"), "no sign"),
        (mig("shop-b", "b", template="web"), "no sign"),
        (mig("web-b", "b", vms=1, template="web"), "not this cluster's Nodes"),
        (mig("brain-b", "b", template="web"), "control plane's"),
        (mig("web-b", "b", boot_digest="server"), "control plane's"),
        (mig("b-master-us-east1-b", "b", template="web"), "control plane's"),
        (mig("x", clusters={"ours"}, metadata=K8S, is_control_plane=True), "control plane's"),
        (mig("web-b", "b", template="web", is_control_plane=True), None),
    ],
)
def test_a_mig_with_no_node_needs_evidence_that_points_only_to_the_workers(other, why):
    nodes = nodes_of(WEB) + nodes_of(BRAIN, labels=ROLE)
    chosen, notes = workers([WEB, BRAIN, THEIRS, other], nodes)
    assert {each.found for each in chosen} == ({WEB} if why else {WEB, other})
    place = f"{other.mig.ref.name} ({other.mig.ref.location})"
    assert [why in note for note in notes if place in note] == ([True] if why else [])


@pytest.mark.parametrize(
    ("neighbour", "is_taken"),
    [
        (THEIRS, True),
        (mig("shop", network="staging"), False),
        (mig("shop", vms=1, clusters={"10.0.0.2:6443"}), False),
    ],
)
def test_with_no_node_in_a_mig_an_address_counts_only_if_it_cannot_be_anothers(neighbour, is_taken):
    first = mig("first", clusters={"10.0.0.2:6443"}, metadata=K8S)
    cluster = Outline([node("brain", labels=ROLE)], {"10.0.0.2:6443"})
    assert len(membership.workers([first, neighbour], cluster)[0]) == is_taken


def test_another_clusters_vm_with_our_control_planes_name_is_no_evidence():
    namesake = mig("brain-a", "b", vms=1, clusters={"theirs"})
    idle = mig("gpu", clusters={"theirs"}, metadata=K8S)
    assert workers([namesake, idle], nodes_of(BRAIN, labels=ROLE))[0] == []


def test_one_node_of_the_control_plane_rules_its_mig_out():
    mixed = mig("all", vms=2)
    first, second = (
        nodes_of(mixed)[0],
        nodes_of(mixed, taints=[f"{next(iter(ROLE))}:NoSchedule"])[1],
    )
    assert workers([mixed], [first, second])[0] == []


def test_a_name_tells_the_control_plane_only_where_no_node_has_a_role():
    masters = mig("jenkins-masters", vms=1)
    assert workers([masters], nodes_of(masters))[0] == []
    assert len(workers([masters, BRAIN], nodes_of(masters) + nodes_of(BRAIN, labels=ROLE))[0]) == 1


def test_a_node_that_two_vms_could_be_is_neithers():
    twins = [mig("web", "a", vms=1), mig("web", "b", vms=1)]
    chosen, notes = workers(twins, nodes_of(twins[0], "k3s://{1}"))
    assert chosen == []
    assert "may be other machines'" in notes[0]
    assert notes[1] == "Nodes in none of these MIGs: web-0"


def test_kops_names_fold_and_spot_finds_its_fallback_by_its_labels():
    steady = [mig(f"{zone}-nodes-demo-k8s-local", zone, vms=3) for zone in "bc"]
    cheap, batch = mig("cheap", vms=1, spot=True), mig("batch", vms=1, spot=True)
    nodes = [each for found in steady for each in nodes_of(found, labels={"team": "a"})]
    nodes += nodes_of(cheap, labels={"team": "a", "lifecycle": "spot"})
    nodes += nodes_of(batch, labels={"team": "b"})
    result = draft([*steady, cheap, batch], nodes)
    pool = {"max": 14, "pool": "nodes-demo-k8s-local"}
    assert [entry for entry, _ in result.entries] == [
        {"mig": "batch", "max": 10},
        {"mig": "cheap", **pool},
        {"name_regex": "[bc]-nodes-demo-k8s-local", **pool, "priority": -1},
    ]


@pytest.mark.parametrize(
    ("spell", "pattern"),
    [
        ("rke2://{1}.c.{0.project}.internal", "rke2://{name}.c.{project}.internal"),
        ("k3s://{1}-0a1b2c3d", None),
        ("gce://123456/{0.location}/{1}", None),
    ],
)
def test_the_provider_id_is_given_only_if_every_new_node_will_have_it(spell, pattern):
    assert draft([WEB], nodes_of(WEB, spell)).gce.get("provider_id") == pattern


NAMES = [
    "-".join(filter(None, parts))
    for parts in itertools.product(("", "b"), ("web",), ("", "spot"), ("", "a", "b", "us-east1-a"))
]
PLACES = ("us-east1-a", "us-east1-b", "us-east1", "us-west1-a")
REFS = st.builds(MigRef, st.sampled_from("ppq"), st.sampled_from(PLACES), st.sampled_from(NAMES))


@settings(max_examples=50)
@given(
    st.dictionaries(REFS, st.sampled_from(["spot", "steady", "theirs"]), min_size=1, max_size=20)
)
def test_the_servers_own_selection_takes_exactly_the_workers(kinds):
    ours = {ref: kind for ref, kind in kinds.items() if kind != "theirs"} or {min(kinds): "spot"}
    found = [mig(r.name, r.location, project=r.project, spot=k == "spot") for r, k in ours.items()]
    result = proposal.propose([membership.Worker(each) for each in found], list(kinds), [])
    entries = [GroupEntry.model_validate(entry) for entry, _ in result.entries]
    scope = SearchScope(result.gce["project"], tuple(result.gce["locations"]))
    chosen = Selector(entries, scope).select(kinds, {})
    assert chosen.keys() == ours.keys()
    assert len({entry.key for entry in chosen.values()}) == len(entries)
    assert all(ours[ref] == "steady" for ref, entry in chosen.items() if entry.priority)
    assert {entry.pool for entry in entries} - {None} == result.pools.keys()


@pytest.mark.parametrize(("template", "is_taken"), [("web", True), ("shop", False)])
def test_a_mig_whose_only_vm_is_booting_is_judged_as_an_empty_one(template, is_taken):
    new = mig("anything", vms=1, template=template)
    chosen, _ = membership.workers(
        [WEB, THEIRS, new], Outline(nodes_of(WEB)), lambda e, _: e is new
    )
    assert (new in {each.found for each in chosen}) == is_taken
