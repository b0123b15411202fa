"""A value that is used as a secret comes out nowhere, and ordinary labels stay."""

import pytest

from cloudprovider.kubelet import joins
from cloudprovider.kubelet.distributions.settings import combine
from tests.support.boot_data import b64, cloud_config, ignition, labels, read, taints

SECRET = "hunter2-q7"
CONFIG = "/etc/rancher/k3s/config.yaml"
JOIN = 'k3s agent --node-label "pool=a,leak=$S"'


def assert_withheld(found, secret=SECRET):
    assert labels(found) == {"pool": "a"}
    assert any("used as a secret" in str(warning) for warning in found.stated.warnings)
    assert secret not in repr(found)


@pytest.mark.parametrize(
    "use",
    [
        *(f"x --{flag} $S" for flag in ("token", "agent-token", "certificate-key", "password")),
        "kubeadm join --discovery-token=$S",
        "k3s agent -t $S",
        "K3S_TOKEN=$S sh i.sh",
        "export RKE2_TOKEN=K10abc::server:$S",
        "db_password=$S; db_password=other",
        'f() { local api_key="$1"; }; f $S',
        'curl -H "Authorization: Bearer $S" x',
        "curl -u admin:$S x",
        "git clone https://admin:$S@example.com/x",
        "echo root:$S | chpasswd",
        "echo $S | docker login --password-stdin",
        'echo "token: $S" >/c; rm /c',
        'echo "{\\"clientSecret\\":\\"$S\\"}" >/c',
        "echo $S >/run/node-token",
        "echo $S >/run/t; x --token-file /run/t",
        "if y; then x --token $S; fi",
        "OUT=$(x --token $S)",
        f"unused() {{ x --token {SECRET}; }}",
    ],
)
def test_ways_to_use_a_secret(use):
    assert_withheld(read(f"S={SECRET}\n{use}\n{JOIN}"))
    assert labels(read(f"S={SECRET}\n{JOIN}")) == {"pool": "a", "leak": SECRET}


LABELS = f"node-label: [pool=a, leak={SECRET}]"
UNIT = (
    f"Environment=K3S_TOKEN={SECRET}\nExecStart=k3s agent --node-label pool=a,leak=${{K3S_TOKEN}}"
)


@pytest.mark.parametrize(
    "text",
    [
        cloud_config(password=SECRET, write_files=[{"path": CONFIG, "content": LABELS}]),
        cloud_config(
            write_files=[
                {"path": CONFIG, "encoding": "b64", "content": b64(f"token:\n  {SECRET}\n{LABELS}")}
            ]
        ),
        ignition(units=[{"name": "k3s.service", "contents": UNIT}]),
        f"version: v1alpha1\nmachine:\n  nodeLabels: {{pool: a, leak: &t {SECRET}}}\n  token: *t",
    ],
    ids=["cloud-init", "encoded file", "unit in Ignition", "Talos"],
)
def test_every_container(text):
    assert_withheld(read(text, "user-data"))


@pytest.mark.parametrize(
    "setting",
    [
        "--node-label $T",
        "--node-label $T.example.com/a=b",
        "--node-label a=x${T}x",
        "--node-label clusterautoscaler-nodetemplate-resources.$T=1",
        "--node-taint a=$T:NoSchedule",
        "--node-taint $T:NoSchedule",
        "--kubelet-arg kube-reserved=$T=1",
        "--kubelet-arg system-reserved=$T=1",
        "--kubelet-arg 'eviction-hard='$T'<1'",
    ],
)
@pytest.mark.parametrize("secret", [SECRET, "swordfish"])
def test_every_setting(setting, secret):
    found = read(f"T={secret}; k3s agent --token $T --node-label pool=a {setting}")
    assert_withheld(found, secret)
    assert "line 1 of startup-script" in found.stated.warnings[-1].text


def test_a_bootstrap_token_is_known_by_its_shape_and_so_is_its_secret_half():
    half = "0123456789abcdef"
    assert_withheld(read(f"S=abcdef.{half}\n{JOIN},half={half}"), half)


@pytest.mark.parametrize("secret", [SECRET, "swordfish"])
def test_no_server_has_a_secret_in_its_name(secret):
    script = f"T={secret}; k3s agent --token $T --server https://$T:6443; x https://cp:6443"
    assert joins.read(script, is_script=True).servers == {"cp:6443"}


@pytest.mark.parametrize(
    ("other", "label"),
    [
        ("PASSWORD=ubuntu", "os=ubuntu"),
        ("PASSWORD=kubernetes", "node.kubernetes.io/pool=$P"),
        ("TOKEN=gpu", "kind=gpu-$P"),
        ("USE_TOKEN=true; V=true", "spot=$V"),
        ("TOKEN_FILE=gpu-large; SECRET_NAME=gpu-large; NODE_KEY=gpu-large", "kind=$P"),
        ("TOKEN=$(get gpu-large)", "kind=$P"),
        ("TOKEN=abcd1234;Q=gpu-large", "kind=$P"),
        ("gcloud secrets versions access 1 --secret=gpu-large", "kind=$P"),
        ("""CREDENTIALS='{"project_id": "gpu-large", "private_key": "x"}'""", "kind=$P"),
        (":", "example.com/secret=restricted"),
        (":", "google.internalservices/a=b"),
    ],
)
def test_an_ordinary_label_stays(other, label):
    found = read(f"P=gpu-large; {other}\nk3s agent --node-label {label} --node-taint a:NoSchedule")
    assert (len(labels(found)), taints(found), found.stated.warnings) == (1, ["a:NoSchedule"], ())


@pytest.mark.parametrize("rest", ["", "k3s|" * 2000], ids=["simple", "too complex"])
def test_one_item_knows_the_secrets_of_another(rest):
    both = combine([read(f"S={SECRET}; {JOIN}"), read(f"TOKEN={SECRET}\n{rest}", "user-data")])
    layer = both.secrets.withheld(both.stated)
    assert list(layer.labels) == ["pool"]
    assert SECRET not in repr((layer, both.secrets, both.secrets.marks))
