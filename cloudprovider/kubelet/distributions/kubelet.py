"""The kubelet's own settings, under any distribution, and kubeadm, which only passes them on."""

import posixpath
import re

from cloudprovider.kubelet import entries, formats
from cloudprovider.kubelet.containers import systemd
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents, File
from cloudprovider.kubelet.containers.yaml_documents import at
from cloudprovider.kubelet.distributions import reading
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, merge

_UNIT = "kubelet.service"
# The unit in the kubelet's packages passes on the flags in these files' variables.
_ENVIRONMENT_FILES = (
    "/var/lib/kubelet/kubeadm-flags.env",
    "/etc/default/kubelet",
    "/etc/sysconfig/kubelet",
)
_FLAG_VARIABLE = re.compile(r"KUBELET_(?:\w+_)?ARGS")
_KUBEADM_PATCH = re.compile(r"/kubeletconfiguration[^/+]*(?:\+strategic|\+merge)?\.(?:yaml|json)$")

_KIND = "JoinConfiguration"


def configuration_files(contents: Contents) -> Layer:
    patches = {path: file for path, file in contents.files.items() if _KUBEADM_PATCH.search(path)}
    files = reading.files_of_kind(contents, "KubeletConfiguration") | patches
    layers = []
    # Drop-ins and patches are laid over the main file, in the order of their names.
    for path in sorted(files, key=lambda path: (".d/" in path or path in patches, path)):
        for document in reading.documents(contents, files[path]):
            if document.get("kind") == "KubeletConfiguration" or path in patches:
                contents.spend(8 * STEP)
                layers.append(formats.read_fields(document, f"{{}} in {files[path].place}"))
    return merge(*layers)


def command_line(contents: Contents) -> Layer:
    for part in systemd.units(contents).get(_UNIT, ()):
        reading.warn_of_doubts(contents, part)
    commands = [c for c in contents.commands if c.unit == _UNIT or c.program == "kubelet"]
    # With the unit's own command line, its variables have been put in their places.
    has_own_unit = any(each.unit == _UNIT and each.program for each in commands)
    has_own_unit &= all(each.program for each in commands)
    for path in _ENVIRONMENT_FILES:
        if file := contents.files.get(path):
            reading.warn_of_doubts(contents, file)
            if not has_own_unit:
                commands.append(Command("", (), systemd.variables(contents, file), file.place))
    return merge(*(_flags(contents, command) for command in commands))


def _flags(contents: Contents, command: Command) -> Layer:
    arguments = list(command.arguments)
    if not command.program:
        values = (v for name, v in command.environment.items() if _FLAG_VARIABLE.fullmatch(name))
        arguments = " ".join(values).split()
    elif command.program != "kubelet" and not any(
        a[2:].startswith(formats.FLAG_NAMES) for a in arguments
    ):
        return Layer()  # Some other step of the unit, and no container that runs the kubelet.
    pairs = reading.options(contents, command, arguments, formats.FLAG_NAMES)
    return reading.kubelet_flags(contents, pairs, command.place)


def read_kubeadm(contents: Contents) -> BootSettings | None:
    """Its JoinConfiguration, v1beta3 or v1beta4, which Cluster API delivers too."""
    joins = [c for c in contents.commands if c.program == "kubeadm" and "join" in c.arguments]
    files = reading.files_of_kind(contents, _KIND)
    places = [*(file.place for file in files.values()), *(join.place for join in joins)]
    if not places:
        return None
    # A join in a branch mostly waits for the API server, or checks that it has not yet been done.
    named = {posixpath.basename(a.rpartition("=")[2]) for join in joins for a in join.arguments}
    given = [file for path, file in files.items() if posixpath.basename(path) in named]
    used = given or list(files.values())
    layers = [_join_settings(contents, file) for file in used]
    if layers[1:]:
        layers = [entries.left_out(used[0].place, f"it is one of several {_KIND} files")]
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
