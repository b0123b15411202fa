"""Reads from boot data which cluster a machine joins, and whether as part of its control plane.

Only `migscaler init` asks, about groups that have no Node to show it.
"""

import re
from dataclasses import dataclass

from cloudprovider.kubelet import containers, distributions
from cloudprovider.kubelet.containers.contents import Command, Contents, TooComplexError
from cloudprovider.kubelet.secrets import Secrets
from cloudprovider.kubernetes.nodes import API_SERVER_PORTS

# A host counts only if it is literal from its start, so not in `$PREFIX.example.com:6443`.
_HOST = r"[a-z0-9][-a-z0-9.]{0,252}+"
_PORTS = "|".join(map(str, API_SERVER_PORTS))
_ON_USUAL_PORT = re.compile(rf"""(?:^|(?<=[\s"'=/]))({_HOST}):({_PORTS})\b""")
_AFTER_KEY = re.compile(
    r"(?:K3S_URL|RKE2_URL|--server|apiServerEndpoint|kubeadm join|KUBERNETES_MASTER_NAME)"
    rf"""[ :="']{{1,4}}(?:https://)?({_HOST})(?::([0-9]{{1,5}}))?(?=[\s"'/]|$)"""
)
_THIS_MACHINE = re.compile(r"localhost|127\..*|0\.0\.0\.0")
_CONTROL_PLANE_FILE = re.compile(
    r"""^ *type: *["']?(?:controlplane|init)\b|^controlPlane:|^kind: *InitConfiguration""",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Join:
    servers: frozenset[str] = frozenset()
    """The API servers that it names, as HOST:PORT."""
    is_control_plane: bool = False


def read(text: str, *, is_script: bool) -> Join:
    """Never raises."""
    try:
        contents = containers.unpack(Contents(distributions.CLUES), text, "", is_script=is_script)
        texts = [file.text for file in contents.files.values()]
        texts += map(_line, contents.commands)
        servers = _servers("\n".join(texts), contents.all_secrets())
    except (TooComplexError, RecursionError):
        return Join()
    return Join(servers, _is_control_plane(contents))


def servers_in(text: str) -> frozenset[str]:
    secrets = Secrets()
    secrets.note_text(text, is_literal=True)
    return _servers(text, secrets)


def _servers(text: str, secrets: Secrets) -> frozenset[str]:
    found = {*_ON_USUAL_PORT.findall(text), *_AFTER_KEY.findall(text)}
    hosts = secrets.harmless({host for host, _ in found if not _THIS_MACHINE.fullmatch(host)})
    return frozenset(f"{host}:{port or 443}" for host, port in found if host in hosts)


def _line(command: Command) -> str:
    variables = (f"{name}={value}" for name, value in command.environment.items())
    return " ".join((*variables, command.line))


def _is_control_plane(contents: Contents) -> bool:
    """A command in a branch counts too: a group that is left out is easily added."""
    for command in contents.commands:
        words, variables = set(command.arguments), command.environment
        if command.program == "kubeadm" and words & {"init", "--control-plane"}:
            return True
        if command.program in ("k3s", "rke2", "sh") and "server" in words:
            return True
        if command.program == "systemctl" and words & {"rke2-server", "rke2-server.service"}:
            return True
        modes = (variables.get(name, "") for name in ("INSTALL_K3S_EXEC", "INSTALL_RKE2_TYPE"))
        if any(mode.split()[:1] == ["server"] for mode in modes):
            return True
    return any(_CONTROL_PLANE_FILE.search(file.text) for file in contents.files.values())
