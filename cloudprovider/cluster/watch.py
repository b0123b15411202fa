"""Keeps a local copy of Kubernetes objects current: list them once, then watch for changes.

The absence of errors does not show that a copy is current: a watch can open and then say nothing,
end at once, or expire every time. So a copy has a date, which only proof from the server moves on:

    a list                          when it began
    an event or a bookmark          when its first byte came
    a watch that runs its term      when that term ended

A watch that brings no proof is followed by a short one. An idle server then vouches for the copy
within seconds, also through a proxy that cuts long replies.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, Generic, Protocol, TypeVar

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ExpiredError, ThrottledError
from cloudprovider.problems import Problem
from cloudprovider.runtime import replies
from cloudprovider.runtime.damper import doubled
from cloudprovider.runtime.replies import RequestError

# In seconds.
_TERM = 60  # The server ends a watch after this long, so even an idle one gives proof this often.
_SHORT_TERM = 5
STALE_AFTER = _TERM + 30.0
"""The age at which a copy no longer counts as current. The margin is a guess."""
_FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 30.0

_FULL = 0.9  # Of a term. The server starts its timer before we hear that the watch has begun.
_FRUITLESS_IN_A_ROW = 3  # A guess: fewer happen whenever API servers restart.

_CURE = "check the API server's health and any proxy in front of it"
STALE = Problem("", f"has not confirmed our copy for {STALE_AFTER:g}s", _CURE, code="stale")


class Store(Protocol):
    """Receives each object as plain JSON, and keeps only the fields that its user needs."""

    def put(self, item: Any) -> None:
        """The object is new, or has changed."""

    def delete(self, item: Any) -> None:
        """The object is gone, or no longer matches the query."""


_S = TypeVar("_S", bound=Store)
_S_contra = TypeVar("_S_contra", bound=Store, contravariant=True)


class Listener(Protocol[_S_contra]):
    """It must itself notice a copy that reaches STALE_AFTER, since the loop may be stuck."""

    def on_current(self, store: _S_contra, at: float) -> None:
        """The store was current at this instant. That alone does not end a problem."""

    def on_watching(self) -> None:
        """Changes are being followed, for the first time or again."""

    def on_problem(self, error: RequestError) -> None:
        """They are not, although the loop keeps trying."""


def fill(
    api: Api,
    path: str,
    query: Mapping[str, str],
    store: Store,
    on_wait: Callable[[ThrottledError], None] | None = None,
) -> str:
    """List the objects into a store. Returns the resource version to watch from."""
    version = ""
    for page in api.pages(path, query, on_wait):
        version = page["metadata"]["resourceVersion"]
        for item in page.pop("items") or ():  # Popped, so that two pages are never in memory.
            store.put(item)
    return version


class Watch(Generic[_S]):
    """Each list fills a new store.

    So the listener never sees a partial list, or an object that was deleted while nothing was
    watching.
    """

    def __init__(
        self,
        api: Api,
        path: str,
        query: Mapping[str, str],
        new_store: Callable[[], _S],
        listener: Listener[_S],
    ) -> None:
        self._api, self._path, self._query = api, path, query
        self._new_store, self._listener = new_store, listener
        self._supervisor, self._now = api.supervisor, api.supervisor.clock.monotonic
        self._store: _S | None = None
        self._version = ""
        self._current_at = self._not_before = -math.inf
        self._fruitless = 0
        """Attempts since a watch last gave proof, including the one under way."""
        self._has_problem = False

    @replies.parsing()
    def run(self) -> None:
        """Until the API's supervisor interrupts.

        Raises RequestError if a request is refused or unanswered, and the caller retries with a
        new connection.
        """
        setbacks = 0
        while not self._supervisor.interrupted:
            term = _SHORT_TERM if self._fruitless or self._has_problem else _TERM
            self._fruitless += 1
            if self._store is None:
                self._list()
            began = self._now()
            if self._store is not None:
                self._watch(self._store, term)
            if self._store is not None and not self._fruitless:
                setbacks = 0
            pause = doubled(_FIRST_PAUSE, setbacks, _LONGEST_PAUSE)
            self._supervisor.sleep_until(max(began + pause, self._not_before))
            if self._store is None or self._fruitless:
                setbacks += 1

    def _list(self) -> None:
        began, store = self._now(), self._new_store()
        try:
            self._version = fill(self._api, self._path, self._query, store, self._report)
        except ExpiredError as error:
            self._report(error)
        else:
            self._store, self._current_at = store, began
            self._listener.on_current(store, began)

    def _watch(self, store: _S, term: int) -> None:
        opened = None
        try:
            with (
                self._api.watch(self._path, self._query, self._version, term) as events,
                replies.parsing(),
            ):
                opened = self._now()
                if not self._has_problem:  # Otherwise watches have opened before, in vain.
                    self._listener.on_watching()
                for event, came_at in events:
                    self._version = _apply(event, store)
                    self._prove(store, came_at)
        except ThrottledError as error:
            self._not_before = self._now() + (error.retry_after or 0)
            self._report_if_lasting(error)
        except ExpiredError as error:
            self._store = None
            self._report_if_lasting(error)
        except RequestError as error:
            if opened is None:
                raise
            self._store = None  # The same version might bring the same unusable event.
            self._report(error)
        else:
            if self._now() - opened >= _FULL * term:
                self._prove(store, min(self._now(), opened + term))
            elif self._fruitless and self._now() - self._current_at >= STALE_AFTER:
                self._store = None  # A list is the only proof to be had.
            self._report_if_lasting(RequestError("keeps ending watches early", _CURE))

    def _prove(self, store: _S, at: float) -> None:
        self._current_at, self._fruitless = max(at, self._current_at), 0
        self._listener.on_current(store, self._current_at)
        if self._has_problem:
            self._has_problem = False
            self._listener.on_watching()

    def _report_if_lasting(self, error: RequestError) -> None:
        if self._fruitless >= _FRUITLESS_IN_A_ROW:
            self._report(error)

    def _report(self, error: RequestError) -> None:
        if not self._supervisor.interrupted:  # Otherwise the interruption caused it.
            self._has_problem = True
            self._listener.on_problem(error)


def _apply(event: Any, store: Store) -> str:
    """Returns the resource version to resume from."""
    item = event["object"]
    if event["type"] == "DELETED":
        store.delete(item)
    elif event["type"] != "BOOKMARK":
        store.put(item)
    return str(item["metadata"]["resourceVersion"])
