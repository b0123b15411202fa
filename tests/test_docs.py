"""The manual's files load, its commands run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import textwrap
from pathlib import Path

import jsonschema
import pytest
import requests
import typer
import yaml

from cloudprovider.config import documents
from migscaler.cli import app
from migscaler.config import Config, configuration_schema
from migscaler.config_loader import ConfigLoader
from providers.gce.emulator import Fleet
from providers.gce.prices.files import load_rates
from tests.support.chart import of_kind, render
from tests.support.clock import FakeClock
from tests.support.demo import demo
from tests.support.fleets import emulator_for
from tests.support.programs import ROOT, eventually, program
from tests.support.server import SERVICE, Client, Deployment, migscaler

PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


def blocks(language, *names):
    return [
        textwrap.dedent(found)
        for path, text in PAGES.items()
        if not names or path.name in names
        for found in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)
    ]


def commands(name):
    lines = (line for block in blocks("sh") for line in block.replace("\\\n", "").splitlines())
    found = (
        shlex.split(line.partition(" > ")[0], comments=True)
        for line in lines
        if line.startswith(f"{name} ")
    )
    return [words[1:] for words in found]


@pytest.mark.parametrize(
    "text", [*blocks("yaml"), (ROOT / "config.example.yaml").read_text()], ids=lambda t: t[:40]
)
def test_each_file_loads(text, tmp_path):
    file, data = tmp_path / "file.yaml", yaml.safe_load(text)
    if text.startswith("# values.yaml"):
        text = of_kind(render(data), "ConfigMap")[0]["data"]["config.yaml"]
    file.write_text(text)
    if "version" in data:
        assert load_rates(file).rates
    elif "migs" in data:
        assert documents.load(file, Fleet).migs
    else:
        assert ConfigLoader(file).load().config.node_groups
        jsonschema.validate(yaml.safe_load(text), configuration_schema())


@pytest.mark.parametrize(
    "wrong",
    [
        {"sever": {}},
        {"node_groups": [{"mig": "a"}]},
        {"node_groups": [{"max": 1}]},
        {"node_groups": [{"mig": "a", "max": "many"}]},
        {"node_groups": ["web"]},
    ],
)
def test_the_schema_refuses_what_the_loader_does(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, configuration_schema())


def test_the_reference_has_every_key_and_command():
    page = PAGES[ROOT / "docs/configuration.md"]
    definitions = Config.model_json_schema()["$defs"]
    blocks = {
        "ServerSettings": "server.",
        "TlsFiles": "server.tls.",
        "LogSettings": "log.",
        "GceSettings": "gce.",
        "ClusterSettings": "cluster.",
        "GroupEntry": "",
        "PoolSettings": "",
    }
    keys = [
        prefix + key for name, prefix in blocks.items() for key in definitions[name]["properties"]
    ]
    names = [*keys, *typer.main.get_command(app).commands]
    assert [name for name in names if not re.search(rf"`{re.escape(name)}[`.]", page)] == []


def test_each_migscaler_command_runs(tmp_path):
    names = ("web", "ci-1", "gpu", "general")
    with emulator_for([{"name": name} for name in names]) as emulator:
        entries = [{"name_regex": ".*", "max": 3}]
        prices = {"api_endpoint": emulator.url, "file": "prices.yaml"}
        deployment = Deployment(tmp_path / "site", emulator, entries, prices=prices)
        (deployment.directory / "prices.yaml").write_text(
            next(b for b in blocks("yaml") if b.startswith("version"))
        )
        for number, words in enumerate(dict.fromkeys(map(tuple, commands("migscaler")))):
            directory = deployment.directory
            if words[0] in ("serve", "demo", "emulate"):
                words = (*words, "--help")  # They never end, so only their flags are tried here.
            elif (
                "--yes" in words
                or words[0] in ("init", "why", "replace", "pause", "resume", "uninstall")
                or {
                    "--by",
                    "opencost",
                }
                & {*words}
            ):
                words = (*words, "--help")  # They need a cluster or minutes, as in their own tests.
            elif words[0] == "certs" and "--renew" not in words:
                (directory := tmp_path / str(number)).mkdir()
            result = migscaler(*words, cwd=directory)
            assert result.returncode == 0, (words, result.stdout, result.stderr)


def test_each_helm_command_renders(tmp_path):
    (tmp_path / "values.yaml").write_text(
        next(b for b in blocks("yaml") if b.startswith("# values"))
    )
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    issuers = []
    for words in commands("helm"):
        if words == ["uninstall", "migscaler", "--namespace", "kube-system"]:
            continue
        assert words[:2] == ["upgrade", "--install"]
        output = subprocess.check_output([program("helm"), "template", *words[2:]], cwd=tmp_path)
        issuers.append(b"kind: Issuer" in output)
    assert issuers == [True, False]


def test_the_grpcurl_page_calls_every_method(tmp_path):
    script = "\n".join(blocks("sh", "grpcurl.md"))
    assert set(re.findall(r"^call (\w+)", script, re.MULTILINE)) == set(SERVICE.methods_by_name)
    path = f"{Path(program('grpcurl')).parent}{os.pathsep}{os.environ['PATH']}"
    with demo(tmp_path) as output:
        file = Path(re.search(r"\S+/config\.yaml$", output, re.MULTILINE)[0])
        config = yaml.safe_load(file.read_text())
        # The decrease must not race the VMs' boot.
        requests.post(
            f"{config['gce']['api_endpoint']}/emulator/settings", json={"boot_time": 600}, timeout=9
        ).raise_for_status()
        script = script.replace("127.0.0.1:8086", config["server"]["listen"])
        result = subprocess.run(
            ["bash", "-euc", script],
            cwd=file.parent,
            env={"PATH": path},
            capture_output=True,
            text=True,
        )
    assert (result.returncode, result.stderr) == (0, "")
    assert '"debug": "general (1:10)"' in result.stdout


def test_the_toy_cloud_serves():
    names = {}
    exec(*blocks("python", "adding-a-cloud.md"), names)
    try:
        with Client(f"127.0.0.1:{names['server'].port}", None) as client:
            eventually(client.answers)
            client.NodeGroupIncreaseSize(id="toys", delta=2)
            client.NodeGroupDeleteNodes(id="toys", nodes=[{"providerID": "toy://toy-0"}])
            assert [each.id for each in client.NodeGroupNodes(id="toys").instances] == [
                "toy://toy-1"
            ]
    finally:
        names["server"].close()


def test_the_emulators_example_runs():
    names = {"clock": FakeClock()}
    exec(*blocks("python", "emulator.md"), names)
    assert names["emulator"].target_size("web") == 1


def test_each_alert_has_a_cure():
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/alerts.yaml").read_text())
    assert set(alerts) == set(re.findall(r"`(Migscaler\w+)`", PAGES[ROOT / "docs/operations.md"]))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[ROOT / "README.md"]
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        file = (page.parent / target).resolve() if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[file], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
