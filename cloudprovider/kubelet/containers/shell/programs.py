"""The programs with which scripts write files. Each returns what it prints.

A model raises NotModelledError, before it has changed anything, for a form that it does not follow
exactly. The program then counts as any other: see `unknown`.
"""

import posixpath
import re
from collections.abc import Callable, Mapping
from itertools import pairwise

from cloudprovider.kubelet.containers.contents import Contents, from_base64
from cloudprovider.kubelet.containers.shell.calls import UNKNOWN_OUTPUT, Call
from cloudprovider.kubelet.containers.shell.state import NotModelledError
from cloudprovider.kubelet.containers.shell.words import has_spread, unescaped
from cloudprovider.kubelet.entries import UNKNOWN

_FORMAT = re.compile(r"%(?:%|[-0-9.]*+[a-z]|)")
# A replacement of plain text, which is how scripts fill in a placeholder.
_PLAIN_SED = re.compile(r"s([/|#@,!])((?:(?!\1)[-\w{}<>%@=:./ ])++)\1((?:(?!\1)[^&\\])*+)\1(g?)")
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
# These change no file that they are given.
_READERS = re.compile(
    r"k3s|rke2|kube(?:adm|let|ctl)|systemctl|systemd-analyze|[ef]?grep|test|\[|ls|stat|file|head"
    r"|tail|wc|diff|cmp|cut|jq|cat|base64|echo|printf|logger|\w+sum|dirname|basename|realpath"
    r"|readlink|restorecon|chcon|chattr|chgrp|sync|type|which|command|yamllint"
)


def unknown(program: str, call: Call) -> str:
    """A program with no model may read its input, print anything and change any file it names."""
    call.stdin.take()
    if not _READERS.fullmatch(program):
        call.contents.touched.append((call.folder, call.place))
        for before, word in pairwise(["", *call.arguments]):
            option, equals, value = word.partition("=")
            if "config" not in (option if equals else before if before.startswith("-") else ""):
                call.may_change(value if equals else word)
    return UNKNOWN_OUTPUT


def formatted(contents: Contents, arguments: list[str]) -> str:
    """As `printf` does. Raises NotModelledError."""
    form, *values = arguments[arguments[:1] == ["--"] :] or [""]
    fields = [each for each in _FORMAT.findall(form) if each != "%%"]
    is_out_of_step = (UNKNOWN in form and values) or (has_spread(values) and fields[1:])
    if is_out_of_step or "%" in fields or (form.startswith("-") and arguments[0] != "--"):
        raise NotModelledError
    values.reverse()

    def field(match: re.Match[str]) -> str:
        if match[0] == "%%":
            return "%"
        value = values.pop() if values else ""
        number = value if re.fullmatch("0|[1-9][0-9]{0,17}", value) else UNKNOWN
        return {"%s": value, "%d": number, "%b": unescaped(value)}.get(match[0], UNKNOWN)

    printed: list[str] = []
    left = len(values) + 1
    while not printed or 0 < len(values) < left:  # The format is used until the values are.
        left = len(values)
        printed.append(_FORMAT.sub(field, unescaped(contents.take(form), "\"'")))
    return "".join(printed)


def _echo(call: Call) -> str:
    words, options = call.arguments[::-1], ""
    while words and re.fullmatch("-[neE]+", words[-1]):
        options += words.pop()
    text = " ".join(words[::-1])
    if "\\c" in text:
        raise NotModelledError
    # dash reads escapes without -e, and where bash does not they would make no valid file.
    has_escapes = options.rfind("e") > options.rfind("E") or "\\n" in text
    return (unescaped(text) if has_escapes else text) + "\n" * ("n" not in options)


def _read_all(call: Call, names: list[str]) -> str:
    return "".join(map(call.read, names or ["-"]))


def _cat(call: Call) -> str:
    return _read_all(call, call.parsed("u")[1])


