"""A Compute Engine that runs on loopback, for demos, tests and benchmarks.

It shares no code with the provider, so that a misreading of the API on one side is not excused
by the same misreading on the other. It serves what scaling a managed instance group needs and
no more: there are no networks, disks or real VMs.
"""

from pathlib import Path

from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.emulator import Emulator
from providers.gce.emulator.faults import Fault
from providers.gce.emulator.fleet import Fleet, MigSpec
from providers.gce.emulator.registrar import NodeRegistrar
from providers.gce.emulator.report import Report

SAMPLE_FLEET = Path(__file__).with_name("sample_fleet.yaml")

__all__ = [
    "SAMPLE_FLEET",
    "Behaviour",
    "Emulator",
    "Fault",
    "Fleet",
    "MigSpec",
    "NodeRegistrar",
    "Report",
]
