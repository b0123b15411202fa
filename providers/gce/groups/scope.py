"""Works out where discovery searches, from the first source that says."""

from cloudprovider.errors import InputError
from cloudprovider.problems import Problem
from providers.gce.compute.credentials import from_metadata
from providers.gce.config import GceConfig
from providers.gce.groups.selection import SearchScope, Selector
from providers.gce.model.names import MigRef, region_of


def selector_for(config: GceConfig, credentials_project: str | None) -> Selector:
    """Raises InputError. It asks the metadata server only for what nothing else gives."""
    if all(isinstance(entry.mig, MigRef) for entry in config.entries):
        return Selector(config.entries, SearchScope())
    settings, conf = config.settings, config.gce_conf
    project = settings.project or conf.project or credentials_project or _own("project/project-id")
    locations = settings.locations or tuple(filter(None, [conf.zone or _own("instance/zone")]))
    if missing := [k for k, v in {"project": project, "locations": locations}.items() if not v]:
        text = "is needed to find MIGs, and no metadata server gave it"
        problem = Problem("", text, "set it", code="no_scope")
        raise InputError.of(*(problem.under(f"gce.{key}") for key in missing))
    if config.regional:
        locations = tuple(dict.fromkeys(map(region_of, locations)))
    return Selector(config.entries, SearchScope(project, locations))


def _own(path: str) -> str:
    return (from_metadata(path) or "").rpartition("/")[2]
