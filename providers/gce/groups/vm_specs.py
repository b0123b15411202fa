"""Reads what node prediction needs, and shares each read among the groups that want it."""

import math
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from cachetools import TTLCache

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

_Cache = TTLCache[Hashable, Future[Any], float]


class VmSpecReader:
    def __init__(self, compute: Compute, clock: Clock) -> None:
        self._compute = compute
        self._lock = threading.Lock()
        self._templates: _Cache = TTLCache(math.inf, _TEMPLATE_LIFE, clock.monotonic)
        self._catalogue: _Cache = TTLCache(math.inf, _CATALOGUE_LIFE, clock.monotonic)

    def read(self, mig: Mig) -> tuple[VmSpec, ComputeError | None]:
        """The MIG's next VM, and any passing error that left a gap in that. Raises ComputeError."""
        project = mig.ref.project
        get_template = partial(self._compute.get_template, mig.template, project)
        template = self._shared(self._templates, (mig.template, project), get_template)
        machines = tuple(self._machine(mig, name) for name in machines_needed(mig, template))
        images: dict[str, Image] = {}
        gap = None
        for url in images_needed(mig, template):
            get_image = partial(self._compute.get_image, url, project)
            try:
                images[url] = self._shared(self._catalogue, (url, project), get_image)
            except ComputeError as error:
                # Prediction copes without it, and says so.
                gap = error if error.transient else gap
        return VmSpec(mig, template, machines, images), gap

    def expire(self) -> None:
        """Drop old templates now, and not only when the next one is read."""
        with self._lock:
            self._templates.expire()

    def _machine(self, mig: Mig, name: str) -> MachineType:
        known = known_machine(name)
        if known and is_custom(name):
            return known
        get = partial(self._compute.get_machine_type, mig.ref.project, mig.zones[0], name)
        try:
            return self._shared(self._catalogue, name, get)  # It is the same in every zone.
        except ComputeError:
            if known:
                return known
            raise

    def _shared(self, cache: _Cache, key: Hashable, read: Callable[[], _T]) -> _T:
        """Futures are cached, so that groups which ask together share a failure as well."""
        mine: Future[_T] = Future()
        with self._lock:
            future: Future[_T] = cache.get(key) or cache.setdefault(key, mine)
        if future is mine:
            try:
                future.set_result(read())
            except Exception as error:
                with self._lock:
                    cache.pop(key, None)
                future.set_exception(error)
        return future.result()
