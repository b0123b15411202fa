"""What a user may write under `signals`, and what they are told when it is wrong."""

import subprocess
import sys

import jsonschema
import pytest
import yaml

from cloudprovider.config import documents
from cloudprovider.errors import InputError
from migscaler.config import Config
from tests.support.signals import trigger

GOOD = {
    "etcd": {"endpoints": "127.0.0.1:2379", "watchKey": "jobs", "value": "10"},
    "kubernetes-workload": {"podSelector": "app=a", "value": 2.5, "groupByNode": "true"},
    "load": {"resource": "cpu", "value": 60},
    "cron": {"timezone": "UTC", "start": "0 8 * * *", "end": "0 18 ? * *", "desiredReplicas": "3"},
}
PEM = "-----BEGIN PRIVATE KEY-----\nhunter2"
URL = "http://127.0.0.1:1"


def config(*signals):
    return {"node_groups": [{"mig": "web", "max": 9, "signals": list(signals)}]}


def each_type():
    return config(*({"type": kind, "metadata": keys} for kind, keys in GOOD.items()))


@pytest.fixture
def load(tmp_path):
    def load(content):
        file = tmp_path / "config.yaml"
        file.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        return documents.load(file, Config).node_groups[0].signals

    return load


def problems(load, content):
    with pytest.raises(InputError) as caught:
        load(content)
    return [str(problem).partition("config.yaml:")[2] for problem in caught.value.problems]


def test_a_keda_trigger_can_be_pasted_in(load):
    metadata = {**GOOD["etcd"], "activationValue": "0.5", "watchProgressNotifyInterval": "60"}
    keda = {"type": "etcd", "name": "q", "metricType": "AverageValue", "useCachedMetrics": True}
    (signal,) = load(config({**keda, "metadata": metadata}))
    assert (signal.metadata.value, signal.metadata.activation_value) == (10, 0.5)
    assert (signal.name, signal.cooldown, signal.hold) == ("q", 300, 300)


def test_numbers_and_strings_mean_the_same():
    as_numbers = trigger("etcd", {**GOOD["etcd"], "watchKey": 7, "value": 10})
    assert as_numbers == trigger("etcd", {**GOOD["etcd"], "watchKey": "7", "value": "10"})


def test_every_mistake_is_reported_at_once_with_its_key_and_line(load):
    text = """\
node_groups:
  - mig: web
    max: 9
    signals:
      - type: etcd
        name: a
        cooldown: 300
        metadata:
          endpoints: 127.0.0.1
          watchkey: jobs
          value: 0
      - type: kafka
        name: a
        metadata: {topic: t}
      - type: cron
"""
    found = [": ".join(problem.split(": ")[:2]) for problem in problems(load, text)]
    assert [each.replace("node_groups[0].signals", "") for each in found] == [
        "7: [0].cooldown",
        "8: [0].metadata.watchKey",
        "9: [0].metadata.endpoints",
        "10: [0].metadata.watchkey",
        "11: [0].metadata.value",
        "12: [1].type",
        "13: [1].name",
        "15: [2].metadata",
    ]


