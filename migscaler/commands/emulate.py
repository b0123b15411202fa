"""`migscaler emulate`."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from cloudprovider.config import documents, quoting
from cloudprovider.errors import InputError
from cloudprovider.runtime import logs
from providers.gce.emulator import SAMPLE_FLEET, Emulator, Fleet, NodeRegistrar, Report
from providers.gce.model.names import ProviderIdFormat


@contextlib.contextmanager
def emulating(
    fleet_file: Path | None,
    port: int = 0,
    kubeconfig: Path | None = None,
    provider_id: str = ProviderIdFormat().pattern,
    report: Path | None = None,
) -> Iterator[tuple[Emulator, Fleet]]:
    fleet = documents.load(fleet_file or SAMPLE_FLEET, Fleet)
    if report:
        fleet = documents.load(report, Report).over(fleet)
    try:
        ProviderIdFormat(provider_id)
    except ValueError as error:
        raise InputError(f"--provider-id: {error}") from error
    if kubeconfig and not os.path.isfile(kubeconfig):
        text = f"--kubeconfig: {quoting.path(kubeconfig)}: there is no such file"
        raise InputError(text, "check the path")
    with contextlib.ExitStack() as stack:
        try:
            emulator = stack.enter_context(Emulator(fleet, port=port))
        except OSError as error:
            raise InputError(f"--port {port}: {error.strerror}", "choose another") from error
        try:
            if kubeconfig:
                stack.enter_context(NodeRegistrar(emulator, kubeconfig, provider_id))
        except ValueError as error:
            raise InputError(f"--kubeconfig: {error}") from error
        yield emulator, fleet


def emulate(
    fleet_file: Path | None,
    port: int,
    kubeconfig: Path | None,
    provider_id: str,
    report: Path | None,
    stop: threading.Event,
) -> None:
    logs.configure()
    with emulating(fleet_file, port, kubeconfig, provider_id, report) as (emulator, fleet):
        print(
            f"Emulating Compute Engine at {emulator.url}, with {len(fleet.migs)} MIGs.\n\n"
            "In migscaler's configuration:\n"
            f"  gce: {{project: '{fleet.project}', locations: [{fleet.zone}], "
            f"credentials: anonymous, api_endpoint: '{emulator.url}'}}\n\n"
            "To use its metadata server for the default credentials, project and zone:\n"
            f"  export GCE_METADATA_HOST={emulator.address} GCE_METADATA_IP={emulator.address}",
            flush=True,
        )
        stop.wait()
