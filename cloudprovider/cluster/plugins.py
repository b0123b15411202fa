"""Gets credentials from a kubeconfig's `exec` plugin, by the ExecCredential protocol.

lightkube's own runner knows neither v1 nor certificates, has no deadline, and quotes the plugin's
output in its errors. That output is a secret, so no part of it is ever repeated here.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from cloudprovider.cluster.errors import KubeconfigError
from cloudprovider.cluster.supervisor import Supervisor
from cloudprovider.config import quoting
from cloudprovider.runtime import replies
from cloudprovider.runtime.logs import printable

_VERSIONS = [f"client.authentication.k8s.io/{each}" for each in ("v1", "v1beta1", "v1alpha1")]
_KIND = "ExecCredential"

# In seconds, and all guesses.
_DEADLINE = 30.0
_DEADLINE_AT_TERMINAL = 300.0  # Someone may have to log in.
_POLL = 0.02

_LONGEST_HINT = 300
_TRY_IT = "see what kubectl says with this kubeconfig"


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, hide_input_in_errors=True)


class _Variable(_Model):
    name: str
    value: str = Field("", repr=False)


class Exec(_Model):
    """A user's `exec` block."""

    api_version: str
    command: str
    args: list[str] | None = Field(None, repr=False)
    env: list[_Variable] | None = None
    install_hint: str | None = None
    provide_cluster_info: bool | None = None
    interactive_mode: Literal["Never", "IfAvailable", "Always"] | None = None


class Credential(_Model):
    token: str | None = Field(None, pattern="^[ -~]*$", repr=False)
    client_certificate_data: str | None = None
    client_key_data: str | None = Field(None, repr=False)
    expiration_timestamp: AwareDatetime | None = None


class _Reply(_Model):
    api_version: str
    kind: str
    status: Credential


@dataclass(frozen=True, slots=True)
class Plugin:
    settings: Exec
    directory: Path
    """The kubeconfig's, as an absolute path."""
    cluster: Mapping[str, Any] | None
    """What it is told of the cluster, if it asks."""

    def run(self, supervisor: Supervisor) -> Credential:
        """Raises KubeconfigError."""
        version, mode = self.settings.api_version, self.settings.interactive_mode
        if version not in _VERSIONS:
            raise self.error("has an apiVersion that is not known", f"use {_VERSIONS[0]}")
        interactive = mode != "Never" and _has_terminal()
        if mode == "Always" and not interactive:
            raise self.error("needs a terminal", "use one whose interactiveMode is not Always")
        try:
            reply = _Reply.model_validate_json(self._output(supervisor, interactive=interactive))
        except ValidationError:
            reply = None
        if not reply or (reply.api_version, reply.kind) != (version, _KIND):
            raise self.error(f"printed no {_KIND} of {version}")
        found = reply.status
        pair = found.client_certificate_data, found.client_key_data
        if not (all(pair) if any(pair) else found.token):
            raise self.error("gave neither a token nor a certificate with its key")
        return found

    def error(self, what: str, cure: str = _TRY_IT) -> KubeconfigError:
        command = self._command
        name = quoting.path(command) if os.sep in command else quoting.name(command)
        return KubeconfigError(f"the kubeconfig's credential plugin {name} {what}", cure)

    @property
    def _command(self) -> str:
        command = self.settings.command
        return str(self.directory / command) if os.sep in command else command

    def _output(self, supervisor: Supervisor, *, interactive: bool) -> bytes:
        seconds = _DEADLINE_AT_TERMINAL if interactive else _DEADLINE
        supervisor.set_timeout(seconds + replies.TIMEOUT, replies.TOO_SLOW)
        end, output = supervisor.clock.monotonic() + seconds, b""
        with self._start(interactive=interactive) as process:
            assert process.stdout
            os.set_blocking(process.stdout.fileno(), False)
            try:
                # Its exit ends the output, since a child that it leaves may keep the pipe open.
                while True:
                    status, chunk = process.poll(), process.stdout.read(replies.MIB) or b""
                    output += chunk
                    if status is not None and not chunk:
                        break
                    if len(output) > replies.MIB:
                        raise self.error("printed over 1 MiB")
                    if supervisor.interrupted or supervisor.clock.monotonic() >= end:
                        raise self.error(f"did not finish in {seconds:g}s")
                    if not chunk:
                        with contextlib.suppress(subprocess.TimeoutExpired):
                            process.wait(_POLL)
            finally:
                if process.poll() is None:
                    (os.kill if interactive else os.killpg)(process.pid, signal.SIGKILL)
        if status:
            raise self.error(f"exited with status {status}")
        return output

    def _start(self, *, interactive: bool) -> subprocess.Popen[bytes]:
        spec = {"interactive": interactive, **({"cluster": self.cluster} if self.cluster else {})}
        info = {"apiVersion": self.settings.api_version, "kind": _KIND, "spec": spec}
        variables = {each.name: each.value for each in self.settings.env or ()}
        try:
            return subprocess.Popen(
                [self._command, *(self.settings.args or ())],
                env={
                    **os.environ,
                    **variables,
                    "KUBERNETES_EXEC_INFO": json.dumps(info, default=str),
                },
                bufsize=0,
                stdin=sys.stdin if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=sys.stderr if interactive else subprocess.DEVNULL,
                start_new_session=not interactive,  # So that its children can be ended with it.
            )
        except FileNotFoundError:
            hint = " ".join((self.settings.install_hint or "").split())[:_LONGEST_HINT]
            cure = printable(hint).rstrip(".") or "install it, or correct the kubeconfig's command"
            raise self.error("is not installed", cure) from None
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "an odd character"
            raise self.error(f"cannot be run ({why})", "check its command, args and env") from None


class CredentialCache:
    """Keeps a plugin's answer until it expires or is refused. Any thread may call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[Plugin, Credential] | None = None

    def get(self, plugin: Plugin, supervisor: Supervisor) -> Credential:
        with self._lock:
            if self._kept and self._kept[0] == plugin:
                expiry = self._kept[1].expiration_timestamp
                if expiry is None or supervisor.clock.now() < expiry:
                    return self._kept[1]
            self._kept = plugin, plugin.run(supervisor)
            return self._kept[1]

    def discard(self, credential: Credential) -> None:
        with self._lock:
            if self._kept and self._kept[1] is credential:  # Another thread may have renewed it.
                self._kept = None


def _has_terminal() -> bool:
    """Commands call from the main thread. The server's threads never prompt."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
