"""Finds the group that a command's argument names."""

import contextlib
from collections import Counter
from collections.abc import Collection

from cloudprovider.config import quoting
from cloudprovider.errors import InputError
from cloudprovider.runtime.words import either, near
from providers.gce.model.names import MigRef


def find_group(name: str, paths: Collection[str]) -> str:
    """One of `paths`, each PROJECT/LOCATION/NAME, by its end or by any spelling of its URL."""
    with contextlib.suppress(ValueError):
        name = str(MigRef.parse(name))
    found = [path for path in paths if f"/{path}".endswith(f"/{name}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name}: is ambiguous", f"say {either(found)}")
    uses = Counter(path.rpartition("/")[2] for path in paths)
    choices = [
        short if uses[short := path.rpartition("/")[2]] == 1 else path for path in near(name, paths)
    ]
    hint = f"did you mean {either(choices)}?" if choices else "`migscaler groups` lists them"
    raise InputError(f"{quoting.name(name)}: is not one of the configured groups", hint)
