import os
from concurrent.futures import ThreadPoolExecutor

from cloudprovider.runtime.logs import LogQueue


def test_lines_that_do_not_fit_are_dropped_whole_and_then_reported(caplog):
    reader, writer = os.pipe()
    queue = LogQueue(writer, capacity=10_000)
    for number in range(5000):
        queue.write(f"{number:099}\n")
    queue.drain(0.1)
    dropped = queue.dropped_lines
    assert 0 < dropped < 5000

    with os.fdopen(reader) as stream, ThreadPoolExecutor() as pool:
        reading = pool.submit(stream.readlines)
        queue.drain(30)
        os.close(writer)
        numbers = [int(line) for line in reading.result()]
    assert numbers == sorted(set(numbers))
    assert len(numbers) == 5000 - dropped
    assert sum(record.args[0] for record in caplog.records) == dropped


def test_lines_for_a_closed_pipe_are_counted(caplog):
    reader, writer = os.pipe()
    os.close(reader)
    queue = LogQueue(writer)
    for _ in range(2):
        queue.write("a line\n")
        queue.drain(30)
    os.close(writer)
    assert (queue.dropped_lines, caplog.records) == (2, [])
