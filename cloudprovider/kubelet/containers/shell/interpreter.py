"""Follows a script's statements, without running anything.

Few conditions can be decided. Any other branch is followed all the same, with what it does marked
as uncertain, so that a setting inside it can be named in a warning. A method that returns a status
gives True for success, and None if that is not known.
"""

import posixpath
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cloudprovider.kubelet import entries
from cloudprovider.kubelet.containers.contents import STEP, Command, Contents
from cloudprovider.kubelet.containers.shell import (
    builtin_commands,
    commands,
    conditions,
    programs,
    statements,
)
from cloudprovider.kubelet.containers.shell.calls import (
    UNKNOWN_OUTPUT,
    Call,
    Input,
    Output,
    Streams,
    redirected,
)
from cloudprovider.kubelet.containers.shell.flow import JUMPS, Flow, JumpError
from cloudprovider.kubelet.containers.shell.state import (
    ANY_FIELDS,
    Definition,
    NotModelledError,
    Reach,
    State,
    Variable,
)
from cloudprovider.kubelet.containers.shell.statements import Chain, Item, Simple
from cloudprovider.kubelet.containers.shell.words import Words, has_spread
from cloudprovider.kubelet.entries import UNKNOWN

_OTHER_LANGUAGE = re.compile(r"#!(?!.*\b(?:ba|da|a|k|z)?sh\b)")
_INCLUDES = ("source", ".", "eval")
# Scripts often source these files of the image, whose variables are specified.
_RELEASE_FILES = ("/etc/os-release", "/usr/lib/os-release", "/etc/lsb-release")
_RELEASE_VARIABLE = re.compile(
    r"(?:\w+_)?(?:NAME|ID|CODENAME|URL)|ID_LIKE|VERSION|VARIANT|LOGO|ANSI_COLOR|DISTRIB_\w+"
)
_MOST_NESTED_CALLS = 3  # Of one function, such as a `retry` of something that retries.


