"""The commands that change the shell itself, apart from those that jump or run other commands.

Each model takes only the forms that it follows exactly. For any other form, and for a builtin with
no model, all that the builtin can reach is forgotten.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from cloudprovider.kubelet.containers.shell.calls import resolved
from cloudprovider.kubelet.containers.shell.programs import formatted
from cloudprovider.kubelet.containers.shell.state import (
    NAME,
    NotModelledError,
    Reach,
    State,
    Value,
    Variable,
)
from cloudprovider.kubelet.containers.shell.words import Words, has_spread
from cloudprovider.kubelet.entries import UNKNOWN

DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")

Declared = tuple[str, Value, bool]
"""A name, its value if it is given one, and whether that is appended."""

# These reach the variables that their arguments name.
_NAMING = ("read", "mapfile", "readarray", "getopts", "let", "wait", "printf", "unset")
_REACH = {
    **dict.fromkeys((*_NAMING, "unalias"), Reach.NOTHING),
    **dict.fromkeys(("cd", "pushd", "popd"), Reach.FOLDER),
    "shift": Reach.ARGUMENTS,
    **dict.fromkeys(("set", "shopt", "alias", "enable", "trap", "coproc", "fc"), Reach.RULES),
}
# The options that change nothing in a script that does not fail. Any glob is unknown anyway.
_HARMLESS_LETTERS = "euxvfhmEH"
_HARMLESS_OPTION = re.compile(
    r"errexit|errtrace|nounset|xtrace|verbose|pipefail|noglob|hashall|monitor|history|histexpand"
    r"|(?:null|dot|fail|nocase)glob|globstar|nocasematch|inherit_errexit|expand_aliases|extglob"
)
_DECLARED = re.compile(rf"({NAME.pattern})(?:(\+?)=(.*))?", re.DOTALL)


def is_builtin(name: str, arguments: list[str]) -> bool:
    if name == "printf":
        return "".join(arguments[:1]).startswith("-v")
    return name in _REACH or name in DECLARATIONS


def run(state: State, name: str, arguments: list[str], given: Sequence[Declared] = ()) -> bool:
    """False if it is not modelled, so that it may also have read or printed."""
    with suppress(NotModelledError):
        if name in DECLARATIONS:
            _declare(state, name, arguments, given)
            return True
        if name in _MODELS:
            _MODELS[name](state, arguments)
            return True
    if name in DECLARATIONS:
        _forget_declared(state, name, [*arguments, *(each[0] for each in given)])
    elif name == "let":
        state.forget_assigned(" ".join(arguments))
        state.forget_named(each for each in arguments if UNKNOWN in each)
    elif name in _NAMING:
        state.forget_named(arguments[:2] if name == "printf" else arguments)
    state.forget(_REACH.get(name, Reach.NOTHING))
    return False


def _shift(state: State, arguments: list[str]) -> None:
    if not re.fullmatch("[0-9]{1,4}", written := " ".join(arguments or ["1"])):
        raise NotModelledError
    state.contents.spend(len(state.arguments))
    if has_spread(state.arguments[: int(written)]):
        raise NotModelledError
    if int(written) <= len(state.arguments):  # Otherwise it fails, and shifts none.
        state.arguments = state.arguments[int(written) :]


def _set(state: State, arguments: list[str]) -> None:
    words = arguments[::-1]
    while words and re.fullmatch(r"[-+][a-zA-Z]+", words[-1]):
        word = words.pop()
        for letter in word[1:]:
            option = words.pop() if letter == "o" and words else ""
            if letter == "a" or option == "allexport":
                state.exports_all = word.startswith("-")
            elif letter not in _HARMLESS_LETTERS and not _HARMLESS_OPTION.fullmatch(option):
                raise NotModelledError
    if words[-1:] == ["--"]:
        state.arguments = tuple(words[-2::-1])
    elif words and words[-1].startswith(("-", "+", UNKNOWN)):
        raise NotModelledError
    elif words:
        state.arguments = tuple(words[::-1])


def _shopt(state: State, arguments: list[str]) -> None:
    if not all(
        each in ("-s", "-u", "-q") or _HARMLESS_OPTION.fullmatch(each) for each in arguments
    ):
        raise NotModelledError


def _alias(state: State, arguments: list[str]) -> None:
    names = [each.partition("=")[0] for each in arguments]
    if any(UNKNOWN in name for name in names):
        raise NotModelledError
    state.functions.update(dict.fromkeys(names, (None,)))


def _trap(state: State, arguments: list[str]) -> None:
    """A boot that goes well gets no signal and no error, and at its exit all is done."""
    if any(UNKNOWN in each or each.upper() in ("DEBUG", "RETURN") for each in arguments[1:]):
        raise NotModelledError


def _cd(state: State, arguments: list[str]) -> None:
    if len(arguments) != 1 or arguments[0].startswith("-") or has_spread(arguments):
        raise NotModelledError
    state.folder = resolved(state.contents, state.folder, arguments[0])


def _unset(state: State, arguments: list[str]) -> None:
    option = arguments[0] if arguments[:1] in (["-f"], ["-v"]) else ""
    names = arguments[bool(option) :]
    for name in names:
        if option == "-f":
            state.functions.pop(name, None)
        elif not option and name in state.functions:  # It goes only if no variable has its name.
            state.functions[name] = (None,)
    if option == "-f" and UNKNOWN not in "".join(names):
        return
    if not all(map(NAME.fullmatch, names)):
        raise NotModelledError
    for name in names:
        is_special = state.variables.get(name, Variable()).is_special
        # Unsetting a caller's local variable uncovers the one that it hid.
        callers = [scope for scope in state.scopes[:-1] if name in scope]
        for scope in callers:
            scope[name] = Variable(is_exported=None)
        is_unknown = is_special or bool(callers)
        state.variables[name] = (
            Variable(UNKNOWN, None, is_special) if is_unknown else Variable(None)
        )


def _print_to_variable(state: State, arguments: list[str]) -> None:
    if arguments[0] != "-v" or len(arguments) < 3 or has_spread(arguments[:2]):
        raise NotModelledError
    state.assign(arguments[1], formatted(state.contents, arguments[2:]))


def _declare(state: State, command: str, arguments: list[str], given: Sequence[Declared]) -> None:
    options = list(takewhile(lambda word: re.fullmatch("-[a-z]+", word), arguments))
    letters = set("".join(options)) - {"-"}
    if letters == {"f"} and command == "export":
        state.exports_functions = True
        return
    declared = [*map(_declared, arguments[len(options) :]), *given]
    allowed = {"export": "", "readonly": "a"}.get(command, "arx" if state.scopes else "agrx")
    if not declared or letters - set(allowed) or (command == "local" and not state.scopes):
        raise NotModelledError
    if "a" in letters and any(isinstance(value, str) for _, value, _ in declared):
        raise NotModelledError
    for name, value, appends in declared:
        if state.scopes and command not in ("export", "readonly"):
            state.make_local(name)
        if value is not None:
            Words(state).assign(name, value, appends=appends)
        is_exported = command == "export" or "x" in letters
        is_read_only = command == "readonly" or "r" in letters
        if is_exported or is_read_only:
            state.mark(name, exported=is_exported, special=is_read_only)


def _declared(word: str) -> Declared:
    """From an argument such as `"NAME=value"`, which the parser saw as no assignment."""
    match = _DECLARED.fullmatch(word)
    if not match or has_spread([word]) or (match[3] or "").startswith("("):
        raise NotModelledError
    return match[1], match[3], bool(match[2])


def _forget_declared(state: State, command: str, arguments: list[str]) -> None:
    options = "".join(each for each in arguments if each.startswith(("-", "+")))
    if "n" in options and command != "export":  # Two names for one variable.
        state.forget(Reach.RULES)
    for name in state.forget_named(each for each in arguments if not each.startswith(("-", "+"))):
        is_special = bool(options) or command == "readonly" or state.variables[name].is_special
        state.variables[name] = Variable(UNKNOWN, None, is_special)
        for scope in state.scopes:  # Which variable of that name it reached is unknown too.
            if name in scope:
                scope[name] = state.variables[name]


_MODELS: Mapping[str, Callable[[State, list[str]], None]] = {
    "alias": _alias,
    "cd": _cd,
    "printf": _print_to_variable,
    "set": _set,
    "shift": _shift,
    "shopt": _shopt,
    "trap": _trap,
    "unset": _unset,
}
