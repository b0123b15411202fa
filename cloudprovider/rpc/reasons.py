"""Why a change is made, for the audit trail. The protocol gives no reason, so it is inferred.

Each follows "ordered" or "deleted". None names a pod, since the status page shows them.
"""

from cloudprovider.cluster.proof import Request
from cloudprovider.kubernetes.marks import Mark
from cloudprovider.model import Instance, InstanceState
from cloudprovider.planner.limits import Source
from cloudprovider.planner.plan import Plan

BY_HAND, NEVER_CREATED = "by hand", "as never created"


def of_increase(plan: Plan, group_id: str, *, is_from_autoscaler: bool) -> str:
    if not is_from_autoscaler:
        return BY_HAND
    own = plan.groups.get(group_id)
    if own and own.limits.size < own.limits.minimum and (floor := own.limits.minimum_set_by):
        replacing = plan.memory.replacing.get(own.group.pool)
        if floor.source is Source.REPLACING and replacing and replacing.job:
            return f"for a replacement: {', '.join(sorted(set(replacing.job.old.values())))}"
        return f"for a floor: {floor.reason}"
    return "for pods waiting" + ", as a trial" * bool(own and own.assumed)


def of_deletion(instance: Instance | None, request: Request, mark: Mark | None) -> str:
    if not request.is_from_autoscaler:
        return BY_HAND
    if request.is_unregistered:
        never_ran = instance and (instance.failure or instance.state is InstanceState.CREATING)
        return NEVER_CREATED if never_ran else "as unregistered"
    if mark and mark.is_leaving:
        return f"as replaced: {mark.reason or 'unknown'}"
    return "as unneeded"
