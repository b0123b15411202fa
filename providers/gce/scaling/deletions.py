"""Batches deletions. The autoscaler asks for each node's in a call of its own, all at once.

Each group with waiting requests has one thread that serves them all: one read, the guards for each
request in turn, and one change for those that pass. Callers only wait for their own result.
"""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from cloudprovider.errors import ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.groups.group import Group
from providers.gce.scaling import guards
from providers.gce.scaling.sender import PAUSE, Sender

_BATCH_WINDOW = 0.15


@dataclass(frozen=True, slots=True, eq=False)
class _Request:
    provider_ids: Sequence[str]
    deadline: float
    result: Future[None] = field(default_factory=Future)


class DeletionBatcher:
    def __init__(self, sender: Sender, fleet: Fleet, workers: Workers, clock: Clock) -> None:
        self._sender = sender
        self._fleet = fleet
        self._workers = workers
        self._clock = clock
        self._lock = threading.Lock()
        self._waiting: dict[Group, list[_Request]] = {}
        """Has a key exactly while a thread serves that group."""

    def queue(self, group: Group, provider_ids: Sequence[str], deadline: float) -> Future[None]:
        request = _Request(provider_ids, deadline)
        with self._lock:
            is_first = group not in self._waiting
            self._waiting.setdefault(group, []).append(request)
        if is_first:
            self._workers.start(partial(self._serve, group))
        return request.result

    def _serve(self, group: Group) -> None:
        while requests := self._unanswered(group, stop_if_none=True):
            deadline = max(each.deadline for each in requests)
            try:
                with self._sender.exclusive(group, deadline):
                    postponed = self._send_batch(group, deadline)
            except Exception as error:
                _answer(requests, error)
                continue
            for request, why in postponed.items():
                if not self._sender.can_pause(request.deadline):
                    _answer([request], why)
            if not all(request.result.done() for request in postponed):
                self._clock.sleep(PAUSE)

    def _send_batch(self, group: Group, deadline: float) -> dict[_Request, ProviderError]:
        """Answers each request, except those returned, which must wait for an earlier change."""
        began = self._clock.monotonic()
        self._sender.read(group, deadline)
        window_end = began + min(_BATCH_WINDOW, (deadline - began) / 10)
        self._clock.sleep(max(window_end - self._clock.monotonic(), 0))

        state = group.state
        removal = guards.Removal(state.ledger, state.entry.min)
        batch: dict[_Request, list[str]] = {}
        postponed: dict[_Request, ProviderError] = {}

        def is_in_another_group(provider_id: str) -> bool:
            return self._fleet.owner_of(provider_id) not in (None, state.ref.id)

        for request in self._unanswered(group):
            try:
                if request.deadline <= self._clock.monotonic():
                    raise _too_late(group)
                ids = request.provider_ids
                names = guards.names_for(state.ledger, ids, state.id_format, is_in_another_group)
                # A member that had no VM when the call came may be running by now.
                staying = (name for name in names if name not in state.ledger.leaving)
                self._fleet.confirm_deletion(state.ref.id, state.provider_ids(staying))
                removal.add(names)
                batch[request] = names
            except guards.NotYetError as error:
                postponed[request] = error
            except ProviderError as error:
                _answer([request], error)
        deadline = max((each.deadline for each in batch), default=deadline)
        deletion = self._sender.remove(group, removal.members, deadline)
        errors = {request: deletion.error_for(names) for request, names in batch.items()}
        granted = {
            name for request, names in batch.items() if not errors[request] for name in names
        }
        group.failures_cleared(granted.intersection(removal.failures))
        for request, answer in errors.items():
            _answer([request], answer)
        return postponed

    def _unanswered(self, group: Group, *, stop_if_none: bool = False) -> list[_Request]:
        with self._lock:
            requests = self._waiting[group] = [
                e for e in self._waiting[group] if not e.result.done()
            ]
            if stop_if_none and not requests:
                del self._waiting[group]
            return list(requests)


def _answer(requests: Iterable[_Request], error: Exception | None) -> None:
    for result in (each.result for each in requests if not each.result.done()):
        if error:
            result.set_exception(error)
        else:
            result.set_result(None)


def _too_late(group: Group) -> UnavailableError:
    return UnavailableError(
        f"{group.state.ref}: the deletion had not been accepted by the deadline, and may yet be; "
        "it is safe to ask again"
    )
