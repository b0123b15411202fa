import pytest

from cloudprovider.kubelet import joins
from tests.support.boot_data import b64, cloud_config

K3S = "curl -sfL https://get.k3s.io |"
JOIN = "kind: JoinConfiguration\ndiscovery: {bootstrapToken: {apiServerEndpoint: 'a.dev:8443'}}\n"
TALOS = """version: v1alpha1
machine:
  type: {}
cluster:
  controlPlane:
    endpoint: https://10.0.0.2:6443
"""


def file(path, text):
    return cloud_config(write_files=[{"path": path, "encoding": "b64", "content": b64(text)}])


@pytest.mark.parametrize(
    ("text", "servers", "is_control_plane"),
    [
        (f"{K3S} K3S_URL=https://cp:6443 sh -", {"cp:6443"}, False),
        (
            f"#!/bin/sh\nH=lb.acme.dev\n{K3S} sh -s - agent --server https://$H",
            {"lb.acme.dev:443"},
            False,
        ),
        (f"{K3S} K3S_URL=https://$(hostname).acme.dev:6443 sh -", set(), False),
        (f"{K3S} K3S_URL=https://api.$(hostname):6443 sh -", set(), False),
        (f"{K3S} sh -s - server --server https://cp:6443", {"cp:6443"}, True),
        (f"{K3S} INSTALL_K3S_EXEC='server --cluster-init' sh -", set(), True),
        ("systemctl enable --now rke2-server.service", set(), True),
        (file("/etc/rancher/rke2/config.yaml", "server: https://cp:9345"), {"cp:9345"}, False),
        (
            "kubeadm join 10.0.0.2:443 --token t; curl https://127.0.0.1:6443",
            {"10.0.0.2:443"},
            False,
        ),
        ("kubeadm join 10.0.0.2:6443 --control-plane", {"10.0.0.2:6443"}, True),
        (file("/join.yaml", JOIN), {"a.dev:8443"}, False),
        (file("/join.yaml", JOIN + "controlPlane: {}"), {"a.dev:8443"}, True),
    ],
)
def test_what_a_machine_joins_and_as_what(text, servers, is_control_plane):
    assert joins.read(text, is_script=True) == joins.Join(servers, is_control_plane)


@pytest.mark.parametrize("role", ["worker", "controlplane"])
def test_talos(role):
    found = joins.read(TALOS.format(role), is_script=False)
    assert found == joins.Join({"10.0.0.2:6443"}, role == "controlplane")
