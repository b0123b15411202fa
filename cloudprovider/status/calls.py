"""Counts and times of gRPC calls. The front process keeps them, so this imports nothing heavy."""

from dataclasses import dataclass, field

LATENCY_BUCKETS = (0.0001, 0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)


@dataclass(slots=True)
class CallStats:
    """One method's calls so far."""

    failures: dict[str, int] = field(default_factory=dict)
    buckets: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS) + 1))
    seconds: float = 0.0
