"""A prediction is right, or says where it is unsure."""

import pytest

from cloudprovider.kubernetes.units import GIB
from cloudprovider.model import Certainty
from tests.providers.gce.prediction.samples import mig
from tests.providers.gce.prediction.test_templates import node_of, predicted
from tests.support.boot_data import b64, cloud_config, gz64, ignition, multipart

K3S = "curl -sfL https://get.k3s.io | K3S_URL=https://cp:6443 sh -s - agent"
JOIN = "kubeadm join cp:6443 --token hunter2"
FLAGS = "echo 'KUBELET_EXTRA_ARGS=--node-labels=team=ml' > /etc/default/kubelet"
ITEM = "http://metadata.google.internal/computeMetadata/v1/instance/attributes"
CURL = "curl -sf -H 'Metadata-Flavor: Google'"
TALOS = "version: v1alpha1\nmachine:\n  type: worker\n"
JOIN_FILE = "kind: JoinConfiguration\nnodeRegistration: {kubeletExtraArgs: {node-labels: team=ml}}"


def script(text, **items):
    return {"startup-script": f"#!/bin/bash\n{text}\n", **items}


def writing(path, text):
    return f"cat > {path} <<'E'\n{text}\nE"


SURE = {
    "a copy into a folder": script(
        f"echo 'node-label: [team=ml]' > config.yaml; mkdir -p /etc/rancher/k3s\n"
        f"mv config.yaml /etc/rancher/k3s; {K3S}"
    ),
    "a file and a flag": script(
        f"echo 'node-label: [team=ml]' > /etc/rancher/k3s/config.yaml; {K3S} --node-label a=b"
    ),
    "a dashed value": script(f"{K3S} --kubelet-arg --node-labels=team=ml"),
    "a test that holds": script(
        f'T=ml; if [ -n "$T" ]; then A="--node-label team=$T"; fi; {K3S} $A'
    ),
    "a test that fails": script(
        f"[[ 1 -gt 2 || x == y ]] && T=no || T=ml; {K3S} --node-label team=$T"
    ),
    "an item": script(f"{K3S} --node-label team=$({CURL} {ITEM}/team)", team="ml\n"),
    "an item, by a function": script(
        f'get() {{ {CURL} --retry 5 "{ITEM}/$1" || echo none; }}\n'
        f'{K3S} --node-label "$(get labels)"',
        labels="team=ml",
    ),
    "an item, as a file": script(
        f"wget -qO /etc/rancher/k3s/config.yaml --header a:b {ITEM}/k; {K3S}",
        k="node-label: team=ml",
    ),
    "an item, as a script": script(f"{CURL} {ITEM}/next | bash", next=f"{FLAGS}; {JOIN}"),
    "Rancher": script("curl https://r/system-agent-install.sh | sh -s - --worker --label team=ml"),
    "comments": script(f"# Sets the labels.\n{FLAGS}  # No taints.\n{JOIN}"),
    "an empty list": script(
        f"{writing('j', JOIN_FILE + chr(10) + 'taints: []')}\n{JOIN} --config j"
    ),
    "known installers": script(f"curl https://get.docker.com | sh; {K3S} --node-label team=ml"),
    "a guard": script(f"[ -f /var/done ] && {{ echo done; exit 0; }}\n{K3S} --node-label team=ml"),
    "a setting given twice": script(f"{K3S} --node-label team=no --node-label team=ml"),
}
UNSURE = {
    "another distribution": (script("k0s install worker --labels team=ml"), "line 2 of"),
    "an unknown way to join": (script("/opt/join"), "no way of joining"),
    "another language": ({"startup-script": "#!/usr/bin/python3\nk3s()"}, "no way of joining"),
    "a script elsewhere": ({"startup-script-url": "gs://b/s"}, "startup-script-url"),
    "an item for the image": ({"node-taints": "a:NoSchedule"}, "node-taints"),
    "kubectl": (script(f"{JOIN}\nkubectl taint node $(hostname) a:NoSchedule"), "line 3 of"),
    "a downloaded script": (script(f"curl https://x/more | bash\n{K3S}"), "line 2 of"),
    "a downloaded file": (script(f"gsutil cp gs://b/c /etc/rancher/k3s/\n{K3S}"), "line 2 of"),
    "the image's file": (script(f"cp /opt/flags /etc/default/kubelet\n{JOIN}"), "line 2 of"),
    "a fetched file": (script(f"curl https://x > /etc/default/kubelet\n{JOIN}"), "line 2 of"),
    "an edit": (script(f"{JOIN}\nsed -i s/110/250/ /var/lib/kubelet/config.yaml"), "line 3 of"),
    "a file that is not there": (script(f"{JOIN} --config /opt/join.yaml"), "line 2 of"),
    "a file that nothing names": (
        script(
            f"{writing('/k.yaml', 'kind: KubeletConfiguration' + chr(10) + 'maxPods: 9')}\n{JOIN}"
        ),
        "line 2 of",
    ),
    "labels after the join": (script(f"{JOIN}\n{FLAGS}\nsystemctl restart kubelet"), "line 3 of"),
    "pages after the join": (script(f"{JOIN}\nsysctl -w vm.nr_hugepages=9"), "line 3 of"),
    "pages that are not loaded": (
        script(f"echo vm.nr_hugepages=9 >> /etc/sysctl.conf\n{JOIN}"),
        "line 2 of",
    ),
    "a static pod": (script(f"echo x > /etc/kubernetes/manifests/a.yaml\n{JOIN}"), "line 2 of"),
    "another disk": (script(f"mount /dev/sdb /var/lib/kubelet\n{JOIN}"), "line 2 of"),
    "a missing item": (script(f"{K3S} --node-label team=$({CURL} {ITEM}/team)"), "line 2 of"),
    "a test that sh may lack": (
        {"startup-script": f"#!/bin/sh\n[[ a == a ]] && {K3S} --node-label team=ml"},
        "line 2 of",
    ),
    "a drop-in's variable": (
        script(
            "echo 'Environment=KUBELET_EXTRA_ARGS=--max-pods=9' > "
            f"/etc/systemd/system/kubelet.service.d/20.conf\n{JOIN}"
        ),
        "line 2 of",
    ),
    "a script after cloud-init's join": (
        script(FLAGS, **{"user-data": cloud_config(runcmd=[JOIN])}),
        "startup-script",
    ),
    "an early end": (
        script(f"lspci | grep -i nvidia || exit 0\n{K3S} --node-label a=b"),
        "line 2 of",
    ),
    "a probe": (script(f"modprobe nvidia && A=--node-label=a=b\n{K3S} $A"), "line 3 of"),
    "a second way to join": (script(f"{K3S}\n{K3S} --node-label a=b"), "line 3 of"),
    "a fetched join file": (script(f"gcloud secrets x > j\n{JOIN} --config j"), "line 2 of"),
    "a download into the folder": (
        script(f"cd /etc/rancher/k3s; curl -O h/c; cd\n{K3S}"),
        "line 2 of",
    ),
    "a downloaded program": (script(f"curl -o /opt/p https://x/p\n/opt/p; {K3S}"), "line 3 of"),
    "Python": (script(f"python3 /opt/prepare.py\n{JOIN}"), "line 2 of"),
    "a parent folder": (script(f"mount /dev/md0 /var/lib\n{JOIN}"), "line 2 of"),
    "a control plane": (script("k3s server"), "its role"),
    "pages that are loaded late": (
        script(f"echo vm.nr_hugepages=9 > /etc/sysctl.d/a.conf\n{JOIN}; sysctl --system"),
        "line 2 of",
    ),
    "a unit that nothing starts": (
        script("echo ExecStart=k3s agent --node-label a=b > /etc/systemd/system/j.service"),
        "line 2 of",
    ),
    "a list in two parts": (
        {
            "user-data": multipart(
                *[("cloud-config", cloud_config(runcmd=[e])) for e in (FLAGS, JOIN)]
            )
        },
        "part 2 of",
    ),
    "a disk that is not grown": (
        {"user-data": cloud_config(resize_rootfs=False, runcmd=[JOIN])},
        "line 2 of",
    ),
    "partitions": (
        {"user-data": '{"ignition": {}, "storage": {"disks": [{"device": "/dev/sda"}]}}'},
        "user-data storage",
    ),
    "a relative mount": (script(f"cd /var/lib; mount /dev/sdb kubelet\n{JOIN}"), "line 2 of"),
    "Talos' kernel": (
        {"user-data": f"{TALOS}  install: {{extraKernelArgs: [hugepages=9]}}"},
        "line 4 of",
    ),
}
NEVER_GOT = {
    "a file that kubeadm replaces": script(
        f"echo 'KUBELET_KUBEADM_ARGS=--max-pods=9' > /var/lib/kubelet/kubeadm-flags.env\n{JOIN}"
    ),
    "a join without its file": script(f"{writing('j', JOIN_FILE)}\n{JOIN}"),
    "a document in the join's file": script(
        f"{writing('j', 'kind: JoinConfiguration')}\n"
        f"printf '%s\\n' --- 'kind: KubeletConfiguration' 'maxPods: 9' >> j\n{JOIN} --config j"
    ),
    "a variable that a file replaces": script(
        "echo 'Environment=KUBELET_EXTRA_ARGS=--max-pods=9' > "
        "/etc/systemd/system/kubelet.service.d/20.conf\n"
        f"echo KUBELET_EXTRA_ARGS= > /etc/default/kubelet\n{JOIN}"
    ),
    "an exported variable": script(f"{FLAGS.replace('KUBELET', 'export KUBELET')}\n{JOIN}"),
    "another variable": script(f"{FLAGS.replace('EXTRA', 'NODE')}\n{JOIN}"),
    "kubeadm's file under k3s": script(f"echo 'maxPods: 9' > /var/lib/kubelet/config.yaml\n{K3S}"),
    "the package's file under k3s": script(f"{FLAGS}\n{K3S}"),
}
WRAPPINGS = {
    "plain": lambda text: {"startup-script": text},
    "gzip": lambda text: {"user-data": gz64(text)},
    "MIME": lambda text: {"user-data": multipart(("x-shellscript", text), charset="utf-8")},
    "decoded": lambda text: {"startup-script": f"echo {b64(text)} | base64 -d | bash"},
    "cloud-init": lambda text: {
        "user-data": cloud_config(
            write_files=[{"path": "/s", "encoding": "b64", "content": b64(text)}], runcmd=["/s"]
        )
    },
    "Ignition": lambda text: {
        "user-data": ignition(
            files=[{"path": "/s", "contents": {"source": f"data:;base64,{b64(text)}"}}],
            units=[{"name": "s.service", "contents": "ExecStart=/s"}],
        )
    },
}


