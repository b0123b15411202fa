"""The ConfigMap in which `migscaler pause` names groups and pools, with one key for each.

That the key is there decides, whatever its value. So a later version's pause holds here too.

A server that has just started cannot tell "no pause" from "not read yet", so no group shrinks until
it has read them. But a server that is denied them, or has no credentials, will never read them, and
`migscaler pause` tells its user so. That one must still scale.
"""

import contextlib
import json
import logging
import math
import threading
from datetime import datetime
from pathlib import Path

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, ForbiddenError, NotFoundError
from cloudprovider.cluster.kubeconfig import has_credentials
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.view import Subject, View
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.logs import ProblemLog

log = logging.getLogger(__name__)

NAME = "migscaler-pauses"
_SETTLING = 60.0  # Seconds. A guess at how long an API server that starts denies all it is asked.
_HELD = (
    "no group shrinks until the pauses have been read. If the API server will stay out of reach, "
    "write `cluster: false`"
)


class Pauses:
    """Keeps the fleet told of them. Any thread may call."""

    def __init__(
        self, namespace: str, kubeconfig: Path | None, session: Session, fleet: Fleet
    ) -> None:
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
        self._lock, self._problems = threading.Lock(), ProblemLog(log)
        self._has_credentials = has_credentials(kubeconfig)
        self._failed_at = -math.inf

    def publish(self) -> None:
        """Time alone can change the result, so it is to be called now and then."""
        with self._lock:
            keys = self._keys()
            self._fleet.set_pauses(keys)
            if keys is None and self.view.problem:
                self._problems.report(NAME, "held", _HELD)
            self.has_tried |= keys is not None or bool(self.view.problem)

    def _keys(self) -> frozenset[str] | None:
        if (found := self.view.objects()) is not None:
            return frozenset[str]().union(*found.values())
        problem, now = self.view.problem, self._clock.monotonic()
        if problem and problem.code != ForbiddenError.code:
            self._failed_at = now
        is_denied = problem and now >= self._failed_at + _SETTLING
        return frozenset() if is_denied or not self._has_credentials else None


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
