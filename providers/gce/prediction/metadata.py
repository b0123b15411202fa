"""Reads what instance metadata says about the kubelet: kube-labels, kubelet-config and kube-env.

Many tools write these, each in its own way, so a malformed part costs only that part. The same
items hold private keys. A warning therefore gives a position and names from this file, and never
any of the text; a value leaves this module only once it has passed as a label, taint or number.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from cloudprovider.config.documents import explain
from cloudprovider.kubernetes import labels
from cloudprovider.kubernetes.units import parse_amount
from providers.gce.prediction import lenient_yaml
from providers.gce.prediction.overrides import OptionOverrides
from providers.gce.prediction.settings import OS_LABEL, Settings, Sourced, Threshold

_KOPS_ITEM = "kops-k8s-io-instance-group-name"
_KOPS_LABEL = "kops.k8s.io/instancegroup"
_RESOURCE_LABEL = "clusterautoscaler-nodetemplate-resources."
_AUTOSCALER_VARS = "AUTOSCALER_ENV_VARS"
_FLAG_VARIABLES = ("KUBELET_ARGS", "KUBELET_TEST_ARGS")
_VARIABLES = (_AUTOSCALER_VARS, "NODE_LABELS", "NODE_TAINTS", *_FLAG_VARIABLES)
_OPTIONS = {name.replace("_", ""): name for name in OptionOverrides.model_fields}

_PADDING = " \t\r\n\"'"
_FLAG = re.compile(r"""(?<![\w-])(--[a-z-]+)(?:=|\s+(?!-))("[^"]*"|'[^']*'|\S*)""")
_BARE_PARTS = re.compile(r"\w+=.*")

Reader = Callable[[Settings, str, str], None]
"""Writes one entry into the settings, given its text and source. Raises ValueError."""


def lay_over(settings: Settings, metadata: Mapping[str, str]) -> None:
    """Write what the metadata says over the settings, weakest item first. Never raises."""
    if group := metadata.get(_KOPS_ITEM, "").strip():
        _read(settings, _label, [f"{_KOPS_LABEL}={group}"], _KOPS_ITEM)
    _read(settings, _label, metadata.get("kube-labels", "").split(","), "kube-labels")
    if text := metadata.get("kubelet-config"):
        _kubelet_config(settings, text)
    if text := metadata.get("kube-env"):
        _kube_env(settings, text)


def _kubelet_config(settings: Settings, text: str) -> None:
    for key, value in _document(settings, "kubelet-config", text, list(_KUBELET_CONFIG)).items():
        reader, source = _KUBELET_CONFIG[key], f"kubelet-config {key}"
        if reader is _max_pods:
            _read(settings, reader, [_text(value)], source)
        elif isinstance(value, dict):
            # Aliases can repeat a long text many times; no valid entry is near this long.
            entries = [f"{name[:400]}={_text(item)[:100]}" for name, item in value.items()]
            _read(settings, reader, entries, source)
        else:
            _ignore(settings, source, "must be a block of keys and values")


def _kube_env(settings: Settings, text: str) -> None:
    # A kube-env written only for the autoscaler may leave out the name of its one variable.
    variables: dict[str, Any] = {_AUTOSCALER_VARS: text}
    if not _BARE_PARTS.fullmatch(text.strip()):
        variables = _document(settings, "kube-env", text, _VARIABLES)
    for name, value in list(variables.items()):
        if not isinstance(value, str):
            _ignore(settings, f"kube-env {name}", "must be text, not a list or a block")
            del variables[name]

    # Parts, variables and flags are spelled differently, so they can share one dict.
    found: dict[str, str] = dict(variables)
    for name in _FLAG_VARIABLES:
        for flag, value in _FLAG.findall(variables.get(name, "")):
            found[flag] = value.strip(_PADDING)
    for part in variables.get(_AUTOSCALER_VARS, "").split(";"):
        name, equals, value = part.partition("=")
        if equals:
            found[name.strip(_PADDING)] = value.strip(_PADDING)
        elif name.strip(_PADDING):
            _ignore(settings, f"a part of kube-env {_AUTOSCALER_VARS}", "must be name=value")

    for names, reader in _KUBE_ENV:
        if name := next((name for name in names if found.get(name)), ""):
            _read(settings, reader, found[name].split(","), f"kube-env {name}")
    settings.distribution = found.get("os_distribution", "").lower()
    settings.claims_arm = found.get("arch") == "arm64"
    settings.boot_disk_is_ephemeral = found.get("BLOCK_EPH_STORAGE_BOOT_DISK", "").lower() != "true"


