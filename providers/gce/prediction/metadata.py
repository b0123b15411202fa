"""The items of instance metadata that describe a node, and which of them outranks which."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from pydantic import ValidationError

from cloudprovider.config.documents import explain
from cloudprovider.kubelet import entries, formats, secrets
from cloudprovider.kubelet.distributions.settings import BootSettings, combine
from cloudprovider.kubelet.layers import OS_LABEL, Layer, Sourced, merge, sourced
from cloudprovider.kubelet.overrides import OptionOverrides
from cloudprovider.problems import Problem
from providers.gce.model.resources import BOOT_KEYS, VmSpec

_KOPS_ITEM = "kops-k8s-io-instance-group-name"
_KOPS_LABEL = "kops.k8s.io/instancegroup"
_KOPS_OTHER_ROLES = ("control-plane", "master", "apiserver", "bastion")

_KUBE_ENV = "kube-env"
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


def read(spec: VmSpec) -> BootSettings:
    """What the items say together, with boot data below all the others. Never raises."""
    metadata = {**spec.template.metadata, **spec.mig.metadata}
    boot = {**spec.template.boot, **spec.mig.boot}
    parts = [boot[item] for item in dict.fromkeys((*BOOT_KEYS, *boot)) if item in boot]
    stated = merge(*(read(text) for item, read in _READERS.items() if (text := metadata.get(item))))
    if group := metadata.get(_KOPS_ITEM):
        is_worker = "kube-env" in metadata or not group.startswith(_KOPS_OTHER_ROLES)
        parts.insert(0, _kops_settings(is_worker=is_worker))
    found = combine(parts)
    # kOps says `ubuntu` of any image but COS, and a kube-env beside Talos is written by hand.
    if found.defaults.os_distribution or (group and stated.os_distribution == "ubuntu"):
        stated = replace(stated, os_distribution=None)
    # One item may put into a label what another uses as a secret.
    known = found.secrets | secrets.fingerprints_of(metadata.get("kube-env", ""))
    doubts = _doubts(boot, found, spec, is_described=bool(metadata))
    return replace(found, stated=known.withheld(merge(found.stated, stated, *doubts)))


def _doubts(
    items: Mapping[str, BootSettings], found: BootSettings, spec: VmSpec, *, is_described: bool
) -> Iterator[Layer]:
    """Those that no one item shows."""
    if items and not (found.joins or is_described or found.stated.warnings):
        yield entries.unsure(" and ".join(items), "no way of joining a cluster is recognised")
    both = [items.get(key, BootSettings()) for key in BOOT_KEYS]
    if all(e.joins or e.stated.entries_read for e in both) and found.stated.entries_read:
        yield entries.unsure(
            " and ".join(BOOT_KEYS), "they are read apart, but may affect each other"
        )
    if found.fetched and spec.mig.overrides_digest:
        yield entries.unsure("the metadata that is fetched at boot", "the MIG may override it")


def _kops_settings(*, is_worker: bool) -> BootSettings:
    """Its boot script holds nothing of the node, but what every group has is known."""
    labels = {"node-role.kubernetes.io/node": ""} if is_worker else {}
    return BootSettings(
        distribution=Sourced("kOps", _KOPS_ITEM),
        defaults=Layer(
            labels=sourced(labels, "kOps gives it to every worker"),
            static_pods=sourced({"cpu": Decimal("0.1")}, "kOps' kube-proxy"),
        ),
    )


def _kops_group(text: str) -> Layer:
    group = text.strip()
    return entries.read(entries.label, [f"{_KOPS_LABEL}={group}"] if group else [], _KOPS_ITEM)


def _kube_env(text: str) -> Layer:
    """What the item says in which GKE, kube-up and kOps describe a node. Never raises.

    It is a YAML mapping of variables. Some hold kubelet flags, and AUTOSCALER_ENV_VARS holds parts
    of the form `name=value;name=value`. Others hold private keys, so no warning quotes any of it.
    """
    found, faults = _values(text)

    def named(name: str, parser: entries.Parser) -> Layer:
        return entries.read(parser, found.get(name, "").split(","), f"{_KUBE_ENV} {name}")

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
        formats.read_flags(
            {name: found[name] for name in found if name not in synonyms}, _KUBE_ENV
        ),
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
        variables, faults = formats.read_yaml(text, _VARIABLES, _KUBE_ENV)
    found = {name: value for name, value in variables.items() if isinstance(value, str)}
    ignored = [
        entries.ignored(f"{_KUBE_ENV} {name}", "must be text, not a list or a block")
        for name in variables
        if name not in found
    ]
    for name in _FLAG_VARIABLES:
        found |= formats.split_flags(found.get(name, ""))
    for part in found.get(_AUTOSCALER_VARS, "").split(";"):
        name, equals, value = part.partition("=")
        if equals:
            found[name.strip(entries.PADDING)] = value.strip(entries.PADDING)
        elif name.strip(entries.PADDING):
            where = f"a part of {_KUBE_ENV} {_AUTOSCALER_VARS}"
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


# Lowest layer first.
_READERS: Mapping[str, Callable[[str], Layer]] = {
    _KOPS_ITEM: _kops_group,
    "kube-labels": lambda text: entries.read(entries.label, text.split(","), "kube-labels"),
    "kubelet-config": lambda text: formats.read_configuration(text, "kubelet-config"),
    "kube-env": _kube_env,
}
