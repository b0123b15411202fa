"""What the real autoscaler does with our replies."""

from providers.gce.emulator import Fault

EVERYTHING_ELSE = {"name_regex": "[^c].*|cheap", "max": 5}
STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"


def test_the_cheaper_group_grows_from_zero_and_returns_to_zero_across_restarts(scene):
    migs = [
        {"name": "dear", "machine_type": "n2-standard-4"},
        {"name": "cheap", "machine_type": "n2-standard-4", "spot": True},
    ]
    scene.serve(migs, [EVERYTHING_ELSE])
    scene.start_autoscaler("--expander=price")
    for pod in ("one", "two"):
        scene.add_pod(pod, {"cpu": "3"})
    assert {scene.node_of(pod)[:6] for pod in ("one", "two")} == {"cheap-"}
    assert scene.sizes("cheap", "dear") == [2, 0]

    scene.start_autoscaler("--expander=price")
    kept = scene.node_of("two")
    scene.remove_pod("one")
    scene.until(lambda: scene.sizes("cheap") == [1])
    assert [m.name for m in scene.emulator.members("cheap") if not m.deleting] == [kept]

    scene.start_autoscaler("--expander=price")
    scene.remove_pod("two")
    scene.until(lambda: scene.sizes("cheap", "dear") == [0, 0])
    assert [each.cause for each in scene.emulator.deletions] == ["named", "named"]
    assert scene.deployment.process.poll() is None


def test_a_stock_out_falls_back_to_another_group(scene):
    migs = [
        {"name": "dear"},
        {"name": "cheap", "spot": True, "creation_error": STOCK_OUT},
    ]
    scene.serve(migs, [EVERYTHING_ELSE])
    scene.start_autoscaler("--expander=price")
    scene.add_pod("one", {"cpu": "1"})
    assert scene.node_of("one").startswith("dear-")
    assert [(each.mig, each.method) for each in scene.emulator.changes] == [
        ("cheap", "createInstances"),
        ("cheap", "deleteInstances"),
        ("dear", "createInstances"),
    ]


def test_an_increase_that_fails_after_the_answer_falls_back_too(scene):
    scene.serve(
        [{"name": "dear"}, {"name": "cheap", "spot": True}], [EVERYTHING_ELSE], operation_time=2
    )
    scene.emulator.add_fault(Fault("operation_error", "createInstances", mig="cheap"))
    scene.start_autoscaler("--expander=price")
    scene.add_pod("one", {"cpu": "1"})
    assert scene.node_of("one").startswith("dear-")
    assert scene.client.size("cheap") == 0


def test_failed_members_that_cannot_be_cleared_stop_neither_the_fallback_nor_later_loops(scene):
    stock_out = {"creation_error": STOCK_OUT, "failing_zones": ["us-central1-c"]}
    migs = [{"name": "dear"}, {"name": "cheap", "region": "us-central1", "spot": True, **stock_out}]
    scene.serve(migs, [{**EVERYTHING_ELSE, "max": 6}])
    pods = [f"pod-{number}" for number in range(6)]
    for pod in pods:
        scene.add_pod(pod, {"cpu": "1500m"})
    scene.start_autoscaler("--expander=price", "--max-node-provision-time=12s")
    assert sorted(scene.node_of(pod)[:4] for pod in pods) == ["chea"] * 4 + ["dear"] * 2
    scene.pass_loops(15)
    scene.add_pod("later", {"cpu": "1500m"})
    assert scene.node_of("later").startswith("dear-")
    assert (scene.sizes("cheap"), scene.emulator.deletions) == ([6], [])


def test_a_redistributing_mig_that_is_shrunk_by_hand_is_not_grown_back(scene):
    scene.serve([{"name": "web", "region": "us-central1", "size": 18}], [{"mig": "web", "max": 20}])
    scene.start_autoscaler("--enforce-node-group-min-size")
    for size in range(17, 11, -1):
        scene.pass_loops(3)
        scene.emulator.resize("web", size)
    scene.pass_loops(3)
    assert scene.emulator.changes == []


