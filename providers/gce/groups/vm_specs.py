"""Reads what node prediction needs, and shares each read among the groups that want it."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from cloudprovider.runtime.clock import Clock
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.model.machines import is_custom, known_machine
from providers.gce.model.resources import Image, MachineType, Mig, VmSpec
from providers.gce.prediction import images_needed, machines_needed

_T = TypeVar("_T")

# Only long enough to be shared in one round: a template's name can be deleted and used again,
# and its metadata is large and secret.
_TEMPLATE_LIFE = 10.0
_CATALOGUE_LIFE = 1800.0


class VmSpecReader:
    def __init__(self, compute: Compute, clock: Clock) -> None:
        self._compute = compute
        self._clock = clock
        self._lock = threading.Lock()
        self._reads: dict[Hashable, tuple[float, Future[Any]]] = {}

    def read(self, mig: Mig) -> tuple[VmSpec, ComputeError | None]:
        """The MIG's spec, and any passing error that left a gap in it. Raises ComputeError."""
        project = mig.ref.project
        get_template = partial(self._compute.get_template, mig.template, project)
        template = self._shared((mig.template, project), get_template, _TEMPLATE_LIFE)
        machines = tuple(self._machine(mig, name) for name in machines_needed(mig, template))
        images: dict[str, Image] = {}
        setback = None
        for url in images_needed(mig, template):
            get_image = partial(self._compute.get_image, url, project)
            try:
                images[url] = self._shared((url, project), get_image, _CATALOGUE_LIFE)
            except ComputeError as error:
                # Prediction copes without it, and says so.
                setback = error if error.transient else setback
        return VmSpec(mig, template, machines, images), setback

    def forget_old(self) -> None:
        now = self._clock.monotonic()
        with self._lock:
            self._reads = {key: read for key, read in self._reads.items() if read[0] > now}

    def _machine(self, mig: Mig, name: str) -> MachineType:
        known = known_machine(name)
        if known and is_custom(name):
            return known
        get = partial(self._compute.get_machine_type, mig.ref.project, mig.zones[0], name)
        try:
            return self._shared(name, get, _CATALOGUE_LIFE)  # It is the same in every zone.
        except ComputeError:
            if known:
                return known
            raise

    def _shared(self, key: Hashable, read: Callable[[], _T], life: float) -> _T:
        now = self._clock.monotonic()
        future: Future[_T]
        with self._lock:
            expires, future = self._reads.get(key, (now, Future()))
            if is_mine := expires <= now:
                self._reads[key] = now + life, (future := Future())
        if is_mine:
            try:
                future.set_result(read())
            except Exception as error:
                with self._lock:
                    self._reads.pop(key, None)
                future.set_exception(error)
        return future.result()
