"""Finds the command inside one that only starts another, such as `sudo` or `sh -c`."""

import posixpath
import re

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
