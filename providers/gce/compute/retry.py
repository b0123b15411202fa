"""When a call is made and made again, and the one place where the libraries' errors become ours."""

import json
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, as_completed
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import requests
import tenacity
import urllib3
from google.api_core import exceptions as api_errors
from google.auth import exceptions as auth_errors
from google.protobuf import json_format

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.replies import RequestError, TooSlowError
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError

_T = TypeVar("_T")

_WINDOW = 60.0
_READ_SHARE = 0.8
_ATTEMPTS_FOR_CHANGE = 8
_ATTEMPTS_FOR_READ = 3  # The next poll is another try.
_READ_SECONDS = 30.0
_LEAST_USEFUL_TIME = 0.05
_SLOWEST_HEALTHY = 2.5  # A guess at the slowest healthy reply. Only past it is another try made.
_MOST_THREADS = 256  # Past this many, an attempt runs in its caller's thread.
_TOO_SLOW = "the API did not answer in time"
_RATE_REASONS = ("rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED")


@dataclass(frozen=True, slots=True)
class Attempts:
    """What every attempt at one change has in common."""

    request_id: str
    deadline: float
    recheck: Callable[[], None]
    """Runs before each retry, and raises ComputeError if the change is no longer safe."""
    reason: str = ""
    """For Google's audit log."""
    most: int = _ATTEMPTS_FOR_CHANGE


class RateLimiter:
    """No 60 s ever hold more than `per_minute` calls. The last fifth is kept for changes.

    Google's own rate limits are shared with all else in the user's project.
    """

    def __init__(self, per_minute: int, clock: Clock) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._lock = threading.Lock()
        self._calls: deque[float] = deque()
        self.delays = 0

    def acquire(self, deadline: float, *, for_change: bool) -> None:
        """Wait for room for one call, or raise if there will be none before the deadline."""
        limit = self._per_minute if for_change else int(self._per_minute * _READ_SHARE)
        while True:
            with self._lock:
                now = self._clock.monotonic()
                while self._calls and self._calls[0] + _WINDOW <= now:
                    self._calls.popleft()
                if len(self._calls) < limit:
                    self._calls.append(now)
                    return
                free_at = self._calls[-limit] + _WINDOW
                self.delays += 1
            if free_at >= deadline:
                raise ComputeError(
                    Cause.THROTTLED,
                    f"the budget of {self._per_minute} calls a minute is spent; "
                    "raise gce.calls_per_minute",
                )
            self._clock.sleep(max(free_at - now, 0.001))


class Retrier:
    def __init__(self, limiter: RateLimiter, clock: Clock) -> None:
        self._limiter = limiter
        self._clock = clock
        self._workers = Workers()
        self._threads = threading.Semaphore(_MOST_THREADS)
        self._lock = threading.Lock()
        self._counts: Counter[tuple[str, str]] = Counter()

    def counts(self) -> dict[tuple[str, str], int]:
        """Attempts so far, by method and result."""
        with self._lock:
            return dict(self._counts)

    def call(
        self,
        method: str,
        send: Callable[[float], _T],
        deadline: float | None,
        change: Attempts | None = None,
    ) -> _T:
        """Try `send(timeout)` until it works, cannot work, or time is up. Raises ComputeError.

        A `deadline` marks a call that serves a change, which the autoscaler is waiting for.
        `change` marks the change itself.
        """
        for_change = deadline is not None
        end = self._clock.monotonic() + _READ_SECONDS if deadline is None else deadline
        attempts = _ATTEMPTS_FOR_CHANGE if for_change else _ATTEMPTS_FOR_READ
        attempts = change.most if change else attempts
        uncertain: list[ComputeError] = []
        sent: list[Future[_T]] = []

        def attempt() -> _T:
            if arrived := [each for each in sent if each.done() and not each.exception()]:
                return arrived[0].result()
            if change and retrying.statistics["attempt_number"] > 1:
                change.recheck()
            self._limiter.acquire(end, for_change=for_change)
            left = end - self._clock.monotonic()
            if left < _LEAST_USEFUL_TIME:
                raise ComputeError(Cause.NOT_TAKEN, "the deadline left no time to call")
            try:
                # Leave time for another try after one that hangs.
                timeout = min(left, max(_SLOWEST_HEALTHY, left / 2))
                if not for_change:
                    return self._once(method, send, timeout)
                return self._overlapping(partial(self._once, method, send, left), sent, timeout)
            except ComputeError as error:
                if error.cause in (Cause.BROKEN, Cause.TIMEOUT):
                    uncertain.append(error)
                raise

        def is_over(state: tenacity.RetryCallState) -> bool:
            resumes = self._clock.monotonic() + state.upcoming_sleep
            return state.attempt_number >= attempts or resumes + 2 * _LEAST_USEFUL_TIME > end

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda e: isinstance(e, ComputeError) and e.transient
            ),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=1),
            stop=is_over,
            sleep=self._clock.sleep,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except ComputeError as error:
            # A 409 may be about our own request id, from an attempt that seemed not to get through.
            if change and isinstance(error.__cause__, api_errors.Conflict):
                uncertain.append(ComputeError(Cause.BROKEN, str(error)))
            # Even a refusal settles nothing: it may be a refusal to apply the change again.
            if change and uncertain:
                worst = next((d for d in uncertain if d.cause is Cause.TIMEOUT), uncertain[0])
                raise OutcomeUnknownError(worst.cause, str(worst)) from error
            raise

    def _overlapping(self, attempt: Callable[[], _T], sent: list[Future[_T]], timeout: float) -> _T:
        """The first reply to this attempt or an earlier one. Raises this one's error.

        One that is merely slow would not finish if it began again, so each stays open in a thread.
        """
        if not self._threads.acquire(blocking=False):
            return attempt()
        sent.append(last := self._workers.start(attempt))
        last.add_done_callback(lambda _: self._threads.release())
        try:
            done = as_completed(sent, timeout)
            return next(each for each in done if each is last or not each.exception()).result()
        except TimeoutError:
            raise ComputeError(Cause.TIMEOUT, _TOO_SLOW) from None

    def _once(self, method: str, send: Callable[[float], _T], timeout: float) -> _T:
        result = "ok"
        try:
            return send(timeout)
        except _FAILURES as error:
            ours = _translate(error)
            result = ours.cause.value
            if ours is error:
                raise
            raise ours from error
        finally:
            with self._lock:
                self._counts[method, result] += 1


