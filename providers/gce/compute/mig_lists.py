"""Reads the pages of a list of MIGs, parsing only the MIGs that have changed since the last list.

The library turns JSON into messages in pure Python, at half a millisecond a MIG. For 1,500 MIGs
every 5 s that is a seventh of a core, nearly all of it spent on MIGs that are as they were. So the
MIGs are taken out of each reply before the library sees it, and looked up by a digest.
"""

import hashlib
import json
from typing import Any

from google.protobuf import json_format

from providers.gce.compute import fields, library, translate
from providers.gce.model.resources import Mig, MigPage

_INCOMPLETE = ("PARTIAL_SUCCESS", "LIST_OVERHEAD_QUOTA_EXCEED", "UNREACHABLE")


class MigList:
    """One pass over a project's MIGs, or a region's. `last` is the pass before it."""

    def __init__(self, project: str, region: str | None, last: "MigList | None") -> None:
        self._project = project
        self._region = region
        self._known: dict[bytes, Mig] = last.parsed if last else {}
        self.parsed: dict[bytes, Mig] = {}
        self._taken: list[Mig] = []
        self.was_empty = last is not None and not self._known
        """The last pass found no MIG."""

    def take_migs(self, page: Any) -> None:
        """Remove the MIGs from a page's JSON, and keep them for `read`."""
        if self._region:
            lists = {self._region: page.pop("items", None)}
        else:
            lists = {
                translate.last_part(key): scope.pop("instanceGroupManagers", None)
                for key, scope in sorted((page.get("items") or {}).items())
            }
        self._taken = [self._mig(each, place) for place in lists for each in lists[place] or ()]

    def read(self, rest: Any) -> MigPage:
        """`rest` is what `take_migs` left of the page, as the library's message."""
        migs, self._taken = tuple(self._taken), []
        if self._region:
            return MigPage(migs)
        warnings = {key: scope.warning.code for key, scope in rest.items.items()}
        silent = [key for key, code in warnings.items() if code == "UNREACHABLE"]
        unreachable = frozenset(map(translate.last_part, (*rest.unreachables, *silent)))
        codes = {rest.warning.code, *warnings.values()}
        return MigPage(migs, unreachable, not unreachable and not codes.isdisjoint(_INCOMPLETE))

    def _mig(self, resource: Any, location: str) -> Mig:
        used = {field: resource[field] for field in fields.MIG if field in resource}
        # A digest, because the text may hold instance metadata, which is large and secret.
        digest = hashlib.sha256(json.dumps([location, used]).encode()).digest()
        if not (mig := self._known.get(digest)):
            message = json_format.ParseDict(used, library.MIG(), ignore_unknown_fields=True)
            mig = translate.mig(message, self._project, location)
        self.parsed[digest] = mig
        return mig
