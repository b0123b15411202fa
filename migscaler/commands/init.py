"""`migscaler init`: reads the cluster and its MIGs, and writes a first configuration."""

import contextlib
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from cloudprovider.cluster.outline import Outline, read_outline
from cloudprovider.config import quoting
from cloudprovider.config.documents import Document
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.tls import pki
from cloudprovider.tls.certificates import TlsFiles, load_identity
from migscaler.commands.cluster_errors import about_cluster
from migscaler.commands.init_text import TLS, configuration
from providers.gce.config.settings import GceSettings

_STANDARD_OUTPUT = Path("-")
_FLAGS = {"project": "--project", "credentials": "--credentials", "api_endpoint": "--api-endpoint"}


def init(
    out: Path,
    kubeconfig: Path | None,
    projects: Sequence[str],
    credentials: str | None,
    api_endpoint: str | None,
) -> None:
    """Everything that can be refused comes before the first write."""
    access = {"credentials": credentials, "api_endpoint": api_endpoint}
    settings = _settings(access, projects)
    needs_certificates = out != _STANDARD_OUTPUT and _check_destination(out)
    kubeconfig = kubeconfig.absolute() if kubeconfig else _default_kubeconfig()
    cluster = _read_cluster(kubeconfig)

    from providers.gce.provider import draft_for  # Only now, since it loads Google's client.

    try:
        draft = draft_for(settings, cluster, projects, Clock())
    except InputError as error:
        if (problem := error.problem).key != "gce.credentials":
            raise
        text = _FLAGS["credentials"] + problem.text.removeprefix(problem.key)
        raise InputError(text, problem.cure) from None
    given = {key: getattr(settings, key) for key, value in access.items() if value}
    text = configuration(draft, given, kubeconfig, cluster.nodes)
    if out == _STANDARD_OUTPUT:
        print(text, end="")
        print("Save it, and beside it run: migscaler certs tls", file=sys.stderr)
        return
    _write(out, text, with_certificates=needs_certificates)
    lines = [f"Wrote {out}, for the cluster in {kubeconfig or 'which this runs'}."]
    if needs_certificates:
        lines.append(f"Wrote certificates to {_tls_directory(out)}. Keep their keys private.")
    lines += draft.notes
    lines.append(f"Revise its limits, and run: migscaler check --config {shlex.quote(str(out))}")
    print(*map(printable, lines), sep="\n")


def _settings(access: Mapping[str, str | None], projects: Sequence[str]) -> GceSettings:
    """The flags are judged as their keys would be."""
    flags: dict[tuple[str | int, ...], str] = {(key,): flag for key, flag in _FLAGS.items()}
    for project in projects:
        Document(None, {"project": project}, flags=flags).validate(GceSettings)
    return Document(None, dict(access), flags=flags).validate(GceSettings)


def _check_destination(out: Path) -> bool:
    """Whether certificates must be written. A set that is already there is used as it is."""
    if os.path.lexists(out):
        raise InputError(f"{out}: exists, and is never overwritten", "name another file with --out")
    directory = _tls_directory(out)
    if not os.path.lexists(directory):
        return True
    with contextlib.suppress(OSError):
        if not any(directory.iterdir()):
            return True
    try:
        files = TlsFiles.model_validate({key: out.parent / path for key, path in TLS.items()})
        load_identity(files, Clock().now())
    except InputError as error:
        cure = "mend it, or give --out a file in another directory"
        first = Problem("", f"{directory}: exists, but has no usable certificates", cure)
        raise InputError.of(first, *error.problems) from None
    return False


def _tls_directory(out: Path) -> Path:
    return (out.parent / TLS["cert"]).parent


def _default_kubeconfig() -> Path | None:
    """As kubectl chooses. The draft names the result, since the server assumes no such file."""
    paths = [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
    if paths[1:]:
        raise InputError("$KUBECONFIG names several files", "give one with --kubeconfig")
    if paths:
        return paths[0].absolute()
    if os.path.exists(usual := Path.home() / ".kube" / "config"):
        return usual
    if os.environ.get("KUBERNETES_SERVICE_HOST"):
        return None
    raise InputError("found no kubeconfig", "give --kubeconfig FILE")


def _read_cluster(kubeconfig: Path | None) -> Outline:
    if kubeconfig and not os.path.isfile(kubeconfig):
        raise InputError(f"kubeconfig {quoting.path(kubeconfig)}: is not a file", "check the path")
    try:
        cluster = read_outline(kubeconfig, Clock())
    except RequestError as error:
        raise UnavailableError(f"cannot read the Nodes: {about_cluster(error)}") from None
    if not cluster.nodes:
        raise InputError("the cluster has no Nodes", "check the kubeconfig's current context")
    return cluster


def _write(out: Path, text: str, *, with_certificates: bool) -> None:
    with contextlib.ExitStack() as undo:
        try:
            with out.open("x", encoding="utf-8") as file:
                undo.callback(out.unlink)
                file.write(text)
        except OSError as error:
            raise InputError(
                f"{quoting.path(out)}: cannot be written ({error.strerror})",
                "name another file with --out",
            ) from None
        if with_certificates:
            pki.write_set(_tls_directory(out), Clock().now())
        undo.pop_all()
