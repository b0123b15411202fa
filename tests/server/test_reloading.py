"""Certificates, node groups and prices change without a restart; broken files change nothing."""

import json
import re
import shutil
import threading
from datetime import UTC, datetime

import pytest

from cloudprovider.runtime import logs
from cloudprovider.signals.demand import Demand
from cloudprovider.tls import pki
from migscaler.application import Application
from migscaler.config_loader import ConfigLoader
from tests.support.fleets import emulator_for, group_id
from tests.support.programs import eventually
from tests.support.server import Client, Deployment, client_credentials, refused


@pytest.fixture
def deployment(tmp_path):
    with emulator_for([{"name": "web", "size": 1}, {"name": "db"}]) as emulator:
        yield Deployment(tmp_path, emulator, [{"mig": "web", "max": 3}])


def connects(deployment, pair, authority=None):
    with Client(deployment.address, client_credentials(pair, authority)) as client:
        return client.answers()


def test_a_swapped_secret_brings_a_new_certificate_and_ca(deployment, tmp_path):
    old, new, mount = deployment.tls, tmp_path / "new", tmp_path / "secret"
    pki.write_set(new, datetime.now(UTC))
    mount.mkdir()
    (mount / "..data").symlink_to(old)
    files = {"cert": "server.crt", "key": "server.key", "cacert": "ca.crt"}
    for name in files.values():
        (mount / name).symlink_to(f"..data/{name}")
    deployment.config["server"]["tls"] = {key: f"secret/{name}" for key, name in files.items()}
    deployment.save()
    with deployment.serving() as client:
        assert not connects(deployment, new)
        (mount / "..next").symlink_to(new)
        (mount / "..next").replace(mount / "..data")
        eventually(lambda: connects(deployment, new))
        assert not connects(deployment, old, authority=new)
        assert client.answers()  # An open connection carries on.


def test_half_a_key_pair_changes_nothing_until_the_other_half_comes(deployment, tmp_path):
    renewed = shutil.copytree(deployment.tls, tmp_path / "renewed")
    pki.write_set(renewed, datetime.now(UTC), renew=True)
    with deployment.serving():
        shutil.copy(renewed / "server.crt", deployment.tls)
        deployment.logged("kept the old certificates: server.tls.key")
        assert connects(deployment, deployment.tls)
        shutil.copy(renewed / "server.key", deployment.tls)
        deployment.logged("reloaded the certificates")
        assert connects(deployment, renewed)


def test_only_listed_clients_may_call(deployment):
    deployment.config["server"]["tls"]["allowed_clients"] = ["cluster-autoscaler"]
    deployment.save()
    with deployment.serving() as client:
        client.increase("web", 1)
        deployment.config["server"]["tls"]["allowed_clients"] = ["someone-else"]
        deployment.save()
        eventually(lambda: not client.answers())
        for call in (client.NodeGroups, lambda: client.increase("web", 1)):
            with refused("PERMISSION_DENIED", "server.tls.allowed_clients"):
                call()
    assert deployment.emulator.target_size("web") == 2


def test_node_groups_reload_and_a_broken_file_changes_nothing(deployment):
    with deployment.serving() as client:
        deployment.save(node_groups=[{"mig": "db", "mx": 4}])
        deployment.logged("unknown key; did you mean max?")
        assert list(client.groups()) == ["web"]
        deployment.config["server"] = {"listen": deployment.address, "insecure": True}
        deployment.save(node_groups=[{"mig": "db", "max": 4}])
        eventually(lambda: list(client.groups()) == ["db"])
        deployment.logged("restart the server to apply the new server.http_listen, server.insecure")
        client.increase("db", 4)
        with Client(deployment.address, None) as plaintext:
            assert not plaintext.answers()


def test_the_price_file_and_discounts_reload(deployment, tmp_path):
    def rates(vcpu):
        regions = {"us-central1": {"on_demand": {"e2": {"vcpu": vcpu, "gib": 0}}}}
        content = {"version": 1, "date": "2026-01-01", "regions": regions}
        (tmp_path / "prices.yaml").write_text(json.dumps(content))

    def costs(dollars):
        node = {"name": f"template-node-for-{group_id('web')}-1"}
        return client.PricingNodePrice(node=node).price == pytest.approx(dollars, abs=0.01)

    rates(1)
    deployment.save(prices={"file": "prices.yaml"})
    with deployment.serving() as client:
        assert costs(2)
        rates(3)
        eventually(lambda: costs(6))
        deployment.save(prices={"file": "prices.yaml", "discounts": {"e2": "50%"}})
        eventually(lambda: costs(3))


def test_the_server_reads_the_catalog_by_itself_when_asked_to(deployment):
    deployment.save(prices={"refresh": "24h", "api_endpoint": deployment.emulator.url})
    with deployment.serving():
        deployment.logged("rates from the Cloud Billing Catalog")
    assert deployment.emulator.calls["skus.list"] == 1


def test_no_file_stops_the_server_or_drops_its_groups_unasked(deployment):
    whole = deployment.file.read_text()
    head = whole.partition("node_groups")[0]
    aliases = "".join(f"- &a{n + 1} {'[' * 20}*a{n}{']' * 20}\n" for n in range(60))
    with deployment.serving() as client:
        for text, complaint in [
            (head + r"node_groups: [{name_prefix: '\Qweb-', max: 1}]", "RE2 syntax"),
            (f"x:\n- &a0 a\n{aliases}{head}node_groups: [{{mig: *a60}}]", "nested more than"),
            (head, "write node_groups: []"),
            (whole.replace("tls/server.key", "hunter2"), "server.tls.key"),
        ]:
            deployment.file.write_text(text)
            deployment.logged(complaint)
            assert list(client.groups()) == ["web"]
        deployment.save(node_groups=[])
        deployment.logged("no longer in node_groups: mig=web")
        eventually(lambda: not client.groups())
    assert "hunter2" not in deployment.log


def test_a_bug_in_the_middle_of_a_reload_leaves_the_old_configuration(deployment, monkeypatch):
    def configure(demand, triggers, real=Demand.configure):
        if "mig=db" in triggers:
            raise RuntimeError
        real(demand, triggers)

    monkeypatch.setattr(Demand, "configure", configure)
    monkeypatch.setattr(logs, "configure", lambda *_, **__: None)
    application, stop = Application(ConfigLoader(deployment.file)), threading.Event()
    server = threading.Thread(target=application.run, args=[stop])
    server.start()
    try:
        with Client(deployment.address, client_credentials(deployment.tls)) as client:
            eventually(client.answers)
            deployment.save(node_groups=[{"mig": "db", "max": 4}])
            eventually(lambda: re.search(r'"failed".* 1\.0', deployment.get("/metrics").text))
            eventually(lambda: list(client.groups()) == ["web"])
            client.increase("web", 1)
    finally:
        stop.set()
        server.join()
