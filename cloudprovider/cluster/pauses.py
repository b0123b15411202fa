"""The ConfigMap in which `migscaler pause` names groups and pools, with one key for each.

That the key is there decides, whatever its value. So a later version's pause holds here too.

A server that has just started cannot tell "no pause" from "not read yet", and the autoscaler may be
about to drain. So no group shrinks until it has read them, for a minute at most. The cluster is
optional knowledge, and a server that never gets it must not keep every idle VM for ever.
"""

import contextlib
import json
import threading
from datetime import datetime

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.view import Subject, View
from cloudprovider.fleet import Fleet

NAME = "migscaler-pauses"
_LONGEST_HOLD = 60.0  # Seconds. A guess at how long an API server takes to restart.


class Pauses:
    """Keeps the fleet told of them. Any thread may call."""

    def __init__(self, namespace: str, session: Session, fleet: Fleet) -> None:
        subject = Subject(
            "pauses",
            _collection(namespace),
            {"fieldSelector": f"metadata.name={NAME}"},
            lambda item: frozenset[str](item.get("data", ())),
            "`migscaler pause` and `resume` go unheard",
        )
        self.view = View(subject, session, self.publish)
        self.has_tried = False
        self._clock, self._fleet = session.clock, fleet
        self._lock = threading.Lock()
        self._held_until = self._clock.monotonic() + _LONGEST_HOLD

    def publish(self) -> None:
        """Time alone can change the result, so it is to be called now and then."""
        with self._lock:
            found = self.view.objects()
            is_held = found is None and self._clock.monotonic() < self._held_until
            keys = frozenset[str]().union(*(found or {}).values())
            self._fleet.set_pauses(None if is_held else keys)
            self.has_tried |= found is not None or bool(self.view.problem)


def pause(api: Api, namespace: str, key: str, now: datetime) -> None:
    data = {key: json.dumps({"version": 1, "since": f"{now:%Y-%m-%dT%H:%M:%SZ}"})}
    try:
        api.create(_collection(namespace), {"metadata": {"name": NAME}, "data": data})
    except ConflictError:
        api.patch(f"{_collection(namespace)}/{NAME}", {"data": data})


def resume(api: Api, namespace: str, key: str) -> None:
    with contextlib.suppress(NotFoundError):
        api.patch(f"{_collection(namespace)}/{NAME}", {"data": {key: None}})


def _collection(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/configmaps"
