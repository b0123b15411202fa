"""Has the autoscaler buy one VM in a group whose node is in doubt, one group at a time.

A raised minimum would need a flag, and would buy the VM even if the pod could never run on it.
So the group's template is shown as the pod needs it, under a maximum of one. The autoscaler's own
simulation then decides, with the DaemonSets and volumes that only it knows of.

It reads the maximums as a loop begins, and the templates later. So the maximum goes out first, or
a hundred waiting pods could buy a hundred VMs on a guess.
"""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from cloudprovider.planner.facts import Facts, Trial
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Source
from cloudprovider.runtime.damper import doubled

_LOOPS_AHEAD = 2  # The next loop may have begun already, unheard of here.
# An offer that is not taken up for this long makes way for the next. The autoscaler itself leaves a
# new pod that asks for a GPU for 30 s.
_TURN_LOOPS, _TURN_SECONDS = 8, 45.0
_LONGEST_PAUSE = 1800.0


@dataclass(frozen=True, slots=True)
class Trying:
    offer: Trial | None = None
    loop: int = 0
    """In which that group was first held to one VM."""
    since: float = 0.0
    turned_down: Mapping[tuple[str, str], tuple[float, int]] = field(default_factory=dict)
    """When each last was, and how often before, by its group's id and its reason."""


def step(
    groups: Mapping[str, GroupPlan],
    has_room: Callable[[GroupPlan], bool],
    before: Trying,
    facts: Facts,
    now: float,
) -> tuple[list[GroupPlan], Trying, list[tuple[int, str]]]:
    """The plans that change, what to remember, and any line for the log.

    `has_room` says whether the group's pool has any left.
    """
    trials = [(each, groups[each.group_id]) for each in facts.trials if each.group_id in groups]
    if (last := before.offer) and (plan := groups.get(last.group_id)) and plan.limits.size:
        line = f"{plan.group.label}: one VM is bought to learn its node, since {last.reason}"
        lines = [(logging.INFO, line)] if facts.loops >= before.loop + _LOOPS_AHEAD else []
        trials.append((last, plan))
        return _under_way(trials), Trying(turned_down=before.turned_down), lines
    if starting := _under_way(trials):
        return starting, Trying(turned_down=before.turned_down), []
    possible = [e for e, plan in trials if not e.is_spent and _can_try(plan) and has_room(plan)]
    trying = _next_offer(possible, before, facts.loops, now)
    if not (offer := trying.offer):
        return [], trying, []
    plan = groups[offer.group_id].with_room(1, "one VM at first, to learn its node", Source.TRIAL)
    assumed = offer.template if facts.loops >= trying.loop + _LOOPS_AHEAD else None
    # The reason is for the log alone. The status page is open to all, and says nothing of pods.
    text = "a trial VM is wanted, to learn whether a waiting pod fits its nodes"
    return [plan._replace(trial=text, assumed=assumed)], trying, []


def _under_way(trials: list[tuple[Trial, GroupPlan]]) -> list[GroupPlan]:
    """A VM that does not join in time is not expected any more, and holds up no other trial."""
    text = "a VM is starting, and will show what its nodes are"
    return [plan._replace(trial=text) for _, plan in trials if plan.expected]


def _can_try(plan: GroupPlan) -> bool:
    limits, prospects = plan.limits, plan.prospects
    buys_more = limits.minimum > 1 or (plan.options.zero_or_max_node_scaling and limits.maximum > 1)
    return bool(prospects.room) and not (limits.size or buys_more or prospects.has_failed)


def _next_offer(possible: list[Trial], before: Trying, loops: int, now: float) -> Trying:
    """An offer hides the group's own template from other pods. So after a turn, it has a rest."""
    ids = {each.group_id for each in possible}
    past = {
        k: e
        for k, e in before.turned_down.items()
        if k[0] in ids and now < e[0] + 2 * _LONGEST_PAUSE
    }
    if (last := before.offer) and (own := [e for e in possible if e.group_id == last.group_id]):
        if loops < before.loop + _TURN_LOOPS or now < before.since + _TURN_SECONDS:
            return replace(before, offer=last if last in own else own[0], turned_down=past)
        key = last.group_id, last.reason
        past[key] = now, past[key][1] + 1 if key in past else 0
    resting = {key[0] for key, (time, _) in past.items() if now < time + _TURN_SECONDS}
    due = []
    for position, each in enumerate(possible):
        time, repeats = past.get((each.group_id, each.reason), (-math.inf, 0))
        is_due = now >= time + doubled(_TURN_SECONDS, repeats, _LONGEST_PAUSE)
        if is_due and each.group_id not in resting:
            due.append((time, position))
    return Trying(possible[min(due)[1]], loops, now, past) if due else Trying(turned_down=past)
