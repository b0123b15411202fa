"""Tells what a command is: which other it starts, as `sudo` does, and whether it is a test."""

import posixpath
import re

from cloudprovider.kubelet.containers.shell.programs import PROGRAMS
from cloudprovider.kubelet.containers.shell.statements import Item, Simple

SHELLS = ("sh", "bash", "dash", "ash", "su")

# Each with those of its options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g"),
    "env": ("-u",),
    "exec": (),
    "nohup": (),
    "time": (),
    "nice": ("-n",),
    "timeout": ("-k", "-s"),
}
_ASSIGNMENT = re.compile(r"\w+=")
_ACTIONS = re.compile(
    r"apt(?:-\w+)?|yum|dnf|zypper|snap|curl|wget|tar|cd|ln|export|set|sleep|modprobe|swapoff|sysctl"
    r"|mount|systemctl|kubeadm|(?:ba)?sh|.*\.sh"
)


def unwrapped(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """The inner command, and the variables that the wrappers set for it."""
    variables, position = {}, 0
    while position < len(words) and (name := posixpath.basename(words[position])) in _WRAPPERS:
        position += 1
        while position < len(words):
            word = words[position]
            if _ASSIGNMENT.match(word):
                key, _, variables[key] = word.partition("=")
            elif not word.startswith("-"):
                break
            position += 2 if word in _WRAPPERS[name] else 1
        position += name == "timeout"  # Its duration.
    return words[position:], variables


def script_of(arguments: list[str]) -> tuple[str | None, str, list[str]]:
    """From a shell's arguments: the script if it is inline, else its path; and its arguments."""
    options, position = "", 0
    while position < len(arguments) and arguments[position].startswith("-"):
        option = arguments[position]
        position += 2 if re.fullmatch(r"-[a-z]*o", option) else 1
        if option in ("-", "--"):
            break
        options += "" if option.startswith("--") else option
    rest = arguments[position:]
    if "c" in options:
        return "".join(rest[:1]), "-", rest[2:]
    if "s" in options or not rest:
        return None, "-", rest
    return None, rest[0], rest[1:]


def is_action(item: Item) -> bool:
    """After an action, `&&` only stops a boot that has failed. After anything else it may test."""
    if not isinstance(item, Simple):
        return False
    words, _ = unwrapped(item.words)
    name = posixpath.basename(words[0]) if words else "true"
    is_query = any(word.startswith(("is-", "status")) for word in words[1:3])
    return not is_query and (name in PROGRAMS or bool(_ACTIONS.fullmatch(name)))
