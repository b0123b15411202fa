"""The few parts of google-cloud-compute that migscaler uses, loaded without the rest.

Before Python 3.15, importing any part of `compute_v1` runs the package's `__init__`, which loads
over a hundred clients. That doubles the time of the import and adds 40 MB. So the `__init__` is
put off until something asks for a name that only it defines, and other code sees no difference.

This is the one place that leans on the library's insides.
"""

import importlib
import importlib.util
import sys
from typing import Any

_PACKAGE = "google.cloud.compute_v1"


def _put_off_init(name: str) -> None:
    spec = importlib.util.find_spec(name)
    assert spec is not None
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, package)

    def find(attribute: str) -> Any:
        if importlib.util.find_spec(f"{name}.{attribute}"):
            return importlib.import_module(f"{name}.{attribute}")
        assert spec.loader is not None
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = find


def session_of(client: Any) -> Any:
    """The library offers no public way to the requests session that a client sends through."""
    return client.transport._session  # noqa: SLF001


def _client(service: str) -> type:
    module = importlib.import_module(f"{_PACKAGE}.services.{service}")
    kind: type = getattr(module, service.title().replace("_", "") + "Client")
    return kind


if _PACKAGE not in sys.modules:
    _put_off_init(_PACKAGE)

ZONAL_MIGS = _client("instance_group_managers")
REGIONAL_MIGS = _client("region_instance_group_managers")
ZONAL_OPERATIONS = _client("zone_operations")
REGIONAL_OPERATIONS = _client("region_operations")
GLOBAL_TEMPLATES = _client("instance_templates")
REGIONAL_TEMPLATES = _client("region_instance_templates")
MACHINE_TYPES = _client("machine_types")
IMAGES = _client("images")
_TYPES = importlib.import_module(f"{_PACKAGE}.types")
MIG = _TYPES.InstanceGroupManager.pb()
TEMPLATE = _TYPES.InstanceTemplate.pb()
OPERATION = _TYPES.Operation.pb()
OPERATION_DONE = _TYPES.Operation.Status.DONE
