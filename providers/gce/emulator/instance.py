"""One member of a group, with or without a VM, and the true records of it that tests are given."""

from dataclasses import dataclass
from typing import Literal

from providers.gce.emulator.fleet import NodeSpec, TemplateSpec
from providers.gce.emulator.supply import Consumer, Failure
from providers.gce.emulator.templates import Template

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


Standby = Literal["STOPPED", "SUSPENDED"]


@dataclass(eq=False, slots=True)
class Instance:
    name: str
    zone: str
    template: Template
    machine_type: str
    node: NodeSpec
    all_instances_metadata: dict[str, str]
    """The group's when the member was made, as are the three fields above."""
    named: bool = False
    """It came from createInstances, so it has a per-instance config."""
    standby: Standby | None = None
    id: str | None = None
    address: str = ""
    created: float = 0.0
    """Both are those of its latest VM."""
    action: str = "CREATING"
    status: str | None = None
    error: Failure | None = None
    deleting: bool = False
    shown_deleting: bool = False
    awaited: frozenset[Stage] = frozenset()
    consumer: Consumer | None = None
    """What its VM counts as in the quotas and reservations."""
    queued_until: float | None = None
    next_attempt: float = float("-inf")
    run_ends: float | None = None

    @property
    def has_vm(self) -> bool:
        return self.status not in (None, "PENDING")

    @property
    def running(self) -> bool:
        return self.status == "RUNNING" and not self.deleting

    def record(self) -> Member:
        standby = self.standby is not None
        return Member(self.name, self.zone, self.has_vm, self.running, self.deleting, standby)

    def vm(self, project: str) -> Vm:
        assert self.id is not None
        return Vm(
            project,
            self.zone,
            self.name,
            self.running,
            self.machine_type,
            self.template.spec,
            self.node,
            self.id,
            self.address,
            self.awaited,
        )
