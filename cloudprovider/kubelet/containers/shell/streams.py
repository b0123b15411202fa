"""Where a command's input comes from and its output goes: pipes and redirections."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cloudprovider.kubelet.containers.shell.calls import UNKNOWN_OUTPUT, Call, Input
from cloudprovider.kubelet.containers.shell.flow import JumpError
from cloudprovider.kubelet.containers.shell.statements import Redirect
from cloudprovider.kubelet.containers.shell.words import Words
from cloudprovider.kubelet.entries import UNKNOWN

_TO_FILE = (">", ">>", ">|", "&>", "&>>")
_OWN_OUTPUT = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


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
