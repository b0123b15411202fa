"""`check --offline`, and what each command says of certificates that are not there."""

import select
import socket
from datetime import UTC, datetime

import pytest
import yaml

from cloudprovider.errors import InputError
from cloudprovider.tls import pki
from migscaler.application import Application
from migscaler.config_loader import ConfigLoader
from tests.support.commands import in_process
from tests.support.server import migscaler

TLS = {"cert": "tls/server.crt", "key": "tls/server.key", "cacert": "tls/ca.crt"}
CONFIG = {"server": {"tls": TLS}, "node_groups": [{"mig": "web", "max": 3}]}


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(CONFIG))
    return tmp_path


@pytest.fixture
def offline(directory):
    def run(*flags, **sections):
        (directory / "c.yaml").write_text(yaml.safe_dump(CONFIG | sections))
        return in_process("check", "--offline", "-c", "c.yaml", *flags)

    return run


def test_it_passes_with_no_production_file_and_calls_nobody(directory, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        url = f"http://{address}"
        monkeypatch.setenv("GCE_METADATA_HOST", address)
        monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        etcd = {"endpoints": address, "watchKey": "k", "value": 1, "username": "u"}
        signals = [
            {"type": "etcd", "metadata": {**etcd, "passwordFile": "/secrets/password"}},
            {"type": "load", "metadata": {"resource": "cpu", "value": 50, "watcherAddress": url}},
        ]
        config = CONFIG | {
            "gce": {"credentials": "/secrets/key.json", "api_endpoint": url},
            "cluster": {"kubeconfig": "/secrets/kubeconfig"},
            "prices": {"file": "prices.yaml", "refresh": "24h", "api_endpoint": url},
            "node_groups": [{"name_prefix": "web", "max": 3, "signals": signals}],
        }
        (directory / "c.yaml").write_text(yaml.safe_dump(config))
        result = migscaler("check", "--offline", "-c", "c.yaml", cwd=directory)
        assert select.select([listener], [], [], 0)[0] == []
    assert result.returncode == 0
    assert "warning  certificates: are not tried" in result.stdout
    assert "warning  prices.file: is not tried" in result.stdout
    assert "Failures: 0. Warnings: 2. Not tried offline" in result.stdout
    assert "migscaler.commands.check" in result.stderr
    assert "google.auth" not in result.stderr
    assert "lightkube" not in result.stderr


def test_it_finds_mistakes_in_the_file_and_in_its_pools(offline):
    result = offline(node_groups=[{"mig": "web", "mx": 3}])
    assert (result.returncode, "Did you mean max?" in result.stdout) == (1, True)
    assert "pool idle: has no entry" in offline(pools={"idle": {}}).stdout


def test_files_that_are_here_are_tried(offline, directory):
    pki.write_set(directory / "tls", datetime.now(UTC))
    assert "Failures: 0. Warnings: 0." in offline().stdout
    (directory / "tls/server.key").write_bytes((directory / "tls/client.key").read_bytes())
    (directory / "prices.yaml").write_text("version: 1\nrats: {}")
    result = offline(prices={"file": "prices.yaml"})
    assert result.returncode == 1
    assert "is not the key of" in result.stdout
    assert "prices.yaml:2" in result.stdout


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        ("server.crt", "check --offline --autoscaler-config tls/cloud-config.yaml -c c.yaml"),
        ("client.key", "check --offline --autoscaler-config tls/cloud-config.yaml -c c.yaml"),
        (
            "cloud-config.yaml",
            "check --offline --autoscaler-config tls/cloud-config.yaml -c c.yaml",
        ),
        ("ca.key", "certs tls --renew"),
        ("server.crt", "certs tls --renew"),
    ],
)
def test_a_missing_file_of_the_set_names_the_command_that_writes_it(directory, missing, words):
    pki.write_set(directory / "tls", datetime.now(UTC))
    (directory / "tls" / missing).unlink()
    result = in_process(*words.split())
    assert result.returncode
    assert missing in result.stdout + result.stderr
    assert "`migscaler certs DIR`" in result.stdout + result.stderr


def test_so_does_the_server(directory):
    with pytest.raises(InputError) as caught:
        Application(ConfigLoader(directory / "c.yaml"))
    assert str(caught.value).count("`migscaler certs DIR`") == 3
