"""`migscaler init` from end to end, with a real API server and the emulator."""

import re

import pytest
import yaml

from providers.gce.emulator import Fault
from tests.support.cluster import cluster
from tests.support.commands import in_process
from tests.support.fleets import emulator_for, provider_id
from tests.support.nodes import node_json

NODES = "/api/v1/nodes"
ROLE = {"node-role.kubernetes.io/control-plane": "true"}


def agent(server="10.0.0.2", flags=""):
    script = (
        f"curl -sfL get.k3s.io | K3S_URL=https://{server}:6443 K3S_TOKEN=hunter2 sh -s - {flags}"
    )
    return {"startup-script": script}


def zonal(stem, sizes, **keys):
    return [
        {"name": f"{stem}-{zone}", "zone": f"us-central1-{zone}", "size": size, **keys}
        for zone, size in sizes.items()
    ]


OURS = [
    *zonal("web", {"a": 4, "b": 2, "c": 0}, metadata=agent(flags="--node-label pool=web")),
    *zonal("ci-spot", {"a": 0, "b": 0}, spot=True, metadata=agent(flags="--node-label pool=ci")),
    *zonal("ci-steady", {"a": 1}, metadata=agent(flags="--node-label pool=ci")),
    {"name": "gpu", "machine_type": "g2-standard-4", "metadata": agent()},
    {"name": "no", "region": "us-central1", "redistribution": "NONE", "size": 1},
    {"name": "far", "project": "example.com:other", "zone": "europe-west1-b", "size": 1},
]
CONTROL_PLANE = zonal("brain", {"a": 1, "b": 0})
STRANGERS = [
    *zonal("web-staging", {"a": 1}, metadata=agent("10.9.9.9")),
    *zonal("web", {"f": 0}, metadata=agent("10.9.9.9")),
]


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("plane")) as running:
        yield running


@pytest.fixture(scope="module")
def cloud():
    with emulator_for([*OURS, *CONTROL_PLANE, *STRANGERS]) as emulator:
        yield emulator


@pytest.fixture(scope="module")
def registered():
    return []


def node_of(mig, member, own_id):
    node = node_json(member.name, own_id, labels=ROLE if mig in CONTROL_PLANE else {})
    address = "10.0.0.2" if mig in CONTROL_PLANE else "10.9.9.9"
    node["status"]["addresses"] = [{"type": "InternalIP", "address": address}]
    return node


