"""Reads cloud-init's own formats: a #cloud-config, and the Jinja template that may wrap one."""

import re
import shlex

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers import shell, yaml_documents
from cloudprovider.kubelet.containers.contents import STEP, Contents, from_base64, whole_base64
from cloudprovider.kubelet.containers.yaml_documents import as_list, as_text, at, is_true
from cloudprovider.kubelet.entries import UNKNOWN

_SCRIPT_FOLDERS = [f"/var/lib/cloud/scripts/per-{when}" for when in ("once", "boot", "instance")]

_HEADER = re.compile(r"\s*## *template: *jinja[^\n]*", re.IGNORECASE)
_TAG = re.compile(
    r"\{%-? *raw *-?%\}(?P<raw>.*?)(?:\{%-? *endraw *-?%\}|\Z)"
    r"|\{%[-+]?\s*+(?P<statement>\w*+).*?(?:%\}|\Z)"
    r"|\{#.*?(?:#\}|\Z)"
    r"|(?P<value>\{\{).*?(?:\}\}|\Z)",
    re.DOTALL,
)
_LISTS = ("bootcmd", "write_files", "runcmd")
_MOST_INDENT = 16
_BLOCKS = ("if", "for", "macro", "call", "filter")


def unpack(contents: Contents, text: str, place: str) -> None:
    may_be_binary = "!!binary" in text
    for config in yaml_documents.read(contents, text, place)[:1]:
        lists = {key for key in _LISTS if config.get(key)}
        if lists & contents.lists and "merge_how" not in config:
            contents.warn(entries.unsure(place, "its lists may replace those of an earlier part"))
        contents.lists |= lists
        _run(contents, config.get("bootcmd"), f"{place} bootcmd")
        files = enumerate(as_list(config.get("write_files")), start=1)
        for number, file in sorted(files, key=lambda each: is_true(at(each[1], "defer"))):
            if path := as_text(at(file, "path")):
                where = f"entry {number} of {place} write_files"
                content = _content(file, may_be_binary)
                if content != at(file, "content"):
                    content = contents.source(content, where)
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
        return from_base64(content)
    return (may_be_binary and whole_base64(content)) or content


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


def is_template(text: str) -> bool:
    return _HEADER.match(text) is not None


def literal_parts(contents: Contents, text: str, place: str) -> str:
    """The text without its header and its blocks, and with its values unknown.

    Jinja itself would have to run it.
    """
    text = _HEADER.sub("", text, count=1)
    kept, position, depth, start = [], 0, 0, 0
    for tag in _TAG.finditer(text):
        contents.spend(STEP)
        statement = tag["statement"] or ""
        if not depth:
            start = tag.start()
            kept.append(text[position:start])
        position = tag.end()
        is_end = bool(depth) and statement.startswith("end") and statement[3:] in _BLOCKS
        depth += (statement in _BLOCKS) - is_end
        if depth:
            continue
        if is_end:
            contents.spend(start // 100)
            line = text.count("\n", 0, start) + 1
            contents.warn(entries.left_out(f"line {line} of {place}", "it depends on a template"))
        is_inline = is_end and not text.startswith("\n", position)
        if tag["raw"] is not None:
            kept.append(tag["raw"])
        elif tag["value"] or is_inline or (is_end and _ends_in_text(kept[-1])):
            kept.append(entries.UNKNOWN)
        else:
            kept.append(_blank(text[start:position], kept[-1]))
    if depth:
        contents.warn(entries.ignored(f"the end of {place}", "a Jinja block is not closed"))
    return "".join(kept) + ("" if depth else text[position:])


def _ends_in_text(before: str) -> bool:
    return "\n" not in before or bool(before.rpartition("\n")[2].strip())


def _blank(removed: str, before: str) -> str:
    """As many lines, so that later ones keep their numbers and a continued command goes on."""
    last = before.rstrip().rpartition("\n")[2]
    indent = min(len(last) - len(last.lstrip()), _MOST_INDENT)
    filler = " " * indent + "\\" if last.endswith("\\") else ""
    return "\n".join([filler] * (removed.count("\n") + 1))
