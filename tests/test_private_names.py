"""All that the source takes from libraries beyond their public API. An upgrade may remove any.

Ruff's SLF001 keeps other uses out, but it does not see what a subclass overrides or inherits.
"""

import ast
import contextlib
import inspect
import re
from unittest import mock

import pytest
import requests
import urllib3
from google.auth.credentials import AnonymousCredentials

from cloudprovider.runtime import connections
from cloudprovider.runtime.replies import MIB
from providers.gce.compute import library
from tests.support.bad_replies import bad_server, whole
from tests.support.programs import ROOT

OVERRIDDEN = ["_new_conn", "_tunnel"]
MEND = "urllib3 has changed; mend cloudprovider/runtime/connections.py"


def test_only_one_module_is_excused_from_the_lint_rule():
    files = [
        f for top in ("cloudprovider", "migscaler", "providers") for f in (ROOT / top).rglob("*.py")
    ]
    excused = [each.name for each in files if re.search("noqa:.*SLF001", each.read_text())]
    assert excused == ["library.py"]


def test_the_connections_use_no_other_private_name_of_urllib3():
    nodes = ast.walk(ast.parse(inspect.getsource(connections)))
    used = {getattr(node, "attr", None) or getattr(node, "name", None) or "" for node in nodes}
    theirs = {*dir(urllib3.connection.HTTPSConnection("127.0.0.1")), *dir(urllib3.HTTPResponse())}
    assert sorted(name for name in used & theirs if re.match("_[a-z]", name)) == OVERRIDDEN, MEND


@pytest.mark.parametrize("name", OVERRIDDEN)
def test_urllib3_still_calls_what_is_overridden(name):
    kind = connections.HTTPConnection
    with (
        mock.patch.object(kind, name, autospec=True, side_effect=getattr(kind, name)) as spy,
        bad_server(whole(b"", 403)) as proxy,
        contextlib.suppress(requests.exceptions.ProxyError),
        connections.bounded(30, MIB),
    ):
        requests.get("https://127.0.0.1:1", proxies={"https": proxy.url})
    assert spy.called, MEND


def test_requests_still_reads_a_body_through_the_class_that_is_swapped_in():
    with bad_server(whole(b"ok")) as server, connections.bounded(30, MIB) as exchange:
        requests.get(server.url)
    assert exchange.received == 2, MEND


def test_googles_client_still_sends_through_the_session_that_is_borrowed():
    with bad_server(whole(b"{}")) as server:
        options, replies = {"api_endpoint": server.url}, []
        with library.IMAGES(credentials=AnonymousCredentials(), client_options=options) as client:
            library.session_of(client).hooks["response"] = [lambda each, **_: replies.append(each)]
            client.get(project="demo", image="any")
    assert replies, "google-cloud-compute has changed; mend providers/gce/compute/library.py"
