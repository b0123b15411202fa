"""When a server that has not read the pauses may take it that there are none."""

from cloudprovider.cluster.pauses import Pauses
from cloudprovider.cluster.session import Session
from cloudprovider.fleet import Fleet
from tests.support.clock import FakeClock
from tests.support.scripted_api import scripted_api


def test_a_denial_counts_only_once_the_api_server_has_been_back_for_a_while(tmp_path):
    with scripted_api(tmp_path) as api:
        pauses = Pauses("a", api.kubeconfig, api.session, fleet := Fleet())

        def after(answer, seconds=0):
            api.answer = lambda _: answer
            pauses.view.read_once()
            api.clock.sleep(seconds)
            pauses.publish()
            return fleet.facts().pauses

        assert [after(503), after(403, 30), after(403, 30)] == [None, None, frozenset()]
        item = {"metadata": {"name": "a"}, "data": {"pool.ci": ""}}
        listed = {"metadata": {"resourceVersion": "1"}, "items": [item]}
        assert [after(listed), after(403, 100), after(503)] == [{"pool.ci"}] * 3


def test_a_pod_without_a_token_has_none(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setattr("cloudprovider.cluster.kubeconfig.SERVICE_ACCOUNT", str(tmp_path))
    Pauses("a", None, Session(None, FakeClock()), fleet := Fleet()).publish()
    assert fleet.facts().pauses == frozenset()
