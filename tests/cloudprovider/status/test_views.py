import subprocess
import sys

import pytest

from cloudprovider.status.document import decode
from cloudprovider.status.http_server import Views
from tests.support.clock import FakeClock
from tests.support.status import document, group


def views_that_take(seconds):
    clock, builds = FakeClock(), []

    def build():
        builds.append(clock.monotonic())
        clock.sleep(seconds)
        return document(group("web", size=len(builds)))

    return Views(build, clock), clock, builds


def size(views):
    return decode(views.json()).groups[0].size


def test_all_views_share_one_document_until_it_is_old():
    views, clock, builds = views_that_take(0.5)
    assert views.json() is views.json()
    assert views.page("", 1)[0] is views.page("", 1)[0] != views.page("web", 1)[0]
    assert (len(builds), size(views)) == (1, 1)
    clock.sleep(1)
    assert size(views) == 2


def test_ever_new_filters_take_a_fifth_of_the_time(monkeypatch):
    views, clock, _ = views_that_take(0)
    monkeypatch.setattr("cloudprovider.status.page.render", lambda *_: clock.sleep(0.1))
    for number in range(101):
        views.page(str(number), 1)
    assert clock.monotonic() == pytest.approx(100 * 0.5 + 0.1)


def test_one_slow_build_does_not_make_the_next_watcher_wait_long():
    views, clock, _ = views_that_take(60)
    views.json()
    views.page("", 1)
    assert clock.monotonic() == 63


def test_the_template_library_is_not_loaded_with_the_server():
    code = "import sys, cloudprovider.status.http_server; sys.exit('jinja2' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
