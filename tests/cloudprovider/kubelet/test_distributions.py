"""Where each distribution keeps its node's settings."""

from decimal import Decimal

import pytest

from cloudprovider.kubernetes.units import MIB
from tests.support.boot_data import cloud_config, ignition, labels, left_out, read, taints

TALOS = "version: v1alpha1\nmachine:\n  type: worker\n  token: hunter2\n"
JOIN = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\nnodeRegistration:\n"
KUBELET = "kind: KubeletConfiguration\n"
FLAGS = "--node-labels=pool=a --register-with-taints=t=1:NoSchedule --max-pods 60"
TAINTS = "[{key: t, value: 1, effect: NoSchedule}]"
UNITS = "/etc/systemd/system"


def files(*paths_and_texts, runcmd=()):
    pairs = zip(paths_and_texts[::2], paths_and_texts[1::2], strict=True)
    return cloud_config(
        write_files=[{"path": path, "content": text} for path, text in pairs], runcmd=list(runcmd)
    )


def values(amounts):
    return {name: amount.value for name, amount in amounts.items()}


SAME_NODE = {
    "Talos machine": f"{TALOS}  nodeLabels: {{pool: a}}\n  nodeTaints: {{t: '1:NoSchedule'}}\n"
    "  kubelet: {extraConfig: {maxPods: 60}}",
    "Talos flags": f"{TALOS}  kubelet:\n    extraArgs: {{node-labels: pool=a, max-pods: 60}}\n"
    f"    extraConfig: {{maxPods: 9, registerWithTaints: {TAINTS}}}",
    "Talos documents": f"{TALOS}---\napiVersion: v1alpha1\nkind: KubeNodeConfig\n"
    "labels: {pool: a}\ntaints: {t: '1:NoSchedule'}\n---\nkind: KubeletConfig\n"
    "config: {maxPods: 9}\nextraArgs: {max-pods: [60]}",
    "k3s flags after the file": files(
        "/etc/rancher/k3s/config.yaml",
        "node-label: [pool=old]\nnode-taint: t=1:NoSchedule",
        runcmd=["k3s agent --node-label pool=a --kubelet-arg=--max-pods=60"],
    ),
    "k3s unit": files(
        *("/opt/c.yaml", "node-taint: [t=1:NoSchedule]\nkubelet-arg: [max-pods=60]"),
        f"{UNITS}/k3s-agent.service",
        "[Service]\nExecStart=/usr/local/bin/k3s \\\n agent --config /opt/c.yaml \\\n"
        "# --node-label no=1 \\\n '--node-label' 'pool=a'",
    ),
    "RKE2 drop-ins": files(
        *("/etc/rancher/rke2/config.yaml.d/2.yaml", "kubelet-arg+: v=2\nnode-label+: [pool=a]"),
        *("/etc/rancher/rke2/config.yaml.d/1.yaml", "node-label: []\nnode-taint+: t=1:NoSchedule"),
        *("/etc/rancher/rke2/config.yaml.d/3.bak", "node-label: [no=1]"),
        *("/etc/rancher/rke2/config.yaml", "node-label: [old=1]\nkubelet-arg: [max-pods=60]"),
    ),
    "RKE2 kubelet drop-in": files(
        *("/var/lib/rancher/rke2/agent/etc/kubelet.conf.d/9.conf", f"{KUBELET}maxPods: 60"),
        *("/var/lib/z.yaml", f"{KUBELET}maxPods: 9"),
        *("/etc/rancher/rke2/config.yaml", "node-label: pool=a\nnode-taint: t=1:NoSchedule"),
    ),
    "kubeadm v1beta3 from Cluster API": "## template: jinja\n"
    + files(
        "/run/kubeadm/kubeadm-join-config.yaml",
        f"---\n{JOIN}  name: '{{{{ ds.meta_data.local_hostname }}}}'\n"
        "  kubeletExtraArgs: {node-labels: pool=a, max-pods: '60'}\n  taints:\n"
        "  - {key: node.cluster.x-k8s.io/uninitialized, effect: NoSchedule}\n"
        "  - {key: t, value: '1', effect: NoSchedule}",
        runcmd=["kubeadm join --config /run/kubeadm/kubeadm-join-config.yaml && echo success"],
    ),
    "kubeadm v1beta4": f"#!/bin/sh\ncat >j.yaml <<E\n{JOIN}  taints: {TAINTS}\n"
    "  kubeletExtraArgs:\n"
    "  - {name: node-labels, value: pool=a}\n  - {name: max-pods, value: '60'}\nE\n"
    f"echo '{JOIN}  kubeletExtraArgs: {{node-labels: no=1}}' > unused.yaml\n"
    "kubeadm join --config=j.yaml; rm -f j.yaml",
    "kubeadm patch": files(
        *("/j", f"{JOIN}  kubeletExtraArgs: {{node-labels: pool=a}}\n  taints: {TAINTS}"),
        *("/etc/kubernetes/patches/kubeletconfiguration0+strategic.json", '{"maxPods": 60}'),
    ),
    "kubeadm defaults file": "#!/bin/sh\n"
    f"echo 'KUBELET_EXTRA_ARGS=\"{FLAGS}\"' > /etc/default/kubelet\n"
    "kubeadm join cp:6443 --token hunter2",
    "- drop-in": files(
        f"{UNITS}/kubelet.service.d/20.conf", f'[Service]\nEnvironment="KUBELET_EXTRA_ARGS={FLAGS}"'
    ),
    "- unit with variables": files(
        *("/etc/kubelet.env", f'# A=--node-labels=no\nA="{FLAGS}"'),
        *(f"{UNITS}/kubelet.service", "ExecStart=/bin/kubelet --node-labels=old=1"),
        f"{UNITS}/kubelet.service.d/1.conf",
        "EnvironmentFile=-/etc/kubelet.env\nExecStart=\nExecStart=/bin/kubelet $UNSET $A",
    ),
    "- kubelet in a container": ignition(
        units=[
            {
                "name": "kubelet.service",
                "contents": f"ExecStartPre=/bin/docker run -d ${{IMAGE}} {FLAGS}\n"
                "ExecStart=docker logs -f kubelet",
                "dropins": [{"name": "1.conf", "contents": "Environment=IMAGE=kubelet:v1"}],
            }
        ]
    ),
}


