"""Waits as long as an API server asks when it answers 429, and then sends the request again."""

import contextlib
import email.utils
import math
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar, cast

import tenacity

from cloudprovider.cluster.errors import ThrottledError
from cloudprovider.cluster.supervisor import Supervisor
from cloudprovider.runtime.replies import TooSlowError

_T = TypeVar("_T")

# In seconds, and all guesses.
_SHORTEST_WAIT = 1.0
_LONGEST_WAIT = 60.0  # Whatever the server asks: one odd header must not stop us for a day.
_PATIENCE = 20.0  # All the waits of one call, for which someone may be sitting at a terminal.

_BACKOFF = tenacity.wait_exponential(multiplier=_SHORTEST_WAIT, max=_LONGEST_WAIT)


def retry_after(value: object, now: datetime) -> float | None:
    """The seconds to wait, from a number or an HTTP date. None if it is neither."""
    text = str(value)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if text.isdecimal():
            seconds = float(text)
        else:
            seconds = (email.utils.parsedate_to_datetime(text) - now).total_seconds()
        return min(max(seconds, _SHORTEST_WAIT), _LONGEST_WAIT)
    return None


class Throttle:
    """Outlasts a connection, so that a call that gave up is not followed by an early one."""

    def __init__(self) -> None:
        self._not_before: dict[str, float] = {}
        """By verb, so that writes that are refused hold up no read."""

    def call(
        self,
        supervisor: Supervisor,
        verb: str,
        path: str,
        send: Callable[[], _T],
        on_wait: Callable[[ThrottledError], None] | None = None,
    ) -> _T:
        """With `on_wait` it never gives up, and reports each wait that passes our patience."""
        clock, waited = supervisor.clock, 0.0

        def note(error: ThrottledError, seconds: float) -> None:
            nonlocal waited
            waited += seconds
            self._not_before[verb] = clock.monotonic() + seconds
            if waited > _PATIENCE:
                if not on_wait:
                    raise error
                on_wait(error)

        def sleep(seconds: float) -> None:
            supervisor.sleep_until(clock.monotonic() + seconds)
            if supervisor.interrupted:
                raise TooSlowError

        if (left := self._not_before.get(verb, -math.inf) - clock.monotonic()) > 0:
            note(ThrottledError(verb, path, left), left)
            sleep(left)
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(ThrottledError),
            wait=lambda state: _error(state).retry_after or _BACKOFF(state),
            before_sleep=lambda state: note(_error(state), state.upcoming_sleep),
            sleep=sleep,
        )(send)


def _error(state: tenacity.RetryCallState) -> ThrottledError:
    return cast(ThrottledError, state.outcome and state.outcome.exception())
