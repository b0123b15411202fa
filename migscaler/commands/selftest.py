"""`migscaler selftest`. With JSON, standard output has only the report, which names nothing."""

import contextlib
import math
import os
import sys
import textwrap
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from cloudprovider.errors import InputError, ProviderError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from migscaler.commands.lookups import find_group
from migscaler.commands.output import print_json, print_table
from providers.gce.config import GceConfig
from providers.gce.model.marks import CLEAN_COMMAND
from providers.gce.model.names import MigRef
from providers.gce.selftest import plan as planning
from providers.gce.selftest.checks import Result
from providers.gce.selftest.report import Report
from providers.gce.selftest.run import Selftest

AT_RISK, UNFINISHED = 1, 2
"""Exit statuses."""


def selftest(
    config: GceConfig,
    group: str | None,
    stop: threading.Event,
    *,
    acts: bool,
    cleans: bool,
    as_json: bool,
) -> int:
    """Returns the exit status. Raises InputError."""
    with contextlib.closing(_Command(config, Clock(), as_json=as_json)) as command:
        return command.clean(acts=acts) if cleans else command.test(group, stop, acts=acts)


class _Command:
    def __init__(self, config: GceConfig, clock: Clock, *, as_json: bool) -> None:
        self._clock, self._began, self._as_json = clock, clock.monotonic(), as_json
        self._selftest = Selftest(config, self._progress, clock)

    def close(self) -> None:
        self._selftest.close()

    def test(self, group: str | None, stop: threading.Event, *, acts: bool) -> int:
        selftest, report = self._selftest, self._selftest.report
        plan = selftest.plan(self._base(group))
        self._print(_described(plan, acts=acts))
        with contextlib.suppress(ProviderError):
            if selftest.leftovers():
                text = "Another selftest is running, or has left something"
                self._print(f"{text}. See: {CLEAN_COMMAND}\n")
        if not acts:
            self._print("Nothing was changed. To run it, add --yes.")
            return self._end(0)
        is_finished = selftest.run(plan, stop)
        if not self._as_json:
            with _even_if_closed():
                _print_findings(report)
        self._print(_verdict(report, is_finished=is_finished))
        status = AT_RISK if report.rules_at_risk else 0 if is_finished else UNFINISHED
        return self._end(status, has_tested=is_finished)

    def clean(self, *, acts: bool) -> int:
        try:
            found = self._selftest.leftovers()
        except ProviderError as error:
            raise InputError(str(error), "`migscaler check` says more") from None
        if not found:
            self._print("No selftest has left anything.")
        elif not acts:
            lines = (f"  {each}" for each in found)
            self._print("\n".join(["With --yes, this would remove, VMs and all:", *lines]))
        removed = [self._selftest.remove(each.ref) for each in found if acts]
        return self._end(0 if all(removed) else UNFINISHED)

    def _base(self, group: str | None) -> MigRef:
        refs = {str(each): each for each in self._selftest.groups()}
        if not refs:
            text = "no configured group was found, and the selftest needs the network of one"
            raise InputError(text, "`migscaler check` says why")
        return refs[find_group(group, refs) if group else min(refs)]

    def _end(self, status: int, *, has_tested: bool = False) -> int:
        if self._as_json:
            about = {"migscaler": version("migscaler"), "date": self._clock.now().date()}
            with _even_if_closed():
                print_json(about | {"finished": has_tested} | self._selftest.report.document())
        return status

    def _print(self, text: str, *, is_progress: bool = False) -> None:
        with _even_if_closed():
            print(text, file=sys.stderr if is_progress or self._as_json else sys.stdout)

    def _progress(self, text: str) -> None:
        minutes, seconds = divmod(int(self._clock.monotonic() - self._began), 60)
        self._print(f"{minutes}:{seconds:02}  {printable(text)}", is_progress=True)


@contextlib.contextmanager
def _even_if_closed() -> Iterator[None]:
    """A terminal or a pipe that has gone must change neither the clean-up nor the exit status."""
    with contextlib.suppress(OSError, SystemExit):  # Rich exits for a broken pipe.
        yield
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _described(plan: planning.Plan, *, acts: bool) -> str:
    ref, minutes = plan.ref, planning.RUN_LIMIT // 60
    text = f"""\
In project {ref.project}, the selftest makes and then removes:
  the instance template {ref.name}
  the MIG {ref.name}, in {ref.location}
  at most {planning.MOST_VMS} {planning.MACHINE_TYPE} VMs, on the network of {plan.base.name}
The VMs have no external address, service account or boot data. Nothing else is changed.

It takes under ten minutes, and costs at most {_dollars(plan.most_cost)}.
If it is killed, Compute Engine is to delete each VM after {minutes} minutes. Should that fail,
they cost {_dollars(plan.hourly * 24)} a day until you run: {CLEAN_COMMAND}
"""
    if acts:
        return text
    return f"""{text}
It needs these permissions, which are all in the two roles in deploy/:
{_listed(planning.PERMISSIONS)}
Without these, some checks see nothing:
{_listed(planning.OPTIONAL_PERMISSIONS)}
"""


def _listed(permissions: Sequence[str]) -> str:
    return textwrap.indent("\n".join(permissions), "  ")


def _dollars(amount: float) -> str:
    return f"${math.ceil(amount * 100) / 100:.2f}"


def _print_findings(report: Report) -> None:
    def result(finding: Result, rule: int | None) -> str:
        return f"RULE {rule} AT RISK" if rule else finding.replace("_", " ")

    print()
    rows = ((result(e.result, e.rule), e.assumed, e.seen) for e in report.findings)
    print_table(("RESULT", "ASSUMED", "SEEN"), rows)
    if delays := report.delays:
        print("\nSeconds:", ", ".join(f"{name} {value:g}" for name, value in delays.items()))


def _verdict(report: Report, *, is_finished: bool) -> str:
    counts = Counter(each.result for each in report.findings)
    tally = ", ".join(f"{counts[e]} {e.replace('_', ' ')}" for e in Result if counts[e])
    if rules := report.rules_at_risk:
        numbers = " and ".join(f"rule {each}" for each in rules)
        end = (
            f"This puts {numbers} of docs/reliability.md at risk. Keep migscaler to dry runs here."
        )
    elif is_finished:
        end = "Nothing that was seen puts a rule at risk."
    else:
        end = "The selftest did not finish, so it proves little. The lines above say why."
    return f"\nChecks: {tally}.\n{end}"
