"""The programs with which scripts write files. Each returns what it prints."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from cloudprovider.kubelet.containers import encodings
from cloudprovider.kubelet.containers.contents import Contents, Doubt
from cloudprovider.kubelet.containers.shell.words import unescaped
from cloudprovider.kubelet.entries import IN_A_BRANCH, UNKNOWN

UNKNOWN_OUTPUT = f"{UNKNOWN}\n"

_FORMAT = re.compile(r"%(?:%|[-0-9.]*+[a-z])")
# A replacement of plain text, which is how scripts fill in a placeholder.
_PLAIN_SED = re.compile(r"s([/|#@,!])((?:(?!\1)[-\w{}<>%@=:./ ])++)\1((?:(?!\1)[^&\\])*+)\1(g?)")


@dataclass(frozen=True, slots=True, repr=False)
class Call:
    contents: Contents
    arguments: list[str]
    environment: Mapping[str, str]
    stdin: str | None
    folder: str
    place: str
    is_certain: bool

    @property
    def operands(self) -> list[str]:
        return [each for each in self.arguments if each == "-" or not each.startswith("-")]

    def has_option(self, letter: str, name: str) -> bool:
        return any(re.match(rf"-[a-zA-Z]*{letter}|--{name}", each) for each in self.arguments)

    def path(self, name: str) -> str:
        self.contents.spend(len(self.folder))
        return posixpath.normpath(posixpath.join(self.folder, name))

    def read(self, name: str) -> str:
        if name in ("-", "/dev/stdin"):
            return UNKNOWN_OUTPUT if self.stdin is None else self.contents.take(self.stdin)
        if not (file := self.contents.files.get(self.path(name))):
            return UNKNOWN_OUTPUT
        return self.contents.take(file.text) + (UNKNOWN_OUTPUT if file.doubts else "")

    def write(self, name: str, text: str, *, append: bool = False) -> None:
        path = self.path(name)
        if path.startswith("/dev/"):
            return
        if self.is_certain:
            self.contents.write(path, text, f"the file from {self.place}", append=append)
        else:
            self.contents.may_write(path, Doubt(text, self.place, IN_A_BRANCH), append=append)


def _echo(call: Call) -> str:
    words, options = list(call.arguments), ""
    while words and re.fullmatch("-[neE]+", words[0]):
        options += words.pop(0)
    text = " ".join(words)
    # dash reads escapes without -e, and where bash does not they would make no valid file.
    return (unescaped(text) if "e" in options or "\\n" in text else text) + "\n" * (
        "n" not in options
    )


def _printf(call: Call) -> str:
    form, *values = call.arguments[call.arguments[:1] == ["--"] :] or [""]
    values.reverse()

    def field(match: re.Match[str]) -> str:
        if match[0] == "%%":
            return "%"
        value = values.pop() if values else ""
        return {"%s": value, "%d": value, "%b": unescaped(value)}.get(match[0], UNKNOWN)

    printed: list[str] = []
    left = len(values) + 1
    while not printed or 0 < len(values) < left:  # The format is used until the values are.
        left = len(values)
        printed.append(_FORMAT.sub(field, unescaped(call.contents.take(form))))
    return "".join(printed)


def _cat(call: Call) -> str:
    return "".join(map(call.read, call.operands or ["-"]))


def _tee(call: Call) -> str:
    text, append = call.read("-"), call.has_option("a", "append")
    for name in call.operands:
        call.write(name, text, append=append)
    return text


def _base64(call: Call) -> str:
    return encodings.from_base64(_cat(call)) if call.has_option("d", "decode") else UNKNOWN_OUTPUT


def _envsubst(call: Call) -> str:
    def value(match: re.Match[str]) -> str:
        return call.contents.take(call.environment.get(match[1] or match[2], UNKNOWN))

    return re.sub(r"\$(\w+)|\$\{(\w+)\}", value, call.read("-"))


def _copy(call: Call) -> str:
    """Of one file. Any operands before it are values of options, as in `install -m 600`."""
    if len(call.operands) >= 2 and not call.has_option("d", "directory"):
        source, target = call.operands[-2:]
        target += posixpath.basename(source) if target.endswith("/") else ""
        if source == "/dev/stdin" or call.path(source) in call.contents.files:
            call.write(target, call.read(source))
    return ""


def _move(call: Call) -> str:
    _copy(call)
    return _remove(call, call.operands[:-1])


def _remove(call: Call, names: list[str] | None = None) -> str:
    for name in call.operands if names is None else names:
        # A file that has served, such as kubeadm's, is often removed for the token in it.
        if call.is_certain and not _was_used(call, call.path(name)):
            call.contents.files.pop(call.path(name), None)
    return ""


def _was_used(call: Call, path: str) -> bool:
    if path not in call.contents.files:
        return False
    name = posixpath.basename(path)
    arguments = [each for command in call.contents.commands for each in command.arguments]
    call.contents.spend(len(call.contents.commands) + len(arguments))
    return any(each.endswith(name) for each in arguments)


def _sed(call: Call) -> str:
    operands, arguments = call.operands, call.arguments
    scripts = [word for flag, word in pairwise(arguments) if flag == "-e"]
    scripts = scripts or operands[:1]
    names = operands[len(scripts) :]
    plain = [_PLAIN_SED.fullmatch(script) for script in scripts]

    def edited(text: str) -> str:
        for match in filter(None, plain):
            call.contents.spend(len(text) + text.count(match[2]) * len(match[3]))
            count = -1 if match[4] else 1
            text = "\n".join(line.replace(match[2], match[3], count) for line in text.split("\n"))
        return text

    if not call.has_option("i", "in-place"):
        return edited("".join(map(call.read, names or ["-"]))) if all(plain) else UNKNOWN_OUTPUT
    for name in names:
        if all(plain) and call.is_certain and (file := call.contents.files.get(call.path(name))):
            file.text = edited(file.text)
        else:
            _edit(call, name)
    return ""


def _yq(call: Call) -> str:
    if call.operands and call.has_option("i", "inplace"):
        _edit(call, call.operands[-1])
    return UNKNOWN_OUTPUT


def _edit(call: Call, name: str) -> None:
    doubt = Doubt(
        " ".join(call.arguments), call.place, "it edits a file in a way that is not followed"
    )
    call.contents.may_write(call.path(name), doubt, append=False)


PROGRAMS: Mapping[str, Callable[[Call], str]] = {
    "base64": _base64,
    "cat": _cat,
    "cp": _copy,
    "echo": _echo,
    "envsubst": _envsubst,
    "install": _copy,
    "mv": _move,
    "printf": _printf,
    "rm": _remove,
    "sed": _sed,
    "tee": _tee,
    "yq": _yq,
    **dict.fromkeys(("gunzip", "gzip", "zcat"), _cat),  # Decoding base64 has unzipped it.
    **dict.fromkeys((":", "true", "mkdir", "chmod", "chown", "touch"), lambda call: ""),
}
