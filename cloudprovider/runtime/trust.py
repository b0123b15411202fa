"""Verifies the certificate of a user's own server as kubectl and other Go programs do.

From 3.13 on Python also demands RFC 5280's form, such as key identifiers, which many clusters' CAs
lack and cannot be given. Signatures, dates and names are checked all the same. Google's servers
have no need of this, and keep Python's defaults.
"""

import ssl
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter


def like_kubectl(context: ssl.SSLContext) -> ssl.SSLContext:
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # A trusted CA need not be a root.
    return context


def session() -> requests.Session:
    """Each of its requests makes a new connection."""
    made = requests.Session()
    made.mount("https://", _Adapter())
    return made


class _Adapter(HTTPAdapter):
    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify:  # requests loads the CAs into it.
            pool["ssl_context"] = like_kubectl(urllib3.util.create_urllib3_context())
        return host, pool
