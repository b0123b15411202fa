"""Reads a #cloud-config: the files that it writes, and its commands."""

import shlex

from cloudprovider.kubelet.containers import encodings, shell, yaml_documents
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.containers.yaml_documents import as_list, as_text, at, is_true
from cloudprovider.kubelet.entries import UNKNOWN

_SCRIPT_FOLDERS = [f"/var/lib/cloud/scripts/per-{when}" for when in ("once", "boot", "instance")]


def unpack(contents: Contents, text: str, place: str) -> None:
    may_be_binary = "!!binary" in text
    for config in yaml_documents.read(contents, text, place)[:1]:
        _run(contents, config.get("bootcmd"), f"{place} bootcmd")
        files = enumerate(as_list(config.get("write_files")), start=1)
        for number, file in sorted(files, key=lambda each: is_true(at(each[1], "defer"))):
            if path := as_text(at(file, "path")):
                where = f"entry {number} of {place} write_files"
                content = _content(file, may_be_binary)
                contents.write(path, content, where, append=is_true(at(file, "append")))
        for path in [path for folder in _SCRIPT_FOLDERS for path in contents.paths_in(folder)]:
            if script := contents.files.get(path):
                shell.run_script(contents, script.text, script.place)
        _run(contents, config.get("runcmd"), f"{place} runcmd")


def _content(file: object, may_be_binary: bool) -> str:
    if at(file, "source", "uri"):
        return UNKNOWN
    content = as_text(at(file, "content"))
    # YAML writes bytes in base64, so plain `gzip` is in base64 like all the other encodings.
    if as_text(at(file, "encoding")).strip().lower() not in ("", "text/plain"):
        return encodings.from_base64(content)
    return (may_be_binary and encodings.whole_base64(content)) or content


def _run(contents: Contents, commands: object, place: str) -> None:
    """cloud-init joins the entries into one script, so they share its variables."""
    lines = [
        shlex.join(map(as_text, each)) if isinstance(each, list) else as_text(each)
        for each in as_list(commands)
    ]
    numbers = [n for n, entry in enumerate(lines, start=1) for _ in range(entry.count("\n") + 1)]

    def place_of(line: int) -> str:
        return f"entry {numbers[min(line, len(numbers)) - 1]} of {place}"

    if lines:
        shell.run_lines(contents, "\n".join(lines), place_of)
