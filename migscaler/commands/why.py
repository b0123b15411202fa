"""`migscaler why`: gathers what the answer needs, and prints it.

The server gives only its status document. The pod and the autoscaler's status are read here, with
the user's own credentials, so nothing about a pod crosses the server's open port.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cloudprovider.cluster.objects import Node
from cloudprovider.cluster.reads import read_drain
from cloudprovider.cluster.session import Session
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.kubernetes.labels import check_namespace
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import either, sentence
from cloudprovider.status.document import Document
from cloudprovider.why import autoscaler, subjects, surroundings
from cloudprovider.why.answer import Answer, Line
from cloudprovider.why.autoscaler import AutoscalerStatus
from cloudprovider.why.group import why_group
from cloudprovider.why.node import Seen, why_node
from cloudprovider.why.pod import why_pod
from cloudprovider.why.sources import Sources, kind_of, objects_in
from cloudprovider.why.subjects import KINDS, Subject
from migscaler.commands.lookups import (
    about_cluster,
    check_name,
    check_server,
    find_document,
    find_group,
)
from migscaler.commands.output import print_json
from migscaler.config_loader import LoadedConfig

_SHORT_NAMES = {
    "po": "pod",
    "no": "node",
    "deploy": "deployment",
    "sts": "statefulset",
    "cj": "cronjob",
}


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
    kind = kind.lower().removesuffix(".apps").removesuffix(".batch")  # As kubectl prints it.
    kind = _SHORT_NAMES.get(kind) or kind.removesuffix("s")
    _check(question, kind, name)
    inquiry = _Inquiry(question, loaded)
    if kind == "node":
        document = inquiry.document()
        answer = why_node(name, inquiry.node(name), document)
    elif kind == "group":
        document = inquiry.document()
        groups = {each.path: each for each in document.groups}
        answer = why_group(groups[find_group(name, list(groups))], document, inquiry.autoscaler())
    else:
        subject = inquiry.subject(KINDS[kind], name)
        pod, around = surroundings.read(subject, inquiry.sources, inquiry.note_failure)
        answer = why_pod(pod, around, inquiry.document(), inquiry.autoscaler())
        inquiry.notes += filter(None, [subject.preface])
    if as_json:
        origin = {"subject": question.subject, "from_server": inquiry.has_server}
        print_json(origin | asdict(answer) | {"caveats": inquiry.caveats})
    else:
        print(*map(printable, _text(answer, inquiry.caveats)), sep="\n")


def _check(question: Question, kind: str, name: str) -> None:
    if kind not in (*KINDS, "node", "group") or not name:
        others = either([f"{each}/NAME" for each in KINDS if each != "pod"])
        raise InputError(f"say what to explain: pod/NAME, node/NAME or group/NAME; or {others}")
    if kind != "group":
        check_name(kind, name)
    if question.manifest and kind not in KINDS:
        raise InputError("--file: holds pods; ask about pod/NAME or a workload, or leave it out")
    check_server(question.server)
    try:
        check_namespace(question.namespace or "default")
    except ValueError as error:
        raise InputError(f"--namespace: {error}") from None


class _Inquiry:
    """Each method reads what it can. What it cannot becomes a caveat, unless no answer is left."""

    def __init__(self, question: Question, loaded: LoadedConfig | None) -> None:
        self.notes: list[str] = []
        self.has_server = False
        self._question = question
        self._loaded = loaded
        self._unread = defaultdict[str, list[str]](list)
        """By the cause."""
        view = loaded.config.cluster if loaded else None
        self._namespaces = ["kube-system"]
        """Where the autoscaler may run. The server's own is added with its document."""
        session = Session(question.kubeconfig or (view.kubeconfig if view else None), Clock())
        self.sources = Sources(session, objects_in(question.manifest) if question.manifest else ())
        self.sources.namespace = question.namespace or ""

    @property
    def caveats(self) -> list[str]:
        unread = (f"Not read: {'; '.join(what)}, as {why}" for why, what in self._unread.items())
        return [*self.notes, *unread]

    def note_failure(self, what: str, error: RequestError) -> None:
        self._unread[about_cluster(error)].append(what)

    def document(self) -> Document:
        document, problem = find_document(self._question.server, self._loaded)
        self.has_server = not problem
        self._namespaces = [*dict.fromkeys(filter(None, (document.namespace, *self._namespaces)))]
        if problem:
            self.notes.append(f"This was read without the server, so it has no history: {problem}")
        elif not document.last_loop:
            self.notes.append("The autoscaler has not called this replica; it may use another")
        return document

    def subject(self, kind: str, name: str) -> Subject:
        sources = self.sources
        if file := self._question.manifest:
            workload = subjects.in_file(sources.file, kind, name, file)
            own = str(workload.part("metadata", "namespace").data or "")
            sources.namespace = sources.namespace or own
            return subjects.template_of(workload, kind_of(workload))
        try:
            if found := subjects.in_cluster(sources, kind, name):
                return found
        except RequestError as error:
            raise UnavailableError(f"cannot read the {kind}: {about_cluster(error)}") from None
        text = f"{kind.lower()}/{name}: is not in the namespace {sources.namespace}"
        raise InputError(text, "name another with -n")

    def node(self, name: str) -> Seen:
        seen = Seen()
        with self._reading("the Node"):
            node = self.sources.get("Node", name, Node)
            seen = Seen(node, is_absent=node is None)
        with self._reading("its events"):
            seen = replace(seen, events=self.sources.events("Node", name, "default"))
        with self._reading("its pods"), self.sources.connect() as api:
            return replace(seen, drain=read_drain(api, name, self._namespaces, Clock().now()))
        return seen

    def autoscaler(self) -> AutoscalerStatus | None:
        with self._reading("the autoscaler's own backoffs"):
            for namespace in self._namespaces:
                found = self.sources.live("ConfigMap", autoscaler.CONFIG_MAP, namespace)
                if found and (status := autoscaler.parse(found.part("data", "status").data or "")):
                    return status
            problem = (
                f"{either(self._namespaces)} has no {autoscaler.CONFIG_MAP} from 1.30 or later"
            )
            self.notes.append(f"The autoscaler's own backoffs are not known: {problem}")
        return None

    @contextlib.contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except RequestError as error:
            self.note_failure(what, error)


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
