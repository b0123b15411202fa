"""Keeps a local copy of Kubernetes objects current: list them once, then watch for changes."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from cloudprovider.cluster.client import Api, ExpiredError
from cloudprovider.runtime import replies

_SHORTEST_WATCH = 1.0  # A server that ends every watch at once must not be called in a tight loop.


class Store(Protocol):
    """Receives each object as plain JSON, and keeps only the fields that its user needs."""

    def put(self, item: Any) -> None:
        """The object is new, or has changed."""

    def delete(self, item: Any) -> None:
        """The object is gone, or no longer matches the query."""


_S = TypeVar("_S", bound=Store)


def list_and_watch(
    api: Api,
    path: str,
    query: Mapping[str, str],
    new_store: Callable[[], _S],
    on_current: Callable[[_S], None],
) -> None:
    """Run until the API's supervisor interrupts. Raises RequestError, and the caller retries.

    `on_current` is called when a watch starts and after each event. Each list fills a new store,
    so it never sees a partial list, or an object that was deleted while nothing was watching.
    """
    supervisor = api.supervisor
    store: _S | None = None
    version = ""
    with replies.parsing():
        while not supervisor.interrupted:
            if store is None:
                store = new_store()
                version = fill(api, path, query, store)
                continue
            began = supervisor.clock.monotonic()
            try:
                with api.watch(path, query, version) as events:
                    on_current(store)
                    for event in events:
                        version = _apply(event, store)
                        on_current(store)
            except ExpiredError:
                store = None  # This is routine, and not an outage: list again.
            supervisor.sleep_until(began + _SHORTEST_WATCH)


def fill(api: Api, path: str, query: Mapping[str, str], store: Store) -> str:
    """List the objects into a store. Returns the resource version to watch from."""
    version = ""
    for page in api.pages(path, query):
        version = page["metadata"]["resourceVersion"]
        for item in page.pop("items") or ():  # Popped, so that two pages are never in memory.
            store.put(item)
    return version


def _apply(event: Any, store: Store) -> str:
    """Returns the resource version to resume from."""
    item = event["object"]
    if event["type"] == "DELETED":
        store.delete(item)
    elif event["type"] != "BOOKMARK":
        store.put(item)
    return str(item["metadata"]["resourceVersion"])
