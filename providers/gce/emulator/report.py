"""What the emulator takes from a report of `migscaler selftest -o json`."""

from pydantic import BaseModel, field_validator

from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.fleet import Fleet
from providers.gce.emulator.values import Block, Seconds

_VERSION = 1


class Delays(Block):
    latency: Seconds = 0.0
    operation_time: Seconds = 0.0
    boot_time: Seconds = 0.0
    delete_time: Seconds = 0.0
    template_time: Seconds = 0.0
    mig_insert_time: Seconds = 0.0
    mig_delete_time: Seconds = 0.0


class Report(BaseModel):
    """Its other keys are for people. What its run did not see is left out, and changes nothing."""

    version: int
    switches: Behaviour
    delays: Delays

    @field_validator("version")
    @classmethod
    def _check_version(cls, version: int) -> int:
        if version != _VERSION:
            raise ValueError(f"must be {_VERSION}; a later report needs a later migscaler")
        return version

    def over(self, fleet: Fleet) -> Fleet:
        """The fleet, with all that the run has seen in place of its own settings."""
        behaviour = fleet.behaviour.updated(**self.switches.model_dump(exclude_unset=True))
        return fleet.updated(**self.delays.model_dump(exclude_unset=True), behaviour=behaviour)
