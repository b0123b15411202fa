"""The expander's largest expected request, and what it does to the reads beside it."""

import multiprocessing
import statistics
import time
from pathlib import Path
from types import SimpleNamespace

from benchmarks.scenarios import Row
from benchmarks.stage import Stage, migs
from cloudprovider.rpc.wire import expander_pb2 as pb
from tests.support.expander import METHOD, channel_to, option, pod

_GROUPS, _PODS, _POD_BYTES = 100, 500, 5000
_CHART_LIMIT = 512 * 2**20 / 1e6


def _ask(address, pipe):
    """In a process of its own, so that sending 250 MB does not hold up the timed reads."""
    pods = [pod(f"pod-{n}", _POD_BYTES, cpu=f"{100 + n % 20}m", memory="1Gi") for n in range(_PODS)]
    options = [option(e["name"], 20, pods, location=e["zone"]) for e in migs(_GROUPS, 0)]
    request = pb.BestOptionsRequest(options=options).SerializeToString()
    with channel_to(address) as channel:
        pipe.send(len(request))
        while pipe.recv():
            began = time.perf_counter()
            reply = channel.unary_unary(METHOD)(request, timeout=30)
            assert len(pb.BestOptionsResponse.FromString(reply).options) == 1
            pipe.send(time.perf_counter() - began)


def expander():
    with Stage(_GROUPS, 1000) as stage:
        deployment = stage.deployment
        deployment.add_expander()
        with stage.serving() as client:

            def read():
                began = time.perf_counter()
                client.size("pool-0")
                time.sleep(0.005)
                return (time.perf_counter() - began - 0.005) * 1000

            ours, theirs = multiprocessing.Pipe()
            address = SimpleNamespace(tls=deployment.tls, expander=deployment.expander)
            asker = multiprocessing.get_context("spawn").Process(
                target=_ask, args=(address, theirs)
            )
            asker.start()
            yield Row("Size of the request", ours.recv() / 1e6, "MB")
            alone, beside, answers = [read() for _ in range(300)], [], []
            cpu = stage.cpu_seconds()
            for _ in range(5):
                ours.send(True)
                while not ours.poll():
                    beside.append(read())
                answers.append(ours.recv())
            ours.send(False)
            asker.join()
            yield Row("Answered after, median of 5", statistics.median(answers), "s", 1)
            yield Row("The server's CPU time for each", (stage.cpu_seconds() - cpu) / 5, "s")
            yield Row("A read alone, median", statistics.median(alone), "ms")
            limit = round(2 * statistics.median(alone), 2)
            yield Row("A read beside it, median", statistics.median(beside), "ms", limit)
            yield Row("Peak memory of all processes", _peak(stage), "MB", round(_CHART_LIMIT))


def _peak(stage):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in stage.pids())
    return sum(int(each.partition("VmHWM:")[2].split()[0]) for each in statuses) * 1024 / 1e6
