"""A pod wakes the right empty group by what its boot data says. An entry is a pattern and a max."""

import pytest

from tests.support.boot_data import cloud_config

TALOS = """\
version: v1alpha1
machine:
  type: worker
  nodeLabels: {pool: POOL}
  kubelet:
    extraConfig:
      registerWithTaints: [{key: team, value: TEAM, effect: NoSchedule}]
"""
K3S = """\
#!/bin/bash
pool=POOL
curl -sfL https://get.k3s.io | K3S_URL=https://cp:6443 K3S_TOKEN="$(cat /run/token)" sh -s - \\
  --node-label "pool=$pool" --node-taint team=TEAM:NoSchedule
"""
JOIN = """\
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
nodeRegistration:
  name: '{{ ds.meta_data.local_hostname }}'
  kubeletExtraArgs: [{name: node-labels, value: pool=POOL}]
  taints:
  - {key: node.cluster.x-k8s.io/uninitialized, effect: NoSchedule}
  - {key: team, value: TEAM, effect: NoSchedule}
"""
KUBEADM = "## template: jinja\n" + cloud_config(
    write_files=[{"path": "/run/kubeadm/join.yaml", "content": JOIN}],
    runcmd=["kubeadm join --config /run/kubeadm/join.yaml"],
)


@pytest.mark.parametrize(
    ("item", "data", "controller"),
    [("user-data", TALOS, "gce"), ("startup-script", K3S, "k3s"), ("user-data", KUBEADM, "gce")],
    ids=["talos", "k3s", "kubeadm"],
)
def test_a_selector_and_a_toleration_wake_the_right_empty_group(scene, item, data, controller):
    def mig(name, pool, team, machine_type):
        return {
            "name": f"w-{name}",
            "machine_type": machine_type,
            "metadata": {item: data.replace("POOL", pool).replace("TEAM", team)},
            "node": {
                "labels": {"pool": pool},
                "taints": [f"team={team}:NoSchedule"],
                "cloud_controller": controller,
            },
        }

    # The first two are cheaper, so only their label and their taint keep the pod away.
    migs = [
        mig("other-pool", "web", "a", "e2-standard-2"),
        mig("other-team", "batch", "b", "e2-standard-2"),
        mig("dearer", "batch", "a", "n2-highmem-2"),
        mig("right", "batch", "a", "n2-standard-2"),
    ]
    # k3s' provider ids are matched to VMs through the view, which the chart turns on.
    scene.serve(migs, [{"name_prefix": "w-", "max": 3}], view={} if controller == "k3s" else None)
    toleration = {"key": "team", "value": "a", "effect": "NoSchedule"}
    scene.add_pod("one", {"cpu": "1"}, nodeSelector={"pool": "batch"}, tolerations=[toleration])

    scene.start_autoscaler(*scene.printed_flags())

    assert scene.node_of("one").startswith("w-right-")
    scene.pass_loops(2)
    assert scene.sizes(*(each["name"] for each in migs)) == [0, 0, 0, 1]
