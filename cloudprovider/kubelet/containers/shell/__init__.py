"""Follows a shell script as far as it is literal, to find the files and commands that it makes.

`syntax` parses it, `interpreter` and `flow` follow it, and `words` expands its words.
`builtin_commands` change the shell's `state`, and `programs` write files. What is not modelled
exactly makes all that it can change unknown. The parser is loaded only for a script that may
matter.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.containers.shell.commands import names_bash
from cloudprovider.kubelet.containers.shell.interpreter import Shell
from cloudprovider.kubelet.containers.shell.statements import lines_of

_MAY_HIDE_MORE = re.compile(r"base64|curl|wget|gsutil|gcloud|python|mount|\.sh\b")


def run_script(contents: Contents, text: str, place: str, *, in_bash: bool = False) -> None:
    """`in_bash`: that runs it if it names no shell."""
    is_bash = names_bash(text) if text.startswith("#!") else in_bash
    run_lines(contents, text, lines_of(place), is_bash=is_bash)


def run_lines(
    contents: Contents, text: str, place_of: Callable[[int], str], *, is_bash: bool = False
) -> None:
    """`place_of` names a line, given its number."""
    if contents.files or contents.may_matter.search(text) or _MAY_HIDE_MORE.search(text):
        Shell(contents, place_of, is_bash=is_bash).run_text(text)


def run_command(
    contents: Contents, words: Sequence[str], environment: Mapping[str, str], place: str, unit: str
) -> None:
    contents.secrets.note_command(words)
    Shell(contents, lambda line: place, unit=unit).run_command(list(words), environment)
