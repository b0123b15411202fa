"""Lists the recent operations on the MIGs of a zone or region, where the role allows that."""

import math

from cloudprovider.errors import UnavailableError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.groups import advice
from providers.gce.groups.changes import LAG, LONGEST_OPERATION
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Operation

_ASK_AGAIN_AFTER = 600.0
_LEAST_TIME = 0.1


class OperationLister:
    """Any thread may call."""

    def __init__(self, compute: Compute, problems: ProblemLog, clock: Clock) -> None:
        self._compute = compute
        self._problems = problems
        self._clock = clock
        self._refused_until: dict[tuple[str, bool], float] = {}
        """By project and scope, since zones and regions have a permission each."""

    def near(self, ref: MigRef, deadline: float | None = None) -> list[Operation] | None:
        """Those in the same place as `ref`, or None. Scaling goes on without them.

        But a call that has used up its own time gets UnavailableError, and makes no blind change.
        """
        key = ref.project, ref.regional
        if self._clock.monotonic() < self._refused_until.get(key, -math.inf):
            return None
        if deadline is not None and deadline - self._clock.monotonic() < _LEAST_TIME:
            raise UnavailableError(
                f"{ref}: too little time was left to check for others' changes; "
                "nothing was changed, try again"
            )
        try:
            operations = self._compute.list_operations(ref, LONGEST_OPERATION + LAG, deadline)
        except ComputeError as error:
            if not error.transient:
                self._refused_until[key] = self._clock.monotonic() + _ASK_AGAIN_AFTER
            # In the background, a passing error is part of an outage that has its own line.
            if deadline is not None or not error.transient:
                text = str(advice.no_operations(ref.project, error))
                self._problems.report(key, "operations", text, cause=error.kind)
            return None
        self._problems.clear(key, "operations", f"{ref.project}: operations can be listed again")
        return operations
