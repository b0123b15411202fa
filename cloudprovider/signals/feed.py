"""Runs one source on a thread of its own, and keeps its latest readings.

A source is one connection, such as an etcd cluster. It answers any number of topics, such as keys,
for any number of signals. It only talks its protocol: retries, backoff and the watchdog are here.

No wait in this module has a timeout. `step` ends the ones that are due by the injected clock, so
tests of backoff and silence never sleep.
"""

import abc
import contextlib
import logging
import math
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from cloudprovider.cluster.supervisor import Supervisor
from cloudprovider.errors import ProblemError
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.damper import doubled
from cloudprovider.runtime.logs import ProblemLog, printable
from cloudprovider.runtime.words import BUG

log = logging.getLogger(__name__)

# KEDA's figures for its etcd watch, which suit the other sources as well.
_FIRST_RETRY = 2.0
_LONGEST_RETRY = 60.0
_WHOLE_SOURCE = object()


class Source(abc.ABC):
    name: str
    """Starts every message about the source, such as `etcd at a:2379`."""

    @abc.abstractmethod
    def follow(self, feed: "Feed") -> None:
        """Publish `feed.topics` for as long as possible, and end soon after `feed.interrupted`.

        It is called again at once if it returns, and after a backoff if it raises ProblemError.
        """

    def close(self) -> None:  # noqa: B027  # Most keep nothing.
        """Release whatever is kept from one call of `follow` to the next."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What is known of one topic. Times are on `Clock.monotonic`."""

    value: Any = None
    """The last good one, or None if there has never been one."""
    true_at: float | None = None
    """When the value was last known to be right. None while a watch keeps it current."""
    problem: Problem | None = None
    down_since: float = math.inf


@dataclass(frozen=True, slots=True)
class Proof:
    """When a watch last vouched for a value, and the problem if it has not again by `expires`."""

    at: float
    expires: float
    problem: Problem


