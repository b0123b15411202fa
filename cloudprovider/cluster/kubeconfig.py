"""Turns a kubeconfig, or the pod's service account, into an HTTP client for the API server.

lightkube does most of it. It drops the keys that a credential plugin needs, so those are read here.
"""

import base64
import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import httpx2
import yaml
from lightkube import KubeConfig
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import SERVICE_ACCOUNT, SingleConfig
from lightkube.config.models import User

from cloudprovider.cluster.errors import KubeconfigError, NoCredentialsError
from cloudprovider.cluster.plugins import Credential, Exec, Plugin
from cloudprovider.config import quoting
from cloudprovider.runtime import trust

_TOLD_TO_PLUGINS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)
_PLUGINS_EXTENSION = "client.authentication.k8s.io/exec"


class Kubeconfig:
    """The current context, as it was on disk when this was made. Raises KubeconfigError."""

    def __init__(self, path: Path | None) -> None:
        self._path = path = path or _default_path()
        with self._translating():
            if path:
                path = path.expanduser().absolute()
                if not os.path.isfile(path):
                    raise FileNotFoundError
                document = yaml.safe_load(path.read_bytes())
                config = KubeConfig.from_dict(document, path).get()
            else:
                config = KubeConfig.from_service_account(SERVICE_ACCOUNT).get()
            assert config, "get raises unless it is given a default"
            self._config = config
            self.plugin = _plugin(config, document, path.parent) if path else None
        self.namespace = config.namespace.strip()

    def client(self, credential: Credential | None = None) -> httpx2.Client:
        """With a plugin, it has no credential but the one that is given."""
        if not (self.plugin and credential):
            with self._translating():
                return self._client(User() if self.plugin else self._config.user)
        user = User(
            token=credential.token or None,
            client_cert_data=_encoded(credential.client_certificate_data),
            client_key_data=_encoded(credential.client_key_data),
        )
        # OpenSSL would prompt for the password of an encrypted key.
        if "ENCRYPTED" not in (credential.client_key_data or ""):
            with contextlib.suppress(OSError):
                return self._client(user)
        raise self.plugin.error(
            "gave a certificate or key that cannot be used",
            "check that kubectl can use it, and that /tmp is writable",
        )

    def _client(self, user: User | None) -> httpx2.Client:
        config = self._config._replace(user=user)
        options = client_adapter.ConnectionParams().httpx_params(config)
        trust.like_kubectl(options["verify"])
        return httpx2.Client(**options)

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # There are many types, and a YAML error quotes the file.
            path = self._path
            what = f"kubeconfig {quoting.path(path)}" if path else "the pod's service account"
            cure = "check that it exists, that kubectl can use it, and that /tmp is writable"
            raise KubeconfigError(f"{what} cannot be used ({type(error).__name__})", cure) from None


def _default_path() -> Path | None:
    """None inside a cluster. ~/.kube/config is never assumed: it may name any cluster."""
    if os.environ.get("KUBERNETES_SERVICE_HOST"):
        return None
    if path := os.environ.get("KUBECONFIG"):
        return Path(path)
    raise NoCredentialsError("there are no credentials outside a cluster", "set kubeconfig")


def _plugin(config: SingleConfig, document: Mapping[str, Any], directory: Path) -> Plugin | None:
    user = config.user
    if not (user and user.exec):
        return None
    if user.token or user.token_file or user.username or user.client_cert or user.client_cert_data:
        user.exec = None  # kubectl too prefers any other credential.
        return None
    settings = Exec.model_validate(_named(document["users"], config.context.user)["user"]["exec"])
    if not settings.provide_cluster_info:
        return Plugin(settings, directory, None)
    cluster = _named(document["clusters"], config.context.cluster)["cluster"]
    told = {key: cluster[key] for key in _TOLD_TO_PLUGINS if cluster.get(key)}
    if file := config.cluster.certificate_auth:
        told["certificate-authority-data"] = base64.b64encode(
            (directory / file).read_bytes()
        ).decode()
    if extension := _named(cluster.get("extensions"), _PLUGINS_EXTENSION):
        told["config"] = extension.get("extension")
    return Plugin(settings, directory, told)


def _named(entries: Any, name: str | None) -> Any:
    return {each["name"]: each for each in entries or ()}.get(name)


def _encoded(pem: str | None) -> str | None:
    return base64.b64encode(pem.encode()).decode() if pem else None
