"""What the real autoscaler does with a minimum that a signal moves."""

from tests.support.etcd import Etcd


def test_an_etcd_key_grows_an_empty_group_with_no_pod_and_lets_it_shrink(scene, tmp_path):
    with Etcd(tmp_path) as etcd:
        etcd.start().put("jobs", 0)
        metadata = {"endpoints": etcd.endpoints, "watchKey": "jobs", "value": "10"}
        signals = [{"type": "etcd", "metadata": metadata, "cooldown": "2s"}]
        scene.serve([{"name": "pool"}], [{"mig": "pool", "max": 3, "signals": signals}])
        scene.start_autoscaler("--enforce-node-group-min-size")

        etcd.put("jobs", 1000)
        scene.until(lambda: len(scene.cluster.request("GET", "/api/v1/nodes")["items"]) == 4)
        assert scene.sizes("pool") == [3]
        assert scene.cluster.request("GET", "/api/v1/pods")["items"] == []

        etcd.put("jobs", 10)
        scene.until(lambda: scene.sizes("pool") == [1])
        etcd.put("jobs", 0)
        scene.until(lambda: scene.sizes("pool") == [0])
        assert [each.cause for each in scene.emulator.deletions] == ["named"] * 3
