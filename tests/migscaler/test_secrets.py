"""A secret in the wrong place or in boot data is not printed, and an ordinary typo still is."""

import copy
import json
import logging
import os
import sys
from datetime import UTC, datetime

import pytest
import yaml

from cloudprovider.config import quoting
from cloudprovider.tls import pki
from migscaler import cli
from migscaler.config import configuration_schema
from migscaler.config_loader import ConfigLoader
from tests.support.fleets import emulator_for, gce_block, group_id
from tests.support.server import Deployment, migscaler

PEM = f"-----BEGIN PRIVATE KEY-----\nMIIE/hunter2{'Qk9' * 100}\n-----END PRIVATE KEY-----\n"
SECRETS = {
    "word": "hunter2",
    "password": "Hunter2!(",
    "token": "ya29.a0AfHunter2_x7Kq/9ZtR3mW+p4==",
    "URL": "https://admin:hunter2@127.0.0.1:1/key.json",
    "PEM": PEM,
    "JSON": json.dumps({"type": "service_account", "private_key": PEM}),
}
# Here a lower-case word is a proper value, which must be shown.
NAMES = {"project", "mig", "name_prefix", "name_regex", "name", "watchKey", "podSelector"}
SIGNALS = {
    "EtcdMetadata": ("etcd", {"endpoints": "127.0.0.1:1", "watchKey": "k", "value": 1}),
    "WorkloadMetadata": ("kubernetes-workload", {"podSelector": "a", "value": 1}),
    "LoadMetadata": ("load", {"resource": "cpu", "value": 50}),
    "CronMetadata": (
        "cron",
        {"timezone": "UTC", "start": "0 8 * * *", "end": "0 9 * * *", "desiredReplicas": 1},
    ),
}
PARTNERS = {
    "cert": {"key": PEM},
    "key": {"cert": PEM},
    "keyPassword": {"cert": PEM, "key": PEM},
    "username": {"password": "p"},
    "password": {"username": "u"},
}
ENTRY = ("node_groups", 0)