@pytest.fixture
def init(plane, cloud, registered, tmp_path, monkeypatch):
    """Registers the Nodes, with ids as `spell` gives them, and runs the command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    def run(*flags, spell=provider_id, migs=(*OURS, *CONTROL_PLANE), kubeconfig=plane.kubeconfig):
        nodes = [
            node_of(mig, member, spell(member, mig.get("project", "demo")))
            for mig in migs
            for member in cloud.members(mig["name"])
        ]
        if nodes != registered:
            plane.request("DELETE", NODES)
            for node in nodes:
                plane.request("POST", NODES, node)
            registered[:] = nodes
        before = plane.request("GET", NODES)["items"]
        flags = (*flags, "--kubeconfig", kubeconfig) if kubeconfig else flags
        result = in_process("init", "--credentials=anonymous", "--api-endpoint", cloud.url, *flags)
        assert (plane.request("GET", NODES)["items"], cloud.changes) == (before, [])
        return result

    yield run
    cloud.clear_faults()
    cloud.set_unreachable([])


def checked_groups():
    """The names of the MIGs that `check` finds selected, once it has passed."""
    result = in_process("check", "--config", "config.yaml")
    assert result.returncode == 0, result.stdout
    lists = re.findall(r": selects (.*)", result.stdout)
    return sorted(each.split()[0] for line in lists for each in line.split(", "))


def test_the_draft_passes_check_and_selects_exactly_the_workers(init, tmp_path):
    result = init()
    text = (tmp_path / "config.yaml").read_text()
    assert result.returncode == 0
    config = yaml.safe_load(text)
    assert config["pools"] == {"ci": {"max": 10, "move_back": "30m"}, "web": {"max": 12}}
    far = "projects/example.com:other/zones/europe-west1-b/instanceGroupManagers/far"
    assert config["node_groups"] == [
        {"name_regex": "ci-spot-[ab]", "max": 10, "pool": "ci"},
        {"mig": "ci-steady-a", "max": 10, "pool": "ci", "priority": -1},
        {"mig": far, "max": 10},
        {"mig": "gpu", "max": 2},
        {"mig": "no", "max": 10},
        {"name_regex": "web-[abc]", "max": 12, "pool": "web"},
    ]
    assert "# Left out, the control plane's: brain-a (us-central1-a), brain-b" in text
    assert "hunter2" not in text + result.stdout
    assert result.stdout.endswith("migscaler check --config config.yaml\n")
    assert checked_groups() == sorted(mig["name"] for mig in OURS)


@pytest.mark.parametrize(("pattern", "key"), [("k3s://{}", "k3s://{name}"), ("", None)])
def test_nodes_that_do_not_say_where_they_are_need_the_project(init, tmp_path, pattern, key):
    def spell(member, _):
        return pattern.format(member.name)

    assert "give --project" in init(spell=spell).stderr
    assert list(tmp_path.iterdir()) == []
    assert init("--project=demo", "--project=example.com:other", spell=spell).returncode == 0
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["gce"].get("provider_id") == key
    assert checked_groups() == sorted(mig["name"] for mig in OURS)


def test_with_no_worker_yet_a_group_is_known_by_the_address_that_it_joins(init):
    entries = yaml.safe_load(init("--out=-", migs=CONTROL_PLANE).stdout)["node_groups"]
    names = [each.get("mig") or each["name_regex"] for each in entries]
    assert names == ["ci-spot-[ab]", "gpu", "web-c"]


def test_no_file_is_overwritten(init, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    init()
    before = files()
    (tmp_path / "link.yaml").symlink_to("nowhere")
    for name in ("config.yaml", "link.yaml"):
        result = init("--out", name)
        assert (result.returncode, "never overwritten" in result.stderr) == (2, True)
    assert init("--out", "-").stdout.encode() == before[tmp_path / "config.yaml"]
    assert files() == before
    assert init("--out", "second.yaml").returncode == 0
    assert files().items() > before.items()
    (tmp_path / "tls/server.key").unlink()
    assert "`migscaler certs DIR`" in init("--out", "third.yaml").stderr
    assert not (tmp_path / "third.yaml").exists()


def test_the_kubeconfig_is_found_as_kubectl_finds_it(init, plane, tmp_path, monkeypatch):
    assert "give --kubeconfig" in init(kubeconfig=None, migs=()).stderr
    (tmp_path / ".kube").mkdir()
    for file in (tmp_path / ".kube/config", tmp_path / "it's #1, {é}"):
        plane.write_kubeconfig(file, plane.token)
        draft = yaml.safe_load(init("--out", "-", kubeconfig=None).stdout)
        assert draft["cluster"]["kubeconfig"] == str(file)
        monkeypatch.setenv("KUBECONFIG", "it's #1, {é}")
    monkeypatch.setenv("KUBECONFIG", "a:b")
    assert "several files" in init(kubeconfig=None, migs=()).stderr


def test_trouble_is_explained_and_leaves_no_file(init, plane, cloud, tmp_path, tmp_path_factory):
    def refused(status, text, *flags, **options):
        result = init(*flags, **options)
        assert (result.returncode, text in result.stderr) == (status, True), result.stderr
        assert list(tmp_path.iterdir()) == []

    stranger = tmp_path_factory.mktemp("stranger") / "kubeconfig"
    plane.write_kubeconfig(stranger, "expired")
    refused(1, "renew the credentials", kubeconfig=stranger, migs=())
    refused(2, "absent.yaml: is not a file", kubeconfig="absent.yaml", migs=())
    refused(2, "has no Nodes", migs=())
    refused(2, "must be a project id", "--project=My Project", migs=())
    refused(2, "cannot be written", "--out=absent/config.yaml")
    refused(2, "--credentials: ", "--credentials=absent.json")
    refused(2, "found no MIG", spell=lambda member, _: f"gce://demo/us-east1-b/{member.name}")
    cloud.set_unreachable(["us-central1-c"])
    refused(1, "cannot list us-central1-c")
    cloud.add_fault(Fault("status", status=403, reason="forbidden"))
    refused(1, "add-iam-policy-binding demo")


def test_a_mig_that_may_not_be_read_is_left_out(init, cloud):
    cloud.add_fault(
        Fault("status", "instanceTemplates.get", mig="gpu", status=403, reason="forbidden")
    )
    assert "whose instance template cannot be read (forbidden): gpu" in init().stdout
    assert "gpu" not in checked_groups()
