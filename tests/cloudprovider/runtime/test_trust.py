"""Every client of a user's own server accepts the certificates that kubectl does, and no others."""

import base64
import ssl

import pytest
import urllib3

from cloudprovider.cluster.session import Session
from cloudprovider.runtime.replies import RequestError
from migscaler.commands import lookups
from tests.support.clock import FakeClock
from tests.support.old_certificates import issue
from tests.support.scripted_api import write_kubeconfig
from tests.support.signals import bench_for, trigger
from tests.support.web import web_server


@pytest.fixture(autouse=True)
def strict_by_default(monkeypatch):
    """As from Python 3.13 on."""

    def strictly(create):
        def wrapper(*args, **options):
            context = create(*args, **options)
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            return context

        return wrapper

    for module, name in [
        (ssl, "create_default_context"),
        (urllib3.connection, "create_urllib3_context"),
        (urllib3.util, "create_urllib3_context"),
    ]:
        monkeypatch.setattr(module, name, strictly(getattr(module, name)))


def kubernetes(url, ca, monkeypatch):
    data = {"certificate-authority-data": base64.b64encode(ca.read_bytes()).decode()}
    kubeconfig = write_kubeconfig(ca.parent / "kubeconfig", url, **data)
    with pytest.raises(RequestError) as caught, Session(kubeconfig, FakeClock()).connect() as api:
        api.get("/a")
    return str(caught.value)


def _load(**keys):
    with bench_for() as bench:
        bench.follow(trigger("load", {"resource": "cpu", "value": 50, **keys}))
        return bench.status.problem


def prometheus(url, ca, monkeypatch):
    return _load(metricProvider={"type": "Prometheus", "address": url, "caFile": str(ca)})


def load_watcher(url, ca, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(ca))
    return _load(watcherAddress=url)


def our_server(url, ca, monkeypatch):
    monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(ca))
    with pytest.raises(RequestError) as caught:
        lookups.read_document(url)
    return str(caught.value)


@pytest.mark.parametrize("client", [kubernetes, prometheus, load_watcher, our_server])
@pytest.mark.parametrize(
    ("signer", "trusted", "address", "outcome"),
    [
        ("root", "root", "127.0.0.1", "answered 404"),
        ("intermediate", "intermediate", "127.0.0.1", "answered 404"),
        ("root", "other", "127.0.0.1", "not trusted"),
        ("root", "root", "127.0.0.2", "not trusted"),
    ],
)
def test_a_ca_without_key_identifiers(
    tmp_path, monkeypatch, client, signer, trusted, address, outcome
):
    cas = {name: issue(tmp_path, name, is_ca=True) for name in ("root", "other")}
    cas["intermediate"] = issue(tmp_path, "intermediate", cas["root"], is_ca=True)
    issue(tmp_path, "server", cas[signer], address=address)
    with web_server(tmp_path) as web:
        assert outcome in client(web.url, tmp_path / f"{trusted}.crt", monkeypatch)
