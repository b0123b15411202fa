"""From the forecast for a kind of VM to what one group tells the autoscaler. No I/O."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from cloudprovider.model import FailureCause, Supply
from providers.gce.capacity import waiting
from providers.gce.capacity.forecast import Forecast
from providers.gce.capacity.preemptions import Losses
from providers.gce.groups.state import GroupState, Outlook


@dataclass(frozen=True, slots=True)
class LowestPrices:
    """Among all groups, in USD an hour."""

    of_node: float
    of_cpu: float

    @classmethod
    def among(cls, states: Iterable[GroupState]) -> "LowestPrices":
        prices = list(map(_prices, states))
        return cls(*(min((each[i] for each in prices), default=math.inf) for i in (0, 1)))

    def undercut(self, state: GroupState) -> bool:
        of_node, of_cpu = _prices(state)
        return self.of_node < of_node or self.of_cpu < of_cpu


def least_increase(state: GroupState) -> int:
    is_all_or_none = state.prediction and state.prediction.options.zero_or_max_node_scaling
    return max(state.entry.max - state.size, 1) if is_all_or_none else 1


def outlook_of(
    state: GroupState,
    forecast: Forecast,
    losses: Losses,
    lowest: LowestPrices,
    now: datetime,
    *,
    is_on_trial: bool,
) -> Outlook:
    room, shortage = forecast.cap.most, forecast.cap.reason
    if is_on_trial:
        room = least_increase(state)
    # The autoscaler gives all its pods to the group that wins, and the free places would win them
    # for dear machines too. Once they are taken, the next loop chooses again at full price.
    if least_increase(state) <= forecast.reserved < room and lowest.undercut(state):
        room = forecast.reserved
        shortage = f"grows by its {room} reserved places first, since other groups are cheaper"
    # A limit that does not bind is left out, so that a change in one group republishes no other.
    binds = state.size + room < state.entry.max
    risk = "" if forecast.tightest.likely else forecast.tightest.reason
    supply = Supply(
        room=int(room) if binds else None,
        shortage=shortage if binds else "",
        reserved=int(min(forecast.reserved, room)),
        risk=risk or losses.risk or waiting.queue_risk(state, now),
        prepaid=min(forecast.places_in_use, state.size),
        budget=repr(forecast.cap.meter) if binds and room == forecast.cap.most else "",
    )
    is_full = not room and forecast.cap.meter and forecast.cap.meter.is_reservation
    return Outlook(
        supply,
        losses.total,
        waiting.lost_members(state, losses.confirmed, now),
        FailureCause.RESERVATION if is_full else FailureCause.QUOTA,
    )


def _prices(state: GroupState) -> tuple[float, float]:
    assert state.prediction
    return state.hourly_price, state.hourly_price / max(state.prediction.hardware.machine.cpus, 1)
