"""The shapes in which real tools write metadata, and what a malformed part costs."""

import json
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes import labels
from cloudprovider.model import GroupOptions, Taint
from providers.gce.model.resources import METADATA_KEYS
from tests.providers.gce.prediction.samples import (
    mig,
    own_labels,
    predicted,
    with_kube_env,
    with_parts,
    withheld,
)

GKE = {
    "kube-labels": "pool=from-labels,team=a",
    "kubelet-config": """\
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
evictionHard:
  memory.available: 200Mi
  nodefs.available: 5Gi
  nodefs.inodesFree: 5%
kubeReserved: {cpu: 70m, memory: 1Gi, ephemeral-storage: 41Gi}
systemReserved: {memory: 24Mi}
maxPods: 64
""",
    "kube-env": """\
AUTOSCALER_ENV_VARS: kube_reserved=cpu=80m,memory=2000Mi;node_labels=pool=a,
  zone-free=true;node_taints=gpu=present:NoSchedule;
  os=linux;os_distribution=cos
CA_CERT: |
  c2VjcmV0
KUBELET_ARGS: --v=2 --cloud-provider=external
  --max-pods=32 --volume-plugin-dir=/home/kubernetes/flexvolume
""",
}


@pytest.fixture(params=["libyaml", "python"])
def each_loader(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)


def test_kops():
    kube_env = (
        "AUTOSCALER_ENV_VARS: os_distribution=ubuntu;arch=amd64;os=linux;"
        "node_labels=pool=ci,tier=;node_taints=ci:NoSchedule"
    )
    metadata = {"kube-env": kube_env, "kops-k8s-io-instance-group-name": "ci"}
    prediction = predicted("t2a-standard-4", metadata=metadata)
    assert own_labels(prediction) == {
        "pool": "ci",
        "tier": "",
        "kops.k8s.io/instancegroup": "ci",
        "node-role.kubernetes.io/node": "",
    }
    assert prediction.node.labels["kubernetes.io/arch"] == "arm64"
    assert prediction.node.taints == (Taint("ci", "", "NoSchedule"),)
    assert prediction.warnings == ()


@pytest.mark.usefixtures("each_loader")
def test_gke():
    prediction = predicted(metadata=GKE)
    assert own_labels(prediction) == {"pool": "a", "team": "a", "zone-free": "true"}
    assert prediction.node.taints == (Taint("gpu", "present", "NoSchedule"),)
    assert prediction.node.capacity["pods"] == 32
    assert withheld(prediction, "cpu") == "80m"
    assert withheld(prediction, "memory") == "2224Mi"
    assert withheld(prediction, "ephemeral-storage") == "46Gi"
    assert prediction.warnings == ()


def test_kubelet_config_alone():
    prediction = predicted(metadata={"kubelet-config": GKE["kubelet-config"]})
    assert (prediction.node.capacity["pods"], withheld(prediction, "memory")) == (64, "1248Mi")


@pytest.mark.parametrize(
    "kube_env",
    [
        "AUTOSCALER_ENV_VARS: 'node_labels=pool=a;node_taints='\nKUBELET_TEST_ARGS: ''\n",
        "AUTOSCALER_ENV_VARS: \" node_labels = 'pool=a' ; ; os=linux;\"",
        "\ufeffAUTOSCALER_ENV_VARS: node_labels=pool=a\r\nOTHER: 1\r\n",
        "---\n  AUTOSCALER_ENV_VARS: >-\n    node_labels=pool=a\n",
        '{"AUTOSCALER_ENV_VARS": "node_labels=pool=a"}',
        "node_labels=pool=a;os=linux;evictionHard=\n",
        "NODE_LABELS: pool=a\nAUTOSCALER_ENV_VARS: node_labels=;os=linux;evictionHard=",
        "NODE_LABELS: old=1\nAUTOSCALER_ENV_VARS: node_labels=pool=a",
        "KUBELET_ARGS: --node-labels pool=a --fail-swap-on --v=2",
        "LABELS: &labels pool=a\nNODE_LABELS: *labels\nNODE_TAINTS: null",
    ],
)
def test_ways_to_write_one_label(kube_env):
    prediction = with_kube_env(kube_env)
    assert own_labels(prediction) == {"pool": "a"}
    assert (prediction.node.taints, prediction.warnings) == ((), ())
    assert prediction.node.allocatable == predicted().node.allocatable


