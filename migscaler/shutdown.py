"""Turns SIGTERM and Ctrl-C into an orderly stop. Light, so that it can come before all else."""

import signal
import threading


def stop_on_signal() -> threading.Event:
    """An event that SIGTERM and Ctrl-C set, in place of killing the process."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since a handler can interrupt a `wait` that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
