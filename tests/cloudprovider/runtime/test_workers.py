import threading

from cloudprovider.runtime.workers import Queue, Workers


def test_a_full_queue_holds_up_no_other_and_a_key_runs_once_at_a_time():
    workers, release, ran = Workers(size=2), threading.Event(), []
    for key in (1, 2, 3, 3):
        workers.submit(key, lambda key=key: release.wait() and ran.append(key), queue=Queue.RETRY)
    routine = threading.Event()
    workers.submit("routine", routine.set)
    assert routine.wait(30)
    release.set()
    workers.wait()
    assert sorted(ran) == [1, 2, 3]


def test_a_job_that_raises_is_logged_and_stops_no_other(caplog):
    workers, ran = Workers(size=1), []
    workers.submit("bad", lambda: 1 / 0)
    workers.submit("good", lambda: ran.append("good"))
    workers.wait()
    assert (ran, "hit a bug" in caplog.text) == (["good"], True)
