"""Stands in for the kubelets and the cloud controller: one Ready Node for each running VM.

It reconciles rather than follows events, so whatever fails is simply done in a later round. It
sends no heartbeats, which suits a control plane that has no controller manager.
"""

import logging
import threading
from pathlib import Path
from typing import Self, cast

from lightkube import ApiError, Client, KubeConfig
from lightkube.resources.core_v1 import Node

from providers.gce.emulator import nodes
from providers.gce.emulator.emulator import Emulator
from providers.gce.emulator.records import Vm

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 0.5
_NODE_REFUSED = (400, 422)


class NodeRegistrar:
    """Keeps Nodes in step with an emulator's VMs for the length of a `with` block.

    The Nodes are removed when the block ends. Raises ValueError if the kubeconfig or the form of
    provider ids is unusable.
    """

    def __init__(
        self,
        emulator: Emulator,
        kubeconfig: Path,
        provider_id: str = "gce://{project}/{zone}/{name}",
    ) -> None:
        try:
            provider_id.format(project="", zone="", name="")
        except (LookupError, ValueError, AttributeError) as error:
            raise ValueError("provider_id may hold only {project}, {zone} and {name}") from error
        self._emulator = emulator
        self._provider_id = provider_id
        self._client = _connect(kubeconfig)
        self._sent: dict[str, str] = {}
        """The provider id of each Node that we may have made, even if the reply was lost."""
        self._settled: set[str] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="node-registrar", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        try:
            for name in list(self._sent):
                self._remove(name)
        except Exception as error:
            log.warning("%d emulated Nodes are left behind: %s", len(self._sent), error)
        finally:
            self._client.close()

    def _run(self) -> None:
        reconciled, failing = None, False
        while not self._stopping.wait(_RETRY_SECONDS if failing else _POLL_SECONDS):
            revision = self._emulator.revision
            if revision == reconciled:
                continue
            try:
                self._reconcile()
            except Exception as error:  # lightkube lets its HTTP library's own errors through.
                if not failing:
                    log.warning("cannot register Nodes, and will keep trying: %s", error)
                failing = True
            else:
                reconciled, failing = revision, False

    def _reconcile(self) -> None:
        vms = {vm.name: vm for vm in self._emulator.vms()}
        for name, provider_id in list(self._sent.items()):
            if name not in vms or self._id_of(vms[name]) != provider_id:
                self._remove(name)
        for name, vm in vms.items():
            if vm.running and name not in self._settled and not self._stopping.is_set():
                self._register(vm)

    def _register(self, vm: Vm) -> None:
        self._sent[vm.name] = self._id_of(vm)
        try:
            self._client.create(cast(Node, Node.from_dict(nodes.node(vm, self._sent[vm.name]))))
        except ApiError as error:
            if error.status.code in _NODE_REFUSED:
                log.warning("Node %s was refused; check its group's node keys: %s", vm.name, error)
            elif error.status.code != 409:
                raise
            elif not self._is_ours(vm.name):
                log.warning("Node %s exists and is not this VM's; it is left alone", vm.name)
        self._settled.add(vm.name)

    def _remove(self, name: str) -> None:
        try:
            if self._is_ours(name):
                self._client.delete(Node, name)
        except ApiError as error:
            if error.status.code != 404:
                raise
        del self._sent[name]
        self._settled.discard(name)

    def _is_ours(self, name: str) -> bool:
        found = self._client.get(Node, name)
        marked = found.metadata is not None and nodes.MARK in (found.metadata.annotations or {})
        return marked and found.spec is not None and found.spec.providerID == self._sent[name]

    def _id_of(self, vm: Vm) -> str:
        return self._provider_id.format(project=vm.project, zone=vm.zone, name=vm.name)


def _connect(kubeconfig: Path) -> Client:
    if not kubeconfig.is_file():
        raise ValueError(f"{kubeconfig}: there is no such file; check the path of the kubeconfig")
    try:
        return Client(KubeConfig.from_file(kubeconfig))
    except OSError as error:
        why = f"it, or a certificate that it names, cannot be read ({error.strerror})"
    except Exception:  # lightkube does not validate, so a bad file can raise anything.
        why = "it must be YAML with a current-context that names a cluster and a user"
    # The cause is left out because a parser's error quotes the file, which holds credentials.
    raise ValueError(f"{kubeconfig}: is not a usable kubeconfig; {why}")
