"""The failures of a request to Kubernetes that some caller treats differently, and their words."""

from cloudprovider.runtime.replies import RequestError


class ExpiredError(RequestError):
    """The server no longer has the history that a watch or a page needs. List again."""


class NotFoundError(RequestError):
    """No such object, or no such API."""


class ConflictError(RequestError):
    """The object has changed since it was read, or exists already."""


class KubeconfigError(RequestError):
    """Nothing was sent, so the message stands alone and follows no server's name."""

    code, key = "bad_kubeconfig", "kubeconfig"


class NoCredentialsError(KubeconfigError):
    """No kubeconfig is named, and this is not a pod."""


class ForbiddenError(RequestError):
    def __init__(self, verb: str, path: str, grantee: str = "migscaler") -> None:
        super().__init__(
            f"answered 403 to a {verb} of {path}",
            f"grant {grantee} `{verb}` on it with RBAC",
            code="forbidden",
        )
        self.verb, self.path = verb, path


class ThrottledError(RequestError):
    """The server did nothing, so even a write may be sent again."""

    def __init__(self, verb: str, path: str, retry_after: float | None) -> None:
        super().__init__(
            f"answered 429 to a {verb} of {path}",
            "check the API server's load, and its priority and fairness settings",
            code="throttled",
        )
        self.retry_after = retry_after
        """In seconds, if the server said."""


def status_error(status: int, verb: str, path: str, retry_after: float | None) -> RequestError:
    if status == 410:
        return ExpiredError(
            f"answered 410 to a {verb} of {path}, since it has dropped its history",
            "check the health of the API server and etcd, and any proxy",
        )
    if status == 403:
        return ForbiddenError(verb, path)
    if status == 429:
        return ThrottledError(verb, path, retry_after)
    cures = {
        400: "check the selector",
        401: "renew the credentials",
        404: "check that this API is installed" if verb != "create" else "check the namespace",
    }
    cure = cures.get(status, "check the health of the server behind this API")
    kind = {404: NotFoundError, 409: ConflictError}.get(status, RequestError)
    return kind(f"answered {status} to a {verb} of {path}", cure)
