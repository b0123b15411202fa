"""The chart refuses a mistyped key under `config`, and nothing that the server would take."""

import copy
import runpy

import yaml

from migscaler.config_loader import ConfigLoader
from tests.support.chart import helm, of_kind, render
from tests.support.programs import ROOT

LOOSE = yaml.safe_load("""
log: {level: null}
gce: {project: acme, locations: "us-east1, us-west1", quotas: "off", calls_per_minute: "+600"}
cluster: {namespace: 123}
prices: {discounts: {n2: 30%}, file: null}
pools: {empty: null, ci: {max: "4", signals: null}}
server: {}
node_groups:
  - 0:3:projects/acme/zones/us-east1-b/instanceGroups/web
  - " mig:namePrefix=ci-,min=0,max=3"
  - mig: gpu
    name_prefix: null
    max: "3.0"
    options: {zero_or_max_node_scaling: 1}
    template:
      labels: {anything: true, goes: null}
      resources: {nvidia.com/gpu: 1, hugepages-2Mi: 1Gi, memory: 7Gi}
      kube_reserved: {cpu: 0.1}
      eviction_hard: {memory.available: 5%}
    signals:
      - type: etcd
        metricType: AverageValue
        useCachedMetrics: "True"
        authenticationRef: null
        metadata: {endpoints: "a:1", watchKey: 7, value: "1.5", tls: null}
      - {type: kubernetes-workload, metadata: {podSelector: a=b, value: 1, groupByNode: "yes"}}
      - {type: load, metadata: {resource: cpu, value: 50, metricProvider: {type: null}}}
      - type: cron
        metadata: {timezone: UTC, start: 0 8 * * *, end: 0 9 * * *, desiredReplicas: "2"}
""")


def blocks(value, key=""):
    """Each block whose keys are not the user's to choose."""
    if isinstance(value, dict) and key not in ("labels", "pools", "server"):
        yield value
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from blocks(inner, name)


def test_the_file_is_what_make_schema_writes():
    script = runpy.run_path(ROOT / "deploy/helm/values_schema.py")
    text = script["FILE"].read_text()
    assert text == script["updated"](text), "run `make schema`"


def test_every_spelling_that_the_server_takes_is_let_through(tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(of_kind(render({"config": LOOSE}), "ConfigMap")[0]["data"]["config.yaml"])
    assert len(ConfigLoader(file).load(serving=True).config.node_groups) == 3


def test_a_mistyped_key_is_refused_at_every_depth():
    config = copy.deepcopy(LOOSE)
    typos = {f"typo_{number}_": block for number, block in enumerate(blocks(config))}
    for typo, block in typos.items():
        block[typo] = 1
    result = helm("template", "x", values={"config": config})
    assert (result.returncode, len(typos)) == (1, 22)
    assert [typo for typo in typos if typo not in result.stderr] == []
