"""`migscaler init`: reads the cluster and its MIGs, and writes a first configuration."""

import contextlib
import os
import shlex
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from cloudprovider.cluster.nodes import ClusterNode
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
from migscaler.commands.lookups import about_cluster
from providers.gce.config import Block, Draft
from providers.gce.config.settings import GceSettings

_STANDARD_OUTPUT = Path("-")
_FLAGS = {"project": "--project", "credentials": "--credentials", "api_endpoint": "--api-endpoint"}

_TLS = {"cert": "tls/server.crt", "key": "tls/server.key", "cacert": "tls/ca.crt"}
_WIDTH = 100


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
    text = _configuration(draft, given, kubeconfig, cluster.nodes)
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
        files = TlsFiles.model_validate({key: out.parent / path for key, path in _TLS.items()})
        load_identity(files, Clock().now())
    except InputError as error:
        cure = "mend it, or give --out a file in another directory"
        first = Problem("", f"{directory}: exists, but has no usable certificates", cure)
        raise InputError.of(first, *error.problems) from None
    return False


def _tls_directory(out: Path) -> Path:
    return (out.parent / _TLS["cert"]).parent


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
            text = f"{quoting.path(out)}: cannot be written ({error.strerror})"
            raise InputError(text, "name another file with --out") from None
        if with_certificates:
            pki.write_set(_tls_directory(out), Clock().now())
        undo.pop_all()


def _configuration(
    draft: Draft, access: Block, kubeconfig: Path | None, nodes: Sequence[ClusterNode]
) -> str:
    """`access` has the keys of `gce` that were given as flags."""
    cluster = {"kubeconfig": str(kubeconfig)} if kubeconfig else {}
    lines = [
        "# Drafted by `migscaler init`. Each max is a guess, and nothing has a min: revise both.",
        "server:",
        "  http_listen: 127.0.0.1:8087",
        "  expander_listen: 127.0.0.1:8088  # Lets migscaler choose which group grows.",
        f"  tls: {_flow(_TLS)}",
        f"gce: {_flow({**draft.gce, **access})}",
        *_cluster_advice(nodes),
        f"cluster: {_flow({**cluster, 'label_nodes': True})}",
        *_pools(draft),
        "node_groups:  # Here min and max hold for each MIG.",
        *(f"  - {_flow(entry)}  # {printable(summary)}" for entry, summary in draft.entries),
        *(line for note in draft.notes for line in _comment(note)),
    ]
    return "\n".join(lines) + "\n"


def _cluster_advice(nodes: Sequence[ClusterNode]) -> Iterator[str]:
    yield "# The server reads and labels the Nodes, through a kubeconfig's current context."
    if bare := sum(not node.provider_id for node in nodes):
        yield f"# A Node with no provider id is never scaled down. This cluster has {bare}."


def _pools(draft: Draft) -> Iterator[str]:
    if draft.pools:
        yield "pools:  # Here they hold for all of a pool's MIGs together."
    for name, pool in draft.pools.items():
        remark = "  # Drains on-demand nodes once spot is back." if "move_back" in pool else ""
        yield f"  {_flow({name: pool})[1:-1]}{remark}"


def _flow(block: Block) -> str:
    return yaml.safe_dump(
        block, default_flow_style=True, sort_keys=False, width=sys.maxsize
    ).strip()


def _comment(text: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent="# ",
        subsequent_indent="#   ",
        break_on_hyphens=False,
    )
