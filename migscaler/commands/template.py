"""`migscaler template`."""

from collections.abc import Iterator

import yaml

from cloudprovider.errors import UnavailableError
from cloudprovider.kubernetes.labels import PREFIX
from cloudprovider.kubernetes.nodes import node_manifest
from cloudprovider.kubernetes.units import format_resource
from cloudprovider.model import NodeTemplate
from migscaler.commands.lookups import find_group
from migscaler.commands.output import print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_status


def template(loaded: LoadedConfig, name: str, *, explain: bool) -> None:
    status = read_status(loaded)
    groups = {str(each.ref): each for each in status.cloud.groups}
    group = groups[find_group(name, groups)]
    prediction = group.prediction
    if prediction is None:
        raise UnavailableError(f"{group.ref}: its node cannot be predicted; see the warning above")
    reported = status.plan.groups.get(group.ref.id)
    node = reported.group.template if reported else prediction.node
    doubts = [each.text for each in reported.group.doubts] if reported else []
    if explain:
        rows = [("prediction", str(node.certainty), each) for each in doubts or ["-"]]
        rows += [(step.subject, step.value, step.source) for step in prediction.explanation]
        if status.cluster and (report := status.cluster.groups.get(group.ref.id)):
            rows += _corrections(prediction.node, node, report.learned_from)
        print_table(("WHAT", "VALUE", "SOURCE"), rows)
    else:
        manifest = {"apiVersion": "v1", "kind": "Node", **node_manifest(node)}
        print(f"# prediction: {node.certainty}", *(f"# {each}" for each in doubts), sep="\n")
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
