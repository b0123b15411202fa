"""Tells what a command is: which other it starts, as `sudo` does, and whether it is a test."""

import posixpath
import re
from dataclasses import dataclass, field

from cloudprovider.kubelet.containers.shell.programs import PROGRAMS
from cloudprovider.kubelet.containers.shell.state import ANY_FIELDS
from cloudprovider.kubelet.containers.shell.statements import Item, Simple, Test
from cloudprovider.kubelet.containers.shell.words import has_spread
from cloudprovider.kubelet.entries import UNKNOWN

SHELLS = ("sh", "bash", "dash", "ash", "su")

# Each with the options that change nothing here: those without a value, and those with one.
_WRAPPERS = {
    "sudo": ("-[EHn]+|--preserve-env", "-[ug]"),
    "env": ("", ""),
    "exec": ("", "-a"),
    "command": ("-p", ""),
    "nohup": ("", ""),
    "time": ("-p", ""),
    "nice": ("-n?-?[0-9]+", "-n"),
    "timeout": ("-[ks].+|-v|--(?:foreground|preserve-status|signal=.*|kill-after=.*)", "-[ks]"),
}
_ASSIGNMENT = re.compile(r"\w+=")
_HARMLESS_SHELL_OPTION = re.compile(r"[-+][ceuxvflsE]*o?|--(?:login|noprofile|norc|verbose)?")
_HARMLESS_SHELL_SETTINGS = ("pipefail", "errexit", "nounset", "xtrace")
_ACTIONS = re.compile(
    r"apt(?:-\w+)?|yum|dnf|zypper|snap|curl|wget|tar|cd|ln|export|set|sleep|modprobe|swapoff|sysctl"
    r"|mount|systemctl|kubeadm|(?:ba)?sh|.*\.sh"
)
_PROBES = re.compile("curl|wget|modprobe|mount|systemctl")
_GUARD = re.compile(
    r"""test (?:! )?-[defsx] ["']?(?!/dev|/sys|/proc)|command -v|which|type|systemctl .*is-|pgrep"""
)


@dataclass(slots=True, repr=False)
class Wrapped:
    words: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    """Those that the wrappers set."""
    keeps_environment: bool = True
    is_exact: bool = True
    """False after an option that is not modelled: the command may run otherwise, or not at all."""


@dataclass(frozen=True, slots=True, repr=False)
class Script:
    inline: str | None
    path: str
    arguments: list[str]
    is_exact: bool


def unwrapped(words: list[str]) -> Wrapped:
    found, position = Wrapped(words), 0
    while position < len(words) and (name := posixpath.basename(words[position])) in _WRAPPERS:
        start = position = position + 1
        plain, with_value = _WRAPPERS[name]
        if name == "command" and words[start : start + 1] in (["-v"], ["-V"]):
            position -= 1
            break
        own = {}
        while position < len(words):
            word = words[position]
            if _ASSIGNMENT.match(word):
                key, _, own[key] = word.partition("=")
            elif not word.startswith("-"):
                break
            elif re.fullmatch(with_value, word) or (name, word) == ("env", "-u"):
                found.keeps_environment &= name != "env"
                position += 1
            elif not re.fullmatch(f"{plain}|--", word):
                found.keeps_environment = False
                found.is_exact &= word in ("-i", "-")  # A fresh environment, for env and sudo.
            position += 1
        options = words[start:position]
        if name == "sudo" and not any(re.fullmatch(r"-\w*E\w*|--preserve-env", o) for o in options):
            found.keeps_environment = False
            found.variables = dict.fromkeys(found.variables, UNKNOWN)
        found.variables |= own
        position += name == "timeout"  # Its duration.
    found.words = words[position:]
    return found


def script_of(arguments: list[str]) -> Script:
    """From a shell's arguments."""
    options, position, is_exact = "", 0, True
    while position < len(arguments) and arguments[position].startswith(("-", "+")):
        option = arguments[position]
        position += 2 if re.fullmatch(r"[-+][a-zA-Z]*[oO]", option) else 1
        if option in ("-", "--"):
            break
        is_exact &= bool(_HARMLESS_SHELL_OPTION.fullmatch(option))
        if option.endswith("o"):
            is_exact &= "".join(arguments[position - 1 : position]) in _HARMLESS_SHELL_SETTINGS
        options += "" if option.startswith("--") else option
    rest = arguments[position:]
    if "c" in options:
        given = list(ANY_FIELDS) if has_spread(rest[:2]) else rest[2:]
        return Script("".join(rest[:1]), "-", given, is_exact)
    if "s" in options or not rest:
        return Script(None, "-", rest, is_exact)
    return Script(None, rest[0], rest[1:], is_exact)


def names_bash(script: str) -> bool:
    return bool(re.match(r"#!.{0,100}\bbash\b", script))


def is_action(item: Item) -> bool:
    """After an action, `&&` only stops a boot that has failed. After anything else it may test."""
    if not isinstance(item, Simple):
        return False
    words = unwrapped(item.words).words
    if not words and item.substitutions:  # An assignment has the status of its command.
        return all(is_action(c[-1][1]) for script in item.substitutions.values() for c in script)
    name = posixpath.basename(words[0]) if words else "true"
    queries = ("is-", "status", *["nvidia"] * (name == "modprobe"))
    is_query = any(word.startswith(queries) for word in words[1:3])
    return not is_query and (name in PROGRAMS or bool(_ACTIONS.fullmatch(name)))


def may_probe(item: Item) -> bool:
    words = unwrapped(item.words).words if isinstance(item, Simple) else []
    return bool(_PROBES.fullmatch("".join(words[:1])))


def only_assigns(items: list[Item]) -> bool:
    return all(isinstance(each, Simple) and not each.words for each in items)


def is_guard(item: Item, words: list[str], before: bool) -> bool:
    """Whether the last condition, with this item, asks if an earlier boot has done the work."""
    if isinstance(item, Test):
        words = ["test", *item.words]
    if not words or words[0] in ("exit", "echo", "log", "logger", "printf"):
        return before
    return bool(_GUARD.match(" ".join(words)))


def may_be_builtin(words: list[str]) -> bool:
    """Or a function. It is so for a name that is unknown, and after an option of `command`."""
    if words[0] in ("time", "command", "builtin"):
        return words[1:2] not in (["-v"], ["-V"])
    return "/" not in words[0] and (UNKNOWN in words[0] or has_spread(words[:1]))