@pytest.mark.parametrize(
    ("kind", "keys", "expected"),
    [
        ("etcd", {"value": "nan"}, "value: must be a finite"),
        ("etcd", {"endpoints": "a:1,,b:2"}, "endpoints: must be HOST:PORT"),
        ("etcd", {"endpoints": "a:70000"}, "endpoints: must be HOST:PORT"),
        ("etcd", {"endpoints": "https://a:1"}, "endpoints: says https"),
        ("etcd", {"watchKey": " "}, "watchKey: must not be empty"),
        ("etcd", {"watchProgressNotifyInterval": 0}, "watchProgressNotifyInterval: must be gr"),
        ("etcd", {"tls": "true"}, "tls: must be 'enable' or 'disable'"),
        ("etcd", {"tls": "enable", "key": PEM}, "key: needs cert"),
        ("etcd", {"tls": "enable", "certFile": "c"}, "certFile: needs key"),
        ("etcd", {"tls": "enable", "ca": "ca.crt"}, "ca: must be PEM text; for a path, write caF"),
        ("etcd", {"caFile": "ca.crt"}, "caFile: has no effect without TLS"),
        ("etcd", {"keyPassword": "hunter2"}, "keyPassword: needs key"),
        ("etcd", {"password": "hunter2"}, "password: needs username"),
        ("etcd", {"username": "u"}, "username: needs password"),
        ("etcd", {"username": "u", "passwordFromEnv": "$hunter2"}, "passwordFromEnv: must be"),
        ("etcd", {"username": "u", "password": "p", "passwordFile": "f"}, "passwordFile: cannot"),
        ("kubernetes-workload", {"namespace": "a/b"}, "namespace: must be"),
        ("load", {"value": 0.6}, "value: must be greater than or equal to 1"),
        ("load", {"value": 101}, "value: must be less"),
        ("load", {"resource": "disk"}, "resource: must be 'cpu' or 'memory'"),
        ("load", {"watcherAddress": "http://u:hunter2@a"}, "watcherAddress: must not hold"),
        ("load", {"watcherAddress": "watcher:2020"}, "watcherAddress: must be a URL"),
        ("load", {"watcherAddress": URL, "metricProvider": {}}, "metricProvider: cannot go"),
        ("load", {"metricProvider": {"type": "Prometheus"}}, "metricProvider.address: is req"),
        ("load", {"metricProvider": {"query": "up"}}, "metricProvider.query: goes with type Pro"),
        (
            "load",
            {"metricProvider": {"type": "SignalFx", "address": URL}},
            "metricProvider.token: is required",
        ),
        ("cron", {"timezone": "Europe"}, "timezone: must be an IANA"),
        ("cron", {"timezone": "../etc"}, "timezone: must be an IANA"),
        ("cron", {"start": "0 0 8 * * *"}, "start: must have five fields"),
        ("cron", {"start": "0 25 * * *"}, "start: has a bad hour"),
        ("cron", {"end": "0 0 30 2 *"}, "end: has a bad day-of-month"),
        ("cron", {"end": "0  8 * * *"}, "end: is the same as start"),
        ("cron", {"desiredReplicas": -1}, "desiredReplicas: must be greater"),
    ],
)
def test_a_bad_trigger_names_its_key(load, kind, keys, expected):
    (problem,) = problems(load, config({"type": kind, "metadata": {**GOOD[kind], **keys}}))
    assert f"signals[0].metadata.{expected}" in problem
    assert "hunter2" not in problem


def test_a_reference_to_keda_credentials_is_refused_with_the_way_to_give_them(load):
    signal = {"type": "etcd", "metadata": GOOD["etcd"], "authenticationRef": {"name": "a"}}
    (problem,) = problems(load, config(signal))
    assert "authenticationRef: names a KEDA object" in problem
    assert "passwordFile" in problem


@pytest.mark.parametrize(
    "selector", ["", "a=b,", "a in b", "a in (b", "a=(b)", "!a=b", "a b", "a=b=c", "-a", "a>b"]
)
def test_a_bad_selector_is_a_mistake_in_the_file(load, selector):
    metadata = {"podSelector": selector, "value": 1}
    (problem,) = problems(load, config({"type": "kubernetes-workload", "metadata": metadata}))
    assert "metadata.podSelector: " in problem


def test_secrets_are_hidden_and_files_are_beside_the_configuration(load, tmp_path):
    keys = {"tls": "enable", "key": PEM, "certFile": "c", "username": "u", "password": "hunter2"}
    (signal,) = load(config({"type": "etcd", "metadata": {**GOOD["etcd"], **keys}}))
    assert signal.metadata.cert_file == tmp_path / "c"
    assert signal.metadata.secret("password").read() == "hunter2"
    shown = signal, signal.metadata.source_key, signal.metadata.secret("password")
    assert "hunter2" not in repr(shown)


def test_the_json_schema_knows_the_keys_of_each_type():
    validator = jsonschema.Draft202012Validator(Config.model_json_schema())
    assert validator.is_valid(each_type())
    assert not validator.is_valid(config({"type": "cron", "metadata": GOOD["etcd"]}))


def test_neither_parsing_nor_an_idle_demand_loads_a_client_or_starts_a_thread():
    script = f"""
import sys, threading
from cloudprovider.runtime.clock import Clock
from cloudprovider.fleet import Fleet
from cloudprovider.signals.demand import Demand
from migscaler.config import Config
Config.model_validate({each_type()!r})
Demand(Fleet(), Clock()).configure({{"web": ()}})
print(threading.active_count(), *sys.modules.keys() & {{"grpc", "lightkube", "requests"}})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["1"], result.stderr
