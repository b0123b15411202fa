"""Turns the systemd units among the files into the commands that they run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from cloudprovider.kubelet.containers import shell
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents, File
from cloudprovider.kubelet.entries import UNKNOWN

FOLDER = "/etc/systemd/system"

_UNIT_PATH = re.compile(r"/systemd/system/([^/]+\.service)(?:\.d/([^/]+\.conf))?$")
_COMMENT = re.compile(r"^[ \t]*+[#;].*\n?", re.MULTILINE)
_SETTING = re.compile(r"^[ \t]*+(\w++)[ \t]*=[ \t]*(.*)", re.MULTILINE)
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*+"?|'[^']*+'?|[^\s"'])++""")
_QUOTED = re.compile(r""""((?:\\.|[^"\\])*+)"?|'([^']*+)'?""")
_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}")
_STEPS = ("ExecStartPre", "ExecStart", "ExecStartPost")


def start_units(contents: Contents) -> None:
    """A unit may run a script that writes another, so this goes on until there is no new one."""
    started: set[str] = set()
    while new := {name: files for name, files in units(contents).items() if name not in started}:
        started.update(new)
        for name, files in new.items():
            _start(contents, name, files)


def units(contents: Contents) -> dict[str, list[File]]:
    """The files of each service: its own, then its drop-ins."""
    found: dict[str, dict[str, File]] = defaultdict(dict)
    for path, file in contents.files.items():
        contents.spend(len(path))
        if match := _UNIT_PATH.search(path):
            found[match[1]][match[2] or ""] = file
    return {name: [files[key] for key in sorted(files)] for name, files in found.items()}


def variables(contents: Contents, file: File) -> dict[str, str]:
    """Those in an environment file."""
    return {name: _unquoted(value.strip()) for name, value in _settings(contents, file)}


def _start(contents: Contents, name: str, files: list[File]) -> None:
    environment: dict[str, str] = {}
    from_files: dict[str, str] = {}
    steps: dict[str, list[tuple[str, str]]] = {key: [] for key in _STEPS}
    for file in files:
        for key, value in _settings(contents, file):
            if key == "Environment":
                environment.update(word.partition("=")[::2] for word in _words(value))
            elif key == "EnvironmentFile":
                source = contents.files.get(value.strip().removeprefix("-"))
                from_files |= variables(contents, source) if source else {}
            elif key in steps and value.strip():
                steps[key].append((value.lstrip("-@+!:"), file.place))
            elif key in steps:
                steps[key].clear()
    environment |= from_files
    if not steps["ExecStart"]:  # The image has the unit, and these are only drop-ins.
        contents.commands.append(Command("", (), environment, files[-1].place, unit=name))
    for line, place in (step for key in _STEPS for step in steps[key]):
        words = [part for word in _words(line) for part in _expanded(contents, word, environment)]
        shell.run_command(contents, words, environment, place, unit=name)


def _settings(contents: Contents, file: File) -> Iterator[tuple[str, str]]:
    text = _COMMENT.sub("", contents.take(file.text)).replace("\\\n", " ")
    for match in _SETTING.finditer(text):
        contents.spend(STEP + len(match[2]) * 4)
        yield match[1], match[2]


def _words(line: str) -> list[str]:
    return [_unquoted(word) for word in _WORD.findall(line)]


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda match: (match[1] or match[2] or "").replace('\\"', '"'), word)


def _expanded(contents: Contents, word: str, environment: Mapping[str, str]) -> list[str]:
    def value(match: re.Match[str]) -> str:
        return contents.take(environment.get(match[1], UNKNOWN) if match[1] else "$")

    if re.fullmatch(r"\$\w+", word):  # Units name variables that are usually not set.
        text = environment.get(word[1:], "")
        contents.spend(len(text) * 4)
        return _words(text)
    return [_VARIABLE.sub(value, word)]
