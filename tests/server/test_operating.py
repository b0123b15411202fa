"""Pausing, the audit trail and leaving, with the real server and API server."""

import json
import re

import pytest

from cloudprovider.cluster import pauses, store
from cloudprovider.kubernetes.labels import GROUP
from providers.gce.emulator import NodeRegistrar
from providers.gce.model.marks import Mark
from providers.gce.model.names import MigRef
from tests.support.cluster import cluster
from tests.support.fleets import PROJECT, ZONE, emulator_for, group_id, provider_id
from tests.support.programs import eventually
from tests.support.scripted_api import scripted_api
from tests.support.server import Deployment, migscaler, refused

NODES, MAPS = "/api/v1/nodes", "/api/v1/namespaces/kube-system/configmaps"
ENTRIES = [{"mig": "web", "min": 1, "max": 9, "pool": "p"}]


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("operating")) as started:
        yield started


@pytest.fixture
def deployment(plane, tmp_path):
    view = {"kubeconfig": str(plane.kubeconfig), "label_nodes": True}
    plane.request("DELETE", NODES)
    with (
        emulator_for([{"name": "web", "size": 3}], boot_time=0.5) as emulator,
        NodeRegistrar(emulator, plane.kubeconfig),
    ):
        eventually(lambda: len(plane.request("GET", NODES)["items"]) == 3)
        yield Deployment(tmp_path / "a", emulator, ENTRIES, cluster=view, pools={"p": {}})


def run(deployment, *words):
    return migscaler(*words, "--config", deployment.file)


def limits(client):
    (group,) = client.NodeGroups().nodeGroups
    return group.minSize, group.maxSize


def test_a_pause_holds_over_a_restart_and_for_any_caller_until_it_is_resumed(deployment):
    first = provider_id(deployment.emulator.members("web")[0])
    with deployment.serving() as client:
        typo = run(deployment, "pause", "group/wbe")
        assert (typo.returncode, "did you mean web?" in typo.stderr) == (2, True)
        assert run(deployment, "pause", "pool/p").stdout == "pool/p is paused\n"
        assert "paused until" in run(deployment, "groups").stdout
    with deployment.serving() as client:
        assert limits(client) == (3, 3)
        with refused("FAILED_PRECONDITION", "migscaler resume pool/p"):
            client.delete("web", first)
        with refused("FAILED_PRECONDITION", "paused"):
            client.increase("web", 1)
        assert run(deployment, "resume", "pool/p").returncode == 0
        assert limits(client) == (1, 9)
        deployment.save(node_groups=[ENTRIES[0] | {"paused": True, "min": 5}])
        eventually(lambda: limits(client) == (3, 3))
    assert deployment.emulator.changes == []


def test_a_server_that_starts_without_the_pauses_holds_its_groups_but_serves_every_call(tmp_path):
    with emulator_for([{"name": "web", "size": 3}]) as emulator, scripted_api(tmp_path) as api:
        api.answer = lambda _: 503
        view = {"kubeconfig": str(api.kubeconfig)}
        deployment = Deployment(tmp_path / "a", emulator, ENTRIES, cluster=view, pools={"p": {}})
        with deployment.serving() as client:
            assert limits(client) == (3, 9)
            client.delete("web", provider_id(emulator.members("web")[0]))
            client.increase("web", 1)


