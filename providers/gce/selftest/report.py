"""What a selftest has seen, for people and for the emulator. No I/O."""

from typing import NamedTuple

from providers.gce.selftest.checks import CHECKS, Gap, Result, Value

_VERSION = 1


class Finding(NamedTuple):
    name: str
    assumed: str
    seen: str
    result: Result
    rule: int | None
    """The number of the one that is at risk."""


class Report:
    def __init__(self) -> None:
        self._values: dict[str, Value | Gap] = dict.fromkeys(CHECKS, Gap.NOT_REACHED)
        self._seconds: dict[str, float] = {}

    def note(self, name: str, value: Value | Gap) -> None:
        """Of several looks, an answer outweighs a gap, and a surprise the assumed answer."""
        order = [*Gap, *CHECKS[name].answers]
        self._values[name] = max(self._values[name], value, key=order.index)

    def took(self, name: str, seconds: float) -> None:
        """By the emulator's name for that delay. The longest stands."""
        self._seconds[name] = max(self._seconds.get(name, 0), round(seconds, 2))

    @property
    def findings(self) -> list[Finding]:
        return [_finding(name, value) for name, value in self._values.items()]

    @property
    def rules_at_risk(self) -> list[int]:
        return sorted({each.rule for each in self.findings if each.rule})

    @property
    def unclear_hazards(self) -> list[str]:
        """The checks without an answer on which a rule depends."""
        return [k for k, each in self._values.items() if isinstance(each, Gap) and CHECKS[k].risk]

    @property
    def delays(self) -> dict[str, float]:
        return dict(sorted(self._seconds.items()))

    def document(self) -> dict[str, object]:
        seen = {name: e for name, e in self._values.items() if not isinstance(e, Gap)}
        switches = {switch: e for name, e in seen.items() if (switch := CHECKS[name].switch)}
        delays = self.delays
        lags = {name: delays.pop(name) for name in ("lag", "usage_lag") if name in delays}
        return {
            "version": _VERSION,
            "rules_at_risk": self.rules_at_risk,
            "checks": [each._asdict() for each in self.findings],
            "switches": switches | lags,
            "delays": delays,
        }


def _finding(name: str, value: Value | Gap) -> Finding:
    assumed, answers, _, risk = CHECKS[name]
    if isinstance(value, Gap):
        result = Result.FAILED if value is Gap.FAILED else Result.NOT_SEEN
        return Finding(name, assumed, value.value, result, None)
    if risk and value == risk[0]:
        return Finding(name, assumed, answers[value], Result.AT_RISK, risk[1])
    result = Result.AS_ASSUMED if value == next(iter(answers)) else Result.DIFFERS
    return Finding(name, assumed, answers[value], result, None)
