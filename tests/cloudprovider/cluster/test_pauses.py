"""When a server that has not read the pauses may take it that there are none."""

from cloudprovider.cluster.pauses import Pauses
from cloudprovider.fleet import Fleet
from tests.support.scripted_api import scripted_api


def test_groups_are_held_for_a_minute_at_most_and_a_pause_outlasts_an_outage(tmp_path):
    with scripted_api(tmp_path) as api:
        pauses = Pauses("a", api.session, fleet := Fleet())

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