def _document(settings: Settings, item: str, text: str, wanted: Sequence[str]) -> dict[str, Any]:
    reading = lenient_yaml.read(text, wanted)
    for key in reading.lost:
        _ignore(settings, f"{item} {key}", "not valid YAML")
    if not reading.intact and not reading.lost:
        settings.warn(
            f"{item} is not a valid YAML mapping, so it was read key by key and a setting may be "
            "missing; check its quotes and indentation"
        )
    return reading.values


def _read(settings: Settings, reader: Reader, entries: Sequence[str], source: str) -> None:
    """Read each entry. One warning covers all that fail, since there may be thousands."""
    failures = []
    for position, entry in enumerate(entries, start=1):
        if entry := entry.strip(_PADDING):
            try:
                reader(settings, entry, source)
            except ValueError as error:
                failures.append((position, str(error)))
    if failures:
        position, why = failures[0]
        others = f" and {len(failures) - 1} more" if failures[1:] else ""
        _ignore(settings, f"entry {position}{others} of {source}" if entries[1:] else source, why)


def _ignore(settings: Settings, where: str, why: str) -> None:
    settings.warn(f"ignored {where} ({why}); correct it in the instance metadata")


def _text(value: object) -> str:
    """A scalar as it is; for a list or a block, something that no reader accepts."""
    return value if isinstance(value, str) else "?"


def _pair(entry: str, separator: str = "=") -> tuple[str, str]:
    key, found, value = entry.partition(separator)
    if not found:
        raise ValueError("must be key=value")
    return labels.check_key(key.strip(_PADDING)), value.strip(_PADDING)


def _count(entry: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", entry):
        raise ValueError("must be a whole number")
    return int(entry)


def _label(settings: Settings, entry: str, source: str) -> None:
    if entry.startswith(_RESOURCE_LABEL):
        _resource(settings, entry.removeprefix(_RESOURCE_LABEL), source)
    key, value = _pair(entry)
    settings.labels[key] = Sourced(labels.check_value(value), source)


def _taint(settings: Settings, entry: str, source: str) -> None:
    settings.add_taint(labels.parse_taint(entry), source)


def _resource(settings: Settings, entry: str, source: str) -> None:
    name, amount = _pair(entry)
    settings.resources[name] = Sourced(parse_amount(amount), source)


def _kube_reserved(settings: Settings, entry: str, source: str) -> None:
    name, amount = _pair(entry)
    settings.kube_reserved[name] = Sourced(parse_amount(amount), source)


def _system_reserved(settings: Settings, entry: str, source: str) -> None:
    name, amount = _pair(entry)
    settings.system_reserved[name] = Sourced(parse_amount(amount), source)


def _eviction(settings: Settings, entry: str, source: str) -> None:
    signal, threshold = _pair(entry, "<" if "<" in entry else "=")  # The flag uses "<".
    settings.eviction_hard[signal] = Sourced(Threshold.parse(threshold), source)


def _max_pods(settings: Settings, entry: str, source: str) -> None:
    if pods := _count(entry):  # In a KubeletConfiguration, 0 asks for the default.
        settings.resources["pods"] = Sourced(Decimal(pods), source)


def _os(settings: Settings, entry: str, source: str) -> None:
    if entry.lower() not in ("linux", "windows"):
        raise ValueError("must be linux or windows")
    settings.labels[OS_LABEL] = Sourced(entry.lower(), source)


def _ssd_count(settings: Settings, entry: str, source: str) -> None:
    settings.ephemeral_ssds = _count(entry)


def _option(settings: Settings, entry: str, source: str) -> None:
    key, value = _pair(entry)
    if key.lower() not in _OPTIONS:
        raise ValueError(f"the options are {', '.join(_OPTIONS)}")
    try:
        OptionOverrides.model_validate({_OPTIONS[key.lower()]: value}).lay_over(settings, source)
    except ValidationError as error:
        raise ValueError(explain(error.errors()[0])) from None


_KUBELET_CONFIG: Mapping[str, Reader] = {
    "kubeReserved": _kube_reserved,
    "systemReserved": _system_reserved,
    "evictionHard": _eviction,
    "maxPods": _max_pods,
}

# Of the names in a row, the first that has a value counts.
_KUBE_ENV: Sequence[tuple[Sequence[str], Reader]] = (
    (("os",), _os),
    (("node_labels", "NODE_LABELS", "--node-labels"), _label),
    (("node_taints", "NODE_TAINTS", "--register-with-taints"), _taint),
    (("kube_reserved", "--kube-reserved"), _kube_reserved),
    (("--system-reserved",), _system_reserved),
    (("evictionHard", "--eviction-hard"), _eviction),
    (("--max-pods",), _max_pods),
    (("extended_resources",), _resource),
    (("ephemeral_storage_local_ssd_count",), _ssd_count),
    (("autoscaling_options",), _option),
)
