"""Time as a dependency, so that tests of expiry and backoff never sleep."""

import time
from datetime import UTC, datetime


class Clock:
    """The real clock. Deadlines everywhere are instants on its `monotonic` scale."""

    def monotonic(self) -> float:
        return time.monotonic()

    def now(self) -> datetime:
        return datetime.now(UTC)

    def instant(self, moment: datetime) -> float:
        """The same moment, on `monotonic`."""
        return self.monotonic() - (self.now() - moment).total_seconds()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