class Shell:
    def __init__(
        self,
        contents: Contents,
        place_of: Callable[[int], str],
        unit: str = "",
        doubts: int = 0,
        *,
        is_bash: bool = False,
    ) -> None:
        self._contents = contents
        self._is_bash = is_bash
        self._is_guard = False
        """The last condition asked whether the machine is set up already."""
        self._place_of = place_of
        self._unit = unit
        self._state = State(contents)
        self._words = Words(self._state)
        self._flow = Flow(self._state, doubts)
        self._running: list[list[str]] = []
        """The functions that have not returned, each with its arguments."""

    def run_text(self, text: str, streams: Streams | None = None) -> None:
        streams = streams or Streams(Input(), Output(0))
        if _OTHER_LANGUAGE.match(text.lstrip()[:200]):
            self._print(streams, UNKNOWN_OUTPUT)
            return
        with suppress(JumpError), self._flow.frame("script"):
            self._run(self._parsed(text), streams)

    def run_command(self, words: list[str], environment: Mapping[str, str]) -> None:
        self._program(words, environment, self._place_of(1), Streams(Input(), Output(0)))

    def _parsed(self, text: str) -> list[Chain]:
        from cloudprovider.kubelet.containers.shell import syntax  # It loads the parser.

        return syntax.parse(self._contents, text)

    def _print(self, streams: Streams, text: str) -> None:
        streams.stdout.add(self._contents.take(text), self._flow.doubts)

    def _run(self, script: list[Chain], streams: Streams) -> bool | None:
        status = None
        for chain in script:
            status = self._chain(chain, streams)
        return status

    def _chain(self, chain: Chain, streams: Streams) -> bool | None:
        status, has_tested, is_program = None, False, False
        for operator, items in statements.pipelines(chain):
            if status is not None and status != (operator == "&&"):
                continue
            if not operator or status is not None:
                status, has_tested = self._pipeline(items, streams), False
            # To set a variable only after a program is to test that program.
            elif (
                operator == "&&"
                and not has_tested
                and not (is_program and commands.only_assigns(items))
            ):
                before = self._state.copy()
                try:
                    self._pipeline(items, streams)
                except JumpError:  # As in `action && break`, which is written because it may fail.
                    self._state.restore(before)
            else:
                self._flow.perhaps(partial(self._pipeline, items, streams))
            # `a || true` succeeds whatever `a` was.
            has_tested = (has_tested and operator != "||") or not self._is_action(items[-1])
            is_program = commands.may_probe(items[-1])
        return status

    def _is_action(self, item: Item) -> bool:
        is_function = isinstance(item, Simple) and "".join(item.words[:1]) in self._state.functions
        return not is_function and commands.is_action(item)

    def _pipeline(self, items: list[Item], streams: Streams) -> bool | None:
        if not items[1:]:
            return self._redirected(items[0], streams)
        stdin = streams.stdin
        for item in items:
            stdout = streams.stdout if item is items[-1] else Output(self._flow.doubts)
            with self._flow.subshell():
                self._redirected(item, Streams(stdin, stdout))
            stdin = Input("" if item is items[-1] else stdout.text)
        return None

    def _redirected(self, item: Item, streams: Streams) -> bool | None:
        self._contents.spend(STEP)
        place = self._place_of(item.line)
        for text in item.expressions:
            self._state.forget_assigned(text)
        inner = item.substitutions.items()
        self._words.outputs = {mark: self._substituted(script, streams) for mark, script in inner}
        # Words are expanded before redirections are.
        words = self._words.fields(item.words) if isinstance(item, Simple) else []
        self._is_guard = commands.is_guard(item, words, self._is_guard)
        status, fetched = self._decided(item, words), len(self._contents.fetched)
        files = self._call_of([], {}, place, streams)
        with redirected(item.redirects, streams, self._words, files, self._flow.doubts) as own:
            if isinstance(item, Simple):
                self._simple(item, words, place, own)
            else:
                self._compound(item, place, own)
        if words == ["exec"] and own.stdout is not streams.stdout:
            streams.stdout.doubts = -1  # What is printed from now on goes elsewhere.
        if words == ["exec"] and own.stdin is not streams.stdin:
            streams.stdin.take()
        is_fetch = words[:1] in (["curl"], ["wget"]) and words[0] not in self._state.functions
        return True if is_fetch and self._contents.fetched[fetched:] else status

    def _substituted(self, script: list[Chain], streams: Streams) -> str:
        """Its output is worked out only where it passes on something that it has fetched."""
        fetched, output = len(self._contents.fetched), Output(self._flow.doubts + 1)
        with self._flow.subshell():  # It may stand in a default that is not needed.
            self._flow.perhaps(partial(self._run, script, Streams(streams.stdin, output)))
        is_known = self._contents.fetched[fetched:] and UNKNOWN not in output.text
        return output.text.rstrip("\n") if is_known else UNKNOWN

    def _decided(self, item: Item, words: list[str]) -> bool | None:
        if self._state.is_lost or self._state.functions.keys() & {"test", "["}:
            return None
        if isinstance(item, statements.Test):
            return conditions.decide(item, self._words, is_bash=self._is_bash)
        return conditions.holds(words[1:], is_bash=self._is_bash) if words[:1] == ["test"] else None

    def _compound(self, item: Item, place: str, streams: Streams) -> None:
        match item:
            case statements.Block(is_subshell=True):
                with self._flow.subshell():
                    self._run(item.body, streams)
            case statements.Block():
                status = self._run(item.body, streams)
                if item.arms and status is not None:
                    self._run(item.arms[not status], streams)
                elif item.arms:
                    self._flow.one_of(*(partial(self._run, arm, streams) for arm in item.arms))
            case statements.Loop():
                with self._flow.frame("loop"):
                    self._loop(item, streams)
            case statements.Function():
                self._state.functions[item.name] = ((item.body, self._place_of),)
            case statements.Unparsed():
                self._contents.spend(4 * len(item.text))
                self._unknown_code(re.findall(r"[-\w./]+", item.text), place, streams)
                self._state.forget(Reach.RULES if item.may_open_a_block else Reach.NOTHING)
                if self._contents.may_matter.search(item.text):
                    self._contents.warn(entries.left_out(place, "it could not be parsed as shell"))

    def _loop(self, loop: statements.Loop, streams: Streams) -> None:
        def body(value: str) -> None:
            if loop.variable:
                self._state.assign(loop.variable, value)
            with self._flow.frame("round"):
                self._run(loop.body, streams)

        def head() -> None:
            with self._flow.frame("round"):
                self._run(loop.head, streams)

        def whole_round() -> None:
            head()
            body(UNKNOWN)

        values = self._words.fields(loop.values)
        if loop.variable and not has_spread(values) and not (loop.is_retry and values[1:]):
            for value in values:
                body(value)
            return
        self._flow.any_times(whole_round)
        head()
        if loop.is_retry and (loop.is_entered or not all(has_spread([v]) for v in values)):
            body(UNKNOWN)
        else:
            self._flow.perhaps(partial(body, UNKNOWN))

    def _simple(self, command: Simple, words: list[str], place: str, streams: Streams) -> None:
        state = self._state
        if command.declared:  # All are expanded before any is assigned.
            given = [
                (each.name, self._words.declared(each), each.appends) for each in command.declared
            ]
            builtin_commands.run(state, words[0], words[1:], given)
            return
        if words:
            state.scopes.append({})
        for each in command.assignments:
            value, old = self._words.value(each), state.variables.get(each.name)
            if words:
                state.scopes[-1].setdefault(each.name, old)
            self._words.assign(each.name, value, appends=each.appends)
        if words:
            own = {name: state.value(name) for name in state.scopes[-1]}
            state.end_scope()
            texts = {name: v if isinstance(v, str) else UNKNOWN for name, v in own.items()}
            self._command(words, texts, place, streams)

    def _command(self, words: list[str], own: dict[str, str], place: str, streams: Streams) -> None:
        """`own` has the variables that are set for it alone."""
        self._contents.spend(STEP + len(words) + len(own))
        self._contents.secrets.note_command(words)
        finds_functions = True
        while words[0] in ("time", "command", "builtin") and words[1:] and words[1][:1] != "-":
            if finds_functions and words[0] in self._state.functions:
                break
            finds_functions &= words[0] == "time"
            words = words[1:]
            self._contents.spend(len(words))
        name, arguments = words[0], words[1:]
        if finds_functions and name in self._state.functions:
            self._function(words, own, place, streams)
        elif name in JUMPS:
            if (
                name == "exit"
                and self._flow.doubts
                and not self._is_guard
                and arguments[:1] in ([], ["0"])
            ):
                self._contents.early_exits.append(place)
            self._flow.jump(name, arguments)
        elif name in _INCLUDES:
            self._include(words, own, place, streams)
        elif builtin_commands.is_builtin(name, arguments):
            if not builtin_commands.run(self._state, name, arguments):
                streams.stdin.take()
        elif commands.may_be_builtin(words):
            self._program(words, own, place, streams)
            self._state.forget(Reach.CODE)
        else:
            self._program(words, own, place, streams)
            if name == "exec" and arguments:
                self._flow.jump("exit", [])

    def _unknown_code(self, words: list[str], place: str, streams: Streams) -> None:
        self._print(streams, programs.unknown("", self._call_of(words, {}, place, streams)))
        self._state.forget(Reach.CODE)

    def _function(
        self, words: list[str], own: dict[str, str], place: str, streams: Streams
    ) -> None:
        definitions = self._state.functions[words[0]]
        first, *others = (partial(self._body, d, words, own, place, streams) for d in definitions)
        if others:
            self._flow.one_of(first, *others)
        else:
            first()

    def _body(
        self,
        definition: Definition | None,
        words: list[str],
        own: dict[str, str],
        place: str,
        streams: Streams,
    ) -> None:
        state = self._state
        calls = [each for each in self._running if each[0] == words[0]]
        # Only a condition could end a recursion.
        if not definition or words in calls or len(calls) >= _MOST_NESTED_CALLS:
            self._unknown_code(words[1:], place, streams)
            return
        arguments, place_of = state.arguments, self._place_of
        state.arguments, self._place_of = tuple(words[1:]), definition[1]
        state.scopes.append({})
        for name, value in own.items():
            state.make_local(name)
            state.assign(name, value)
            state.mark(name, exported=True)
        state.scopes.append({})
        self._running.append(words)
        try:
            with self._flow.frame("function"):
                self._run(definition[0], streams)
        finally:
            self._running.pop()
            self._place_of = place_of
        state.end_scope()
        # These outlast the call if the function exports them, or makes them read-only.
        special = [name for name in own if state.variables[name].is_special]
        state.end_scope()
        state.forget_variables(own)
        for name in special:
            state.mark(name, special=True)
        state.arguments = arguments

    def _include(self, words: list[str], own: dict[str, str], place: str, streams: Streams) -> None:
        state, call = self._state, self._call_of(words[1:], {}, place, streams)
        is_eval, path = words[0] == "eval", "".join(words[1:2])
        if not is_eval and path in _RELEASE_FILES and path not in self._contents.files:
            state.forget_variables([*filter(_RELEASE_VARIABLE.fullmatch, state.variables)])
            state.has_unseen = True
            return
        text = " ".join(words[1:]) if is_eval else self._text_of(call, path)
        for name, value in own.items():
            state.assign(name, value)
            state.mark(name, exported=True)
        if has_arguments := not is_eval and bool(words[2:]):  # Only bash passes them on.
            state.arguments = ANY_FIELDS
        outer = self._place_of
        self._place_of = self._lines_of(call, "" if is_eval else path)
        try:
            if is_eval:
                self._run(self._parsed(text), streams)
            else:
                with self._flow.frame("function"):
                    self._run(self._parsed(text), streams)
        finally:
            self._place_of = outer
        state.forget(Reach.ARGUMENTS if has_arguments else Reach.NOTHING)
        state.variables.update({name: Variable(is_exported=None) for name in own})

    def _program(
        self, words: list[str], own: Mapping[str, str], place: str, streams: Streams
    ) -> None:
        self._contents.spend(STEP + len(words) + len(own))
        wrapped = commands.unwrapped(words)
        if not wrapped.words:
            self._print(streams, UNKNOWN_OUTPUT)
            return
        name, arguments = wrapped.words[0], wrapped.words[1:]
        program, environment = posixpath.basename(name), {**self._state.environment(), **own}
        if not wrapped.keeps_environment or program == "su":
            environment = dict.fromkeys(environment, UNKNOWN)
        call = self._call_of(arguments, environment | wrapped.variables, place, streams)
        call = replace(call, is_certain=call.is_certain and wrapped.is_exact)
        if program == "chpasswd" or "--password-stdin" in arguments:
            self._contents.secrets.add(streams.stdin.text)
        if "/" in name and call.path(name) in self._contents.files:
            self._script(call, commands.Script(None, name, arguments, is_exact=True), streams, "")
        elif program in commands.SHELLS:
            self._script(call, commands.script_of(arguments), streams, program)
        else:
            printed = self._output_of(program, call)
            self._print(streams, printed if wrapped.is_exact else UNKNOWN_OUTPUT)

    def _output_of(self, program: str, call: Call) -> str:
        if program not in programs.PROGRAMS:
            self._record(program, call)
        if model := programs.PROGRAMS.get(program) or programs.FETCHERS.get(program):
            with suppress(NotModelledError):
                return model(call)
        return programs.unknown(program, call)

    def _call_of(
        self, arguments: list[str], environment: Mapping[str, str], place: str, streams: Streams
    ) -> Call:
        folder, is_certain = self._state.folder, not self._flow.doubts
        return Call(
            self._contents, arguments, environment, streams.stdin, folder, place, is_certain
        )

    def _record(self, program: str, call: Call) -> None:
        arguments = tuple(map(str, call.arguments))
        command = Command(
            program, arguments, call.environment, call.place, call.is_certain, self._unit
        )
        self._contents.commands.append(command)

    def _lines_of(self, call: Call, path: str) -> Callable[[int], str]:
        file = self._contents.files.get(call.path(path))
        return statements.lines_of(file.place) if file else lambda line: call.place

    def _text_of(self, call: Call, path: str) -> str:
        file = self._contents.files.get(call.path(path))
        for doubt in file.doubts if file else ():
            self._contents.spend(len(doubt.text))
            if self._contents.may_matter.search(doubt.text):
                self._contents.warn(entries.left_out(doubt.place, doubt.why))
        return call.read(path)

    def _script(self, call: Call, script: commands.Script, streams: Streams, shell: str) -> None:
        """Without `shell`, its first line names one."""
        call = replace(
            call, arguments=script.arguments, is_certain=call.is_certain and script.is_exact
        )
        text = self._text_of(call, script.path) if script.inline is None else script.inline
        if not text.replace(UNKNOWN, "").strip() or _OTHER_LANGUAGE.match(text.lstrip()[:200]):
            name = posixpath.basename(script.path)
            if not text.startswith("#!"):
                self._record(name if name.endswith(".sh") else "sh", call)
            self._print(streams, programs.unknown("sh", call))
            return
        doubts = self._flow.doubts or int(not call.is_certain)
        is_bash = shell == "bash" if shell else commands.names_bash(text)
        lines = self._lines_of(call, script.path)
        child = Shell(self._contents, lines, doubts=doubts, is_bash=is_bash)
        state = child._state
        for name, value in call.environment.items():
            self._contents.spend(STEP // 4)
            state.variables.setdefault(name, Variable(value, is_exported=True))
        state.arguments, state.folder = tuple(script.arguments), call.folder
        state.has_unseen, state.is_lost = self._state.has_unseen, not script.is_exact
        if self._state.exports_functions:
            state.functions, state.exports_functions = dict(self._state.functions), True
        child.run_text(text, streams)