_FAILURES = (
    ComputeError,
    RequestError,
    api_errors.GoogleAPICallError,
    auth_errors.GoogleAuthError,
    requests.RequestException,
    json_format.ParseError,
    # An error or a token that is JSON of the wrong shape trips the libraries' own parsing.
    ValueError,
    KeyError,
    AttributeError,
    TypeError,
    RecursionError,
)


def _translate(error: Exception) -> ComputeError:
    """The libraries' own texts are left out: they quote URLs with keys, and bodies with secrets."""
    match error:
        case ComputeError():
            return error
        case api_errors.GoogleAPICallError():
            return _from_reply(error)
        case auth_errors.InvalidOperation():
            return ComputeError(
                Cause.FORBIDDEN, "the API wants credentials; set gce.credentials to default"
            )
        case auth_errors.GoogleAuthError():
            return ComputeError(
                Cause.NOT_TAKEN,
                "no access token could be had; check gce.credentials, and that its key is valid",
            )
        case requests.RequestException() if _never_connected(error):
            return ComputeError(
                Cause.NOT_TAKEN, "cannot connect to the API; check the network and api_endpoint"
            )
        case requests.Timeout() | TooSlowError():
            return ComputeError(Cause.TIMEOUT, _TOO_SLOW)
        case RequestError():
            return ComputeError(Cause.BROKEN, f"the API {error}")
        case _:
            return ComputeError(Cause.BROKEN, "the API's reply was cut off or unreadable")


def _never_connected(error: requests.RequestException) -> bool:
    reason = getattr(error.args[0], "reason", None) if error.args else None
    return isinstance(reason, urllib3.exceptions.ConnectTimeoutError)  # Refusals included.


def _from_reply(error: api_errors.GoogleAPICallError) -> ComputeError:
    status = int(error.code or 0)
    try:
        body = json.loads(error.response.content)["error"]
        message = f"HTTP {status}: {str(body['message'])[:500]}"
        details = [*body.get("errors", ()), *body.get("details", ())]
        reasons = [str(detail["reason"]) for detail in details if "reason" in detail]
    except (ValueError, KeyError, TypeError, AttributeError):
        # Not Google's own words, but a proxy's: so a 404 does not prove that anything is gone.
        cause = {429: Cause.THROTTLED, 401: Cause.NOT_TAKEN}.get(status, Cause.BROKEN)
        return ComputeError(cause, f"HTTP {status} that is not from the API; check api_endpoint")
    reason = reasons[0] if reasons else ""
    if status == 429 or any(each in _RATE_REASONS for each in reasons):
        cause = Cause.THROTTLED
    elif status >= 500 or status == 408:
        cause = Cause.BROKEN
    elif status == 401 or reason == "resourceNotReady":
        cause = Cause.NOT_TAKEN
    elif status == 403 and reason != "quotaExceeded":
        cause = Cause.FORBIDDEN
    else:
        cause = Cause.MISSING if status == 404 else Cause.REFUSED
    return ComputeError(cause, message, reason, *reasons[1:])