@pytest.mark.parametrize("name", SAME_NODE)
def test_ways_to_describe_one_node(name):
    found = read(SAME_NODE[name], "user-data")
    assert left_out(found) == ()
    assert (labels(found), taints(found)) == ({"pool": "a"}, ["t=1:NoSchedule"])
    assert values(found.stated.resources) == {"pods": 60}
    assert (found.distribution.value if found.distribution else "-") == name.split()[0]
    assert "hunter2" not in repr(found)


def test_a_repeated_flag_adds_and_a_key_alone_is_a_label():
    found = read("kubelet --node-labels=a/worker --node-labels b=1,c=2")
    assert labels(found) == {"a/worker": "", "b": "1", "c": "2"}


def test_a_talos_taint_may_be_only_an_effect():
    found = read(f"{TALOS}  nodeTaints: {{a: NoExecute, b: ':NoSchedule'}}", "user-data")
    assert taints(found) == ["a:NoExecute", "b:NoSchedule"]


def test_talos_reserves_only_where_no_system_reservation_is_given():
    assert values(read(TALOS, "user-data").defaults.system_reserved) == {
        "cpu": Decimal("0.05"),
        "memory": 384 * MIB,
        "ephemeral-storage": 256 * MIB,
    }
    own = read(f"{TALOS}  kubelet: {{extraConfig: {{systemReserved: {{cpu: 1}}}}}}", "user-data")
    assert (own.defaults.system_reserved, values(own.stated.system_reserved)) == ({}, {"cpu": 1})


def test_of_two_join_files_neither_counts_unless_one_is_named():
    join = f"{JOIN}  kubeletExtraArgs: {{node-labels: pool=a}}"
    found = read(files("/a", join, "/b", join, runcmd=["kubeadm join --config $F"]), "user-data")
    assert labels(found) == {}
    assert "one of several" in found.stated.warnings[0].text


def test_an_edit_of_kubeadms_flags_gets_a_warning():
    found = read("sed -i 's/\"$/ --node-labels=a=b\"/' /var/lib/kubelet/kubeadm-flags.env")
    assert "line 1 of startup-script" in found.stated.warnings[0].text


@pytest.mark.parametrize(
    ("script", "is_external"),
    [
        ("k3s agent # --kubelet-arg cloud-provider=external", False),
        ("x && k3s agent --kubelet-arg cloud-provider=external", True),
        ("k3s server --disable-cloud-controller", True),
        ("echo 'cloud-provider-name: external' > /etc/rancher/rke2/config.yaml", True),
    ],
)
def test_any_sign_of_another_cloud_controller_counts(script, is_external):
    assert read(script).has_external_controller == is_external
