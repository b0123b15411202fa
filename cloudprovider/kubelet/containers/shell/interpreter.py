"""Follows a script's flow, without running anything.

No condition is ever decided. A branch is followed all the same, with what it does marked as
uncertain, so that a setting inside it can be named in a warning.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents
from cloudprovider.kubelet.containers.shell import commands, statements
from cloudprovider.kubelet.containers.shell.programs import PROGRAMS, UNKNOWN_OUTPUT, Call
from cloudprovider.kubelet.containers.shell.statements import Chain, Item, Simple
from cloudprovider.kubelet.containers.shell.words import Value, Variables
from cloudprovider.kubelet.entries import UNKNOWN

_DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")
_OTHER_LANGUAGE = re.compile(r"#!(?!.*\b(?:ba|da|a|k|z)?sh\b)")


class _EndError(Exception):
    """Not a fault: `exit` or `return` was reached for certain."""


def lines_of(place: str) -> Callable[[int], str]:
    return lambda line: f"line {line} of {place}"


class Shell:
    def __init__(self, contents: Contents, place_of: Callable[[int], str], unit: str = "") -> None:
        self._contents = contents
        self._place_of = place_of
        self._unit = unit
        self._variables = Variables(contents, {})
        self._functions: dict[str, tuple[list[Chain], Callable[[int], str]]] = {}
        self._folder = "/"
        self._is_certain = True
        self._may_have_left = False
        """A branch has a `return` or a `continue`, so the rest of that body is a branch too."""
        self._shadowed: dict[str, Value] = {}
        """What the running function's local variables were before."""

    def run_text(self, text: str) -> str:
        """Returns what it prints, as do the other methods that run something."""
        if _OTHER_LANGUAGE.match(text.lstrip()[:200]):
            return UNKNOWN_OUTPUT
        from cloudprovider.kubelet.containers.shell import syntax  # It loads the parser.

        return self._until_end(syntax.parse(self._contents, text), None)

    def _until_end(self, script: list[Chain], stdin: str | None) -> str:
        printed = []
        with suppress(_EndError):
            for chain in script:
                printed.append(self._chain(chain, stdin))
        return self._contents.take("".join(printed))

    def _run(self, script: list[Chain], stdin: str | None) -> str:
        return self._contents.take("".join([self._chain(chain, stdin) for chain in script]))

    def _chain(self, chain: Chain, stdin: str | None) -> str:
        pipelines: list[tuple[str, list[Item]]] = []
        for operator, item in chain:
            if operator == "|" and pipelines:
                pipelines[-1][1].append(item)
            else:
                pipelines.append((operator, [item]))
        printed, has_tested = [], False
        for operator, items in pipelines:
            if (not operator or (operator == "&&" and not has_tested)) and not self._may_have_left:
                with suppress(*([_EndError] if operator else [])):
                    printed.append(self._pipeline(items, stdin))
            else:
                with self._branch():
                    printed.append(self._pipeline(items, stdin) and UNKNOWN_OUTPUT)
            # `a || true` succeeds whatever `a` was.
            has_tested = (has_tested and operator != "||") or not commands.is_action(items[-1])
        return "".join(printed)

    def _pipeline(self, items: list[Item], stdin: str | None) -> str:
        if not items[1:]:
            return self._redirected(items[0], stdin)
        for item in items:
            with self._subshell():
                stdin = self._redirected(item, stdin)
        return stdin or ""

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        folder = self._folder
        with self._variables.scope(), suppress(_EndError):
            yield
        self._folder = folder

    @contextmanager
    def _branch(self) -> Iterator[None]:
        was_certain, folder, self._is_certain = self._is_certain, self._folder, False
        with self._variables.scope() as changes:
            yield
        self._is_certain = was_certain
        self._folder = folder if folder == self._folder else f"/{UNKNOWN}"
        for name, value in changes.items():
            self._contents.spend(STEP + len(value))
            self._variables.may_assign(name, value)

    def _redirected(self, item: Item, stdin: str | None) -> str:
        self._contents.spend(STEP * len(self._variables.values.maps))
        place, variables = self._place_of(item.line), self._variables
        files = self._call_of([], {}, place, None)
        output = None
        for redirect in item.redirects:
            operator, target = redirect.operator, redirect.target
            if operator == "<<":
                stdin = target if redirect.is_quoted else variables.here_document(target)
            elif operator == "<<<":
                stdin = variables.text(target) + "\n"
            elif operator == "<":
                stdin = files.read(variables.text(target))
            elif operator in (">", ">>", ">|", "&>", "&>>", ">&"):
                output = operator, variables.text(target)
        printed = self._item(item, place, stdin)
        if output and output[0] != ">&":
            files.write(output[1], printed, append=output[0].endswith(">>"))
        return "" if output else printed

    def _item(self, item: Item, place: str, stdin: str | None) -> str:
        match item:
            case Simple():
                return self._simple(item, place, stdin)
            case statements.Block(is_subshell=True):
                with self._subshell():
                    return self._until_end(item.body, stdin)
            case statements.Block():
                return self._run(item.body, stdin) + self._perhaps(item.branch)
            case statements.Loop():
                had_left, printed = self._may_have_left, self._loop(item)
                self._may_have_left = had_left or (self._may_have_left and item.has_return)
                return printed
            case statements.Function():
                self._functions[item.name] = item.body, self._place_of
            case statements.Unparsed():
                self._unparsed(item.text, place)
        return ""

    def _perhaps(self, script: list[Chain]) -> str:
        with self._branch():
            printed = self._run(script, None)
        return printed and UNKNOWN_OUTPUT

    def _loop(self, loop: statements.Loop) -> str:
        self._run(loop.head, None)
        values = [field for word in loop.values for field in self._variables.fields(word)]
        self._variables.values[loop.variable] = UNKNOWN
        if loop.is_retry:
            return self._run(loop.body, None)
        if not loop.values or any(re.search(f"[{UNKNOWN}*?{{]", value) for value in values):
            return self._perhaps(loop.body)
        printed = []
        for value in values:
            self._variables.values[loop.variable] = value
            printed.append(self._run(loop.body, None))
        return "".join(printed)

    def _unparsed(self, text: str, place: str) -> None:
        self._contents.spend(len(text))
        self._variables.values.update(dict.fromkeys(re.findall(r"\b(\w++)\+?=", text), UNKNOWN))
        if self._contents.may_matter.search(text):
            self._contents.warn(entries.left_out(place, "it could not be parsed as shell"))

    def _simple(self, command: Simple, place: str, stdin: str | None) -> str:
        words = [field for word in command.words for field in self._variables.fields(word)]
        if words and words[0] not in _DECLARATIONS:
            with self._variables.scope() as own:
                self._variables.assign(command.assignments)
            environment = {name: value for name, value in own.items() if isinstance(value, str)}
            return self.call(words, environment, place, stdin)
        if words[:1] == ["local"]:
            for name in (*words[1:], *(each.name for each in command.assignments)):
                self._shadowed.setdefault(name, self._variables.values.get(name, UNKNOWN))
        self._variables.assign(command.assignments)
        if words[:1] == ["export"] or "-x" in words:
            self._variables.exported.update(words[1:], (each.name for each in command.assignments))
        for name, equals, value in (word.partition("=") for word in words[1:]):
            if equals:  # As in `export "NAME=value"`.
                self._variables.values[name] = value
                self._variables.exported.add(name)
        return ""

    def call(self, words: list[str], own: Mapping[str, str], place: str, stdin: str | None) -> str:
        """Run one command. `own` has the variables that are set for it alone."""
        self._contents.spend(STEP + len(words) + len(own))
        words, wrapped = commands.unwrapped(words)
        if not words:
            return ""
        name, arguments = words[0], words[1:]
        if name in self._functions:
            return self._function(name, arguments, own, stdin)
        if (printed := self._builtin(name, arguments, place)) is not None:
            return printed
        exported = self._variables.environment()
        call = self._call_of(arguments, {**exported, **own, **wrapped}, place, stdin)
        program = posixpath.basename(name)
        if "/" in name and call.path(name) in self._contents.files:
            return self._script(call, call.read(name), self._lines_of(call, name), arguments)
        if program in commands.SHELLS:
            inline, path, arguments = commands.script_of(arguments)
            text = call.read(path) if inline is None else inline
            return self._script(call, text, self._lines_of(call, path), arguments, path)
        if program in PROGRAMS:
            return PROGRAMS[program](call)
        return self._record(program, arguments, call)

    def _call_of(
        self, arguments: list[str], environment: Mapping[str, str], place: str, stdin: str | None
    ) -> Call:
        return Call(
            self._contents, arguments, environment, stdin, self._folder, place, self._is_certain
        )

    def _record(self, program: str, arguments: list[str], call: Call) -> str:
        command = Command(
            program, tuple(arguments), call.environment, call.place, call.is_certain, self._unit
        )
        self._contents.commands.append(command)
        return UNKNOWN_OUTPUT

    def _lines_of(self, call: Call, path: str) -> Callable[[int], str]:
        file = self._contents.files.get(call.path(path))
        return lines_of(file.place) if file else lambda line: call.place

    def _script(
        self,
        call: Call,
        text: str,
        place_of: Callable[[int], str],
        arguments: list[str],
        path: str = "",
    ) -> str:
        if not text.replace(UNKNOWN, "").strip():
            name = posixpath.basename(path)
            return self._record(name if name.endswith(".sh") else "sh", arguments, call)
        child = Shell(self._contents, place_of)
        child._variables = Variables(self._contents, dict(call.environment))
        child._variables.arguments = arguments
        child._folder, child._is_certain = self._folder, self._is_certain
        return child.run_text(text)

    def _function(
        self, name: str, arguments: list[str], own: Mapping[str, str], stdin: str | None
    ) -> str:
        # It is taken out meanwhile, since only a condition could end a recursion.
        body, place_of = definition = self._functions.pop(name)
        variables = self._variables
        outer = variables.arguments, self._place_of, self._shadowed, self._may_have_left
        variables.arguments, self._place_of = arguments, place_of
        self._shadowed = {key: variables.values.get(key, UNKNOWN) for key in own}
        variables.values.update(own)
        self._variables.exported.update(own)
        printed = self._until_end(body, stdin)
        variables.values.update(self._shadowed)
        variables.arguments, self._place_of, self._shadowed, self._may_have_left = outer
        self._functions.setdefault(name, definition)
        return printed

    def _builtin(self, name: str, arguments: list[str], place: str) -> str | None:
        """None unless it is a command that changes the shell itself."""
        variables = self._variables
        if name in ("exit", "return", "continue"):
            self._leave(name, arguments)
        elif name in ("source", ".", "eval"):
            return self._include(name, arguments, place)
        elif name == "cd":
            self._folder = self._call_of([], {}, place, None).path([UNKNOWN, *arguments][-1])
        elif name == "set":
            variables.exports_all |= any(
                re.fullmatch(r"-[b-z]*+a\w*|allexport", a) for a in arguments
            )
            if "--" in arguments:
                self._set_arguments(arguments[arguments.index("--") + 1 :])
        elif name == "shift":
            self._set_arguments(variables.arguments[2 if arguments == ["2"] else 1 :])
        elif name == "unset":
            variables.values.update(dict.fromkeys(arguments, ""))
        elif name in ("read", "mapfile", "readarray") or [name, *arguments[:1]] == ["printf", "-v"]:
            variables.values.update(dict.fromkeys(arguments, UNKNOWN))
        else:
            return None
        return ""

    def _leave(self, name: str, arguments: list[str]) -> None:
        if self._is_certain and name != "continue":
            raise _EndError
        # In a branch, a failure or an `exit` is a guard that a first boot gets past.
        self._may_have_left |= name != "exit" and arguments in ([], ["0"])

    def _set_arguments(self, arguments: list[str]) -> None:
        self._contents.spend(len(arguments))
        self._variables.arguments = arguments if self._is_certain else [UNKNOWN] * 9

    def _include(self, name: str, arguments: list[str], place: str) -> str:
        call = self._call_of(arguments, {}, place, None)
        path = "-" if name == "eval" or not arguments else arguments[0]
        text = " ".join(arguments) if name == "eval" else call.read(path)
        self._variables.has_unseen |= text.rstrip().endswith(UNKNOWN)
        outer, self._place_of = self._place_of, self._lines_of(call, path)
        printed = self.run_text(text)
        self._place_of = outer
        return printed
