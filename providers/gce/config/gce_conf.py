"""Reads the built-in provider's `--cloud-config` file, gce.conf.

It is in Go's gcfg syntax, which configparser cannot read: keys repeat, values may be quoted in
part, and indentation means nothing. The file is shared with other components, so keys that are
not ours are passed over.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cloudprovider.config.documents import MAX_MISTAKES, first_mistakes, read_text
from cloudprovider.problems import Problem
from providers.gce.model import names

# Each repeat is possessive, so that a line which does not match is still read only once.
_SECTION = re.compile(r'\[\s*+([\w-]++)\s*+("[^"]*+"\s*+)?\]\s*+(?:[;#].*)?')
_VALUE = r'(?:"(?:\\.|[^"\\]++)*+"|\\.|[^";#\\]++)*+'
_SETTING = re.compile(rf"([\w-]++)\s*+(?:=({_VALUE}))?(?:[;#].*)?")
_QUOTE_OR_ESCAPE = re.compile(r'"|\\(.)')


@dataclass(frozen=True, slots=True)
class GceConf:
    project: str | None = None
    zone: str | None = None
    token_url: str | None = field(default=None, repr=False)
    token_body: str = field(default="", repr=False)


def _check_url(text: str) -> str:
    if text != "nil" and not re.match(r"https?://[^/\s]", text):
        raise ValueError("must be a URL, or nil for the default credentials")
    return text


_CHECKS: dict[str, Callable[[str], str]] = {
    "project-id": names.check_project,
    "local-zone": names.check_location,
    "token-url": _check_url,
    "token-body": str,
}


def read_gce_conf(path: Path) -> GceConf:
    """Raises InputError with every mistake. None quotes the file."""
    values: dict[str, str] = {}
    problems: list[Problem] = []

    def note(number: int, text: str, cure: str = "") -> None:
        problems.append(Problem("", f"{path}:{number}: {text}", cure, code="bad_setting"))

    section = None
    for number, raw in enumerate(read_text(path).split("\n"), 1):
        if len(problems) > MAX_MISTAKES:
            break
        line = raw.strip()
        if not line or line[0] in ";#":
            continue
        if header := _SECTION.fullmatch(line):
            section = header[1].lower() + (header[2] or "")
        elif not (setting := _SETTING.fullmatch(line)):
            note(number, "must be [section] or key = value, with whole quotes")
        elif section is None:
            note(number, "comes before any section", "put [global] above it")
        elif section == "global" and (key := setting[1].lower()) in _CHECKS:
            try:
                value = _QUOTE_OR_ESCAPE.sub(_unescape, (setting[2] or "").strip())
                values[key] = value and _CHECKS[key](value)
            except ValueError as error:
                note(number, f"{key}: {error}")
    if problems:
        raise first_mistakes(problems, path)
    url = values.get("token-url")
    return GceConf(
        project=values.get("project-id") or None,
        zone=values.get("local-zone") or None,
        token_url=None if url in ("", "nil") else url,
        token_body=values.get("token-body", ""),
    )


def _unescape(match: re.Match[str]) -> str:
    escaped = match[1] or ""
    return {"n": "\n", "t": "\t"}.get(escaped, escaped)