def test_older_variables_and_flags():
    prediction = with_kube_env(
        "NODE_TAINTS: 'a=b:NoExecute,c:PreferNoSchedule'\n"
        "KUBELET_TEST_ARGS: --kube-reserved=cpu=1,memory=1Gi --system-reserved=cpu=500m\n"
        '  --eviction-hard="memory.available<1Gi,nodefs.available<5%"\n'
    )
    assert prediction.node.taints == (
        Taint("a", "b", "NoExecute"),
        Taint("c", "", "PreferNoSchedule"),
    )
    assert (withheld(prediction, "cpu"), withheld(prediction, "memory")) == ("1500m", "2Gi")


def test_resources_are_declared_outright_or_by_a_label():
    prediction = with_parts(
        "extended_resources=example.com/nic=2;"
        "node_labels=clusterautoscaler-nodetemplate-resources.example.com/fpga=1"
    )
    assert prediction.node.allocatable["example.com/nic"] == 2
    assert prediction.node.capacity["example.com/fpga"] == 1


def test_the_all_instances_config_replaces_whole_items():
    group = mig(metadata={"kube-env": "NODE_LABELS: pool=b"})
    prediction = predicted(metadata=GKE, group=group)
    assert own_labels(prediction) == {"pool": "b", "team": "a"}
    assert prediction.node.taints == ()


@pytest.mark.parametrize(
    ("part", "where"),
    [
        ("node_taints=a=b:Sometimes", "kube-env node_taints"),
        ("kube_reserved=cpu=lots,memory=-1,x", "entry 1 and 2 more of kube-env kube_reserved"),
        ("evictionHard=memory.available=200%", "kube-env evictionHard"),
        ("extended_resources=a b=1", "kube-env extended_resources"),
        ("ephemeral_storage_local_ssd_count=two", "kube-env ephemeral_storage_local_ssd_count"),
        ("os=plan9", "kube-env os"),
        ("autoscaling_options=scaledownutilizationthreshold=nan", "kube-env autoscaling_options"),
        ("autoscaling_options=speed=11", "kube-env autoscaling_options"),
        ("nonsense", "a part of kube-env AUTOSCALER_ENV_VARS"),
    ],
)
def test_a_malformed_part_costs_only_itself(part, where):
    prediction = with_parts(f"{part};node_labels=pool=a")
    assert prediction.node == replace(with_parts("node_labels=pool=a").node, certainty="unsure")
    assert prediction.options == GroupOptions()
    [warning] = prediction.warnings
    assert warning.text.startswith(f"ignored {where} (")


def test_a_malformed_entry_costs_only_itself():
    prediction = with_parts("node_labels=a=1,b=no good,c=3")
    assert own_labels(prediction) == {"a": "1", "c": "3"}
    assert prediction.warnings[0].text.startswith("ignored entry 2 of kube-env node_labels")


@pytest.mark.parametrize(
    "broken", ["maxPods: [1]", "evictionHard: 5", "systemReserved: {cpu: [1]}"]
)
def test_a_malformed_kubelet_setting_costs_only_itself(broken):
    prediction = predicted(metadata={"kubelet-config": f"{broken}\nkubeReserved:\n  cpu: 1\n"})
    assert withheld(prediction, "cpu") == "1"
    assert len(prediction.warnings) == 1


