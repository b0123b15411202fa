"""The cluster's errors, in words for someone who runs a command with their own credentials."""

from cloudprovider.cluster.errors import ForbiddenError, KubeconfigError, NoCredentialsError
from cloudprovider.runtime.replies import RequestError


def about_cluster(error: RequestError) -> str:
    match error:
        case NoCredentialsError():
            return "there are no credentials outside a cluster; give --kubeconfig"
        case KubeconfigError():
            return str(error)
        case ForbiddenError():
            error = ForbiddenError(error.verb, error.path, grantee="yourself")
    return f"the API server {error}"
