"""`migscaler pause` and `migscaler resume`. They write with the user's own credentials."""

from pathlib import Path

from cloudprovider.cluster import pauses
from cloudprovider.cluster.session import Session
from cloudprovider.config import quoting
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.planner.facts import pause_key
from cloudprovider.planner.limits import Source
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import either
from cloudprovider.status.document import Document, GroupStatus
from migscaler.commands.lookups import about_cluster, check_server, find_document, find_group
from migscaler.config_loader import LoadedConfig

_WAIT, _PAUSE = 10.0, 0.5


def set_pause(
    subject: str,
    server: str | None,
    kubeconfig: Path | None,
    loaded: LoadedConfig | None,
    *,
    is_on: bool,
) -> None:
    """It waits until the server shows the change, since someone will rely on it."""
    kind, _, name = subject.partition("/")
    if kind not in ("group", "pool") or not name:
        raise InputError("say which: group/NAME or pool/NAME")
    check_server(server)
    view, clock = loaded.config.cluster if loaded else None, Clock()
    document, problem = find_document(server, loaded)
    name = _resolved(kind, name, document)
    if not (namespace := document.namespace):
        cure = "write `paused: true` in its configuration, or give it `cluster: {}`"
        raise InputError("the server does not look at the cluster, where a pause is kept", cure)
    try:
        with Session(kubeconfig or (view.kubeconfig if view else None), clock).connect() as api:
            if is_on:
                pauses.pause(api, namespace, pause_key(kind, name), clock.now())
            else:
                pauses.resume(api, namespace, pause_key(kind, name))
    except RequestError as error:
        raise UnavailableError(f"cannot write {pauses.NAME}: {about_cluster(error)}") from None
    done = f"{kind}/{name} is {'paused' if is_on else 'resumed'}"
    if problem:
        print(f"{done}, but no server has confirmed that: {problem}")
        return
    end = clock.monotonic() + _WAIT
    while lagging := [e for e in _groups(kind, name, document) if _is_paused(e) != is_on]:
        if clock.monotonic() > end:
            state = "not paused" if is_on else lagging[0].max.reason
            text = f"that is stored, but the server still shows {lagging[0].name} as {state}"
            raise UnavailableError(f"{text}; its log says if it cannot read the pauses")
        clock.sleep(_PAUSE)
        document, _ = find_document(server, loaded)
    print(done)


def _resolved(kind: str, name: str, document: Document) -> str:
    if kind == "group":
        return find_group(name, [each.path for each in document.groups])
    if name not in (names := [each.name for each in document.pools]):
        cure = f"name {either(names)}" if names else "name a group"
        raise InputError(f"{quoting.name(name)}: is not one of the configured pools", cure)
    return name


def _groups(kind: str, name: str, document: Document) -> list[GroupStatus]:
    groups = (each for each in document.groups if not each.is_left_alone)
    return [each for each in groups if name == (each.pool if kind == "pool" else each.path)]


def _is_paused(group: GroupStatus) -> bool:
    return group.max.source == Source.PAUSE
