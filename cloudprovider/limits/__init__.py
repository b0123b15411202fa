"""Decides the minimum, maximum and size that the autoscaler hears of a group. No I/O.

Whatever wants a say hands in a named bound, and `decide` applies them all. Its result says which
bound set each limit, so it also answers "why is this group's minimum 5?".
"""

from cloudprovider.limits.bounds import Bound, Ceiling, Floor, Hold, Source
from cloudprovider.limits.decision import Limits, decide

__all__ = ["Bound", "Ceiling", "Floor", "Hold", "Limits", "Source", "decide"]