def settings(schema, definitions, location=(), block=""):
    """Each place in the schema that takes a value, and the type of trigger that it belongs to."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        yield from settings(
            definitions[name], definitions, location, name if name in SIGNALS else block
        )
        return
    yield location, block
    for each in (*schema.get("anyOf", ()), *(rule["then"] for rule in schema.get("allOf", ()))):
        yield from settings(each, definitions, location, block)
    for key, inner in schema.get("properties", {}).items():
        yield from settings(inner, definitions, (*location, key), block)
    if "items" in schema:
        yield from settings(schema["items"], definitions, (*location, 0), block)


SCHEMA = configuration_schema()
SETTINGS = list(dict.fromkeys(settings(SCHEMA, SCHEMA["$defs"])))[1:]


def planted(block, location, value):
    if not location:
        return value
    key, *rest = location
    if key == 0:
        return [planted(block[0] if block else None, rest, value)]
    return {**(block or {}), key: planted((block or {}).get(key), rest, value)}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tls")
    pki.write_set(directory, datetime.now(UTC))
    files = {"cert": "server.crt", "key": "server.key", "cacert": "ca.crt"}
    tls = {key: str(directory / name) for key, name in files.items()}
    with emulator_for([{"name": "web"}]) as emulator:
        entries = [{"mig": "web", "max": 1}]
        yield {"server": {"tls": tls}, "gce": gce_block(emulator), "node_groups": entries}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, since there are hundreds. Returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(cli.logs, "configure", lambda *_, **__: None)
    monkeypatch.setattr(cli.logs, "install_queue", lambda *_, **__: None)
    monkeypatch.setattr(cli.arguments, "_stop_on_signal", lambda: None)
    for variable in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)

    def run(config, *arguments):
        text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
        (tmp_path / "c.yaml").write_text(text)
        monkeypatch.setattr(sys, "argv", ["migscaler", *(arguments or ("check", "-c", "c.yaml"))])
        with pytest.raises(SystemExit):
            cli.main()
        return "".join(capsys.readouterr())

    yield run
    logging.disable(logging.NOTSET)


def around(sound, location, block):
    """A configuration in which a value at `location` will be used."""
    config = copy.deepcopy(sound)
    key = str(location[-1]).removesuffix("File").removesuffix("FromEnv")
    if key in ("name_prefix", "name_regex"):
        del config["node_groups"][0]["mig"]
    if "signals" in location:
        kind, keys = SIGNALS[block or "CronMetadata"]
        if kind == "etcd":
            keys = {**keys, "tls": "enable", **PARTNERS.get(key, {})}
        if "metricProvider" in location and key != "kubeconfig":
            source = {"type": "Prometheus", "address": "https://127.0.0.1:1"}
            keys = {**keys, "metricProvider": source}
        config["node_groups"][0]["signals"] = [{"type": kind, "metadata": keys}]
    return config


@pytest.mark.parametrize("shape", SECRETS)
def test_no_setting_prints_a_secret_that_is_given_as_its_value(run, sound, shape):
    assert len(SETTINGS) > 100
    leaks = [
        location
        for location, block in SETTINGS
        if not (shape == "word" and location[-1] in NAMES)
        and "hunter2"
        in run(planted(around(sound, location, block), location, SECRETS[shape])).lower()
    ]
    assert leaks == []


@pytest.mark.parametrize("secret", [*SECRETS.values(), "password:hunter2", "passwordhunter2"])
def test_no_block_prints_a_secret_that_is_given_as_a_key(run, sound, secret):
    for location, block in [((), ""), *SETTINGS]:
        config = planted(around(sound, (*location, ""), block), location, {secret: None})
        # The mistake in `log` stops the check early where any word is a proper key.
        text = yaml.safe_dump(config) + "log: 1\n"
        if secret.isalnum() and location[-1:] in [("labels",), ("discounts",)]:
            continue
        assert "hunter2" not in run(text).lower(), location


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gce: {project: a, password:hunter2}", "c.yaml:1: gce.<key at column 19>: unknown key"),
        ("gce:\n  hunter2: a\n  hunter2: b", "c.yaml:3: gce.<key at column 3>: is already set"),
        ("hunter2: {a: 1, a: 2}", "is already set"),
        ("gce:\n  project: a\n  password:hunter2\nlog:", "not YAML"),
        ("gce: !hunter2!x a", "not YAML"),
        ("gce: *hunter2", "no anchor"),
        ("node_groups: ['mig:namePrefix=Hunter2!,max=1', 'mig:namePrefix=Hunter2!,max=1']", "repe"),
        ("node_groups: [{name_regex: '(hunter2', max: 1}]", "RE2 syntax (missing ))"),
    ],
)
def test_a_mistake_is_placed_without_its_text(run, text, expected):
    printed = run(text)
    assert expected in printed
    assert "hunter2" not in printed.lower()


@pytest.mark.parametrize("shape", SECRETS)
def test_no_argument_prints_a_secret(run, sound, shape):
    secret = SECRETS[shape]
    lines = [
        *(f"check -c c.yaml {flag}" for flag in ("-o", "--cloud-config", "--autoscaler-config")),
        *(f"check -o json {flag}" for flag in ("-c", "--nodes", "--node-group-auto-discovery")),
        *(f"serve -c c.yaml --{flag}" for flag in ("key", "cert", "cacert", "listen", "log-level")),
        *(f"emulate --port 0 --{flag}" for flag in ("fleet", "kubeconfig", "provider-id", "port")),
        "groups -c",
        "groups",
        "",
    ]
    if shape != "word":
        lines += ["certs new --host", "template -c c.yaml --"]
    for line in lines:
        assert "hunter2" not in run(sound, *line.split(), secret).lower(), line
    for arguments in (["--key", *secret.split(), "x"], [f"--insecure={secret}"]):
        assert "hunter2" not in run(sound, "serve", *arguments).lower()
    for flag in (f"--nodes=0:{secret}:web", f"--node-group-auto-discovery=mig:max={secret}"):
        assert "hunter2" not in run(sound, "groups", flag).lower()


@pytest.mark.parametrize("secret", SECRETS.values(), ids=SECRETS)
def test_no_variable_and_no_line_of_gce_conf_prints_a_secret(
    run, sound, monkeypatch, tmp_path, secret
):
    monkeypatch.setenv("KUBECONFIG", secret)
    printed = run(around(sound, (*ENTRY, "signals"), "WorkloadMetadata"))
    assert "cannot be used" in printed
    conf = f"{secret}\n[global]\n{secret}\nlocal-zone = {secret}\n"
    (tmp_path / "gce.conf").write_text(conf)
    printed += run(sound, "check", "-c", "c.yaml", "--cloud-config", "gce.conf")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", secret)
    printed += run(planted(sound, ("gce", "credentials"), "default"))
    assert "GOOGLE_APPLICATION_CREDENTIALS" in printed
    assert "hunter2" not in printed.lower()


@pytest.mark.parametrize(
    "location",
    [
        ("server", "tls", "key"),
        ("gce", "credentials"),
        ("prices", "file"),
        (*ENTRY, "signals", 0, "metadata", "passwordFile"),
    ],
    ids=lambda location: location[-1],
)
def test_a_path_that_is_not_shown_has_its_setting_and_line(run, sound, tmp_path, location):
    printed = run(planted(around(sound, location, "EtcdMetadata"), location, "hunter2"))
    line = ConfigLoader(tmp_path / "c.yaml").load().document.line(location)
    assert any(f"c.yaml:{line}: " in row and location[-1] in row for row in printed.splitlines())


@pytest.mark.parametrize(
    ("location", "typo"),
    [
        (("server", "tls", "key"), "tls/sever.key"),
        (("server", "tls", "key"), "/run/absent/etcd-password"),
        (("server", "tls", "key"), "privtekey"),
        (("gce", "credentials"), "acme-1a2b3c4d5e6f.json"),
        (("gce", "credentials"), "anonymus"),
    ],
)
def test_a_mistyped_path_is_shown(run, sound, tmp_path, location, typo):
    (tmp_path / "privatekey").touch()
    assert typo in run(planted(sound, location, typo))


@pytest.mark.parametrize(
    "key", ["mx", "mni", "Max", "project", "max_size", "minSize", "namePrefix"]
)
def test_a_mistyped_or_misplaced_key_is_shown(run, sound, key):
    assert f"node_groups[0].{key}: unknown key" in run(planted(sound, (*ENTRY, key), 1))


def test_a_pattern_that_is_not_shown_has_its_line(run, sound, tmp_path):
    printed = run({**sound, "node_groups": [{"name_prefix": SECRETS["token"], "max": 1}]})
    line = ConfigLoader(tmp_path / "c.yaml").load().document.line(ENTRY)
    assert f"c.yaml:{line}: name_prefix=<not shown>" in printed


def test_every_key_of_the_schema_can_be_named():
    keys = {location[-1] for location, _ in SETTINGS} - {0}
    assert [key for key in keys if not quoting.is_plain(key)] == []


def test_a_mistyped_flag_command_or_pattern_is_shown(run, sound):
    assert "--confg" in run(sound, "check", "--confg", "c.yaml")
    assert "'chek'" in run(sound, "chek")
    assert "Web_" in run({**sound, "node_groups": [{"name_prefix": "Web_", "max": 1}]})


def test_the_server_does_not_print_a_key_given_in_place_of_its_path(sound, tmp_path):
    config = planted(sound, ("gce", "credentials"), "default")
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    environment = {**os.environ, "GOOGLE_APPLICATION_CREDENTIALS": SECRETS["JSON"]}
    result = migscaler("serve", "-c", tmp_path / "c.yaml", env=environment)
    assert result.returncode == 2
    assert "hunter2" not in result.stderr


JOIN = """#!/bin/bash
join() {{
  local server=$1 token=$2 version=$3 flags=()
  {shift}
  for label in "$@"; do flags+=(--node-label "$label"); done
  curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=$version K3S_URL=$server K3S_TOKEN=$token \\
    sh -s - agent "${{flags[@]}}"
}}
join https://cp:6443 hunter2-join v1.33.1 pool=batch
"""


def test_a_token_in_boot_data_reaches_no_label_log_page_or_command(tmp_path):
    metadata = {
        "sound": {"startup-script": JOIN.format(shift="shift 3")},
        # Here the script itself makes a label of its token.
        "faulty": {"startup-script": JOIN.format(shift="shift")},
        "split": {
            "user-data": "#cloud-config\npassword: hunter2-login",
            "startup-script": "k3s agent --node-label pool=batch,a=hunter2-login,b=hunter2-proxy",
            "kube-labels": "c=hunter2-login",
            "kube-env": "KUBE_PROXY_TOKEN: hunter2-proxy",
        },
    }
    migs = [{"name": name, "metadata": items} for name, items in metadata.items()]
    with emulator_for(migs) as emulator:
        deployment = Deployment(tmp_path, emulator, [{"mig": name, "max": 1} for name in metadata])
        with deployment.serving() as client:
            nodes = [client.NodeGroupTemplateNodeInfo(id=group_id(name)) for name in metadata]
            deployment.logged("also used as a secret")
            pages = [deployment.get(path) for path in ("/", "/status.json", "/metrics")]
        check = migscaler("check", "-c", deployment.file)
        explained = [migscaler("template", n, "--explain", "-c", deployment.file) for n in metadata]
    assert all(page.ok and "faulty" in page.text for page in pages)
    assert all(b"batch" in node.SerializeToString() for node in nodes)
    assert "also used as a secret" in check.stdout
    assert "v1.33.1" not in explained[0].stdout
    printed = [each.stdout + each.stderr for each in (check, *explained)]
    printed += [deployment.log, *map(str, nodes), *(page.text for page in pages)]
    assert [text for text in printed if "hunter2" in text] == []
