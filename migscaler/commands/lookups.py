"""What several commands look up: a group by its name, a running server, and the cluster."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection

import requests

from cloudprovider.cluster.errors import ForbiddenError, KubeconfigError, NoCredentialsError
from cloudprovider.config import quoting
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.runtime import replies, trust
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import either, near
from cloudprovider.status.document import Document, decode, document_of
from migscaler.config import ServerSettings
from migscaler.config_loader import LoadedConfig
from providers.gce.model.names import MigRef

_SERVER_WAIT = 10.0


def find_group(name: str, paths: Collection[str]) -> str:
    """One of `paths`, each PROJECT/LOCATION/NAME, by its end or by any spelling of its URL."""
    with contextlib.suppress(ValueError):
        name = str(MigRef.parse(name))
    found = [path for path in paths if f"/{path}".endswith(f"/{name}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name}: is ambiguous", f"say {either(found)}")
    uses = Counter(path.rpartition("/")[2] for path in paths)
    choices = [
        short if uses[short := path.rpartition("/")[2]] == 1 else path for path in near(name, paths)
    ]
    hint = f"did you mean {either(choices)}?" if choices else "`migscaler groups` lists them"
    raise InputError(f"{quoting.name(name)}: is not one of the configured groups", hint)


def check_name(kind: str, name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][-a-z0-9.]{0,252}", name):
        raise InputError(f"a {kind}'s name has only small letters, digits, '-' and '.'; correct it")


def document_from(server: ServerSettings) -> Document | None:
    """If a server runs with these settings, and answers."""
    with contextlib.suppress(RequestError):
        return read_document(f"http://{server.http_listen.local}") if server.http_listen else None
    return None


def check_server(url: str | None) -> None:
    if url and not re.fullmatch(r"(https?://)?[-\w.:\[\]]+(/[-\w./:]*)?", url):
        raise InputError("--server: must be a URL such as http://127.0.0.1:8087, with no password")


def find_document(server: str | None, loaded: LoadedConfig | None) -> tuple[Document, str]:
    """From the server. Or else from the cloud itself, and then with why."""
    address = loaded.config.server.http_listen if loaded else None
    url = server or (str(address.local) if address else "")
    url = (url if "://" in url or not url else f"http://{url}").rstrip("/")
    try:
        if not url:
            raise RequestError("has no address; set server.http_listen, or give --server")
        return read_document(url), ""
    except RequestError as error:
        problem = f"the server{f' at {url}' if url else ''} {error}"
    if not loaded:
        raise UnavailableError(f"{problem}. With --config, it could be done without")
    # Only now, so that an answer from the server does not wait for Google's client to load.
    from migscaler.snapshot import read_status
    from providers.gce.provider import summary_of

    with loaded.placing_errors():
        status = read_status(loaded, with_plan=True)
    return document_of(status, summary_of(status.cloud), Clock().now()), problem


def read_document(url: str) -> Document:
    """Raises RequestError."""
    try:
        with bounded(_SERVER_WAIT, replies.LARGEST), trust.session() as session:
            session.trust_env = False  # The port is usually forwarded, and no proxy can reach it.
            reply = session.get(f"{url}/status.json", timeout=_SERVER_WAIT, allow_redirects=False)
    except requests.RequestException as error:
        raise replies.unreachable(error) from None
    if reply.status_code != 200:
        raise RequestError(f"answered {reply.status_code}", "check its address and its version")
    with replies.parsing():
        document = decode(reply.content)
    if not document.ready:
        raise RequestError("has not read its groups yet", "its log says why")
    return document


def about_cluster(error: RequestError) -> str:
    match error:
        case NoCredentialsError():
            return "there are no credentials outside a cluster; give --kubeconfig"
        case KubeconfigError():
            return str(error)
        case ForbiddenError():
            error = ForbiddenError(error.verb, error.path, grantee="yourself")
    return f"the API server {error}"
