"""What may make a node differ from the reading, although every setting that is named was read.

Each check only finds a reason to be unsure. One that errs costs a warning, and at most a trial VM.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from cloudprovider.kubelet import entries, mentions
from cloudprovider.kubelet.containers import systemd
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents, File
from cloudprovider.kubelet.distributions import huge_pages, kubelet, rancher, reading
from cloudprovider.kubelet.layers import Layer

_NODE_FILE = re.compile(
    r"/etc/(?:default|sysconfig)/kubelet|/system/(?:kubelet|k3s|rke2)[-a-z]*\.service(?!\.env)"
    r"|/var/lib/kubelet(?:$|/config|/kubeadm-flags)|kubelet\.conf\.d|nr_hugepages"
    r"|/etc/rancher(?:/(?:k3s|rke2))?(?:$|/config\.yaml)|/kubeletconfiguration|/etc/kubernetes/patches"
)
_STATIC_POD = re.compile(r"(?:/etc/kubernetes/|/agent/pod-)manifests/.")
_UNKNOWN_LINE = re.compile(rf"^[ \t]*+{entries.UNKNOWN}", re.MULTILINE)
_AT_REGISTRATION = re.compile("label|taint|/kubeletconfiguration", re.IGNORECASE)
_RESTART = re.compile(r"systemctl .*restart .*(?:kubelet|k3s|rke2)|service kubelet restart|reboot")
_KNOWN_INSTALLER = re.compile(
    r"get\.(?:k3s\.io|rke2\.io|docker\.com)|(?:k3s|rke2|system-agent)[-_]install"
    r"|install[-_](?:k3s|rke2)|dl\.google\.com/cloudagents|tailscale\.com/install|get-helm"
)
_NOT_FOLLOWED = re.compile(
    r"(?:python[0-9.]*|perl|ruby)\b(?! -m | --version)|(?:xargs|find) .*\b(?:sed|perl)\b"
    r"|tar .*-C ?/(?:etc/?)?(?: |$)|kubectl .*\bcordon\b"
    r"|(?:mount|ln) .* /var(?:/lib(?:/kubelet)?)?/?(?: |$)"
)
_DOWNLOADERS = ("curl", "wget", "gsutil", "gcloud")
_KNOWN_PROGRAM = re.compile(r"k3s|rke2|kube\w+|crictl|ctr|containerd|runc|helm|jq|yq|talosctl")
_OWN_UNIT = re.compile("kubelet|k3s|rke2")
_LATE = "it may come after the node has joined"


def of(contents: Contents, stated: Layer) -> Iterator[Layer]:
    contents.spend(len(contents.commands) * STEP)
    commands = enumerate(contents.commands)
    starts = {step: e for step, e in commands if kubelet.is_join(e) or rancher.starts(e)}
    yield from _unknown_files(contents)
    yield from _unknown_configuration(contents)
    yield from _late_settings(contents, min(starts, default=len(contents.commands)))
    yield from _unknown_programs(contents)
    if stated.entries_read:
        yield from _other_paths(contents, list(starts.values()))
    sources = {each.source for each in stated.taints.values()}
    if len(sources) > 1 and (flags := sorted(e for e in sources if "register-with" in e)):
        yield entries.unsure(flags[0], "one list of taints may replace another")
    for key, label in stated.labels.items():
        if key.startswith("node-role.kubernetes.io/"):
            yield entries.unsure(label.source, "a node may not give itself a role")
    if reading.is_control_plane(contents):
        yield entries.unsure("its role", "a control plane's node gets labels and taints of its own")


def _unknown_files(contents: Contents) -> Iterator[Layer]:
    for path, place in contents.touched:
        contents.spend(len(path))
        if _NODE_FILE.search(path) or _STATIC_POD.search(path):
            yield entries.unsure(place, "it may change one of the node's files")
    for path, file in contents.files.items():
        if _STATIC_POD.search(path):
            yield entries.unsure(file.place, "it may be a static pod")
        elif _NODE_FILE.search(path):
            yield from _unknown_parts(file)


def _unknown_parts(file: File) -> Iterator[Layer]:
    if _UNKNOWN_LINE.search(file.text):
        yield entries.left_out(f"a part of {file.place}", entries.NOT_LITERAL)
    for doubt in file.doubts:
        if doubt.why != entries.IN_A_BRANCH or _UNKNOWN_LINE.search(doubt.text):
            yield entries.left_out(doubt.place, doubt.why)


def _unknown_configuration(contents: Contents) -> Iterator[Layer]:
    """The files and folders that a kubelet, or what starts it, is told to read."""
    by_name = defaultdict[str, list[File]](list)
    for path, file in contents.files.items():
        for each in (path, posixpath.dirname(path)):
            by_name[posixpath.basename(each)].append(file)
    for command in contents.commands:
        if kubelet.is_join(command) or kubelet.is_kubelet(command) or rancher.starts(command):
            for path in set(reading.configuration_paths(command.line)) - {kubelet.KUBEADM_FILE}:
                files = by_name[posixpath.basename(path.rstrip("/"))]
                yield from (doubt for file in files for doubt in _unknown_parts(file))
                if not files:
                    yield entries.unsure(command.place, reading.NOT_IN_THE_DATA)


def _late_settings(contents: Contents, start: int) -> Iterator[Layer]:
    """A kubelet takes labels and taints only as it registers, and the rest whenever it starts."""
    restarts = (step for step, each in enumerate(contents.commands) if _RESTART.match(each.line))
    last_start = max((start, *restarts))
    for path, file in contents.files.items():
        last = start if _AT_REGISTRATION.search(path + file.text) else last_start
        if _NODE_FILE.search(path) and file.step > last and mentions.has_any(file.text):
            yield entries.unsure(file.place, _LATE)
    for step, place, _ in huge_pages.settings(contents):
        if step > last_start:
            yield entries.unsure(place, _LATE)


def _unknown_programs(contents: Contents) -> Iterator[Layer]:
    """An installer is known by what was fetched before it, or else by what it is given."""
    is_expected = has_installed = False
    downloads: set[str] = set()
    for command in contents.commands:
        name = command.program
        is_expected |= bool(_KNOWN_INSTALLER.search(command.line))
        is_downloaded = name in downloads and not _KNOWN_PROGRAM.fullmatch(name)
        if is_downloaded or name in ("sh", entries.UNKNOWN) or name.endswith(".sh"):
            is_installer = not has_installed and rancher.is_installer(command)
            if not (is_expected or is_installer):
                yield entries.unsure(command.place, "it runs a program that is not in the data")
            is_expected, has_installed = False, has_installed or is_installer
        elif _NOT_FOLLOWED.match(command.line):
            yield entries.unsure(
                command.place, "it may change the node in a way that is not followed"
            )
        elif name in _DOWNLOADERS:
            downloads.update(posixpath.basename(each) for each in command.arguments if "/" in each)


def _other_paths(contents: Contents, starts: list[Command]) -> Iterator[Layer]:
    """The settings that were read may be on a path that this machine does not take."""
    installers = filter(rancher.is_k3s_installer, contents.commands)
    joins = [each for each in (*starts, *installers) if each.program != "systemctl"]
    if others := [each for each in joins if each.arguments != joins[0].arguments]:
        yield entries.unsure(others[0].place, "it is a second way to join")
    for place in contents.early_exits:
        yield entries.unsure(place, "the script may end there")
    lines = "\n".join(each.line for each in contents.commands if each.program == "systemctl")
    for name, files in () if contents.is_early else systemd.units(contents).items():
        is_whole = f"{systemd.FOLDER}/{name}" in contents.files
        if is_whole and not _OWN_UNIT.match(name) and name.removesuffix(".service") not in lines:
            yield entries.unsure(files[0].place, "nothing starts that unit")
