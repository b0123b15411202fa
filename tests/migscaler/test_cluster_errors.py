"""A command's words for a failed request to the cluster."""

import pytest

from cloudprovider.cluster.errors import ForbiddenError, KubeconfigError
from cloudprovider.runtime.replies import unreachable
from migscaler.commands.lookups import about_cluster


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (
            ForbiddenError("list", "/pods"),
            "the API server answered 403 to a list of /pods; grant yourself `list`",
        ),
        (KubeconfigError("kubeconfig a cannot be used"), "kubeconfig a cannot be used"),
        (unreachable(OSError()), "the API server could not be asked (OSError)"),
    ],
)
def test_it_is_a_whole_sentence_for_the_user(error, text):
    assert about_cluster(error).startswith(text)
