"""One run of a program: its arguments, its pipes and redirections, and its way to the files."""

import fnmatch
import getopt
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from cloudprovider.kubelet.containers.contents import STEP, Contents, Doubt
from cloudprovider.kubelet.containers.shell.flow import JumpError
from cloudprovider.kubelet.containers.shell.state import UNKNOWN_FOLDER, NotModelledError, Spread
from cloudprovider.kubelet.containers.shell.statements import Redirect
from cloudprovider.kubelet.containers.shell.words import Words
from cloudprovider.kubelet.entries import IN_A_BRANCH, UNKNOWN

UNKNOWN_OUTPUT = f"{UNKNOWN}\n"
NOT_FOLLOWED = "it edits a file in a way that is not followed"

_MOST_ARGUMENTS = 200  # getopt takes quadratic time.
_MOST_WILDCARDS = 4

_TO_FILE = (">", ">>", ">|", "&>", "&>>")
_OWN_OUTPUT = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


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
        self.contents.touched.append((self.path(name), self.place))
        for path in self.files_named(name) or ([self.path(name)] if how else []):
            self.contents.may_write(path, Doubt(how, self.place, NOT_FOLLOWED), append=False)


@dataclass(slots=True, repr=False)
class Output:
    doubts: int
    """The flow's, at its start. What is printed with more of them may be missing."""
    parts: list[str] = field(default_factory=list)

    def add(self, text: str, doubts: int) -> None:
        if text and doubts > self.doubts:
            text = UNKNOWN_OUTPUT if text.endswith("\n") else UNKNOWN
        self.parts.append(text)

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True, slots=True, repr=False)
class Streams:
    stdin: Input
    stdout: Output


@contextmanager
def redirected(
    redirects: list[Redirect], streams: Streams, words: Words, files: Call, doubts: int
) -> Iterator[Streams]:
    """The streams of one item. What it prints reaches its file when it ends."""
    stdin, stdout, source, target = streams.stdin, streams.stdout, None, None
    for each in redirects:
        operator = each.operator
        if operator == "<<":
            text = each.target if each.is_quoted else words.here_document(each.target)
        else:
            text = words.text(each.target)
        if operator in ("<<", "<<<", "<", "<&", "<&-"):
            if each.descriptor in ("", "0"):
                known = {"<<": text, "<<<": text + "\n"}
                stdin = Input(known.get(operator, UNKNOWN_OUTPUT))
                source = text if operator == "<" else None
        elif each.descriptor not in ("", "1") or operator not in (*_TO_FILE, ">&", ">&-"):
            if not operator.startswith(">&"):
                files.write(text, UNKNOWN_OUTPUT, append=operator.endswith(">>"))
        elif text not in _OWN_OUTPUT and (operator, text) != (">&", "1"):
            is_file = operator in _TO_FILE or not (text.isdecimal() or text in ("", "-"))
            stdout, target = Output(doubts), text if is_file else None
            if is_file and not operator.endswith(">>"):  # It is emptied before anything is read.
                files.write(text, "")
    try:
        yield Streams(stdin if source is None else Input(files.read(source)), stdout)
    except JumpError:
        _finish(files, target, stdout)
        raise
    _finish(files, target, stdout)


def _finish(files: Call, target: str | None, output: Output) -> None:
    if target is not None:
        files.write(target, output.text, append=True)
