"""Keeps the literal parts of a cloud-init template. Jinja itself would have to run it."""

import re

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import STEP, Contents

_HEADER = re.compile(r"\s*## *template: *jinja[^\n]*", re.IGNORECASE)
_TAG = re.compile(
    r"\{%-? *raw *-?%\}(?P<raw>.*?)(?:\{%-? *endraw *-?%\}|\Z)"
    r"|\{%[-+]?\s*+(?P<statement>\w*+).*?(?:%\}|\Z)"
    r"|\{#.*?(?:#\}|\Z)"
    r"|(?P<value>\{\{).*?(?:\}\}|\Z)",
    re.DOTALL,
)
_MOST_INDENT = 16
_BLOCKS = ("if", "for", "macro", "call", "filter")


def is_template(text: str) -> bool:
    return _HEADER.match(text) is not None


def literal_parts(contents: Contents, text: str, place: str) -> str:
    """The text without its header and its blocks, and with its values unknown."""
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
