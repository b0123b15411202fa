"""How MIGs, places and nodes are spelled."""

import re
import string
from dataclasses import dataclass

NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
PROJECT = r"(?:[a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*"
_REGION = r"[a-z]+(?:-[a-z]+)+[0-9]+"
_ZONE = rf"{_REGION}-[a-z][a-z0-9]*"

_MIG_URL = re.compile(
    r"(?:(?:https:)?//(?:www|content|compute)\.googleapis\.com(?:/compute/(?:v1|beta))?)?/?"
    rf"projects/(?P<project>{PROJECT})/(?:zones/(?P<zone>{_ZONE})|regions/(?P<region>{_REGION}))"
    rf"/instanceGroup(?:s|Managers)/(?P<name>{NAME})/?"
)


def is_zone(location: str) -> bool:
    return re.fullmatch(_ZONE, location) is not None


def is_region(location: str) -> bool:
    return re.fullmatch(_REGION, location) is not None


def region_of(location: str) -> str:
    """The region of a zone; a region is its own."""
    return location.rpartition("-")[0] if is_zone(location) else location


def check_location(text: str) -> str:
    if not re.fullmatch(f"{_ZONE}|{_REGION}", text):
        raise ValueError("must be a zone, such as us-central1-a, or a region, such as us-central1")
    return text


def check_project(text: str) -> str:
    if not re.fullmatch(PROJECT, text):
        raise ValueError("must be a project id, such as acme or example.com:acme")
    return text


@dataclass(frozen=True, slots=True, order=True)
class MigRef:
    project: str
    location: str
    """A zone, or a region for a regional MIG."""
    name: str

    @classmethod
    def parse(cls, text: str) -> "MigRef":
        """Read any URL or path of a MIG or of its instance group, or raise ValueError."""
        match = _MIG_URL.fullmatch(text.strip().replace("%3A", ":"))
        if not match:
            raise ValueError(
                "must be a MIG's name, its URL, or its path: "
                "projects/PROJECT/zones/ZONE/instanceGroupManagers/NAME (or regions/REGION)"
            )
        return cls(match["project"], match["zone"] or match["region"], match["name"])

    @property
    def regional(self) -> bool:
        return not is_zone(self.location)

    @property
    def scope(self) -> str:
        return f"{'regions' if self.regional else 'zones'}/{self.location}"

    @property
    def id(self) -> str:
        """The node group's id, as the built-in provider spells it."""
        return (
            f"https://www.googleapis.com/compute/v1/projects/{self.project}/{self.scope}"
            f"/instanceGroups/{self.name}"
        )

    @property
    def gcloud_place(self) -> str:
        return f"--project {self.project} --{'region' if self.regional else 'zone'} {self.location}"

    def gcloud(self, verb: str) -> str:
        """The start of a gcloud line that acts on this MIG."""
        return f"gcloud compute instance-groups managed {verb} {self.name} {self.gcloud_place}"

    def __str__(self) -> str:
        return f"{self.project}/{self.location}/{self.name}"


@dataclass(frozen=True, slots=True)
class ProviderIdFormat:
    """Turns a VM into its node's provider id and back, by one pattern."""

    pattern: str = "gce://{project}/{zone}/{name}"

    def __post_init__(self) -> None:
        try:
            parts = list(string.Formatter().parse(self.pattern))
        except ValueError:
            parts = []
        fields = {(name, spec, how) for _, name, spec, how in parts if name is not None}
        plain = {(name, "", None) for name in ("project", "zone", "name")}
        if ("name", "", None) not in fields or not fields <= plain:
            raise ValueError(
                "must hold {name}, and may hold {project} and {zone}, as in k3s://{name}"
            )

    def format(self, project: str, zone: str, name: str) -> str:
        return self.pattern.format(project=project, zone=zone, name=name)

    def name_in(self, provider_id: str, project: str, zones: tuple[str, ...]) -> str | None:
        """The VM's name, if the id could belong to a VM in one of these zones."""
        for zone in zones:
            first, *rest = map(re.escape, self.format(project, zone, "\0").split("\0"))
            if match := re.fullmatch(f"{first}({NAME})" + r"(?:\1)".join(rest), provider_id):
                return match[1]
        return None


GCE_IDS = ProviderIdFormat()
"""As Google's cloud controller spells them."""


def parse_gce_id(provider_id: str) -> tuple[str, str, str] | None:
    """The project, zone and name in such an id."""
    match = re.fullmatch(rf"gce://({PROJECT})/({_ZONE})/({NAME})", provider_id)
    return (match[1], match[2], match[3]) if match else None
