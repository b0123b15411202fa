"""What a VM has once it has booted: files, and commands that ran. Also the limit on the work."""

import base64
import posixpath
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from cloudprovider.kubelet.entries import UNKNOWN
from cloudprovider.kubelet.layers import Layer
from cloudprovider.kubelet.secrets import Secrets

# Work is counted in characters handled. A script can double a value in every line, and gzip
# expands a thousandfold, so the size of the input bounds nothing. This is a few seconds' worth.
MOST_WORK = 8_000_000
STEP = 40
"""The work of one step in Python, such as visiting a node of a syntax tree."""

_AT_MARGIN = re.compile(r"^\w[^\n:]*+:[ \t]*+$", re.MULTILINE)

_MOST_BYTES = 1 << 20  # Four times what Compute Engine allows an item of metadata.
_GZIP_MAGIC = b"\x1f\x8b"
_BASE64 = re.compile(r"\s*+[A-Za-z0-9+/\n]{16,}+={0,2}\s*+")


class TooComplexError(Exception):
    """The data takes more work than any real boot data does."""


@dataclass(frozen=True, slots=True)
class Doubt:
    """Text that may or may not be in a file."""

    text: str = field(repr=False)
    place: str
    why: str


@dataclass(slots=True)
class File:
    place: str
    """Where it was first written. Never its path, which is not ours to quote."""
    text: str = field(default="", repr=False)
    doubts: list[Doubt] = field(default_factory=list)
    gaps: set[int] = field(default_factory=set)
    """For each doubt, how many lines of the text come before it."""
    open_doubt: Doubt | None = None
    """One that may have begun a block, to which the indented lines after it would belong."""
    step: int = 0
    """How many commands had run when it was last written."""


@dataclass(frozen=True, slots=True, repr=False)
class Command:
    """A program that ran, and whose text is not in the data."""

    program: str
    """Its name, without the folder. `sh` for a script that a shell is given."""
    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    place: str
    is_certain: bool = True
    """False if it is in a branch."""
    unit: str = ""
    """The systemd unit that names it. One that names no program has a command without one."""

    @property
    def line(self) -> str:
        return " ".join((self.program, *self.arguments))


class Contents:
    def __init__(
        self,
        may_matter: re.Pattern[str],
        served: Mapping[str, str] | None = None,
        edit: Callable[[str, str], str] = lambda text, place: text,
    ) -> None:
        self.may_matter = may_matter
        """Found in any script that is worth parsing."""
        self.served = served or {}
        """What the VM can fetch from its cloud, by URL without the scheme."""
        self.fetched: list[str] = []
        self.touched: list[tuple[str, str]] = []
        """Each path that was given to a program which is not followed, and the place of that."""
        self.early_exits: list[str] = []
        """The places at which a script may end well, for a reason that is not known."""
        self.lists: set[str] = set()
        """Those of cloud-init's that a part has given."""
        self.is_early = False
        """The files are there before the system starts."""
        self._edit = edit
        self.files: dict[str, File] = {}
        """By path. Data that is no container is itself the file with the empty path."""
        self.folders: set[str] = set()
        """Those that a script made."""
        self.secrets = Secrets(self.spend)
        self.commands: list[Command] = []
        self.warnings: list[Layer] = []
        self.work = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise TooComplexError

    def take(self, text: str) -> str:
        """Count a text as work, and undo what an editor on Windows does to it."""
        self.spend(len(text) + STEP)
        return text.removeprefix("\ufeff").replace("\r\n", "\n")

    def source(self, text: str, place: str) -> str:
        """All that the data's author wrote passes through here, once it is decoded."""
        return self._edit(self.take(text), place)

    def fetch(self, url: str, place: str) -> str:
        self.fetched.append(url)
        self.secrets.note_named(url, self.served[url])
        self.secrets.note_text(self.served[url])
        return self.source(self.served[url], f"what {place} fetches")

    def warn(self, warning: Layer) -> None:
        self.spend(STEP)
        self.warnings.append(warning)

    def write(
        self, path: str, text: str, place: str, *, append: bool = False, is_literal: bool = True
    ) -> None:
        """`is_literal`: no shell has expanded the text."""
        path = path and posixpath.normpath(path)
        self._note(path, text, is_literal=is_literal)
        if not append or path not in self.files:
            self.files[path] = File(place)
        file = self.files[path]
        file.step = len(self.commands)
        self.spend(len(file.text) // 100)  # Copying is cheap, but not free.
        if file.open_doubt and text.startswith((" ", "\t", "- ")):
            self.may_write(path, replace(file.open_doubt, text=text), append=True)
        elif text:
            file.text, file.open_doubt = file.text + self.take(text), None

    def may_write(self, path: str, doubt: Doubt, *, append: bool) -> None:
        """Unless it only appends, all that the file had is in doubt too."""
        file = self.files.setdefault(posixpath.normpath(path), File(doubt.place))
        self.spend(len(doubt.text) + STEP)
        self._note(path, doubt.text, is_literal=False)
        file.doubts.append(doubt)
        if _AT_MARGIN.search(doubt.text):
            file.open_doubt = doubt
        if not append and file.text:
            file.doubts.append(Doubt(file.text, doubt.place, doubt.why))
            file.text, file.gaps = "", set()
        self.spend(len(file.text) // 100)
        file.gaps.add(file.text.count("\n"))

    def all_secrets(self) -> Secrets:
        """Once the boot is over, since a file may be named as a token's before it is written."""
        for path in self.secrets.paths & self.files.keys():
            file = self.files[path]
            for text in (file.text, *(doubt.text for doubt in file.doubts)):
                self.secrets.add(text)
        return self.secrets

    def _note(self, path: str, text: str, *, is_literal: bool) -> None:
        self.secrets.note_text(text, is_literal=is_literal)
        if "\n" not in text.strip():  # A file of several lines is more than a secret.
            self.secrets.note_named(path.removesuffix(".txt"), text)

    def paths_in(self, folder: str, *suffixes: str) -> list[str]:
        """In the order of their names, in which drop-ins apply."""
        self.spend(len(self.files) * 4)
        inside = (path for path in self.files if path.rpartition("/")[0] == folder)
        return sorted(path for path in inside if path.endswith(suffixes or ""))


def text_of(data: bytes) -> str:
    """The text in plain or gzipped bytes. Raises TooComplexError."""
    if data.startswith(_GZIP_MAGIC):
        try:
            data = zlib.decompressobj(wbits=31).decompress(data, _MOST_BYTES)
        except zlib.error:
            return UNKNOWN
        if len(data) == _MOST_BYTES:
            raise TooComplexError
    return data.decode(errors="replace")


def from_base64(text: str) -> str:
    """Also unzips, so a later step that would do so has nothing left to do."""
    try:
        return text_of(base64.b64decode(text))
    except ValueError:
        return UNKNOWN


def whole_base64(text: str) -> str | None:
    """Metadata holds only text, so this is how gzipped data gets into it."""
    return from_base64(text) if _BASE64.fullmatch(text) else None
