"""What the status page and its document cost at 1,500 groups, and what watchers do to the rest."""

import contextlib
import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.scenarios import Row
from benchmarks.stage import Stage

GROUPS, NODES = 1500, 15000
_WATCHERS = 12
_CHANGES = 20


def _seconds(call, *arguments):
    began = time.monotonic()
    call(*arguments)
    return time.monotonic() - began


@contextlib.contextmanager
def _watched(get):
    """Watchers that never pause. Half the requests have a new filter, which no cache can serve."""
    stop, numbers = threading.Event(), itertools.count()

    def watch():
        while not stop.is_set():
            number = next(numbers)
            get(f"/?q=pool&page={number}" if number % 2 else "/status.json")

    with ThreadPoolExecutor(_WATCHERS) as pool:
        watchers = [pool.submit(watch) for _ in range(_WATCHERS)]
        try:
            yield
        finally:
            stop.set()
        for each in watchers:
            each.result()


def watchers():
    with Stage(GROUPS, NODES) as stage, stage.serving() as client:

        def get(path):
            reply = stage.deployment.get(path)
            reply.raise_for_status()
            return reply.content

        def probes_and_increases(first):
            probes, increases = [], []
            for number in range(first, first + _CHANGES):
                name = f"pool-{3 * number}"  # Every third group is in the client's zone.
                increases.append(_seconds(client.increase, name, 1))
                probes += [_seconds(get, "/healthz") for _ in range(5)]
            return probes, increases

        for path in ("/", "/status.json"):
            yield Row(f"Size of {path}", len(get(path)) / 1e6, "MB")
            times = []
            for _ in range(3):
                time.sleep(4.1)  # Until the last document has expired.
                times.append(_seconds(get, path))
            yield Row(f"{path}, built anew", statistics.median(times), "s", 1)
            yield Row(f"{path}, for the next watcher", _seconds(get, path), "s")

        _, alone = probes_and_increases(0)
        with _watched(get):
            probes, watched = probes_and_increases(_CHANGES)
        ratio = statistics.median(watched) / statistics.median(alone)
        yield Row("IncreaseSize beside watchers, over without", ratio, "times", 1.5)
        yield Row("Slowest IncreaseSize beside them", max(watched), "s", 2)
        yield Row("Slowest probe beside them", max(probes), "s", 1)
        yield Row("Memory afterwards", stage.megabytes(), "MB", 350)
