"""What the readers share: finding documents and flags, and warning of what is uncertain."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from cloudprovider.kubelet import entries, formats
from cloudprovider.kubelet.containers import yaml_documents
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents, File
from cloudprovider.kubelet.layers import Layer, merge

Pairs = list[tuple[str, str]]

# Text that may hold a setting: a word of one, an item of a list, or a line that is unknown.
_MAY_SET = re.compile(
    rf"label|taint|reserved|evict|max-?pods|kubelet-arg|^[ \t]*+(?:- |{entries.UNKNOWN})",
    re.IGNORECASE | re.MULTILINE,
)
_CONFIGURATION = re.compile(r"""(?<!\w)(?<!\w-)(?:config(?:-dir)?|patches)[= ]["']?([^\s"']++)""")
_CONTROL_PLANE_FILE = re.compile(
    r"""^ *type: *["']?(?:controlplane|init)\b|^controlPlane:|^kind: *InitConfiguration""",
    re.MULTILINE,
)
_SERVER_WORDS = frozenset(("server", "--etcd", "--controlplane", "--all-roles"))
_PASSES_A_FLAG = "kubelet-arg"
NOT_IN_THE_DATA = "it names a file of settings that is not in the data"


def configuration_paths(line: str) -> list[str]:
    """The files and folders of settings that these options name."""
    return _CONFIGURATION.findall(line)


def documents(contents: Contents, file: File) -> list[dict[str, Any]]:
    warn_of_doubts(contents, file)
    return yaml_documents.read(contents, file.text, file.place)


def files_of_kind(contents: Contents, kind: str) -> dict[str, File]:
    """By path, those that seem to have a Kubernetes document of this kind, or may have."""
    mark = re.compile(rf"""^[ \t]*+(?:\{{.*?)?["']?kind["']?: *["']?{kind}\b""", re.MULTILINE)
    return {
        path: file
        for path, file in contents.files.items()
        for text in (file.text, *(doubt.text for doubt in file.doubts))
        # A script or a template may hold the document's text, and is not itself YAML.
        if kind in text and not text.startswith("#!") and mark.search(text)
    }


def warn_of_doubts(contents: Contents, file: File) -> None:
    for doubt in file.doubts:
        if _MAY_SET.search(doubt.text):
            contents.warn(entries.left_out(doubt.place, doubt.why))


def options(
    contents: Contents, command: Command, arguments: Sequence[str], wanted: Collection[str]
) -> Pairs:
    """The wanted options by name, with their values. None counts if the command is in a branch."""
    contents.spend(len(arguments) * STEP // 4)
    pairs = [(name, value) for name, value in _options(arguments) if name in ("", *wanted)]
    if not command.is_certain:
        if pairs:
            contents.warn(entries.left_out(command.place, entries.IN_A_BRANCH))
        return []
    if any(not name for name, _ in pairs):
        contents.warn(entries.left_out(f"an argument in {command.place}", entries.NOT_LITERAL))
    return [(name, value) for name, value in pairs if name]


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """An unknown word that is no option's value may be any options, and has an empty name."""
    words = [word.strip(entries.PADDING) for word in arguments]
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if before.lstrip("-") == _PASSES_A_FLAG:
            continue
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            has_none = after.startswith("-") and name != _PASSES_A_FLAG
            value = value if equals else "" if has_none else after
            yield name or "-", value.strip(entries.PADDING)
        elif word.startswith(entries.UNKNOWN) and ("=" in before or not before.startswith("-")):
            yield "", ""


def entry_list(contents: Contents, parser: entries.Parser, text: str, source: str) -> Layer:
    """Entries with commas between them."""
    contents.spend(len(text) + 4 * STEP * (text.count(",") + 2))
    return entries.read(parser, text.split(","), source)


def kubelet_flags(contents: Contents, pairs: Pairs, place: str) -> Layer:
    """By name without dashes. One that is repeated adds to its earlier entries."""
    layers = []
    for name, value in pairs:
        if name in formats.FLAG_NAMES:
            contents.spend(len(value) + 4 * STEP * (value.count(",") + 2))
            layers.append(formats.read_flag(name, value, f"{name} in {place}"))
    return merge(*layers)


def extra_arguments(value: object) -> Pairs:
    """Flags as a mapping, or as a list of `name` and `value`."""
    at, as_list = yaml_documents.at, yaml_documents.as_list
    listed = [(at(each, "name"), at(each, "value")) for each in as_list(value)]
    pairs = value.items() if isinstance(value, dict) else listed
    return [
        (yaml_documents.as_text(name).lstrip("-"), text)
        for name, values in pairs
        for text in texts(values)
    ]


def texts(value: object) -> list[str]:
    """One text or a list of them. What is neither becomes a text that no parser accepts."""
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, str) else "?" for item in items if item is not None]


def is_control_plane(contents: Contents) -> bool:
    """A command in a branch counts too."""
    for command in contents.commands:
        words, variables = set(command.arguments), command.environment
        if command.program == "kubeadm" and words & {"init", "--control-plane"}:
            return True
        if command.program in ("k3s", "rke2", "sh") and words & _SERVER_WORDS:
            return True
        if command.program == "systemctl" and words & {"rke2-server", "rke2-server.service"}:
            return True
        modes = (variables.get(name, "") for name in ("INSTALL_K3S_EXEC", "INSTALL_RKE2_TYPE"))
        if any(mode.split()[:1] == ["server"] for mode in modes):
            return True
    return any(_CONTROL_PLANE_FILE.search(file.text) for file in contents.files.values())
