"""k3s and RKE2, which share their options, and the command with which Rancher installs either."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers import systemd
from cloudprovider.kubelet.containers.contents import Command, Contents
from cloudprovider.kubelet.containers.yaml_documents import is_true
from cloudprovider.kubelet.distributions import reading
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, Threshold, merge, sourced
from cloudprovider.kubernetes.units import MIB

NAMES = ("k3s", "rke2")
"""Each is also the scheme of its own cloud controller's provider ids."""

_LISTS = {"node-label": entries.flag_label, "node-taint": entries.taint}
_SWITCHES = ("disable-cloud-controller", "disable-kube-proxy")
_OPTIONS = (*_LISTS, "kubelet-arg", "cloud-provider-name", *_SWITCHES)
_REGISTRATION = "system-agent-install"
_ROLES = frozenset(("--worker", "--etcd", "--controlplane", "--all-roles", "-w"))
_WORKER_LABELS = {"node-role.kubernetes.io/worker": "true", "cattle.io/os": "linux"}
_REGISTERED = {"label": entries.label, "l": entries.label, "taints": entries.taint}
_CLOUD_PROVIDER = re.compile(r"cloud-provider(?:=|-name)")

_EVICTION = {"memory.available": Threshold.parse("0%"), "nodefs.available": Threshold.parse("5%")}
_KUBE_PROXY = {"cpu": Decimal("0.25"), "memory": Decimal(128 * MIB)}

_Options = dict[str, list[Sourced[str]]]


def read(name: str, title: str, contents: Contents) -> BootSettings | None:
    if not (place := next(_signs(contents, name), None)):
        return None
    for unit, files in systemd.units(contents).items():
        for file in files if unit.startswith(name) else ():
            reading.warn_of_doubts(contents, file)
    given, path = _command_line(contents, name)
    # Their manuals say that a flag replaces a list. The parser puts the file's entries before it.
    options = _files(contents, path)
    options |= {key: [*options.get(key, ()), *values] for key, values in given.items()}
    layers = [
        reading.entry_list(contents, parser, each.value, f"{key} in {each.source}")
        for key, parser in _LISTS.items()
        for each in options.get(key, ())
    ]
    for each in options.get("kubelet-arg", ()):
        flag, _, value = each.value.lstrip("-").partition("=")
        layers.append(reading.kubelet_flags(contents, [(flag, value)], each.source))
        if flag.startswith(entries.UNKNOWN):
            layers.append(entries.left_out(f"kubelet-arg in {each.source}", entries.NOT_LITERAL))
        elif flag.startswith("config") and not any(p.startswith(value) for p in contents.files):
            layers.append(entries.unsure(each.source, reading.NOT_IN_THE_DATA))
    if not path.startswith(f"/etc/rancher/{name}/config.yaml") and path not in contents.files:
        layers.append(entries.unsure(place, reading.NOT_IN_THE_DATA))
    stated = merge(*layers)
    defaults = Layer(eviction_hard=sourced(_EVICTION, f"the default of {title}"))
    if name == "rke2" and not _is_on(options, "disable-kube-proxy"):
        defaults = replace(defaults, static_pods=sourced(_KUBE_PROXY, "RKE2's kube-proxy"))
    return BootSettings(
        distribution=Sourced(title, place),
        defaults=defaults,
        stated=stated,
        has_own_kubelet=True,
        own_controller=name,
        has_external_controller=_is_on(options, "disable-cloud-controller")
        or _may_name_a_cloud_provider(contents, options, path),
    )


def read_registration(contents: Contents) -> BootSettings | None:
    """Only Rancher knows which of the two it installs, so room is left for RKE2's kube-proxy."""
    if not any(_REGISTRATION in each.line for each in contents.commands):
        return None
    scripts = [e for e in contents.commands if _is_script(e) and _ROLES & set(e.arguments)]
    layers = [
        reading.entry_list(contents, _REGISTERED[key], value, f"{key} in {command.place}")
        for command in scripts
        for key, value in reading.options(contents, command, command.arguments, _REGISTERED)
    ]
    if not scripts:
        return None
    return BootSettings(
        distribution=Sourced("Rancher", scripts[0].place),
        defaults=Layer(
            labels=sourced(_WORKER_LABELS, "Rancher gives it to every worker"),
            static_pods=sourced(_KUBE_PROXY, "RKE2's kube-proxy"),
        ),
        stated=merge(*layers),
        has_own_kubelet=True,
    )


