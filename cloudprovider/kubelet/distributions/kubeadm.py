"""kubeadm's JoinConfiguration, v1beta3 and v1beta4, which Cluster API delivers too."""

import posixpath

from cloudprovider.kubelet import configuration, entries
from cloudprovider.kubelet.containers.contents import Contents, File
from cloudprovider.kubelet.containers.yaml_documents import at
from cloudprovider.kubelet.distributions import reading
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, merge

_KIND = "JoinConfiguration"


def read(contents: Contents) -> BootSettings | None:
    joins = [c for c in contents.commands if c.program == "kubeadm" and "join" in c.arguments]
    files = reading.files_of_kind(contents, _KIND)
    places = [*(file.place for file in files.values()), *(join.place for join in joins)]
    if not places:
        return None
    # A join in a branch mostly waits for the API server, or checks that it has not yet been done.
    named = {posixpath.basename(a.rpartition("=")[2]) for join in joins for a in join.arguments}
    given = [file for path, file in files.items() if posixpath.basename(path) in named]
    used = given or list(files.values())
    layers = [_settings(contents, file) for file in used]
    if layers[1:]:
        layers = [entries.left_out(used[0].place, f"it is one of several {_KIND} files")]
    return BootSettings(distribution=Sourced("kubeadm", places[0]), stated=merge(*layers))


def _settings(contents: Contents, file: File) -> Layer:
    layers = []
    for document in reading.documents(contents, file):
        if document.get("kind") == _KIND:
            node = document.get("nodeRegistration")
            pairs = reading.extra_arguments(at(node, "kubeletExtraArgs"))
            layers += [
                configuration.read_taints(at(node, "taints"), f"taints in {file.place}"),
                reading.kubelet_flags(contents, pairs, file.place),
            ]
    return merge(*layers)
