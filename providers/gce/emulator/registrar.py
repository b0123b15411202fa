"""Stands in for the kubelets and the controllers: one Node for each running VM.

It reconciles rather than follows events, so whatever fails is simply done in a later round. It
sends no heartbeats, which suits a control plane that has no controller manager.
"""

import contextlib
import logging
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from lightkube import ApiError, Client, KubeConfig
from lightkube.resources.core_v1 import Node
from lightkube.resources.storage_v1 import CSINode
from lightkube.types import PatchType

from providers.gce.emulator import nodes
from providers.gce.emulator.emulator import Emulator
from providers.gce.emulator.instance import Vm
from providers.gce.emulator.wire import Json

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 0.5
_NODE_REFUSED = (400, 422)


@dataclass(slots=True)
class _Registration:
    """A Node that we may have made, even if the reply was lost."""

    vm: Vm
    written: nodes.NodeState
    is_settled: bool = False
    """The API server has answered the request to create it."""
    is_unreachable: bool = False


class NodeRegistrar:
    """Keeps Nodes in step with an emulator's VMs for the length of a `with` block.

    The Nodes are removed when the block ends. `provider_id` is for those whose `node` keys decide
    no other. Raises ValueError if it or the kubeconfig is unusable.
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
        self._registrations: dict[str, _Registration] = {}
        """By the name of the Node."""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="node-registrar", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        try:
            for name in list(self._registrations):
                self._remove(name)
        except Exception as error:
            log.warning("%d emulated Nodes are left behind: %s", len(self._registrations), error)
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
        vms = {nodes.name(vm): vm for vm in self._emulator.vms() if vm.node.joins}
        for name, known in list(self._registrations.items()):
            if self._stopping.is_set():
                return
            self._follow(name, known, vms.get(name))
        for name, vm in vms.items():
            is_settled = name in self._registrations and self._registrations[name].is_settled
            if vm.running and not is_settled and not self._stopping.is_set():
                self._register(name, vm)

    def _follow(self, name: str, known: _Registration, vm: Vm | None) -> None:
        if vm is None and known.vm.node.outlives_vm:
            if not known.is_unreachable:
                self._update(name, known, known.written.unreachable())
                known.is_unreachable = True
        elif vm is None or vm.id != known.vm.id or known.is_unreachable:
            self._remove(name)  # If a VM has this name now, it registers anew.
        elif known.is_settled and vm.awaited != known.vm.awaited:
            self._update(name, known, nodes.state(vm, self._provider_id))
            known.vm = vm

    def _register(self, name: str, vm: Vm) -> None:
        # A second attempt sends the same Node, since the first may have been stored after all.
        first = _Registration(vm, nodes.state(vm, self._provider_id))
        known = self._registrations.setdefault(name, first)
        # Before the Node, since the autoscaler abandons a loop in which one lacks it.
        with contextlib.suppress(ApiError):
            self._client.create(cast(CSINode, CSINode.from_dict(nodes.csi_node(name))))
        try:
            self._client.create(cast(Node, Node.from_dict(nodes.manifest(name, known.written))))
        except ApiError as error:
            if error.status.code in _NODE_REFUSED:
                log.warning("Node %s was refused; check its group's node keys: %s", name, error)
            elif error.status.code != 409:
                raise
            elif self._read_own(name) is None:
                log.warning("Node %s exists and is not this VM's; it is left alone", name)
        known.is_settled = True
        self._follow(name, known, vm)

    def _update(self, name: str, known: _Registration, wanted: nodes.NodeState) -> None:
        """A Node that someone has deleted stays deleted: a kubelet registers only as it starts."""
        while wanted != known.written and (found := self._read_own(name)):
            try:
                # The status goes first, so that no pod is let onto a Node that is not Ready.
                status = nodes.status_patch(known.written, wanted)
                found = self._client.patch(Node.Status, name, status).to_dict()
                patch = nodes.patch(known.written, wanted, found)
                self._client.patch(Node, name, patch, patch_type=PatchType.MERGE)
            except ApiError as error:
                if error.status.code in (404, 409):
                    continue
                if error.status.code not in _NODE_REFUSED:
                    raise
                log.warning("Node %s was refused; check its group's node keys: %s", name, error)
            break
        known.written = wanted

    def _remove(self, name: str) -> None:
        try:
            if self._read_own(name):
                self._client.delete(Node, name)
                with contextlib.suppress(ApiError):
                    self._client.delete(CSINode, name)
        except ApiError as error:
            if error.status.code != 404:
                raise
        del self._registrations[name]

    def _read_own(self, name: str) -> Json | None:
        """The Node, unless it is gone or is someone else's."""
        try:
            found: Json = self._client.get(Node, name).to_dict()
        except ApiError as error:
            if error.status.code != 404:
                raise
            return None
        own_id = nodes.provider_id(self._registrations[name].vm, self._provider_id)
        is_marked = nodes.MARK in found["metadata"].get("annotations", {})
        has_other_id = own_id and found["spec"].get("providerID", own_id) != own_id
        return found if is_marked and not has_other_id else None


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
