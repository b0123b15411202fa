"""The cluster's errors, in words for someone who runs a command with their own credentials."""

from cloudprovider.runtime.replies import RequestError


def about_cluster(error: RequestError) -> str:
    text = (
        str(error)
        .replace("set kubeconfig", "give --kubeconfig")
        .replace("migscaler `", "yourself `")
    )
    return text if text.startswith(("kubeconfig", "there", "the ")) else f"the API server {text}"
