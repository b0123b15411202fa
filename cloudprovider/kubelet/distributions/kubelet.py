"""The kubelet's own settings, under any distribution, and kubeadm, which only passes them on."""

import posixpath
import re
from dataclasses import replace

from cloudprovider.kubelet import entries, formats, mentions
from cloudprovider.kubelet.containers import systemd
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents, File
from cloudprovider.kubelet.containers.yaml_documents import at
from cloudprovider.kubelet.distributions import reading
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, merge

KUBEADM_FILE = "/var/lib/kubelet/config.yaml"

_UNIT = "kubelet.service"
_KUBEADM_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
_PACKAGES_FLAGS = {"/etc/default/kubelet": "deb", "/etc/sysconfig/kubelet": "rpm"}
"""The packaged unit passes on the flags in these files' variables, and in kubeadm's."""
_FLAG_VARIABLE = re.compile(r"KUBELET_(?:\w+_)?ARGS")
_KUBEADM_VARIABLE = re.compile(r"KUBELET_(?:KUBECONFIG|CONFIG|KUBEADM|EXTRA)_ARGS")
_KUBEADM_PATCH = re.compile(r"/kubeletconfiguration[^/+]*(?:\+strategic|\+merge)?\.(?:yaml|json)$")
_RANCHER_DROP_INS = "/agent/etc/kubelet.conf.d/"

_KIND = "JoinConfiguration"


def is_join(command: Command) -> bool:
    return command.program == "kubeadm" and "join" in command.arguments


def is_kubelet(command: Command) -> bool:
    if command.unit == _UNIT and any(
        a[2:].startswith(formats.FLAG_NAMES) for a in command.arguments
    ):
        return True  # A container that runs it.
    return command.program == "kubelet" and "--version" not in command.arguments


def package_format(contents: Contents) -> str:
    files = ((contents.files.get(path), name) for path, name in _PACKAGES_FLAGS.items())
    names = [name for file, name in files if file and mentions.has_any(file.text)]
    return "" if names[1:] or any(map(is_kubelet, contents.commands)) else "".join(names)


def configuration_files(contents: Contents, *, has_own_kubelet: bool) -> Layer:
    # These need not say what they are.
    parts = {
        path: file
        for path, file in contents.files.items()
        if _KUBEADM_PATCH.search(path) or path == KUBEADM_FILE
    }
    files = reading.files_of_kind(contents, "KubeletConfiguration") | parts
    # kubeadm joins with the cluster's configuration, and not with one in its own file.
    unused = {*reading.files_of_kind(contents, _KIND), *_overwritten(contents)}
    unused.update(p for p in files if has_own_kubelet and p == KUBEADM_FILE)
    unused.update(p for p in files if ".d/" in p and not p.endswith(".conf") and p not in parts)
    layers = []
    # Drop-ins and patches are laid over the main file, in the order of their names.
    for path in sorted(files.keys() - unused, key=lambda p: (".d/" in p or p in parts, p)):
        for document in reading.documents(contents, files[path]):
            if document.get("kind") == "KubeletConfiguration" or path in parts:
                contents.spend(8 * STEP)
                layers.append(formats.read_fields(document, f"{{}} in {files[path].place}"))
                if layers[-1].entries_read and not _is_named(contents, path):
                    why = "nothing tells the kubelet of that file"
                    layers.append(entries.unsure(files[path].place, why))
    return merge(*layers)


def _overwritten(contents: Contents) -> list[str]:
    """The files that kubeadm replaces as it joins."""
    joined = next((n for n, each in enumerate(contents.commands) if is_join(each)), -1)
    paths = (path for path in (KUBEADM_FILE, _KUBEADM_FLAGS) if path in contents.files)
    return [path for path in paths if contents.files[path].step <= joined]