def _tee(call: Call) -> str:
    options, names = call.parsed("ai", "append")
    text, append = call.read("-"), any(name in ("-a", "--append") for name, _ in options)
    for name in names:
        call.write(name, text, append=append)
    return text


def _base64(call: Call) -> str:
    options, names = call.parsed("diw:", "decode", "ignore-garbage")
    if not any(name in ("-d", "--decode") for name, _ in options):
        raise NotModelledError
    return call.contents.source(from_base64(_read_all(call, names)), f"what {call.place} decodes")


def _unzip(call: Call) -> str:
    """Decoding base64 has unzipped it already."""
    options, names = call.parsed("cdfq", "decompress", "stdout")
    if set(names) - {"-"} and not any(name in ("-c", "--stdout") for name, _ in options):
        raise NotModelledError
    return _read_all(call, names)


def _gzip(call: Call) -> str:
    if not any(re.match("-[a-z]*d|--dec", each) for each in call.arguments):
        raise NotModelledError
    return _unzip(call)


def _envsubst(call: Call) -> str:
    _, formats = call.parsed("")
    if formats[1:] or UNKNOWN in "".join(formats):
        raise NotModelledError
    listed = {plain or braced for plain, braced in _VARIABLE.findall("".join(formats))}

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if formats and name not in listed:
            return match[0]
        return call.contents.take(call.environment.get(name, UNKNOWN))

    return _VARIABLE.sub(value, call.read("-"))


def _mkdir(call: Call) -> str:
    call.contents.folders.update(map(call.path, call.arguments))
    return ""


def _below(call: Call, name: str) -> list[str]:
    call.contents.spend(len(call.contents.files))
    folder = call.path(name).rstrip("/") + "/"
    return [path for path in call.contents.files if path.startswith(folder)]


def _copy(call: Call, letters: str = "afpvrR") -> str:
    """Of files. Only the files that a folder may replace are followed."""
    _, names = call.parsed(letters, "force", "verbose")
    if len(names) < 2:
        raise NotModelledError
    *sources, target = names
    is_folder = target.endswith(("/", "/.")) or target == "." or len(sources) > 1
    is_folder = (
        is_folder or call.path(target) in call.contents.folders or bool(_below(call, target))
    )
    for source in sources:
        name = posixpath.join(target, posixpath.basename(source)) if is_folder else target
        for path in _below(call, name):
            call.may_change(path)
        if source == "/dev/stdin" or call.files_named(source) or call.files_named(name):
            call.write(name, call.read(source))
        else:
            call.may_change(name)
    return ""


def _install(call: Call) -> str:
    return _mkdir(call) if "-d" in call.arguments else _copy(call, "Dpvm:o:g:")


def _move(call: Call) -> str:
    _copy(call, "fv")
    _remove_all(call, call.parsed("fv", "force", "verbose")[1][:-1], with_folders=True)
    return ""


def _remove(call: Call) -> str:
    options, names = call.parsed("frRvuz", "force", "recursive", "verbose", "remove")
    with_folders = any(name in ("-r", "-R", "--recursive") for name, _ in options)
    _remove_all(call, names, with_folders=with_folders)
    return ""


def _remove_all(call: Call, names: list[str], *, with_folders: bool) -> None:
    for name in names:
        is_exact = call.is_certain and UNKNOWN not in call.path(name) and not has_spread([name])
        for path in call.files_named(name, with_folders=with_folders):
            # A file that has served, such as kubeadm's, is often removed for the token in it.
            if _was_used(call, path):
                continue
            if is_exact:
                call.contents.files.pop(path, None)
            else:
                call.may_change(path)


def _was_used(call: Call, path: str) -> bool:
    name = posixpath.basename(path)
    arguments = [each for command in call.contents.commands for each in command.arguments]
    call.contents.spend(len(call.contents.commands) + len(arguments))
    return any(each.endswith(name) for each in arguments)


