"""`migscaler demo --bad-day`: a stock-out, a fallback, a quota and a resize by hand.

The server and its answers are real. With no cluster there is no autoscaler, so `play` makes the
calls that one would make for three pending pods.
"""

import shlex
import sys
import threading
from pathlib import Path

from cloudprovider.errors import ProviderError
from cloudprovider.rpc.client import Client
from providers.gce.emulator import Emulator, Fleet
from providers.gce.model.names import MigRef

_HERE = Path(__file__).parent
FLEET = _HERE / "fleet.yaml"
SETTINGS = {
    "pools": {"web": {"min": 3, "max": 9}, "ci": {"max": 10}},
    "node_groups": [
        {"name_prefix": "web-", "max": 9, "pool": "web", "template": {"labels": {"pool": "web"}}},
        {
            "name_prefix": "ci-spot-",
            "max": 10,
            "pool": "ci",
            "template": {"labels": {"pool": "ci"}},
        },
        {
            "name_prefix": "ci-steady-",
            "max": 10,
            "pool": "ci",
            "priority": -1,
            "template": {"labels": {"pool": "ci"}},
        },
        {"mig": "gpu", "max": 4, "template": {"labels": {"pool": "gpu"}}},
    ],
}
_PODS = 3
_LOOP = 1.0


def command(*words: str, config: Path) -> str:
    """A line to paste."""
    program = sys.argv[0] if Path(sys.argv[0]).name == "migscaler" else "migscaler"
    return shlex.join([program, *words, "--config", str(config)])


def questions(emulator: Emulator, config: Path) -> str:
    node = emulator.members("web-b")[0].name
    subjects = (
        ["group/ci-spot-a"],
        ["pod/typo", "--file", str(_HERE / "typo.yaml")],
        ["pod/train", "--file", str(_HERE / "train.yaml")],
        [f"node/{node}"],
    )
    lines = (command("why", *each, config=config) for each in subjects)
    return (
        "Spot is out of stock, and the GPU quota is used up. Ask what happens:\n  "
        + "\n  ".join(lines)
    )


def play(client: Client, emulator: Emulator, fleet: Fleet, stop: threading.Event) -> None:
    """Until `stop` is set."""
    groups = [
        MigRef(fleet.project, m.zone or fleet.zone, m.name).id
        for m in fleet.migs
        if m.name.startswith("ci-")
    ]
    try:
        _say(f"{_PODS} CI pods are pending")
        while groups and not stop.wait(_LOOP):
            client.refresh()
            chosen = client.best_of(groups, _PODS, "3")
            client.increase(chosen, _PODS)
            if not _fails(client, emulator, chosen, stop):
                break
            groups.remove(chosen)  # As the autoscaler backs it off.
        _say("the pods have on-demand nodes, and now someone resizes web-a by hand")
        emulator.resize("web-a", 4)
        while not stop.wait(_LOOP):
            client.refresh()
    except ProviderError as error:
        if not stop.is_set():
            _say(f"ends early: {error}")
    finally:
        client.close()


def _fails(client: Client, emulator: Emulator, group_id: str, stop: threading.Event) -> bool:
    """Waits for the new members, and clears them if they fail."""
    name = group_id.rpartition("/")[2]
    while not stop.wait(_LOOP):
        client.refresh()
        if len(failed := client.failed_instances(group_id)) >= _PODS:
            client.delete(group_id, failed)
            return True
        if sum(vm.running and vm.name.startswith(name) for vm in emulator.vms()) >= _PODS:
            break
    return False


def _say(text: str) -> None:
    print(f"\nThe bad day: {text}.", flush=True)
