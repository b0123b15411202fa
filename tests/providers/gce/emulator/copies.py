"""Copying the template of the group `web`, and making a group from the copy, over plain HTTP."""

from providers.gce.emulator.wire import merged
from tests.providers.gce.emulator.conftest import ZONE

TEMPLATES = "global/instanceTemplates"
MIGS = f"{ZONE}/instanceGroupManagers"


def insert_template(rig, name="copy", properties=None, **query):
    base = rig.follow(rig.get()["instanceTemplate"])
    body = merged(base, {"name": name, "description": "ours", "properties": properties or {}})
    return rig.send("POST", TEMPLATES, body, **query)


def insert_mig(rig, fields=None, **query):
    body = {
        "name": "made",
        "targetSize": 0,
        "versions": [{"instanceTemplate": f"{TEMPLATES}/copy"}],
    }
    return rig.send("POST", MIGS, body | (fields or {}), **query)


def finish(rig, response):
    """Waits for the call to end. Gives `ok`, an HTTP error's reason, or an operation's code."""
    if not response.ok:
        return response.json()["error"]["errors"][0]["reason"]
    while (operation := rig.follow(response.json()["selfLink"]))["status"] != "DONE":
        rig.clock.sleep(10)
    return operation["error"]["errors"][0]["code"] if "error" in operation else "ok"


def make(rig, properties=None, **fields):
    """Makes the template `copy` and the group `made`, and gives the outcome of the latter."""
    assert finish(rig, insert_template(rig, properties=properties)) == "ok"
    return finish(rig, insert_mig(rig, fields))


def member_errors(rig):
    members = rig.send("POST", f"{MIGS}/made/listManagedInstances").json()["managedInstances"]
    return [m["lastAttempt"]["errors"]["errors"][0] for m in members if "lastAttempt" in m]


def made_vms(rig):
    return [vm for vm in rig.emulator.vms() if vm.name.startswith("made-")]
