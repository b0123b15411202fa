"""What the emulator tells tests about itself: the truth, including what REST does not show yet."""

from dataclasses import dataclass
from typing import Literal

from providers.gce.emulator.fleet import NodeSpec, TemplateSpec

Cause = Literal["named", "resize", "redistribution", "outside", "run_limit"]
Stage = Literal["ready", "gpu_driver", "initialized"]
"""Something that a Node reaches a while after it has registered."""


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    zone: str
    has_vm: bool
    running: bool
    """Its VM has booted, and no deletion of it has been accepted."""
    deleting: bool
    standby: bool


@dataclass(frozen=True, slots=True)
class Change:
    """A call to the API that was applied. Repeats, refusals and outside changes are not."""

    serial: int
    """Counts from 1, so that a reader keeps its place when old entries are dropped."""
    mig: str
    method: str
    request_id: str | None
    names: tuple[str, ...]
    """The members that the call added or deleted by name, without those it skipped."""
    size: int | None
    """The size that a resize asked for."""
    size_before: int
    size_after: int
    running_before: int
    running_after: int


@dataclass(frozen=True, slots=True)
class Deletion:
    serial: int
    mig: str
    name: str
    had_vm: bool
    """At the moment when the deletion was accepted."""
    cause: Cause


@dataclass(frozen=True, slots=True)
class Vm:
    """A VM that is powered on, with all that decides what its Node looks like."""

    project: str
    zone: str
    name: str
    running: bool
    machine_type: str
    template: TemplateSpec
    node: NodeSpec
    id: str
    address: str
    awaited: frozenset[Stage]
