"""Demand signals: they raise a group's reported minimum before any pod is pending.

    settings   the triggers of the configuration
    sources    the only code that does I/O; a `Feed` runs each and keeps its readings
    rules      turn a reading into a number of nodes
    demand     hands the fleet the requests, which the planner shares out among the groups

Importing this package loads no client. A source is imported when a trigger first needs it.
"""

from cloudprovider.signals.demand import Demand
from cloudprovider.signals.settings import Trigger

__all__ = ["Demand", "Trigger"]
