"""Numbers, times and states as the page words them."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from cloudprovider.model import InstanceState, NodeState
from cloudprovider.status.document import MachineStatus

_NODES = {
    NodeState.ABSENT: "without a Node",
    NodeState.STARTING: "starting",
    NodeState.READY: "Ready",
    NodeState.NOT_READY: "not Ready",
    NodeState.UNMATCHED: "not matched to a Node",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount < 100 else f"${amount:,.0f}"


def percent(part: float, whole: float) -> str:
    """A length for SVG."""
    return f"{100 * min(max(part / whole, 0), 1) if whole else 0:.4g}%"


def duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def ago(time: datetime, now: datetime) -> str:
    return f"{duration((now - time).total_seconds())} ago"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def pairs(mapping: Mapping[str, str], between: str) -> list[str]:
    return [f"{key}{between}{value}" for key, value in mapping.items()]


def names_by_state(machines: Iterable[MachineStatus]) -> list[tuple[str, list[str]]]:
    names: dict[str, list[str]] = {}
    for each in machines:
        names.setdefault(_state(each), []).append(each.name)
    return sorted(names.items())


def _state(machine: MachineStatus) -> str:
    if machine.failure:
        return f"failed with {machine.failure}"
    if machine.is_queued:
        return "queued"
    if machine.state is not InstanceState.RUNNING:
        return "creating" if machine.state is InstanceState.CREATING else "deleting"
    return _NODES.get(machine.node, "running")