class Feed(Supervisor):
    """`changed` is called from the feed's thread after each new reading or failure."""

    def __init__(self, source: Source, clock: Clock, changed: Callable[[], None]) -> None:
        super().__init__(clock)
        self.topics: frozenset[Any] = frozenset()
        self._source = source
        self._changed = changed
        self._problems = ProblemLog(log)
        self._readings: dict[Hashable, Reading] = {}
        self._proofs: dict[Hashable, Proof] = {}
        self._retries = 0
        self._wake_at = math.inf
        self._watchdog: tuple[float, Problem | None] = math.inf, None
        self.has_new_topics = self._timed_out = False
        self._thread = threading.Thread(target=self._run, name="signal-feed", daemon=True)

    # For the owner.

    def set_topics(self, topics: Iterable[Hashable]) -> None:
        """Follow these topics from now on. The first call starts the thread."""
        with self._lock:
            before, self.topics = self.topics, frozenset(topics)
            for topic in before - self.topics:
                self._readings.pop(topic, None)
                self._proofs.pop(topic, None)
                self._problems.forget(topic)
            if self._thread.ident is None:
                self._thread.start()
            elif self.topics - before:
                self.has_new_topics = True
                self._interrupt()

    def reading(self, topic: Hashable) -> Reading | None:
        """None until the source has answered or failed."""
        return self._readings.get(topic)

    def wait_for_readings(self, timeout: float) -> bool:
        with self._lock:
            return self._lock.wait_for(lambda: self.topics <= self._readings.keys(), timeout)

    def step(self) -> None:
        """Interrupt a source that is late, wake one whose sleep is over, and expire proofs."""
        with self._lock:
            now, (deadline, problem) = self.clock.monotonic(), self._watchdog
            if now >= deadline:
                self._watchdog, self._timed_out = (math.inf, None), True
                if problem:  # Reported here, since a stuck source may ignore the cancel.
                    self._fail_all(problem)
                self._interrupt()
            elif now >= self._wake_at:
                self._lock.notify_all()
            for topic in [topic for topic, each in self._proofs.items() if now >= each.expires]:
                self._expire(topic)

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)

    # For the source.

    @property
    def interrupted(self) -> bool:
        return self._closed or self.has_new_topics or self._timed_out

    def publish(self, topic: Hashable, value: object, *, watched: bool = True) -> None:
        """A `watched` value stays current until the source fails; any other begins to age."""
        with self._lock:
            self._note_success()
            self._store(topic, Reading(value, None if watched else self.clock.monotonic()))
            self._problems.clear(topic, "", f"{self._source.name} has a reading again")

    def publish_proven(self, topic: Hashable, value: object, proof: Proof) -> None:
        """A watched value that stays current only until its proof expires."""
        with self._lock:
            self._proofs[topic] = proof
            if self.clock.monotonic() < proof.expires:
                self.publish(topic, value)
            else:
                self._expire(topic)

    def fail(self, topic: Hashable, problem: Problem, *, value: object = None) -> None:
        """The source answers, but not well for this topic. A `value` replaces the last one."""
        with self._lock:
            self._note_success()
            reading = self._failed(topic, problem)
            if value is not None:
                reading = replace(reading, value=value, true_at=self.clock.monotonic())
            self._problems.report(topic, "", str(reading.problem))
            self._store(topic, reading)

    def set_timeout(self, seconds: float, problem: Problem | None = None) -> None:
        """Interrupt the source unless it calls this again, or sleeps, within `seconds`.

        With a `problem`, the timeout is reported as an outage. Without one, the source just
        tries again.
        """
        with self._lock:
            self._watchdog = self.clock.monotonic() + seconds, problem

    def sleep_until(self, until: float) -> None:
        with self._lock:
            self._watchdog, self._wake_at = (math.inf, None), until
            self._lock.wait_for(lambda: self.interrupted or self.clock.monotonic() >= until)
            self._wake_at = math.inf

    def _run(self) -> None:
        with contextlib.closing(self._source):
            while not self._closed:
                problem = self._attempt()
                with self._lock:
                    timed_out, self._timed_out = self._timed_out, False
                    self._watchdog = math.inf, None
                    if (problem or timed_out) and not self.interrupted:
                        wait = doubled(_FIRST_RETRY, self._retries, _LONGEST_RETRY)
                        retry_at, self._retries = self.clock.monotonic() + wait, self._retries + 1
                        if problem and not timed_out:  # Else our own cancel caused it.
                            self._fail_all(problem)
                        self.sleep_until(retry_at)
                    self.has_new_topics = False

    def _attempt(self) -> Problem | None:
        try:
            self._source.follow(self)
        except ProblemError as error:
            return error.problem
        except Exception:
            log.exception(BUG, "a signal")
            text = "failed in a way that migscaler did not foresee"
            return Problem("", text, "see the log", code="bug")
        return None

    def _note_success(self) -> None:
        self._retries = 0
        self._problems.clear(_WHOLE_SOURCE, "", f"{self._source.name} answers again")

    def _expire(self, topic: Hashable) -> None:
        reading = self._failed(topic, self._proofs[topic].problem)
        self._problems.report(topic, "", str(reading.problem))
        self._store(topic, reading)

    def _fail_all(self, problem: Problem) -> None:
        self._problems.report(_WHOLE_SOURCE, "", f"{self._source.name}: {problem}")
        for topic in self.topics:
            self._store(topic, self._failed(topic, problem))

    def _failed(self, topic: Hashable, problem: Problem) -> Reading:
        last, now = self._readings.get(topic, Reading()), self.clock.monotonic()
        proof = self._proofs.pop(topic, None)
        true_at = (proof.at if proof else now) if last.true_at is None else last.true_at
        problem = replace(problem, text=printable(f"{self._source.name}: {problem.text}"))
        return Reading(last.value, true_at, problem, min(last.down_since, now))

    def _store(self, topic: Hashable, reading: Reading) -> None:
        if topic in self.topics and reading != self._readings.get(topic):
            self._readings[topic] = reading
            self._lock.notify_all()
            self._changed()
