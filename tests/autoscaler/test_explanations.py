"""What an operator is told while the real autoscaler runs."""

import json

from tests.support.server import migscaler


def test_why_names_a_stock_out_that_the_autoscaler_has_cleared(scene):
    out = {"name": "web", "creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"}
    scene.serve([out], [{"mig": "web", "max": 3}], view={})
    scene.add_pod("one", {"cpu": "1"})
    scene.start_autoscaler()
    scene.until(lambda: len(scene.emulator.changes) == 2)
    scene.pass_loops(3)
    result = migscaler("why", "pod/one", "--config", scene.deployment.file, "-o", "json")
    answer = json.loads(result.stdout)
    assert (answer["status"], answer["caveats"]) == ("held", [])
    assert "the autoscaler has backed it off" in answer["verdict"]
    assert "out of stock" in answer["verdict"]


def test_a_dry_run_asks_once_for_a_pending_pod_and_does_not_spin(scene):
    scene.serve([{"name": "web"}], [{"mig": "web", "max": 3}])
    scene.start_server("--dry-run")
    scene.add_pod("one", {"cpu": "1"})
    scene.start_autoscaler()
    scene.until(lambda: "audit:" in scene.deployment.log)
    scene.pass_loops(15)
    assert (scene.deployment.log.count("audit:"), scene.emulator.changes) == (1, [])
    scene.pass_loops(25)
    assert scene.deployment.log.count("audit:") == 2
