"""The alert rules and the dashboard, against real promtool and a real Prometheus."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import requests
import yaml

from tests.support.demo import demo
from tests.support.programs import ROOT, eventually, free_port, program, running
from tests.support.server import MIGSCALER, Client, client_credentials

RULES = yaml.safe_load((ROOT / "deploy/alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/dashboard.json").read_text())
CASES = Path(__file__).with_name("alerts.yaml")
CRON = {"timezone": "UTC", "start": "0 9 * * *", "end": "0 17 * * *", "desiredReplicas": 2}


def test_each_alert_fires_for_its_trouble_and_none_otherwise():
    assert [rule["alert"] for rule in RULES if rule["alert"] not in CASES.read_text()] == []
    result = subprocess.run([program("promtool"), "test", "rules", CASES], capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_month_counts_each_dollar_once_across_replicas_and_restarts(tmp_path):
    (panel,) = [each for each in DASHBOARD["panels"] if each["title"] == "Spent this month"]
    total = panel["targets"][0]["expr"].replace("$__range", "10h")
    # A dollar a minute for ten hours. One replica restarts, and then new pods replace both.
    replicas = {
        "a": "0+1x100 0+1x199",
        "b": "0+1x303",
        "c": "_x298 0+1x302",
        "d": "_x301 0+1x299",
    }
    name = 'migscaler_spent_dollars_total{{pool="ci", spot="true", instance="{}"}}'
    case = {
        "interval": "1m",
        "input_series": [{"series": name.format(k), "values": v} for k, v in replicas.items()],
        "promql_expr_test": [
            {"expr": f"round({total}, 6)", "eval_time": "10h", "exp_samples": [{"value": 600}]}
        ],
    }
    (file := tmp_path / "month.yaml").write_text(yaml.safe_dump({"tests": [case]}))
    result = subprocess.run([program("promtool"), "test", "rules", file], capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    """Prometheus scraping the demo's fleet, with a signal and the view. Yields a query function."""
    directory, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    command = [
        program("prometheus"),
        f"--config.file={directory / 'prometheus.yaml'}",
        f"--storage.tsdb.path={directory / 'data'}",
        f"--web.listen-address={address}",
    ]

    def query(expression):
        try:
            reply = requests.get(f"http://{address}/api/v1/query", {"query": expression}, timeout=9)
        except requests.ConnectionError:
            return []
        assert reply.status_code in (200, 503), reply.text
        return reply.json()["data"]["result"] if reply.ok else []

    with demo(directory) as output:
        file = Path(re.search(r"\S+/config\.yaml$", output, re.MULTILINE)[0])
        config = yaml.safe_load(file.read_text())
        config["node_groups"][0]["signals"] = [{"type": "cron", "metadata": CRON}]
        # The view needs a new server. With no credentials it stays down, and still has metrics.
        config["cluster"], target = {}, f"127.0.0.1:{free_port()}"
        config["server"].update(listen=f"127.0.0.1:{free_port()}", http_listen=target)
        del config["server"]["expander_listen"]
        (file := file.with_name("view.yaml")).write_text(yaml.safe_dump(config))
        job = {
            "job_name": "demo",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [target]}],
        }
        (directory / "prometheus.yaml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
        with (
            running([*MIGSCALER, "serve", "--config", file], directory / "server.log"),
            running(command, directory / "prometheus.log"),
            Client(config["server"]["listen"], client_credentials(file.parent)) as client,
        ):
            eventually(lambda: client.answers() and query("rate(migscaler_signal_up[1m])"), 60, 0.5)
            yield query, requests.get(f"http://{target}/metrics", timeout=9).text


def test_every_query_of_the_dashboard_has_data(scraped):
    query, _ = scraped
    expressions = [each["expr"] for panel in DASHBOARD["panels"] for each in panel["targets"]]
    assert len(expressions) > 15
    # The server is too young for a step of five minutes.
    values = {"$group": ".*", "$__rate_interval": "1m", "$__range:5m": "1m:100ms"}
    for expression in expressions:
        assert query(re.sub(r"\$[\w:]+", lambda found: values[found[0]], expression)), expression
    assert float(query("sum(migscaler_spent_dollars_total)")[0]["value"][1]) > 0
    variable = DASHBOARD["templating"]["list"][1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable).groups()
    assert len({each["metric"][label] for each in query(metric)}) == 4


def test_the_alerts_and_the_manual_name_real_metrics(scraped):
    query, text = scraped
    for name in set(re.findall(r"migscaler_\w+", str(RULES))):
        assert query(name), name
    served = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert set(re.findall(r"`(migscaler_\w+)", (ROOT / "docs/operations.md").read_text())) == served


def test_promtool_finds_the_metrics_well_formed(scraped):
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=scraped[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