@pytest.mark.parametrize("name", SURE)
def test_a_common_form_is_read_and_sure(name):
    prediction = predicted(SURE[name])
    assert prediction.declaration.doubts == ()
    assert (prediction.node.labels["team"], prediction.node.certainty) == ("ml", Certainty.READ)


@pytest.mark.parametrize("name", UNSURE)
def test_what_is_not_followed_makes_it_unsure_and_is_placed(name):
    items, place = UNSURE[name]
    prediction = predicted(items)
    assert prediction.node.certainty is Certainty.UNSURE
    assert place in prediction.declaration.doubts[0].text


@pytest.mark.parametrize("name", NEVER_GOT)
def test_a_setting_that_the_kubelet_never_gets_is_left_out(name):
    node = node_of(NEVER_GOT[name])
    assert ("team" in node.labels, node.capacity["pods"]) == (False, 110)
    assert node.certainty is Certainty.UNSURE


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "option", ["--labels", "--add-taint", "MAX_PODS", "kubeReserved", "evictionHard", "hugepages"]
)
def test_a_mention_is_found_in_any_wrapping_and_is_never_quoted(wrapping, option):
    known = f"#!/bin/sh\n{K3S} --node-label team=ml\n"
    assert node_of(WRAPPINGS[wrapping](known)).certainty is Certainty.READ
    (doubt,) = predicted(WRAPPINGS[wrapping](f"{known}setup {option} zebra\n")).declaration.doubts
    assert "line 3 of" in doubt.text
    assert not any(word in str(doubt) for word in ("setup", "zebra"))