def starts(command: Command) -> bool:
    """Whether the node may join by this command. RKE2's installer starts nothing."""
    words = set(command.arguments)
    if command.program == "systemctl":
        return bool(words & {"start", "restart", "--now"}) and any(n in command.line for n in NAMES)
    if command.program in NAMES:
        return bool(words & {"agent", "server"})
    skips = any(
        command.environment.get(f"INSTALL_K3S_SKIP_{e}") == "true" for e in ("START", "ENABLE")
    )
    return not skips and (
        is_k3s_installer(command) or (_is_script(command) and bool(words & _ROLES))
    )


def is_installer(command: Command) -> bool:
    return is_k3s_installer(command) or any("RKE2_" in name for name in command.environment)


def _signs(contents: Contents, name: str) -> Iterator[str]:
    """The places that show this distribution being set up."""
    installer = re.compile(rf"get\.{name}\.io|{name}[-_]install|install[-_]{name}")
    variables = (f"{name.upper()}_URL", f"{name.upper()}_TOKEN", f"INSTALL_{name.upper()}_")
    service = re.compile(rf"{name}(?:-agent|-server)?(?:\.service)?")
    for command in contents.commands:
        words = command.arguments
        starts = command.program == "systemctl" and {"enable", "start", "restart"} & set(words)
        if (
            any(map(installer.search, (command.program, *words)))
            or (command.program == name and {"agent", "server"} & set(words))
            or (starts and any(map(service.fullmatch, words)))
            or (_is_script(command) and any(v.startswith(variables) for v in command.environment))
        ):
            yield command.place
    config = f"/etc/rancher/{name}/config.yaml"
    yield from (file.place for path, file in contents.files.items() if path.startswith(config))


def _is_script(command: Command) -> bool:
    return (
        command.program == "sh" or command.program.endswith(".sh") or "install" in command.program
    )


def _command_line(contents: Contents, name: str) -> tuple[_Options, str]:
    """The options, and the path of the configuration file."""
    options: _Options = {}
    path = f"/etc/rancher/{name}/config.yaml"
    for command in contents.commands:
        arguments = list(command.arguments)
        if name == "k3s" and is_k3s_installer(command):  # RKE2's passes nothing on.
            arguments[:0] = contents.take(command.environment.get("INSTALL_K3S_EXEC", "")).split()
        elif command.program != name or not {"agent", "server"} & set(arguments):
            continue
        path = command.environment.get(f"{name.upper()}_CONFIG_FILE", path)
        own: _Options = {}
        for key, value in reading.options(contents, command, arguments, (*_OPTIONS, "config", "c")):
            if key in ("config", "c"):
                path = value
            else:
                value = value or ("true" if key in _SWITCHES else "")
                own.setdefault(key, []).append(Sourced(value, command.place))
        options |= own
    return options, path


def is_k3s_installer(command: Command) -> bool:
    """A script may have any name, so it is known by what it is given."""
    is_addressed = any("K3S_" in name for name in command.environment) or "k3s" in command.program
    flags = (word.lstrip("-").partition("=")[0] for word in command.arguments)
    return _is_script(command) and (is_addressed or any(f in ("agent", *_OPTIONS) for f in flags))


def _files(contents: Contents, main: str) -> _Options:
    options: _Options = {}
    for path in (main, *contents.paths_in(f"{main}.d", ".yaml", ".yml")):
        file = contents.files.get(path)
        for document in reading.documents(contents, file)[:1] if file else ():
            for key, value in document.items():
                if file and (option := key.removesuffix("+")) in _OPTIONS:
                    earlier = options.get(option, []) if key.endswith("+") else []
                    earlier.extend(Sourced(text, file.place) for text in reading.texts(value))
                    options[option] = earlier
    return {key: values for key, values in options.items() if values}


def _may_name_a_cloud_provider(contents: Contents, options: _Options, path: str) -> bool:
    """Also in a branch: nobody writes that line for a cluster with the built-in controller."""
    files = (file for name, file in contents.files.items() if name.startswith(path))
    texts = (
        *(each.value for each in options.get("kubelet-arg", ())),
        *(word for command in contents.commands for word in command.arguments),
        *(command.environment.get("INSTALL_K3S_EXEC", "") for command in contents.commands),
        *(doubt.text for file in files for doubt in file.doubts),
    )
    return "cloud-provider-name" in options or any(map(_CLOUD_PROVIDER.search, set(texts)))


def _is_on(options: _Options, key: str) -> bool:
    return any(is_true(each.value) for each in options.get(key, [])[-1:])
