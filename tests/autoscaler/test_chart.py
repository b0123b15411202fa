"""The autoscaler as the chart would run it: with its flags, its files and only its permissions."""

from tests.support.autoscaler import autoscaler_command
from tests.support.chart import grant, mount, render
from tests.support.programs import running


def test_the_charts_autoscaler_scales_up_and_down(scene, tmp_path):
    scene.serve([{"name": "web"}], [{"mig": "web", "max": 3}])
    objects = render({"mode": "sidecar", "autoscaler": {"image": "any", "grpcTimeout": "15s"}})
    grant(scene.cluster, objects, tmp_path / "kubeconfig")
    flags = mount(objects, "cluster-autoscaler", tmp_path, scene.deployment.tls)
    file = tmp_path / "etc/autoscaler/config/cloud-config.yaml"
    file.write_text(file.read_text().replace("127.0.0.1:8086", scene.deployment.address))

    command = autoscaler_command(
        scene.binary, tmp_path / "kubeconfig", file, *flags, "--leader-elect"
    )
    with running(command, tmp_path / "autoscaler.log") as scene.autoscaler:
        scene.add_pod("one", {"cpu": "1"})
        assert scene.node_of("one").startswith("web-")
        scene.remove_pod("one")
        scene.until(lambda: scene.sizes("web") == [0])
    assert "forbidden" not in (tmp_path / "autoscaler.log").read_text()
