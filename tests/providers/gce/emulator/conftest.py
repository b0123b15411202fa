"""An emulator on a fake clock, and two ways to call it: Google's client and plain HTTP."""

import contextlib

import pytest
import requests
from google.auth.credentials import AnonymousCredentials

from providers.gce.emulator import Emulator, Fleet
from tests.support.clock import FakeClock

ZONE = "zones/us-central1-a"
REGION = "regions/us-central1"


class Rig:
    """A running emulator. Where a method takes no group, it means the zonal group `web`."""

    def __init__(self, stack, fleet):
        self.clock = FakeClock()
        self.emulator = stack.enter_context(Emulator(fleet, clock=self.clock.monotonic))
        self.session = stack.enter_context(requests.Session())
        self._stack = stack
        regional = any(mig.name == "web" and mig.region for mig in fleet.migs)
        self.web = f"{REGION if regional else ZONE}/instanceGroupManagers/web"

    def client(self, kind, credentials=None):
        options = {"api_endpoint": self.emulator.url}
        client = kind(credentials=credentials or AnonymousCredentials(), client_options=options)
        return self._stack.enter_context(client)

    def send(self, verb, path, json=None, headers=None, **query):
        """A path with no leading slash is relative to the project `demo`."""
        path = path if path.startswith("/") else f"/compute/v1/projects/demo/{path}"
        return self.session.request(
            verb, self.emulator.url + path, params=query, json=json, headers=headers, timeout=30
        )

    def get(self, path=None, **query):
        response = self.send("GET", path or self.web, **query)
        assert response.ok, response.text
        return response.json()

    def follow(self, resource_link):
        return self.get(resource_link.removeprefix("https://www.googleapis.com"))

    def listed(self):
        reply = self.send("POST", f"{self.web}/listManagedInstances").json()
        return {member["name"]: member for member in reply.get("managedInstances", [])}

    def resize(self, size, **query):
        return self.send("POST", f"{self.web}/resize", size=size, **query)

    def create(self, *names, **query):
        body = {"instances": [{"name": name} for name in names]}
        return self.send("POST", f"{self.web}/createInstances", body, **query)

    def delete(self, *members, skip=True):
        """Delete members given as records, or as `(zone, name)`."""
        places = [m if isinstance(m, tuple) else (m.zone, m.name) for m in members]
        urls = [f"zones/{zone}/instances/{name}" for zone, name in places]
        body = {"instances": urls, "skipInstancesOnValidationError": skip}
        return self.send("POST", f"{self.web}/deleteInstances", body)


@pytest.fixture
def start():
    """Starts a Rig from the keys of a fleet. `web` holds the keys of the group of that name."""
    with contextlib.ExitStack() as stack:

        def start(web=None, migs=(), **fleet):
            migs = [{"name": "web", "size": 2} | (web or {}), *migs]
            return Rig(stack, Fleet.model_validate({"migs": migs, **fleet}))

        yield start