def _sed(call: Call) -> str:
    in_place = [each for each in call.arguments if re.match("-[a-zA-Z]*i|--in-place", each)]
    rest = [each for each in call.arguments if each not in in_place]
    scripts = [word for flag, word in pairwise(rest) if flag == "-e"]
    operands = [each for each in rest if each == "-" or not each.startswith("-")]
    scripts = scripts or operands[:1]
    names = [each for each in operands if each not in scripts]
    plain = [_PLAIN_SED.fullmatch(script) for script in scripts]
    options = {each for each in call.arguments if each not in operands}
    is_exact = all(plain) and all(re.fullmatch(r"-e|-i.*|--in-place.*", each) for each in options)

    def edited(text: str) -> str:
        for match in filter(None, plain):
            pattern = re.compile(re.escape(match[2]).replace(r"\.", f"[^{UNKNOWN}]"))
            call.contents.spend(1000 + len(text) * (1 + len(match[2]) // 50))
            call.contents.spend(len(pattern.findall(text)) * len(match[3]))
            lines = text.split("\n")
            text = "\n".join(pattern.sub(match[3], line, count=not match[4]) for line in lines)
        return text

    if not in_place:
        text = _read_all(call, names)
        return edited(text) if is_exact else UNKNOWN_OUTPUT
    for name in names:
        if is_exact and call.is_certain and (file := call.contents.files.get(call.path(name))):
            file.text, file.step = edited(file.text), len(call.contents.commands)
            call.contents.secrets.note_text(file.text)
        else:
            call.may_change(name, " ".join(call.arguments))
    return ""


def _yq(call: Call) -> str:
    call.stdin.take()
    operands = [each for each in call.arguments if not each.startswith("-")]
    if operands and any(re.match("-[a-zA-Z]*i|--in-?place", each) for each in call.arguments):
        call.may_change(operands[-1], " ".join(call.arguments))
        for name in operands[:-1]:
            call.may_change(name)
    return UNKNOWN_OUTPUT


def _curl(call: Call) -> str:
    switches = ("silent", "show-error", "fail", "location", "retry-connrefused", "retry-all-errors")
    waits = ("retry=", "retry-delay=", "retry-max-time=", "max-time=", "connect-timeout=")
    options, urls = call.parsed("sSfLH:m:o:", "header=", "output=", *switches, *waits)
    return _fetched(call, urls, [value for name, value in options if name in ("-o", "--output")])


def _wget(call: Call) -> str:
    options, urls = call.parsed("qO:", "quiet", "header=")
    if not (targets := [value for name, value in options if name == "-O"]):
        raise NotModelledError
    return _fetched(call, urls, targets)


def _fetched(call: Call, urls: list[str], targets: list[str]) -> str:
    url = " ".join(urls).removeprefix("http://").removesuffix("?alt=text")
    # Servers of metadata refuse a request without their header.
    has_header = any(re.match("-[a-zA-Z]*H|--header", each) for each in call.arguments)
    if url not in call.contents.served or targets[1:] or not has_header:
        raise NotModelledError
    text = call.contents.fetch(url, call.place)
    if targets in ([], ["-"]):
        return text
    call.write(targets[0], text)
    return ""


FETCHERS: Mapping[str, Callable[[Call], str]] = {"curl": _curl, "wget": _wget}
"""Modelled only for what `Contents.served` has."""
PROGRAMS: Mapping[str, Callable[[Call], str]] = {
    "base64": _base64,
    "cat": _cat,
    "cp": _copy,
    "echo": _echo,
    "envsubst": _envsubst,
    "gunzip": _unzip,
    "gzip": _gzip,
    "install": _install,
    "mkdir": _mkdir,
    "mv": _move,
    "printf": lambda call: formatted(call.contents, call.arguments),
    "rm": _remove,
    "sed": _sed,
    "shred": _remove,
    "tee": _tee,
    "yq": _yq,
    "zcat": _cat,
    **dict.fromkeys((":", "true", "chmod", "chown", "touch"), lambda call: ""),
}