def test_each_change_says_why_and_each_replica_knows_who_made_it(deployment, plane, tmp_path):
    emulator, (drained, by_hand, _) = deployment.emulator, deployment.emulator.members("web")
    other = Deployment(tmp_path / "b", emulator, [{"mig": "web", "max": 9}])
    with (
        deployment.serving() as client,
        other.serving(),
        client.like([("grpc.primary_user_agent", "grpc-go/1")]) as autoscaler,
    ):
        emulator.delete_member("web", by_hand.name)
        deployment.logged(f"1 VM removed by someone else ({by_hand.name})")
        other.logged("1 VM removed by someone else")
        autoscaler.increase("web", 1)
        other.logged("resized from 2 to 3 by another migscaler replica")
        node = {"name": drained.name, "providerID": provider_id(drained)}
        autoscaler.NodeGroupDeleteNodes(id=group_id("web"), nodes=[node])
        assert [reason for _, reason in emulator.reasons] == [
            "migscaler: ordered for pods waiting",
            "migscaler: deleted as unneeded",
        ]
        assert re.search(f'audit: .*{drained.name}.* why="as unneeded"', deployment.log)
        deployment.logged(f"new VMs, ordered for pods waiting: {emulator.changes[0].names[0]}")
        eventually(lambda: re.search(f"removed by another migscaler .*{drained.name}", other.log))

        def told():
            events = plane.request("GET", "/api/v1/events?fieldSelector=source=migscaler")
            return {each["involvedObject"]["name"]: each["message"] for each in events["items"]}

        eventually(lambda: len(told()) == 2)
        assert told() == {
            drained.name: "This node has its VM deleted as unneeded",
            emulator.changes[0].names[0]: "This node was ordered for pods waiting",
        }
    assert "migscaler replica" not in deployment.log


def test_uninstall_removes_what_is_ours_and_no_mig_that_has_a_vm(deployment, plane):
    emulator, uid = deployment.emulator, plane.request("GET", "/api/v1/namespaces/kube-system")
    for name, size, owner in (("empty", 0, ""), ("busy", 1, ""), ("theirs", 0, "other")):
        mark = Mark(owner or uid["metadata"]["uid"], MigRef(PROJECT, ZONE, "web"))
        name = f"migscaler-{name}"
        emulator.add_mig({"name": name, "size": size, "description": mark.description(name)})

    # The chart keeps them in the release's namespace, which its values need not name.
    plane.request(
        "POST", MAPS.replace("kube-system", "default"), {"metadata": {"name": pauses.NAME}}
    )

    def left():
        maps = {e["metadata"]["name"] for e in plane.request("GET", "/api/v1/configmaps")["items"]}
        nodes = json.dumps([e["metadata"] for e in plane.request("GET", NODES)["items"]])
        return maps & {store.NAME, pauses.NAME}, "migscaler/" in nodes

    with deployment.serving():
        eventually(lambda: store.NAME in left()[0] and left()[1])
        running = run(deployment, "uninstall", "--yes")
        assert (running.returncode, "still runs" in running.stderr) == (2, True)
    before, shown = (left(), emulator.migs()), run(deployment, "uninstall").stdout
    assert all(each in shown for each in (GROUP, store.NAME, "migscaler-empty", "it has 1 VM"))
    assert (left(), emulator.migs()) == before
    assert run(deployment, "uninstall", "--yes").returncode == 1
    assert left() == (set(), False)
    assert sorted(emulator.migs()) == ["migscaler-busy", "migscaler-theirs", "web"]


def test_why_finds_the_autoscalers_status_in_the_servers_namespace(deployment, plane):
    text = 'clusterWide: {health: {status: Healthy, lastProbeTime: "2026-01-01T00:00:00Z"}}'
    status = {"metadata": {"name": "cluster-autoscaler-status"}, "data": {"status": text}}
    plane.request("POST", MAPS.replace("kube-system", "kube-public"), status)
    deployment.save(cluster=deployment.config["cluster"] | {"namespace": "kube-public"})
    with deployment.serving():
        flags = "--server", deployment.http, "--kubeconfig", plane.kubeconfig
        assert "backoffs" not in migscaler("why", "group/web", *flags, check=True).stdout


def test_opencost_gets_a_price_for_each_groups_label(deployment):
    header, row = run(deployment, "prices", "opencost").stdout.splitlines()
    fields = dict(zip(header.split(","), row.split(","), strict=True))
    assert (fields["InstanceID"], fields["InstanceIDField"]) == ("web", f"metadata.labels.{GROUP}")
    assert float(fields["MarketPriceHourly"]) == pytest.approx(0.0725, abs=1e-3)
