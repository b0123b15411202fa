"""What may change a node although no setting is named: files and scripts that are not in the data,
and settings that come after the kubelet has started.
"""

import posixpath
import re
from collections.abc import Iterator

from cloudprovider.kubelet import entries, mentions
from cloudprovider.kubelet.containers.contents import Contents, File
from cloudprovider.kubelet.distributions import huge_pages, kubelet, rancher, reading
from cloudprovider.kubelet.layers import Layer

_NODE_FILE = re.compile(
    r"/etc/(?:default|sysconfig)/kubelet|/system/(?:kubelet|k3s|rke2)[-a-z]*\.service(?!\.env)"
    r"|/var/lib/kubelet/(?:config|kubeadm-flags)|kubelet\.conf\.d|nr_hugepages"
    r"|/etc/rancher(?:/(?:k3s|rke2))?(?:$|/config\.yaml)|/etc/kubernetes/patches"
)
_STATIC_POD = re.compile(r"(?:/etc/kubernetes/|/agent/pod-)manifests/.")
_UNKNOWN_LINE = re.compile(rf"^[ \t]*+{entries.UNKNOWN}", re.MULTILINE)
_AT_REGISTRATION = re.compile("label|taint", re.IGNORECASE)
_RESTART = re.compile(r"systemctl .*restart .*(?:kubelet|k3s|rke2)|service kubelet restart|reboot")
_KNOWN_INSTALLER = re.compile(
    r"get\.(?:k3s\.io|rke2\.io|docker\.com)|(?:k3s|rke2|system-agent)[-_]install"
    r"|install[-_](?:k3s|rke2)|dl\.google\.com/cloudagents|tailscale\.com/install|get-helm"
)
_LATE = "it may come after the node has joined"


def of(contents: Contents, *, joins: bool) -> Iterator[Layer]:
    for path, place in contents.touched:
        contents.spend(len(path))
        if _NODE_FILE.search(path) or _STATIC_POD.search(path):
            yield entries.unsure(place, "it may change one of the node's files")
    for path, file in contents.files.items():
        if _STATIC_POD.search(path):
            yield entries.unsure(file.place, "it may be a static pod")
        elif _NODE_FILE.search(path):
            yield from _unknown_parts(file)
    yield from _absent_configuration(contents)
    yield from _late_settings(contents)
    if joins:
        yield from _unknown_scripts(contents)


def _unknown_parts(file: File) -> Iterator[Layer]:
    if _UNKNOWN_LINE.search(file.text):
        yield entries.left_out(f"a part of {file.place}", entries.NOT_LITERAL)
    for doubt in file.doubts:
        if doubt.why != entries.IN_A_BRANCH or _UNKNOWN_LINE.search(doubt.text):
            yield entries.left_out(doubt.place, doubt.why)


def _absent_configuration(contents: Contents) -> Iterator[Layer]:
    known = {
        posixpath.basename(p) for path in contents.files for p in (path, posixpath.dirname(path))
    }
    for command in contents.commands:
        if not (kubelet.is_join(command) or kubelet.is_kubelet(command) or rancher.starts(command)):
            continue
        for path in reading.configuration_paths(command.line):
            if posixpath.basename(path.rstrip("/")) not in known and path != kubelet.KUBEADM_FILE:
                yield entries.unsure(command.place, reading.NOT_IN_THE_DATA)


def _late_settings(contents: Contents) -> Iterator[Layer]:
    """A kubelet takes labels and taints only as it registers, and the rest whenever it starts."""
    steps = list(enumerate(contents.commands))
    starts = (step for step, each in steps if kubelet.is_join(each) or rancher.starts(each))
    start = next(starts, len(steps))
    restart = max((step for step, each in steps if _RESTART.match(each.line)), default=-1)
    for path, file in contents.files.items():
        is_read = _NODE_FILE.search(path) or huge_pages.SYSCTL_FILE.fullmatch(path)
        last = start if _AT_REGISTRATION.search(file.text) else max(start, restart)
        if is_read and file.step > last and any(map(mentions.has_any, (path, file.text))):
            yield entries.unsure(file.place, _LATE)
    for _, command in steps[max(start, restart) :]:
        if huge_pages.counts_set_by(command):
            yield entries.unsure(command.place, _LATE)


def _unknown_scripts(contents: Contents) -> Iterator[Layer]:
    """An installer is known by what was fetched before it, or else by what it is given."""
    is_expected = has_installed = False
    for command in contents.commands:
        is_expected |= bool(_KNOWN_INSTALLER.search(command.line))
        if command.program in ("sh", entries.UNKNOWN) or command.program.endswith(".sh"):
            is_installer = not has_installed and rancher.is_installer(command)
            if not (is_expected or is_installer):
                yield entries.unsure(command.place, "it runs a script that is not in the data")
            is_expected, has_installed = False, has_installed or is_installer