LAUGHS = "L0: &l0 [x, x]\n" + "".join(f"L{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(60))
BROKEN_LINES = {
    "open quote": "CERT: 'abc",
    "lost variable": 'KUBELET_ARGS: "--max-pods=3',
    "colon": "NOTE: a: b: c",
    "debris": "-----BEGIN KEY-----",
    "control character": "KEY: \x00",
    "surrogate": "KEY: \ud800",
    "escape": 'KEY: "\\UFFFFFFFF"',
    "alias": "KEY: *nowhere",
    "nesting": "KUBELET_ARGS: " + "[" * 100_000,
    "length": "KEY: [" + "1," * 11_000 + "]",
    "alias bomb": f"{LAUGHS}KUBELET_ARGS: *l60",
}


@pytest.mark.usefixtures("each_loader")
@pytest.mark.parametrize("line", BROKEN_LINES.values(), ids=BROKEN_LINES)
def test_a_broken_line_costs_only_its_variable(line):
    prediction = with_kube_env(f"NODE_LABELS: 'a=1,\n  b=2'\n{line}\nNODE_TAINTS: 't:NoSchedule'\n")
    assert own_labels(prediction) == {"a": "1", "b": "2"}
    assert prediction.node.taints == (Taint("t", "", "NoSchedule"),)
    assert prediction.node.capacity["pods"] == 110
    assert len(prediction.warnings) == 1


SECRET = "hunter2"


@pytest.mark.parametrize(
    "text",
    [
        "KUBELET_KEY: {0}!\n{0}: {0}",
        "KUBELET_KEY: '{0}",
        "NODE_LABELS: '{0}\nKUBELET_KEY: '{0}'",
        "NODE_LABELS: {0},{0}={0}!,{0}!=a\nNODE_TAINTS: {0}={0}:{0}",
        "NODE_LABELS: *{0}\nNODE_TAINTS: !{0} [{0}]",
        "KUBELET_ARGS: --token={0} --max-pods={0} --{0} --eviction-hard={0}<{0}",
        "AUTOSCALER_ENV_VARS: {0};{0}={0};os={0};arch={0};os_distribution={0}",
        "AUTOSCALER_ENV_VARS: kube_reserved={0}=1,cpu={0};extended_resources={0}={0}",
        "AUTOSCALER_ENV_VARS: autoscaling_options={0}=1,scaledownutilizationthreshold={0}",
        "kubeReserved:\n  {0}: {0}\nevictionHard: {0}\nmaxPods: {0}",
    ],
)
def test_no_secret_reaches_a_warning_an_explanation_or_a_repr(text):
    # A well-formed label is public by nature, so the two items of bare labels get malformed ones.
    metadata = dict.fromkeys(METADATA_KEYS, f"{SECRET}={SECRET}!,{SECRET}")
    metadata |= dict.fromkeys(["kube-env", "kubelet-config"], text.format(SECRET))
    prediction = predicted(metadata=metadata)
    assert prediction.warnings
    assert SECRET not in repr(prediction)  # Which holds every warning and step.


WORDS = st.text("abcXYZ019", min_size=1, max_size=8)
FRAGMENTS = st.sampled_from(
    [
        *"=,;:'\"[]{}&*!|>%#<-\n\t ",
        *("\nAUTOSCALER_ENV_VARS: ", "\nNODE_LABELS: ", "\nKUBELET_ARGS: ", "\nkubeReserved: "),
        *(";node_labels=", ";node_taints=", ";kube_reserved=", ";evictionHard=", " --max-pods="),
        *(";extended_resources=", ";autoscaling_options=", "cpu=", "memory=", "memory.available="),
        *("maxnodeprovisiontime=", ":NoSchedule", "a", "0", "7Ei", "1e-999", "1m", "50%"),
    ]
)
NOISE = st.lists(FRAGMENTS | st.text(max_size=2), max_size=30).map("".join)


@given(st.dictionaries(st.sampled_from(METADATA_KEYS), NOISE))
def test_any_metadata_gives_a_valid_node(metadata):
    node = predicted(metadata=metadata).node
    for key, value in node.labels.items():
        assert (labels.check_key(key), labels.check_value(value)) == (key, value)
    for name, amount in node.allocatable.items():
        assert 0 <= amount <= node.capacity[name]


@given(
    st.dictionaries(WORDS, WORDS | st.just(""), max_size=6),
    st.sampled_from([None, "'", '"', ">", "json"]),
    st.sampled_from([",", ", "]),
)
def test_labels_survive_every_style_of_yaml(given_labels, style, comma):
    pairs = comma.join(f"{key}={value}" for key, value in given_labels.items())
    variables = {"A": "1", "AUTOSCALER_ENV_VARS": f"os=linux; node_labels={pairs}", "Z": "2"}
    text = (
        json.dumps(variables)
        if style == "json"
        else yaml.safe_dump(variables, default_style=style, width=20)
    )
    assert own_labels(with_kube_env(text)) == given_labels
