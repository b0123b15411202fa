"""Small helpers for text that people read, and for finding the name that someone meant."""

import difflib
import heapq
from collections.abc import Iterable, Sequence

BUG = "%s hit a bug in migscaler; please report this line"
_LONGEST = 100
_MOST_COMPARED = 100  # Likeness is slow to measure, and other calls wait for the front meanwhile.
_MOST_LISTED = 20  # A gRPC status may hold 8 KiB.
_ALIKE = 0.6


def counted(count: int, noun: str) -> str:
    """`1 node`, `2 nodes`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def near(wanted: str, paths: Iterable[str]) -> list[str]:
    """The paths or URLs whose last part is like that of `wanted`, the nearest first."""
    text = _name(wanted.strip().rstrip("/")).lower()[:_LONGEST]
    if not text:
        return []
    matcher = difflib.SequenceMatcher(b=text)

    def likeness(name: str, *, roughly: bool = False) -> float:
        # The start alone counts too, so that `wbe` finds `web-us-central1-a`.
        scores = []
        for part in {name, name[: len(text)]}:
            matcher.set_seq1(part)
            scores.append(matcher.quick_ratio() if roughly else matcher.ratio())
        return max(scores)

    names = {path: _name(path) for path in paths}
    scores = {name: 3.0 if name == text else 2.0 for name in names.values() if text in name}
    others = sorted(set(names.values()) - scores.keys())
    for name in heapq.nlargest(_MOST_COMPARED, others, lambda name: likeness(name, roughly=True)):
        scores[name] = likeness(name)
    found = [path for path, name in names.items() if scores.get(name, 0) >= _ALIKE]
    return sorted(found, key=lambda path: (-scores[names[path]], path))


def either(choices: Sequence[str]) -> str:
    """As in `a, b or c`."""
    shown = list(choices[:_MOST_LISTED])
    if more := len(choices) - len(shown):
        shown.append(f"{more} more")
    return " or ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def _name(path: str) -> str:
    return path.rpartition("/")[2]