def test_a_20_second_operation_provisions_exactly_once(scene):
    slow = {"operation_time": 20, "behaviour": {"visibility": "done"}}
    scene.serve([{"name": "left"}, {"name": "right"}], [EVERYTHING_ELSE], **slow)
    scene.start_autoscaler()
    scene.add_pod("one", {"cpu": "1"})
    scene.node_of("one")
    assert [each.size_after for each in scene.emulator.changes] == [1]


def test_a_foreign_node_a_deleted_mig_and_an_unreadable_template_stop_nothing(scene):
    migs = [{"name": "doomed", "size": 1, "node": {"taints": ["a:NoSchedule"]}}, {"name": "blind"}]
    entries = [
        {"mig": "doomed", "min": 1, "max": 1},
        {"name_regex": "late|blind|murky", "max": 5},
    ]
    scene.serve(migs, entries)
    scene.emulator.delete_mig("blind")
    scene.emulator.add_fault(Fault("status", "instanceTemplates.get", mig="murky", status=403))
    scene.emulator.add_mig({"name": "murky", "spot": True})
    foreign = {"metadata": {"name": "ec2"}, "spec": {"providerID": "aws:///us-east-1a/i-0abc"}}
    scene.cluster.request("POST", "/api/v1/nodes", foreign)
    its_drivers = {"metadata": {"name": "ec2"}, "spec": {"drivers": []}}  # As its kubelet would.
    scene.cluster.request("POST", "/apis/storage.k8s.io/v1/csinodes", its_drivers)
    scene.start_autoscaler("--expander=price")
    scene.until(lambda: "murky" in scene.client.groups())
    scene.emulator.delete_mig("doomed")
    scene.emulator.add_mig({"name": "late", "disk_size_gb": 100})
    scene.add_pod("one", {"cpu": "500m"})
    assert scene.node_of("one").startswith("late-")
    assert scene.sizes("murky") == [0]


def test_each_need_wakes_the_right_empty_group_without_any_kube_env(scene):
    labelled = {"labels": {"pool": "ci"}}
    tainted = {"labels": {"pool": "batch"}, "taints": ["dedicated=batch:NoSchedule"]}
    migs = [
        {"name": "plain"},
        {"name": "labelled", "node": labelled},
        {"name": "tainted", "node": tainted},
        {"name": "arm", "machine_type": "t2a-standard-4"},
        {"name": "gpu", "machine_type": "g2-standard-4"},
    ]
    entries = [
        {"mig": "labelled", "max": 5, "template": labelled},
        {
            "mig": "tainted",
            "max": 5,
            "template": tainted,
            "options": {"scale_down_unneeded_time": "1h"},
        },
        EVERYTHING_ELSE,
    ]
    scene.serve(migs, entries)
    scene.start_autoscaler()
    small = {"cpu": "100m"}
    scene.add_pod("intolerant", small, nodeSelector={"pool": "batch"})
    scene.add_pod("labelled", small, nodeSelector={"pool": "ci"})
    scene.add_pod("arm", small, nodeSelector={"kubernetes.io/arch": "arm64"})
    scene.add_pod("gpu", {"nvidia.com/gpu": "1"})
    for pod in ("labelled", "arm", "gpu"):
        assert scene.node_of(pod).startswith(f"{pod}-")
    assert scene.sizes("tainted") == [0]
    toleration = {"key": "dedicated", "operator": "Exists"}
    scene.add_pod("tainted", small, nodeSelector={"pool": "batch"}, tolerations=[toleration])
    assert scene.node_of("tainted").startswith("tainted-")
    assert scene.sizes("plain", "labelled", "tainted", "arm", "gpu") == [0, 1, 1, 1, 1]

    # The group's own option outlasts the autoscaler's three seconds.
    for pod in ("tainted", "labelled"):
        scene.remove_pod(pod)
    scene.until(lambda: scene.sizes("labelled") == [0])
    assert scene.sizes("tainted") == [1]
