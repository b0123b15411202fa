"""The names that tests share: one project, and a zone unless they say otherwise."""

from providers.gce.emulator import Emulator, Fleet

PROJECT, REGION, ZONE = "demo", "us-central1", "us-central1-a"


def group_id(name, location=ZONE, project=PROJECT):
    scope = "zones" if location.count("-") == 2 else "regions"
    return (
        f"https://www.googleapis.com/compute/v1/projects/{project}/{scope}/{location}"
        f"/instanceGroups/{name}"
    )


def provider_id(member, project=PROJECT):
    return f"gce://{project}/{member.zone}/{member.name}"


def emulator_for(migs, clock=None, **settings):
    """An emulator, not yet started. Its templates state a disk size, so no image is read."""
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
