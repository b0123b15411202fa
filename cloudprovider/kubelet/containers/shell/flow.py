"""Follows every path through branches, loops and jumps, since few conditions can be decided.

Each path starts from a copy of the state, and where paths meet their states are joined. A jump
leaves its state with the frame that it ends, such as a function for `return`, and from then to the
end of that frame nothing is certain to run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

from cloudprovider.kubelet.containers.shell.state import Reach, State

Kind = Literal["script", "subshell", "function", "loop", "round"]

_TARGETS: dict[str, tuple[Kind, ...]] = {
    "exit": ("script", "subshell"),
    "return": ("script", "subshell", "function"),
    "break": ("loop",),
    "continue": ("round",),
}
JUMPS = tuple(_TARGETS)


class JumpError(Exception):
    """Not a fault: the path that was being followed goes on elsewhere."""


@dataclass(slots=True, repr=False)
class _Frame:
    kind: Kind
    end: State | None = None
    may_be_left: bool = False


@dataclass(slots=True, repr=False)
class Flow:
    _state: State
    _branches: int = 0
    _frames: list[_Frame] = field(default_factory=list)

    @property
    def doubts(self) -> int:
        """How many reasons there are that the present command may not run."""
        self._state.contents.spend(len(self._frames))
        left = sum(frame.may_be_left for frame in self._frames)
        return self._branches + left + self._state.is_lost

    def one_of(self, *arms: Callable[[], object]) -> None:
        start, end = self._state.copy(), None
        self._branches += 1
        for arm in arms:
            self._state.restore(start)
            with suppress(JumpError):
                arm()
                end = self._joined(end)
        self._branches -= 1
        self._go_on(end)

    def perhaps(self, arm: Callable[[], object]) -> None:
        self.one_of(lambda: None, arm)

    def any_times(self, arm: Callable[[], object]) -> None:
        """Forget all that rounds of a loop can change. The caller then follows the last round."""
        commands = self._state.contents.commands
        count, flags = len(commands), [frame.may_be_left for frame in self._frames]
        before = None
        while before != self._state:
            before = self._state.copy()
            self.perhaps(arm)
        del commands[count:]
        for frame, flag in zip(self._frames, flags, strict=True):
            frame.may_be_left = flag

    @contextmanager
    def frame(self, kind: Kind) -> Iterator[None]:
        frame = _Frame(kind)
        self._frames.append(frame)
        with suppress(JumpError):
            yield
            frame.end = self._joined(frame.end)
        self._frames.pop()
        self._go_on(frame.end)

    @contextmanager
    def subshell(self) -> Iterator[None]:
        start = self._state.copy()
        with suppress(JumpError), self.frame("subshell"):
            yield
        self._state.restore(start)

    def jump(self, name: str, arguments: list[str]) -> None:
        """Raises JumpError, unless the jump may fail."""
        if name in ("break", "continue"):
            self._leave_loop(name, arguments)
            return
        frame = next(each for each in reversed(self._frames) if each.kind in _TARGETS[name])
        # A failure, or an `exit` from the whole script, is a guard that a first boot gets past.
        is_failure = bool(arguments) and arguments[0].isdecimal() and arguments[0].strip("0") != ""
        frame.may_be_left |= not is_failure and (name, frame.kind) != ("exit", "script")
        if frame.kind == "function":
            frame.end = self._joined(frame.end)
        if name == "exit" or frame.kind == "function" or self._state.scopes:
            raise JumpError  # Outside a function, bash goes on after `return` and dash does not.

    def _leave_loop(self, name: str, arguments: list[str]) -> None:
        loops: list[_Frame] = []
        for frame in self._frames:
            if frame.kind in _TARGETS[name]:
                loops.append(frame)
            elif frame.kind in ("subshell", "function"):
                loops.clear()
        if loops and arguments in ([], ["1"], ["2"], ["3"]):
            frame = loops[-int(arguments[0] if arguments else 1) :][0]
            frame.end, frame.may_be_left = self._joined(frame.end), True
            raise JumpError
        if any(frame.kind == "loop" for frame in self._frames):  # Shells differ in what it ends.
            self._state.forget(Reach.RULES)

    def _joined(self, other: State | None) -> State:
        if other is None:
            return self._state.copy()
        other.join(self._state)
        return other

    def _go_on(self, end: State | None) -> None:
        if end is None:
            raise JumpError
        self._state.restore(end)
