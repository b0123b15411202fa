"""Groups scale from zero although their nodes are unknown, or were learned wrongly."""

import json

from tests.autoscaler.test_nodes import (
    MOST_OF_A_NODE,
    NODES,
    bought,
    node_names,
    serve,
    start_autoscaler,
)
from tests.support.programs import eventually

GPU = "nvidia.com/gpu"
LEARNED = "/api/v1/namespaces/kube-system/configmaps/migscaler-learned-nodes"


def baked(name, pool):
    """Its image alone decides its label."""
    return {
        "name": name,
        "image": f"projects/demo/global/images/{name}",
        "metadata": {"startup-script": "#!/bin/sh\n/opt/join"},
        "node": {"labels": {"pool": pool}},
    }


def own_nodes(scene):
    return sorted(name for name in node_names(scene) if not name.startswith("control"))


def test_a_pod_is_placed_on_a_label_that_only_the_image_knows(scene):
    serve(scene, [baked("web-1", "first"), baked("web-2", "second")])
    scene.add_pod("one", MOST_OF_A_NODE, nodeSelector={"pool": "first"})
    scene.start_autoscaler()

    assert scene.node_of("one").startswith("web-1-")
    scene.pass_loops(8)
    assert bought(scene) == 1
    assert scene.deployment.log.count("is bought to learn its node") == 1


def test_many_pods_buy_one_vm_on_a_guess_and_the_rest_once_it_is_known(scene):
    serve(scene, [baked("web-1", "first"), baked("web-2", "second")])
    start_autoscaler(scene, "--balance-similar-node-groups")
    for number in range(4):
        scene.add_pod(f"pod-{number}", MOST_OF_A_NODE, nodeSelector={"pool": "second"})

    assert all(scene.node_of(f"pod-{number}").startswith("web-2-") for number in range(4))
    scene.until(lambda: scene.sizes("web-1", "web-2") == [0, 4])
    assert bought(scene) == 5


def test_a_selector_that_matches_nothing_costs_one_vm_in_each_group_once(scene):
    gpu = baked("gpu", "gpu") | {"machine_type": "g2-standard-4"}
    serve(scene, [baked("web-1", "first"), baked("web-2", "second"), gpu])
    scene.add_pod("one", MOST_OF_A_NODE, nodeSelector={"pool": "none"})
    start_autoscaler(scene)

    scene.until(lambda: bought(scene) >= 2 and scene.sizes("web-1", "web-2") == [0, 0])
    scene.start_server()
    start_autoscaler(scene)
    scene.pass_loops(12)
    assert bought(scene) == 2


def test_a_broken_gpu_does_not_keep_an_emptied_group_from_growing(scene):
    serve(scene, [{"name": "gpu", "machine_type": "a2-highgpu-8g", "size": 1}])
    status = {"status": {"allocatable": {GPU: "7"}, "capacity": {GPU: "7"}}}
    scene.cluster.request("PATCH", f"{NODES}/{own_nodes(scene)[0]}/status", status)
    start_autoscaler(scene)
    scene.until(lambda: not own_nodes(scene))

    scene.start_server()
    scene.add_pod("one", {GPU: "8"})
    start_autoscaler(scene)
    assert scene.node_of("one").startswith("gpu-")


def test_nodes_that_are_tainted_to_retire_them_leave_no_taint_behind(scene):
    serve(scene, [{"name": "web", "size": 2}])
    eventually(lambda: '"learned"' in scene.deployment.get("/status.json").text)
    for name in own_nodes(scene):
        taints = [{"key": "retire", "effect": "NoSchedule"}]
        scene.cluster.request("PATCH", f"{NODES}/{name}", {"spec": {"taints": taints}})
    start_autoscaler(scene)
    scene.until(lambda: not own_nodes(scene))

    scene.start_server()
    scene.add_pod("one", MOST_OF_A_NODE)
    start_autoscaler(scene)
    assert scene.node_of("one").startswith("web-")
    assert "is bought to learn" not in scene.deployment.log


def test_a_taint_that_an_earlier_release_learned_by_mistake_is_checked(scene):
    serve(scene, [{"name": "web", "size": 1}])
    start_autoscaler(scene)
    scene.until(lambda: not own_nodes(scene))
    ((key, text),) = scene.cluster.request("GET", LEARNED)["data"].items()
    record = json.loads(text) | {"taints": ["retire:NoSchedule"]}
    del record["newest"]
    scene.cluster.request("PATCH", LEARNED, {"data": {key: json.dumps(record)}})

    scene.start_server()
    scene.add_pod("one", MOST_OF_A_NODE)
    start_autoscaler(scene)
    assert scene.node_of("one").startswith("web-")
    assert "may have no taint retire:NoSchedule" in scene.deployment.log
