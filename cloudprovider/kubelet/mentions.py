"""Finds where boot data speaks of a node's setting that the reading has missed.

No reader of scripts is complete, and one that misses a setting cannot say so. But the setting's
name is still in the text. So each such word is spoiled in turn, and the data is read again. If the
result is the same, the reading never depended on that word, and it may be wrong.

This knows nothing of how the data is read, so it also covers the forms that nobody has thought of.
A word in a log message counts too. That errs on the safe side.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOPICS = {
    "labels": r"(?<!by-)(?<!e2|mk|re)(?!(?-i:\bLABEL=))label(?!=disable)",
    "taints": r"taint",
    "pods": r"max[-_]?pods|pods[-_]?per[-_]?core|static[-_]?pod(?![-_]?path)|^ {2,4}pods:",
    "reservations": r"(?:kube|system)[-_]?reserved(?![-_]?cgroup)|reserved[-_]?(?:system)?cpus"
    r"|eviction[-_]?hard",
    "huge pages": r"(?<!transparent[-_])huge[-_]?pages",
    "storage": r"var[-/]lib[-/]kubelet/?(?![-\w/:])|root-dir|capacity[-_]?isolation"
    r"""|/var(?:/lib)?/?["', \t]{1,9}(?:ext4|xfs|auto)\b"""
    r"|^Where=/var(?:/lib)?/?$|^(?:growpart|resize_rootfs):",
    "the kernel's share": r"nosmt|smt/control|maxcpus|nr_cpus|crashkernel|memmap=|chcpu|hugeadm",
    "devices": r"nvidia-smi.{0,20} -?mig\b|mig-parted|status/capacity"
    r"|^Condition\w++=.?/(?:dev|sys)/",
    "other configuration": r"\b(?:ansible|puppet|chef|salt[-_](?:call|minion))\b",
}
_WORD = re.compile("|".join(f"({each})" for each in _TOPICS.values()), re.IGNORECASE | re.MULTILINE)
# A quote or a backslash may mean that the `#` is inside a text.
_IDLE = re.compile(
    r"""^[ \t]*+(?:#.*|(?:sudo )?(?:mkdir|chmod|chown) [-\w /.:]*+$)|[ \t]# [^#\n\\"']*+$""",
    re.MULTILINE,
)
_EMPTY = re.compile(r"""[-\w]{0,20}["']?[ \t]?[:=][ \t]*+(?:\[\]|\{\}|null\b)""")


class Mention(NamedTuple):
    text: int
    """A hash of the text that it is in."""
    offset: int
    topic: str

    def spoiled(self, text: str, place: str) -> str:
        if hash(text) != self.text:
            return text
        return f"{text[: self.offset]}Q{text[self.offset + 1 :]}"


def has_any(text: str) -> bool:
    return any(mentions_in(text))


def mentions_in(text: str) -> Iterator[Mention]:
    topics = list(_TOPICS)
    for match in _WORD.finditer(_IDLE.sub(lambda idle: " " * len(idle[0]), text)):
        if not _EMPTY.match(text, match.end()):
            yield Mention(hash(text), match.start(), topics[(match.lastindex or 1) - 1])
