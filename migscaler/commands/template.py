"""`migscaler template`."""

import contextlib
import difflib
from collections.abc import Iterator

import yaml

from cloudprovider.cluster.nodes import PREFIX
from cloudprovider.config import quoting
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.kubernetes.manifest import node_manifest
from cloudprovider.kubernetes.units import format_resource
from cloudprovider.model import NodeTemplate
from migscaler.commands.output import print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_status
from providers.gce.model.names import MigRef
from providers.gce.provider import GroupState


def template(loaded: LoadedConfig, name: str, *, explain: bool) -> None:
    status = read_status(loaded)
    group = _find(name, status.cloud.groups)
    prediction = group.prediction
    if prediction is None:
        raise UnavailableError(f"{group.ref}: its node cannot be predicted; see the warning above")
    reported = status.fleet.groups.get(group.ref.id)
    node = reported.group.template if reported else prediction.node
    if explain:
        rows = [(step.subject, step.value, step.source) for step in prediction.explanation]
        if status.cluster and (report := status.cluster.groups.get(group.ref.id)):
            rows += _corrections(prediction.node, node, report.learned_from)
        print_table(("WHAT", "VALUE", "SOURCE"), rows)
    else:
        manifest = {"apiVersion": "v1", "kind": "Node", **node_manifest(node)}
        print(yaml.safe_dump(manifest, sort_keys=False), end="")


def _corrections(
    predicted: NodeTemplate, node: NodeTemplate, learned_from: str
) -> Iterator[tuple[str, str, str]]:
    """The rows that outrank the prediction's."""
    source = f"learned from node {learned_from}"
    if learned_from:
        yield "real node", learned_from, "the cluster; what it changes follows"
    for kind in ("capacity", "allocatable"):
        for name, amount in sorted(getattr(node, kind).items()):
            if amount != getattr(predicted, kind).get(name):
                yield f"{name} {kind}", format_resource(name, amount), source
    for key in sorted(predicted.labels.keys() | node.labels.keys()):
        if (value := node.labels.get(key, "(none)")) != predicted.labels.get(key):
            yield f"label {key}", value, "cluster.label_nodes" if key.startswith(PREFIX) else source
    for taint in node.taints:
        if taint not in predicted.taints:
            yield f"taint {taint.key}", f"{taint.value}:{taint.effect}".lstrip(":"), source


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