def test_an_item_that_the_mig_may_override_is_in_doubt():
    group = mig(overrides_digest="some")
    assert node_of(SURE["an item"], group=group).certainty is Certainty.UNSURE


def test_a_secret_item_stays_out_of_a_label():
    items = script(
        f"{K3S} --node-label a=$({CURL} {ITEM}/join-token)", **{"join-token": "s3cr3t9x"}
    )
    assert "s3cr3t9x" not in repr(predicted(items))


@pytest.mark.parametrize(("image", "certainty"), [("debian-12", "read"), ("rocky-9", "unsure")])
def test_each_systems_package_reads_its_own_file_of_flags(image, certainty):
    disks = [{"boot": True, "initializeParams": {"sourceImage": image}}]
    assert node_of(script(f"{FLAGS}; {JOIN}"), disks=disks).certainty == certainty


@pytest.mark.parametrize(
    "items",
    [
        script(
            f"sysctl -w vm.nr_hugepages=512; echo vm.nr_hugepages=512 >>/etc/sysctl.conf\n"
            f"sysctl -p; {JOIN}"
        ),
        script(f"echo 512 > /proc/sys/vm/nr_hugepages; {JOIN}"),
        script(f"echo 512 | tee /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages; {JOIN}"),
        {"user-data": f"{TALOS}  sysctls: {{vm.nr_hugepages: 512}}"},
    ],
)
def test_huge_pages_come_out_of_the_memory(items):
    node = node_of(items)
    assert (node.capacity["hugepages-2Mi"], node.certainty) == (GIB, Certainty.READ)
    assert GIB < node.capacity["memory"] - node.allocatable["memory"] < 1.5 * GIB


@pytest.mark.parametrize(("per_core", "pods"), [(10, 40), (100, 110), (0, 110)])
def test_the_lower_of_the_two_limits_on_pods_counts(per_core, pods):
    assert node_of(script(f"{K3S} --kubelet-arg pods-per-core={per_core}")).capacity["pods"] == pods


@pytest.mark.parametrize(("size", "least", "most"), [("20GiB", 19, 20), ("900GB", 90, 100)])
def test_talos_keeps_its_volume_within_both_its_size_and_the_disk(size, least, most):
    volume = f"kind: VolumeConfig\nname: EPHEMERAL\nprovisioning: {{maxSize: {size}}}"
    disks = [{"boot": True, "initializeParams": {"diskSizeGb": 100}}]
    node = node_of({"user-data": f"{TALOS}---\n{volume}"}, disks=disks)
    assert least * GIB < node.capacity["ephemeral-storage"] < most * GIB


def test_a_cloud_controllers_labels_have_their_old_names_too():
    zone, kind = "failure-domain.beta.kubernetes.io/zone", "beta.kubernetes.io/instance-type"
    google, k3s = node_of().labels, node_of(script(K3S)).labels
    assert (google[zone], google[kind]) == ("us-east1-b", "n2d-standard-4")
    assert (k3s.get(zone), k3s[kind]) == (None, "k3s")
