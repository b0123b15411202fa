"""A group's options hold at all times, and do not make its starting nodes look broken."""

import contextlib

import pytest

WHOLE_NODE = {"cpu": "1500m"}


@pytest.fixture
def restart(scene):
    """Replaces the server with one that has these further sections in its configuration."""
    with contextlib.ExitStack() as stack:

        def restart(**sections):
            scene.deployment.process.terminate()
            scene.deployment.process.wait()
            scene.deployment.save(**sections)
            stack.enter_context(scene.deployment.serving())

        yield restart


def serve(scene, options, size=0, not_ready_time=14, **settings):
    migs = [{"name": "web", "size": size, "node": {"not_ready_time": not_ready_time}}]
    scene.serve(migs, [{"mig": "web", "max": 4, "options": options}], **settings)


def nodes(scene):
    names = (
        each["metadata"]["name"] for each in scene.cluster.request("GET", "/api/v1/nodes")["items"]
    )
    return {name for name in names if name.startswith("web-")}


def vms(scene):
    return {each.name for each in scene.emulator.members("web")}


@pytest.mark.parametrize("view", [False, True], ids=["no-view", "view"])
def test_one_pod_buys_one_vm(scene, restart, view):
    serve(scene, {"scale_down_unneeded_time": "5m"})
    if view:
        restart(cluster={"kubeconfig": str(scene.cluster.kubeconfig)})
    scene.start_autoscaler()
    scene.add_pod("one", WHOLE_NODE)
    scene.node_of("one")
    assert scene.sizes("web") == [1]


def test_a_restart_while_the_node_starts_buys_no_more(scene, restart):
    serve(scene, {"scale_down_unneeded_time": "5m"}, not_ready_time=25)
    scene.start_autoscaler()
    scene.add_pod("one", WHOLE_NODE)
    scene.until(lambda: nodes(scene))
    restart()
    scene.pass_loops(3)
    assert "nodeName" not in scene.cluster.request("GET", "/api/v1/pods")["items"][0]["spec"]
    scene.node_of("one")
    assert scene.sizes("web") == [1]


def test_a_long_provision_time_holds_while_another_node_starts(scene):
    options = {"max_node_provision_time": "10m", "scale_down_unneeded_time": "5m"}
    serve(scene, options, boot_time=15)
    scene.start_autoscaler("--max-node-provision-time=4s")
    scene.add_pod("first", WHOLE_NODE)
    scene.until(lambda: nodes(scene))
    scene.add_pod("second", WHOLE_NODE)
    scene.until(lambda: len(vms(scene)) > 1)
    bought = vms(scene)
    assert {scene.node_of("first"), scene.node_of("second")} == bought == vms(scene)
    assert "ScaleUpTimedOut" not in str(scene.cluster.request("GET", "/api/v1/events"))


def test_an_idle_node_is_kept_while_another_starts(scene):
    serve(scene, {"scale_down_unneeded_time": "1h"}, size=1)
    scene.start_autoscaler()
    scene.emulator.resize("web", 2)
    scene.until(lambda: len(nodes(scene)) == 2)
    scene.pass_loops(12)  # The autoscaler's own unneeded time is 3 s.
    assert scene.sizes("web") == [2]
