"""Reads from boot data which cluster a machine joins, and whether as part of its control plane.

Only `migscaler init` asks, about groups that have no Node to show it.
"""

import re
from dataclasses import dataclass

from cloudprovider.kubelet import containers, distributions
from cloudprovider.kubelet.containers.contents import Command, Contents, TooComplexError
from cloudprovider.kubelet.distributions import reading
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
    return Join(servers, reading.is_control_plane(contents))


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
