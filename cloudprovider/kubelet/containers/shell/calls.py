"""One run of a program: its arguments, its input, and its way to the files."""

import fnmatch
import getopt
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from cloudprovider.kubelet.containers.contents import STEP, Contents, Doubt
from cloudprovider.kubelet.containers.shell.state import UNKNOWN_FOLDER, NotModelledError, Spread
from cloudprovider.kubelet.entries import IN_A_BRANCH, UNKNOWN

UNKNOWN_OUTPUT = f"{UNKNOWN}\n"
NOT_FOLLOWED = "it edits a file in a way that is not followed"

_MOST_ARGUMENTS = 200  # getopt takes quadratic time.
_MOST_WILDCARDS = 4


@dataclass(slots=True, repr=False)
class Input:
    text: str = UNKNOWN_OUTPUT

    def take(self) -> str:
        """What a reader leaves for the next one is unknown."""
        text, self.text = self.text, UNKNOWN_OUTPUT
        return text


def resolved(contents: Contents, folder: str, name: str) -> str:
    contents.spend(len(folder))
    path = posixpath.join(folder, name)
    if UNKNOWN in path and ".." in path.split("/"):
        path = posixpath.join(UNKNOWN_FOLDER, posixpath.basename(path).replace("..", UNKNOWN))
    return posixpath.normpath(re.sub("^/+", "/", path))


@dataclass(frozen=True, slots=True, repr=False)
class Call:
    contents: Contents
    arguments: list[str]
    environment: Mapping[str, str]
    stdin: Input
    folder: str
    place: str
    is_certain: bool

    def parsed(self, letters: str, *names: str) -> tuple[list[tuple[str, str]], list[str]]:
        """Its options and operands. Raises NotModelledError for any option but these."""
        if self.arguments[_MOST_ARGUMENTS:]:
            raise NotModelledError
        try:
            return getopt.gnu_getopt(self.arguments, letters, list(names))
        except getopt.GetoptError:
            raise NotModelledError from None

    def path(self, name: str) -> str:
        return resolved(self.contents, self.folder, name)

    def files_named(self, name: str, *, with_folders: bool = False) -> list[str]:
        """The paths of the files that it may mean. An unknown name is taken for a new file."""
        glob = name.glob if isinstance(name, Spread) else ""
        path, files = self.path(glob or name), self.contents.files
        if UNKNOWN in posixpath.basename(path):
            return []
        if UNKNOWN not in path and not glob and not with_folders:
            return [path] if path in files else []
        pattern = path.removeprefix(self.folder) if name.startswith(UNKNOWN) else path
        pattern = re.sub(r"[*?\[]", lambda match: match[0] if glob else f"[{match[0]}]", pattern)
        pattern = re.sub(f"^/?{UNKNOWN}|{UNKNOWN}", "*", pattern)
        if len(pattern) > 255 or pattern.count("*") > _MOST_WILDCARDS:
            pattern = re.split(r"[*?\[]", pattern[:255])[0] + "*"
        self.contents.spend(1000 + sum(map(len, files)))
        found = fnmatch.filter(files, pattern)
        if with_folders:
            return list(dict.fromkeys(found + fnmatch.filter(files, pattern.rstrip("/") + "/*")))
        return [each for each in found if UNKNOWN in path or each.count("/") == path.count("/")]

    def read(self, name: str) -> str:
        if name in ("-", "/dev/stdin"):
            return self.contents.take(self.stdin.take())
        file = self.contents.files.get(self.path(name))
        # Two names that are unknown need not be the same one.
        if not file or UNKNOWN in posixpath.basename(name):
            return UNKNOWN_OUTPUT
        lines = self.contents.take(file.text).split("\n")
        for gap in file.gaps:
            self.contents.spend(STEP)
            at = min(gap, len(lines) - 1)
            lines[at] = UNKNOWN_OUTPUT + lines[at]
        # A doubt that follows an unfinished line continues it.
        return "\n".join(lines) + (UNKNOWN_OUTPUT if file.gaps and file.text[-1:].strip() else "")

    def write(self, name: str, text: str, *, append: bool = False) -> None:
        path = self.path(name)
        if path.startswith("/dev/"):
            return
        doubt = Doubt(text, self.place, IN_A_BRANCH)
        for other in self.files_named(name):
            if other != path:
                self.contents.may_write(other, Doubt(text, self.place, NOT_FOLLOWED), append=append)
        if self.is_certain:
            place = f"the file from {self.place}"
            self.contents.write(path, text, place, append=append, is_literal=False)
        else:
            self.contents.may_write(path, doubt, append=append)

    def may_change(self, name: str, how: str = "") -> None:
        """With `how`, the text of the edit, this also counts for a file that the image has."""
        for path in self.files_named(name) or ([self.path(name)] if how else []):
            self.contents.may_write(path, Doubt(how, self.place, NOT_FOLLOWED), append=False)
