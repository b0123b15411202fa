"""`migscaler emulate`."""

import requests

from tests.support.programs import eventually, free_port, running
from tests.support.server import MIGSCALER, migscaler


def test_it_serves_a_fleet_file_and_refuses_a_port_in_use(tmp_path):
    fleet, log, port = tmp_path / "fleet.yaml", tmp_path / "log", free_port()
    fleet.write_text("migs:\n- {name: ci, size: '3'}\n")
    with running([*MIGSCALER, "emulate", "--fleet", fleet, "--port", port], log) as process:
        eventually(lambda: "GCE_METADATA_HOST" in log.read_text())
        path = "compute/v1/projects/demo/zones/us-central1-a/instanceGroupManagers/ci"
        assert requests.get(f"http://127.0.0.1:{port}/{path}", timeout=9).json()["targetSize"] == 3
        assert (
            f"--port {port}: Address already in use" in migscaler("emulate", "--port", port).stderr
        )
    assert process.returncode == 0


def test_a_mistake_in_the_fleet_has_its_line(tmp_path):
    (tmp_path / "fleet.yaml").write_text("migs:\n- name: ci\n  sise: 3\n")
    result = migscaler("emulate", "--fleet", "fleet.yaml", "--port", "0", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.startswith(
        "error: fleet.yaml:3: migs[0].sise: unknown key; did you mean size?"
    )