def _is_named(contents: Contents, path: str) -> bool:
    if path == KUBEADM_FILE or _RANCHER_DROP_INS in path:
        return True
    folder = posixpath.dirname(path)
    name = folder if folder.endswith(".d") or _KUBEADM_PATCH.search(path) else path
    texts = [file.text for file in contents.files.values() if not file.text.startswith("#!")]
    texts += (" ".join(each.environment.values()) for each in contents.commands if each.unit)
    texts += (
        e.line for e in contents.commands if is_join(e) or is_kubelet(e) or "config" in e.line
    )
    contents.spend(sum(map(len, texts)) // 10 + len(texts))
    return any(name in text for text in texts)


def command_line(contents: Contents) -> Layer:
    for part in systemd.units(contents).get(_UNIT, ()):
        reading.warn_of_doubts(contents, part)
    commands = [c for c in contents.commands if c.unit == _UNIT or c.program == "kubelet"]
    paths = (path for path in (_KUBEADM_FLAGS, *_PACKAGES_FLAGS) if path in contents.files)
    files = [contents.files[path] for path in paths if path not in _overwritten(contents)]
    for file in files:
        reading.warn_of_doubts(contents, file)
    # With the unit's own command line, its variables have been put in their places.
    if any(each.unit == _UNIT for each in commands) and all(each.program for each in commands):
        return merge(*(_flags(contents, command) for command in commands))
    from_files = [Command("", (), systemd.variables(contents, each), each.place) for each in files]
    # To systemd, a file's variable outranks a unit's.
    outranked = {name for each in from_files for name in each.environment}
    layers = []
    for command in commands:
        own = {k: v for k, v in command.environment.items() if k not in outranked}
        layers.append(_flags(contents, replace(command, environment=own)))
        if not command.program and layers[-1].entries_read and any(map(is_join, contents.commands)):
            why = "a file in the kubelet's package may replace its variable"
            layers.append(entries.unsure(command.place, why))
    return merge(*layers, *(_flags(contents, each) for each in from_files))


def _flags(contents: Contents, command: Command) -> Layer:
    arguments = list(command.arguments)
    if not command.program:
        passed_on = _KUBEADM_VARIABLE if any(map(is_join, contents.commands)) else _FLAG_VARIABLE
        values = (v for name, v in command.environment.items() if passed_on.fullmatch(name))
        arguments = " ".join(values).split()
    elif not is_kubelet(command):
        return Layer()  # Some other step of the unit.
    pairs = reading.options(contents, command, arguments, formats.FLAG_NAMES)
    return reading.kubelet_flags(contents, pairs, command.place)


def read_kubeadm(contents: Contents) -> BootSettings | None:
    """Its JoinConfiguration, v1beta3 or v1beta4, which Cluster API delivers too."""
    joins = list(filter(is_join, contents.commands))
    files = reading.files_of_kind(contents, _KIND)
    places = [*(file.place for file in files.values()), *(join.place for join in joins)]
    if not places:
        return None
    # A join in a branch mostly waits for the API server, or checks that it has not yet been done.
    named = {posixpath.basename(a.rpartition("=")[2]) for join in joins for a in join.arguments}
    given = [file for path, file in files.items() if posixpath.basename(path) in named]
    # Without `--config` it reads no file. An argument that is unknown may be that option.
    may_use_any = not joins or any("--config" in e.line or entries.UNKNOWN in e.line for e in joins)
    used = given or list(files.values()) * may_use_any
    layers = [_join_settings(contents, file) for file in used]
    if layers[1:]:
        layers = [entries.left_out(used[0].place, f"it is one of several {_KIND} files")]
    elif used and joins and not given:
        layers.append(entries.unsure(joins[0].place, f"it may not be given the {_KIND}"))
    return BootSettings(distribution=Sourced("kubeadm", places[0]), stated=merge(*layers))


def _join_settings(contents: Contents, file: File) -> Layer:
    layers = []
    for document in reading.documents(contents, file):
        if document.get("kind") == _KIND:
            node = document.get("nodeRegistration")
            pairs = reading.extra_arguments(at(node, "kubeletExtraArgs"))
            layers += [
                formats.read_taints(at(node, "taints"), f"taints in {file.place}"),
                reading.kubelet_flags(contents, pairs, file.place),
            ]
    return merge(*layers)
