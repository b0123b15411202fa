"""`migscaler template`."""

import contextlib
import difflib

import yaml

from cloudprovider.config import quoting
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.kubernetes.manifest import node_manifest
from migscaler.commands.output import print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_status
from providers.gce.model.names import MigRef
from providers.gce.provider import GroupState


def template(loaded: LoadedConfig, name: str, *, explain: bool) -> None:
    group = _find(name, read_status(loaded).cloud.groups)
    prediction = group.prediction
    if prediction is None:
        raise UnavailableError(f"{group.ref}: its node cannot be predicted; see the warning above")
    if explain:
        rows = [(step.subject, step.value, step.source) for step in prediction.explanation]
        print_table(("WHAT", "VALUE", "SOURCE"), rows)
    else:
        node = {"apiVersion": "v1", "kind": "Node", **node_manifest(prediction.node)}
        print(yaml.safe_dump(node, sort_keys=False), end="")


def _find(name: str, groups: list[GroupState]) -> GroupState:
    """By name, by LOCATION/NAME, or by any spelling of the MIG's URL."""
    with contextlib.suppress(ValueError):
        name = str(MigRef.parse(name))
    found = [group for group in groups if f"/{group.ref}".endswith(f"/{name}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name}: is ambiguous; say {' or '.join(str(g.ref) for g in found)}")
    near = difflib.get_close_matches(name.rpartition("/")[2], {g.ref.name for g in groups}, n=1)
    hint = f"did you mean {near[0]}?" if near else "`migscaler groups` lists them"
    raise InputError(f"{quoting.name(name)}: is not one of the configured groups; {hint}")
