"""When a change shows, worked out from a series of looks. No I/O.

Reads take time, so two of them never see the same moment. But each look reads the operation, then
the MIG, then its members, and a change never goes back. So if one read has it and a later read does
not, the later is behind. Only such proof counts: a slow network makes no check fail.
"""

from collections.abc import Sequence
from typing import NamedTuple

from providers.gce.groups.changes import LAG
from providers.gce.selftest.checks import Gap
from providers.gce.selftest.report import Report


class Look(NamedTuple):
    time: float
    """Taken just after the operation was read."""
    is_done: bool
    is_stable: bool
    size_shows: bool
    members_show: bool

    @property
    def shows(self) -> bool:
        return self.size_shows and self.members_show

    @property
    def is_last(self) -> bool:
        return self.is_done and self.shows


def judge(accepted: float, looks: Sequence[Look], report: Report) -> None:
    """The looks may end before the change shows, and then prove only that it is late."""
    done = [each for each in looks if each.is_done]
    if any(not each.is_last and each.time - done[0].time > LAG for each in done):
        report.note("lag", False)
    for each in done:
        report.note("stable_means_shown", each.shows or not each.is_stable)
    for each in looks:
        report.note("stable_before_shown", Gap.TOO_QUICK if each.shows else each.is_stable)
    if not looks or not looks[-1].is_last:
        return
    report.note("lag", True)
    report.note("visibility", _visibility(looks))
    sized = [each for each in looks if each.size_shows]
    listed = next(each for each in sized if each.members_show)
    report.note("members_lag", listed is not sized[0])
    report.took("operation_time", done[0].time - accepted)
    if (lag := max(sized[0].time - done[0].time, listed.time - sized[0].time)) > 0:
        report.took("lag", lag)


def start_of(accepted: float, looks: Sequence[Look]) -> float:
    """When work on it began: at once if it showed at once, or else as its operation ended."""
    return accepted if looks[0].size_shows else next(each.time for each in looks if each.is_done)


def _visibility(looks: Sequence[Look]) -> str | Gap:
    if any(each.is_done and not each.size_shows for each in looks):
        return "after"
    if not looks[0].size_shows:
        return "done"
    return Gap.TOO_QUICK if all(each.is_done for each in looks[1:]) else "accepted"
