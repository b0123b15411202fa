"""Reads kube-env, the metadata item in which GKE, kube-up and kOps describe a node.

It is a YAML mapping of variables. Some hold kubelet flags, and AUTOSCALER_ENV_VARS holds parts of
the form `name=value;name=value`. Others hold private keys, so no warning quotes any of it.
"""

import re
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from cloudprovider.config.documents import explain
from cloudprovider.kubelet import entries, flags, lenient_yaml
from cloudprovider.kubelet.layers import OS_LABEL, Layer, Sourced, merge
from cloudprovider.kubelet.overrides import OptionOverrides
from cloudprovider.problems import Problem

_SOURCE = "kube-env"
_AUTOSCALER_VARS = "AUTOSCALER_ENV_VARS"
_FLAG_VARIABLES = ("KUBELET_ARGS", "KUBELET_TEST_ARGS")
_SSD_VARIABLES = ("NODE_LOCAL_SSDS_EPHEMERAL", "NODE_EPHEMERAL_STORAGE_LOCAL_SSD")
_VARIABLES = (_AUTOSCALER_VARS, "NODE_LABELS", "NODE_TAINTS", *_FLAG_VARIABLES, *_SSD_VARIABLES)
_OPTIONS = {name.replace("_", ""): name for name in OptionOverrides.model_fields}
_BARE_PARTS = re.compile(r"\w+=.*")

# Other names for a flag's setting. The first that has a value counts, in place of the flag.
_FLAG_SYNONYMS: Sequence[tuple[str, Sequence[str], entries.Parser]] = (
    ("--node-labels", ("node_labels", "NODE_LABELS"), entries.label),
    ("--register-with-taints", ("node_taints", "NODE_TAINTS"), entries.taint),
    ("--kube-reserved", ("kube_reserved",), entries.kube_reserved),
    ("--eviction-hard", ("evictionHard",), entries.eviction_hard),
)


def read(text: str) -> Layer:
    """What a kube-env says. Never raises."""
    found, faults = _values(text)

    def named(name: str, parser: entries.Parser) -> Layer:
        return entries.read(parser, found.get(name, "").split(","), f"{_SOURCE} {name}")

    synonyms = {}
    for flag, names, parser in _FLAG_SYNONYMS:
        if name := next(filter(found.get, names), None):
            synonyms[flag] = named(name, parser)
    is_blocked = found.get("BLOCK_EPH_STORAGE_BOOT_DISK", "").lower() == "true"
    uses_ssds = any(found.get(name, "").lower() == "true" for name in _SSD_VARIABLES)
    return merge(
        faults,
        named("os", _os),
        *synonyms.values(),
        flags.read({name: found[name] for name in found if name not in synonyms}, _SOURCE),
        named("extended_resources", entries.resource),
        named("ephemeral_storage_local_ssd_count", _ssd_count),
        named("autoscaling_options", _option),
        Layer(
            os_distribution=found.get("os_distribution", "").lower() or None,
            architecture="arm64" if found.get("arch") == "arm64" else None,
            all_ssds_are_ephemeral=uses_ssds or None,
            boot_disk_is_ephemeral=False if is_blocked else None,
        ),
    )


def _values(text: str) -> tuple[dict[str, str], Layer]:
    """Variables, flags and parts by name, which never clash, and a layer of warnings."""
    # A kube-env written only for the autoscaler may leave out the name of its one variable.
    if _BARE_PARTS.fullmatch(text.strip()):
        variables, faults = {_AUTOSCALER_VARS: text}, Layer()
    else:
        variables, faults = lenient_yaml.read(text, _VARIABLES, _SOURCE)
    found = {name: value for name, value in variables.items() if isinstance(value, str)}
    ignored = [
        entries.ignored(f"{_SOURCE} {name}", "must be text, not a list or a block")
        for name in variables
        if name not in found
    ]
    for name in _FLAG_VARIABLES:
        found |= flags.split(found.get(name, ""))
    for part in found.get(_AUTOSCALER_VARS, "").split(";"):
        name, equals, value = part.partition("=")
        if equals:
            found[name.strip(entries.PADDING)] = value.strip(entries.PADDING)
        elif name.strip(entries.PADDING):
            where = f"a part of {_SOURCE} {_AUTOSCALER_VARS}"
            ignored.append(entries.ignored(where, "must be name=value"))
    return found, merge(faults, *ignored)


def _os(entry: str, source: str) -> Iterator[Layer]:
    if entry.lower() not in ("linux", "windows"):
        raise ValueError("must be linux or windows")
    yield Layer(labels={OS_LABEL: Sourced(entry.lower(), source)})


def _ssd_count(entry: str, source: str) -> Iterator[Layer]:
    yield Layer(ephemeral_ssds=entries.count(entry))


def _option(entry: str, source: str) -> Iterator[Layer]:
    key, value = entries.pair(entry)
    if key.lower() not in _OPTIONS:
        raise ValueError(f"the options are {', '.join(_OPTIONS)}")
    try:
        options = OptionOverrides.model_validate({_OPTIONS[key.lower()]: value})
    except ValidationError as error:
        raise ValueError(Problem("", *explain(error.errors()[0]))) from None
    yield options.layer(source)
