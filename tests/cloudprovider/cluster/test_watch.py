"""The loop alone, on a scripted server. The workload signal's tests run it on a real one."""

import contextlib
import json
import subprocess
import sys

from cloudprovider.cluster.client import Api, Memory
from cloudprovider.cluster.watch import Watch
from tests.support.clock import FakeClock
from tests.support.web import web_server

NODES = "/api/v1/nodes"


class Supervisor:
    """Interrupts once the script has run out."""

    def __init__(self, script):
        self.script, self.clock = script, FakeClock()

    @property
    def interrupted(self):
        return not self.script

    def set_timeout(self, seconds, problem):
        pass

    def cancelling(self, cancel):
        return contextlib.nullcontext()

    def sleep_until(self, until):
        pass


class Names(set):
    def put(self, item):
        self.add(item["metadata"]["name"])

    def delete(self, item):
        self.remove(item["metadata"]["name"])


class Seen(list):
    def on_current(self, names, at):
        self.append("".join(sorted(names)))

    def on_watching(self):
        pass


def page(version, name, token=""):
    metadata = {"resourceVersion": version, "continue": token}
    return {"metadata": metadata, "items": [{"metadata": {"name": name}}]}


def event(kind, version, name=""):
    item = {"metadata": {"name": name, "resourceVersion": version}}
    return json.dumps({"type": kind, "object": item}).encode() + b"\n"


def test_it_resumes_after_a_bookmark_and_lists_afresh_when_the_watch_expires(tmp_path):
    script = [
        page("1", "a", token="more"),
        page("1", "b"),
        event("DELETED", "2", "a") + event("BOOKMARK", "7"),
        410,
        page("9", "c"),
        event("ADDED", "10", "d"),
    ]
    seen = Seen()
    with web_server() as web:
        web.replies[NODES] = lambda _: script.pop(0)
        kubeconfig = {
            "current-context": "x",
            "clusters": [{"name": "x", "cluster": {"server": web.url}}],
            "users": [{"name": "x", "user": {"token": "t"}}],
            "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        api = Api(tmp_path / "kubeconfig", Supervisor(script), Memory())
        with contextlib.closing(api):
            Watch(api, NODES, {}, Names, seen).run()
    assert seen == ["ab", "b", "b", "c", "cd"]
    versions = [call.query.get("resourceVersion") for call in web.calls]
    assert versions == [None, None, "1", "7", None, "9"]


def test_importing_the_server_does_not_load_the_kubernetes_library():
    script = "import sys, migscaler.commands.serve; print('lightkube' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "False\n", result.stderr
