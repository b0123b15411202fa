"""`migscaler why`: gathers what the answer needs, and prints it.

The server gives only its status document. The pod and the autoscaler's status are read here, with
the user's own credentials, so nothing about a pod crosses the server's open port.
"""

import contextlib
import re
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cloudprovider.cluster.client import Api, NotFoundError
from cloudprovider.cluster.objects import Node, Pod
from cloudprovider.cluster.reads import read_blockers
from cloudprovider.cluster.session import Session
from cloudprovider.config import documents
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.kubernetes.labels import check_namespace
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import sentence
from cloudprovider.status.document import Document, document_of
from cloudprovider.why import autoscaler
from cloudprovider.why.answer import Answer, Line
from cloudprovider.why.autoscaler import AutoscalerStatus
from cloudprovider.why.limits import why_group, why_node
from cloudprovider.why.pod import why_pod
from migscaler.commands.lookups import about_cluster, check_name, find_group, read_document
from migscaler.commands.output import print_json
from migscaler.config_loader import LoadedConfig


@dataclass(frozen=True, slots=True)
class Question:
    subject: str
    """KIND/NAME."""
    namespace: str | None
    manifest: Path | None
    server: str | None
    kubeconfig: Path | None


def why(question: Question, loaded: LoadedConfig | None, *, as_json: bool) -> None:
    kind, _, name = question.subject.partition("/")
    _check(question, kind, name)
    sources = _Sources(question, loaded)
    if kind == "pod":
        pod = documents.load(question.manifest, Pod) if question.manifest else sources.pod(name)
        answer = why_pod(pod, sources.document(), sources.autoscaler())
    elif kind == "node":
        answer = why_node(
            name, sources.node(name), sources.document(), partial(sources.blockers, name)
        )
    else:
        document = sources.document()
        groups = {each.path: each for each in document.groups}
        answer = why_group(groups[find_group(name, list(groups))], document, sources.autoscaler())
    if as_json:
        origin = {"subject": question.subject, "from_server": sources.has_server}
        print_json(origin | asdict(answer) | {"caveats": sources.caveats})
    else:
        print(*map(printable, _text(answer, sources.caveats)), sep="\n")


def _check(question: Question, kind: str, name: str) -> None:
    if kind not in ("pod", "node", "group") or not name:
        raise InputError("say what to explain: pod/NAME, node/NAME or group/NAME")
    if kind != "group":
        check_name(kind, name)
    if question.manifest and kind != "pod":
        raise InputError("--file: holds a pod; ask about pod/NAME, or leave it out")
    if question.server and not re.fullmatch(
        r"(https?://)?[-\w.:\[\]]+(/[-\w./:]*)?", question.server
    ):
        raise InputError("--server: must be a URL such as http://127.0.0.1:8087, with no password")
    try:
        check_namespace(question.namespace or "default")
    except ValueError as error:
        raise InputError(f"--namespace: {error}") from None


class _Sources:
    """Each reads what it can. What it cannot becomes a caveat, unless no answer is left."""

    def __init__(self, question: Question, loaded: LoadedConfig | None) -> None:
        self.caveats: list[str] = []
        self.has_server = False
        self._question = question
        self._loaded = loaded
        self._cluster = loaded.config.cluster if loaded else None
        own = self._cluster.kubeconfig if self._cluster else None
        self._session = Session(question.kubeconfig or own, Clock())

    def document(self) -> Document:
        url = self._server_url()
        try:
            if not url:
                raise RequestError("has no address; set server.http_listen, or give --server")
            document = read_document(url)
        except RequestError as error:
            problem = f"the server{f' at {url}' if url else ''} {error}"
            if not self._loaded:
                raise UnavailableError(
                    f"{problem}. With --config, it could be done without"
                ) from None
            self.caveats.append(
                f"This was read without the server, so it has no history: {problem}"
            )
            return _read_directly(self._loaded)
        self.has_server = True
        if not document.last_loop:
            self.caveats.append("The autoscaler has not called this replica; it may use another")
        return document

    def pod(self, name: str) -> Pod:
        try:
            with self._session.connect() as api:
                namespace = self._question.namespace or api.namespace or "default"
                if pod := _get(api, f"/api/v1/namespaces/{namespace}/pods/{name}"):
                    return Pod.model_validate(pod)
        except RequestError as error:
            raise UnavailableError(f"cannot read the pod: {about_cluster(error)}") from None
        raise InputError(f"pod/{name}: is not in the namespace {namespace}; name another with -n")

    def node(self, name: str) -> Node | None:
        try:
            with self._session.connect() as api:
                if node := _get(api, f"/api/v1/nodes/{name}"):
                    return Node.model_validate(node)
                self.caveats.append("The cluster has no Node of this name")
        except RequestError as error:
            self.caveats.append(f"The Node was not read: {about_cluster(error)}")
        return None

    def blockers(self, node: str) -> list[Problem]:
        try:
            with self._session.connect() as api:
                return read_blockers(api, node, Clock().now())
        except RequestError as error:
            self.caveats.append(f"Its pods were not read: {about_cluster(error)}")
            return []

    def autoscaler(self) -> AutoscalerStatus | None:
        places = dict.fromkeys(
            [self._cluster.namespace if self._cluster else "kube-system", "kube-system"]
        )
        try:
            with self._session.connect() as api:
                for namespace in places:
                    found = _get(
                        api, f"/api/v1/namespaces/{namespace}/configmaps/{autoscaler.CONFIG_MAP}"
                    )
                    if found and (
                        status := autoscaler.parse(found.get("data", {}).get("status", ""))
                    ):
                        return status
            problem = f"{' or '.join(places)} has no {autoscaler.CONFIG_MAP} from 1.30 or later"
        except RequestError as error:
            problem = about_cluster(error)
        self.caveats.append(f"The autoscaler's own backoffs are not known: {problem}")
        return None

    def _server_url(self) -> str | None:
        if given := self._question.server:
            return (given if "://" in given else f"http://{given}").rstrip("/")
        address = self._loaded.config.server.http_listen if self._loaded else None
        return f"http://{address.local}" if address else None


def _read_directly(loaded: LoadedConfig) -> Document:
    # Only now, so that an answer from the server does not wait for Google's client to load.
    from migscaler.snapshot import read_status
    from providers.gce.provider import summary_of

    with loaded.placing_errors():
        status = read_status(loaded, with_plan=True)
    return document_of(status, summary_of(status.cloud), Clock().now())


def _get(api: Api, path: str) -> Any:
    with contextlib.suppress(NotFoundError):
        return api.get(path)
    return None


def _text(answer: Answer, caveats: list[str]) -> list[str]:
    text = [sentence(answer.verdict), *([f"-> {answer.cure}"] if answer.cure else [])]
    history = [replace(each, subject=each.subject.replace("T", " ")) for each in answer.history]
    for lines in (answer.lines, history):
        if lines:
            width = min(max(len(each.subject) for each in lines), 50)
            text += ["", *(_row(each, width) for each in lines)]
    if answer.not_judged:
        caveats = [f"Not judged: {', '.join(answer.not_judged)}", *caveats]
    return text + ([""] if caveats else []) + [sentence(each) for each in caveats]


def _row(line: Line, width: int) -> str:
    return f"{line.subject:<{width}}  {line.text}" + (f" -> {line.cure}" if line.cure else "")
