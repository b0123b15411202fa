"""What `check` and the metrics say of quotas, reservations, spot VMs and the queue. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from prometheus_client.metrics_core import Metric

from cloudprovider.model import PROVISION_TIME
from cloudprovider.planner.limits import Source
from cloudprovider.problems import Problem, fine
from cloudprovider.status.metrics import counter, gauge
from providers.gce.capacity import matching
from providers.gce.capacity.needs import Meter, Profile
from providers.gce.capacity.readings import unreadable
from providers.gce.capacity.tracker import CapacityReport
from providers.gce.groups.state import GroupState
from providers.gce.model.machines import family_of
from providers.gce.model.names import region_of
from providers.gce.model.resources import Reservation

LIKELY_WAIT = 3600.0
"""A guess: Google gives no figure for the flex-start queue, and a MIG waits in it without end."""
# A reservation that some group uses is not meant for those that differ from it in one of these.
_BROAD_FIELDS = ("zone", "provisioning model", "machine type")
_RAISE_QUOTA = "Ask Google for more, under IAM & Admin, Quotas; or lower max"


def capacity_findings(report: CapacityReport, groups: Sequence[GroupState]) -> Iterator[Problem]:
    outcomes = {(s.project, s.permission, bool(e)): (s, e) for s, e in report.errors.items()}
    for _, (source, error) in sorted(outcomes.items()):
        yield (
            unreadable(source, error)
            if error
            else fine(source.project, f"may use {source.permission}")
        )
    known = [(g, report.profiles[g.ref]) for g in groups if g.ref in report.profiles]
    warned = set()
    for group, profile in known:
        headroom = report.headrooms[profile]
        if headroom.reserved:
            yield fine(str(group.ref), f"its next {headroom.reserved} VMs are reserved")
        room = headroom.tightest
        if room.meter and group.size + room.likely < group.entry.max:
            warned.add(room.meter)
            if not room.likely:
                continue  # `about_supply` has said so.
            verb = "cannot" if room.most == room.likely else "probably cannot"
            text = f"{verb} grow past {group.size + room.likely} to its max of {group.entry.max}"
            cure = "Change the reservation, the template or max"
            cure = cure if room.meter.is_reservation else _RAISE_QUOTA
            yield Problem(str(group.ref), f"{text}: {room.reason}", cure)
    yield from _of_shared_quotas(report, known, warned)
    for listed in report.reservations.values():
        for reservation in listed.reservations:
            yield from _near_misses(reservation, known)


def _of_shared_quotas(
    report: CapacityReport, groups: Sequence[tuple[GroupState, Profile]], warned: set[Meter]
) -> Iterator[Problem]:
    wanted: defaultdict[Meter, list[float]] = defaultdict(list)
    for group, profile in groups:
        growth = group.entry.max - group.size - report.headrooms[profile].reserved
        # The groups of a pool are not meant to reach their max all at once.
        if growth > 0 and not group.entry.pool:
            for meter, amount in report.meters[profile].items():
                wanted[meter].append(growth * amount)
    for meter, amounts in wanted.items():
        tally = report.tallies[meter]
        if meter not in warned and len(amounts) > 1 and sum(amounts) > tally.free:
            text = (
                f"{len(amounts)} groups cannot all reach their max, which takes {sum(amounts):g} "
                f"more: {meter} has {tally.used:g} of {tally.limit:g} used"
            )
            yield Problem(meter.project, text, _RAISE_QUOTA)


def _near_misses(
    reservation: Reservation, groups: Sequence[tuple[GroupState, Profile]]
) -> Iterator[Problem]:
    free, meter = reservation.places - reservation.in_use, matching.meter_of(reservation)
    if not reservation.shape or free <= 0:
        return
    series = family_of(reservation.shape.machine_type)
    kin = [
        (group, list(matching.differences(profile, reservation)))
        for group, profile in groups
        if (profile.project, profile.region) == (meter.project, region_of(meter.location))
        if profile.shape and family_of(profile.shape.machine_type) == series
    ]
    is_used = any(not differences for _, differences in kin)
    for group, differences in kin:
        if len(differences) == 1 and not (is_used and differences[0].field in _BROAD_FIELDS):
            text = f"misses {meter}, which has {free} free places, only by its {differences[0]}"
            yield Problem(str(group.ref), text, "If it is meant for this group, make them agree")


def about_supply(group: GroupState) -> Iterator[Problem]:
    """What holds the group back now."""
    subject, prediction, supply = str(group.ref), group.prediction, group.capacity.supply
    if supply.room == 0:
        text = f"cannot grow past {group.size} to its max of {group.entry.max}: {supply.shortage}"
        yield Problem(subject, text, group.capacity.cure, code=Source.SUPPLY)
    elif supply.risk and group.size < group.entry.max:
        cure = "If it is the only group for its pods, add one of another kind"
        yield Problem(subject, f"is tried after other groups, since {supply.risk}", cure)
    if group.queued_since:
        cure = "They get their VMs when Compute Engine has the capacity"
        yield Problem(subject, f"{len(group.queued_since)} of its members are queued", cure)
    if prediction and prediction.hardware.flex_start:
        own = prediction.options.max_node_provision_time
        if (seconds := own or PROVISION_TIME) < LIKELY_WAIT:
            text = (
                "its flex-start VMs may be queued for hours, but the autoscaler gives up after "
                f"{seconds / 60:g} minutes{'' if own else ' by default'}, and their place is lost"
            )
            yield Problem(subject, text, "Set options.max_node_provision_time to 1h or more")


def capacity_metrics(
    report: CapacityReport, groups: Sequence[GroupState], now: datetime
) -> Iterator[Metric]:
    quotas = [(meter[:3], tally) for meter, tally in report.quotas.items()]
    labels = "project", "region", "metric"
    meaning = "Of each quota that a group takes from, with our changes that do not show yet."
    yield gauge("quota_usage", meaning, [(key, each.used) for key, each in quotas], *labels)
    yield gauge("quota_limit", "Its limit.", [(key, each.limit) for key, each in quotas], *labels)
    yield gauge(
        "group_reserved_places",
        "Free places in reservations that the group's next VMs would get.",
        [([str(group.ref)], group.capacity.supply.reserved) for group in groups],
        "group",
    )
    yield counter(
        "group_preemptions",
        "Spot VMs that Compute Engine has taken back.",
        [([str(group.ref)], group.capacity.preemptions) for group in groups],
        "group",
    )
    waits = ((g.ref, now - min(g.queued_since.values(), default=now)) for g in groups)
    yield gauge(
        "group_queued_seconds",
        "For how long its oldest queued member has been seen waiting for capacity.",
        [([str(ref)], wait.total_seconds()) for ref, wait in waits],
        "group",
    )
