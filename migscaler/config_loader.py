"""Puts the configuration together from its file, the flags and gce.conf.

Flags win over the file, and the file over gce.conf. Flags are written into the file's data before
it is checked, so one schema judges both, and a mistake in a flag is reported under the flag's name.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from cloudprovider.config import documents, quoting
from cloudprovider.config.documents import Document
from cloudprovider.config.yaml_tree import Location
from cloudprovider.errors import InputError
from cloudprovider.problems import Problem
from migscaler.config import Config
from providers.gce.config import GceConfig
from providers.gce.config.gce_conf import GceConf, read_gce_conf
from providers.gce.config.settings import by_precedence, is_quotable

_SETTING_FLAGS: dict[str, tuple[str, ...]] = {
    "--listen": ("server", "listen"),
    "--http-listen": ("server", "http_listen"),
    "--insecure": ("server", "insecure"),
    "--cert": ("server", "tls", "cert"),
    "--key": ("server", "tls", "key"),
    "--cacert": ("server", "tls", "cacert"),
    "--log-format": ("log", "format"),
    "--log-level": ("log", "level"),
}
_T = TypeVar("_T")


@dataclass(frozen=True)
class LoadedConfig:
    config: Config
    gce_conf: GceConf
    regional: bool
    document: Document
    file_groups: Sequence[object] | None = None
    """`node_groups` as the file has it, without the flags. None if it is absent or left blank."""

    @property
    def has_empty_cluster_key(self) -> bool:
        """An empty key counts as absent, which for this one is easily not what was meant."""
        is_empty = ("cluster",) in self.document.lines and not self.has_cluster_key
        return is_empty and self.config.cluster is None

    @property
    def has_cluster_key(self) -> bool:
        return "cluster" in self.config.model_fields_set

    @property
    def gce(self) -> GceConfig:
        config = self.config
        return GceConfig(
            config.gce,
            config.node_groups,
            config.prices,
            self.gce_conf,
            self.regional,
            config.machines,
        )

    def origin(self, entry_key: str) -> str:
        """Where an entry of node_groups was written. Empty for a copy whose base has none."""
        keys = [entry.key for entry in self.config.node_groups]
        if entry_key not in keys:
            return ""
        return self.document.origin(("node_groups", keys.index(entry_key)))

    def placed(self, problem: Problem) -> Problem:
        """With the line of its key in front, if that was written."""
        location = tuple(problem.key.split("."))
        if location in self.document.lines or location in self.document.flags:
            return problem.at(self.document.origin(location))
        return problem

    @contextlib.contextmanager
    def placing_errors(self) -> Iterator[None]:
        """For code that opens the files which settings name, and knows nothing of lines."""
        try:
            yield
        except InputError as error:
            raise InputError.of(*map(self.placed, error.problems)) from None


@dataclass(frozen=True)
class ConfigLoader:
    file: Path | None = None
    nodes: Sequence[str] = ()
    discovery: Sequence[str] = ()
    regional: bool = False
    gce_conf: Path | None = None
    settings: dict[str, object] = field(default_factory=dict)
    """The values of other flags, by name; None where one was not given."""

    def load(self, *, serving: bool = False) -> LoadedConfig:
        """Raises InputError with every mistake. Only `serving` insists on a choice about TLS."""
        if not (self.file or self.nodes or self.discovery):
            raise InputError("give --config FILE, or name groups with --nodes MIN:MAX:URL")
        written = _read("--config", self.file, documents.read) or Document(None, {})
        document = self._with_flags(written)
        problems: list[Problem] = []
        try:
            gce_conf = _read("--cloud-config", self.gce_conf, read_gce_conf) or GceConf()
        except InputError as error:
            problems += error.problems
        try:
            config = document.validate(Config, serving=serving)
        except InputError as error:
            problems += error.problems
        if problems:
            raise InputError.of(*problems)
        file_groups = (written.data or {}).get("node_groups")
        return LoadedConfig(config, gce_conf, self.regional, document, file_groups)

    def reload(self, running: LoadedConfig) -> LoadedConfig:
        """As `load`, but it also refuses a file that seems to have been cut short."""
        loaded = self.load(serving=True)
        if running.file_groups and loaded.file_groups is None:
            text = f"{self.file}: has lost its node_groups, as if it were cut short"
            raise InputError(text, "to remove every entry, write node_groups: []")
        return loaded

    def _with_flags(self, document: Document) -> Document:
        data = document.data or {}
        if not isinstance(data, dict):
            return document
        flags: dict[Location, str] = {}
        for flag, value in self.settings.items():
            if value is not None:
                text = str(value.absolute() if isinstance(value, Path) else value)
                data = _with_value(data, _SETTING_FLAGS[flag], text)
                flags[_SETTING_FLAGS[flag]] = flag
        entries = data.get("node_groups") or []
        if isinstance(entries, list):
            added = [("--nodes", text) for text in self.nodes]
            added += [
                ("--node-group-auto-discovery", text) for text in by_precedence(self.discovery)
            ]
            for index, (flag, text) in enumerate(added, len(entries)):
                flags["node_groups", index] = (
                    f"{flag} {text if is_quotable(text) else quoting.HIDDEN}"
                )
            data = {**data, "node_groups": [*entries, *(text for _, text in added)]}
        return replace(document, data=data, flags=flags)


def _read(flag: str, path: Path | None, read: Callable[[Path], _T]) -> _T | None:
    try:
        return read(path) if path else None
    except InputError as error:
        if path and quoting.path(path) != str(path):  # Its name is hidden, so name the flag.
            raise InputError.of(error.problem.at(flag)) from None
        raise


def _with_value(block: Any, keys: tuple[str, ...], value: str) -> Any:
    if not keys:
        return value
    block = block or {}
    if not isinstance(block, dict):
        return block  # The schema will say what is wrong with it.
    return {**block, keys[0]: _with_value(block.get(keys[0]), keys[1:], value)}
