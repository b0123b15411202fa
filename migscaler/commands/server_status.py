"""Asks a running server for its status document."""

import requests

from cloudprovider.runtime import replies, trust
from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.replies import RequestError
from cloudprovider.status.document import Document, decode

_SERVER_WAIT = 10.0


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
