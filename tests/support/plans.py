"""A group's plan, flattened to what the autoscaler hears of it."""

from dataclasses import replace

from cloudprovider.pools.controller import PoolController
from cloudprovider.runtime.clock import Clock


def heard(plan):
    size, minimum, maximum = plan.limits[:3]
    return replace(
        plan.group,
        target_size=size,
        min_size=minimum,
        max_size=maximum,
        instances=plan.instances,
        options=plan.options,
        notes=tuple(plan.notes),
    )


def plan_of(fleet):
    return PoolController(fleet, Clock()).current()
