"""What is measured. Each scenario yields rows of a measure, its result and its target."""

import contextlib
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import loop
from benchmarks.stage import LATENCY, Stage
from tests.support.programs import eventually

_CHANGES = ("createInstances", "resize", "deleteInstances")
_START_TARGETS = {50: (5, 130), 1500: (30, None)}
_MEMORY_TARGETS = {1000: 260, 15000: 350}


@dataclass(frozen=True)
class Row:
    measure: str
    value: float
    unit: str
    limit: float | None = None

    @property
    def missed(self):
        return self.limit is not None and self.value > self.limit


@contextlib.contextmanager
def scraped(stage):
    """Prometheus at work: /metrics is read every 15 s."""
    stop = threading.Event()

    def scrape():
        while True:
            stage.deployment.get("/metrics").raise_for_status()
            if stop.wait(15):
                return

    with ThreadPoolExecutor(1) as pool:
        scraper = pool.submit(scrape)
        try:
            yield
        finally:
            stop.set()
        scraper.result()


def loops(groups, nodes):
    """The loop's time while idle and while busy, beside the baselines'; start-up; memory."""
    repeats = max(5000 // nodes, 1)  # A large loop is long enough to average out the noise.
    with (
        Stage(groups, nodes) as stage,
        stage.serving() as client,
        stage.baseline("threads") as threads,
        stage.baseline("asyncio") as asyncio,
        scraped(stage),
    ):
        most_seconds, most_calls = _START_TARGETS.get(groups, (None, None))
        yield Row("Start to ready", stage.start_seconds, "s", most_seconds)
        yield Row("Calls to start", stage.start_calls, "calls", most_calls)
        calls, clients = loop.script(stage.nodes_by_group()), [client, threads, asyncio]
        loop.race(clients, calls[:500])
        rounds = [loop.race(clients, calls) for _ in range(repeats)]
        ours, *empty = (
            statistics.mean(t.seconds for t in lane) for lane in zip(*rounds, strict=True)
        )
        yield Row("Loop of an empty server, threads", empty[0], "s")
        yield Row("Loop of an empty server, asyncio", empty[1], "s")
        yield Row("Idle loop", ours, "s")
        yield Row("Idle loop, over the faster baseline", ours / min(empty), "times", 1.15)
        faster = threads if empty[0] < empty[1] else asyncio
        for title, step in (("10 % of groups change", 10), ("every group is re-read", 1)):
            results = [_while_changing(stage, client, faster, calls, step) for _ in range(repeats)]
            ratios, tails = zip(*results, strict=True)
            yield Row(f"Loop while {title}", statistics.median(ratios), "times", 1.5)
            yield Row(f"p99 of a call while {title}", max(tails) * 1000, "ms", 10)
        yield Row("Memory", stage.megabytes(), "MB", _MEMORY_TARGETS.get(nodes))


def _while_changing(stage, client, baseline, calls, step):
    """One loop that begins as every `step`th group gains a VM: its ratio, and its p99.

    The baseline runs just before and after, not in turns, or the re-read would slow it too.
    """
    names = [f"pool-{number}" for number in range(0, stage.groups, step)]
    sample = calls[:: len(calls) // 2000]
    empty = loop.play(baseline, sample).seconds
    before = stage.calls("listManagedInstances")
    for name in names:
        stage.cloud("resize", name, stage.cloud("target_size", name) + 1)
    timing = loop.play(client, calls)
    assert stage.calls("listManagedInstances") > before, "the re-read missed the loop"
    eventually(lambda: stage.calls("listManagedInstances") >= before + len(names), timeout=120)
    empty += loop.play(baseline, sample).seconds
    return (timing.seconds / len(calls)) / (empty / 2 / len(sample)), timing.p99


def frugality():
    """Calls to Compute Engine, at 50 groups and 1,000 nodes."""
    with Stage(50, 1000) as stage, stage.serving() as client:
        groups = stage.nodes_by_group()
        extras = [
            loop.about(m, g)
            for m in ("NodeGroupNodes", "NodeGroupTemplateNodeInfo")
            for g in groups
        ]
        calls, before = [*loop.script(groups), *extras], stage.calls()
        for _ in range(3):
            time.sleep(max(10 - loop.play(client, calls).seconds, 0))
        yield Row("Calls in three idle loops, 10 s apart", stage.calls() - before, "calls", 20)

        # Polls go on whatever happens, so they are left out.
        def others():
            return stage.calls() - stage.calls("aggregatedList", "list")

        before = others()
        loop.play(
            client, [loop.for_node(f"gce://demo/us-central1-a/pool-0-{n}") for n in range(10_000)]
        )
        yield Row("Calls caused by 10,000 look-ups of unknown nodes", others() - before, "calls", 0)

        times = []
        for number in range(3, 48, 3):
            began = time.perf_counter()
            client.increase(f"pool-{number}", 1)
            times.append(time.perf_counter() - began)
        yield Row("IncreaseSize, median", statistics.median(times) * 1000, "ms")
        yield Row(
            "IncreaseSize, in whole round trips", statistics.median(times) // LATENCY, "trips", 2
        )

        client.increase("pool-0", 100)
        eventually(
            lambda: {each.status.instanceState for each in client.instances("pool-0")} == {1}
        )
        victims, before = client.instances("pool-0")[:100], stage.calls(*_CHANGES)
        with ThreadPoolExecutor(100) as pool:
            list(pool.map(lambda each: client.delete("pool-0", each.id), victims))
        assert stage.cloud("target_size", "pool-0") == 20
        yield Row(
            "Changes sent for 100 concurrent deletions",
            stage.calls(*_CHANGES) - before,
            "calls",
            10,
        )


def churn():
    """Memory over 1,000 loops. In each a group gains a VM and loses one; MIGs come and go."""
    chance = random.Random(0)
    with Stage(50, 1000) as stage, stage.serving() as client, scraped(stage):
        stage.cloud("configure", latency=0.01)
        calls = loop.script(stage.nodes_by_group())
        for number in range(1, 1001):
            # A tenth of the reads, a different tenth each time, so that this takes minutes.
            loop.play(client, calls[:2] + calls[2 + number % 10 :: 10])
            name = f"pool-{chance.randrange(0, 50, 3)}"
            running = [each.id for each in client.instances(name) if each.status.instanceState == 1]
            client.increase(name, 1)
            client.delete(name, chance.choice(running))
            stage.cloud("add_mig", {"name": f"pool-x{number}", "size": 5, "disk_size_gb": 50})
            if number > 10:
                stage.cloud("delete_mig", f"pool-x{number - 10}")
            if number in (250, 500, 750, 1000):
                yield Row(f"Memory after {number:,} loops with churn", stage.megabytes(), "MB", 260)
