"""The names that tests share: one project, and a zone unless they say otherwise.

SELFTEST_REPORT may hold the path of a selftest's report. Its switches then replace the emulator's
defaults. The random walks take its delays too, and draw only the switches that it leaves open.
"""

import os
from pathlib import Path

from cloudprovider.config import documents
from providers.gce.emulator import Emulator, Fleet, Report

PROJECT, REGION, ZONE = "demo", "us-central1", "us-central1-a"
AT_ONCE = {"visibility": "accepted", "members_lag": False, "usage_lag": 0}
"""Switches for a test that reads a change in the instant after it."""


def group_id(name, location=ZONE, project=PROJECT):
    scope = "zones" if location.count("-") == 2 else "regions"
    return (
        f"https://www.googleapis.com/compute/v1/projects/{project}/{scope}/{location}"
        f"/instanceGroups/{name}"
    )


def provider_id(member, project=PROJECT):
    return f"gce://{project}/{member.zone}/{member.name}"


def reported():
    """The switches, and the delays but for the one that takes real time."""
    if not (path := os.environ.get("SELFTEST_REPORT")):
        return {}, {}
    seen = documents.load(Path(path), Report).model_dump(exclude_unset=True)
    return seen["switches"], seen["delays"] | {"latency": 0}


def as_reported(behaviour, **times):
    switches, delays = reported()
    return times | delays | {"behaviour": behaviour | switches}


def emulator_for(migs, clock=None, **settings):
    """An emulator, not yet started. Its templates state a disk size, so no image is read."""
    settings["behaviour"] = reported()[0] | settings.get("behaviour", {})
    fleet = Fleet.model_validate({"migs": [{"disk_size_gb": 100, **m} for m in migs], **settings})
    return Emulator(fleet, clock=clock.monotonic, started=clock.now()) if clock else Emulator(fleet)


def gce_block(emulator, **keys):
    return {
        "project": PROJECT,
        "locations": [REGION],
        "credentials": "anonymous",
        "api_endpoint": emulator.url,
        **keys,
    }
