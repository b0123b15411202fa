"""`migscaler groups`."""

from dataclasses import asdict
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from cloudprovider.model import Certainty
from cloudprovider.planner.facts import pool_key
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.plan import Plan
from cloudprovider.runtime.logs import printable
from cloudprovider.status.snapshot import PoolStatus
from migscaler.commands.lookups import document_from
from migscaler.commands.output import print_json, print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_status
from providers.gce.provider import GroupState, problems_of

_HEADINGS = (
    "GROUP",
    "LOCATION",
    "SIZE",
    "MIN",
    "MAX",
    "MIN NOW",
    "MACHINE",
    "USD/NODE-HOUR",
    "ENTRY",
    "PREDICTION",
    "OUTDATED",
)
_POOL_HEADINGS = ("POOL", "SIZE", "MIN", "MAX", "MIN NOW", "GROUPS, THE BEST FIRST")


def groups(loaded: LoadedConfig, *, as_json: bool) -> None:
    status = read_status(loaded, with_plan=True)
    silent = [each for each in status.signals if not each.up]
    # Only a server knows what it has done, and what it has tried in vain.
    document = document_from(loaded.config.server) if loaded.config.cluster else None
    replacing = document.replacing if document and document.last_loop else status.replacing
    reports = []
    for group in status.cloud.groups:
        report = _report(group, status.plan.groups.get(group.ref.id), loaded)
        report["trouble"] += [
            f"signal {each.name}: {each.problem}"
            for each in silent
            if each.entry in (group.entry.key, pool_key(group.entry.pool or ""))
        ]
        plan = status.plan.groups.get(group.ref.id)
        names = {each.name for each in plan.group.instances} if plan else set()
        report["outdated"] = (
            [e.name for e in status.plan.facts.outdated(plan.group)] if plan else []
        )
        report["replacing"] = [asdict(e) for p in replacing for e in p.nodes if e.machine in names]
        report["trouble"] += [each.text for each in status.node_warnings(group.ref.id)]
        report["trouble"] += [f"is {plan.pause}"] if plan and plan.pause else []
        if pool := next((each for each in status.pools if each.name == report["pool"]), None):
            report |= {"pool_size": pool.size, "pool_min": pool.min, "pool_max": pool.max}
        reports.append(report)
    if as_json:
        print_json(reports)
    else:
        print_table((*_HEADINGS, "TROUBLE"), map(_row, reports))
    if replacing and not as_json:
        print()
        print(*(printable(f"Replacing in {e.subject}: {e.summary}") for e in replacing), sep="\n")
        nodes = (each for progress in replacing for each in progress.nodes)
        states = ([each.node, each.reason, each.state, each.blocker or "-"] for each in nodes)
        print_table(("NODE", "REASON", "STATE", "BLOCKED BY"), states)
    if (made := [each for each in reports if each["base"]]) and not as_json:
        print()
        rows = ([each[key] for key in ("name", "base", "choice")] for each in made)
        print_table(("MADE GROUP", "COPY OF", "WHY ITS MACHINE WAS FIRST CHOSEN"), rows)
    if status.pools and not as_json:
        print()
        print_table(_POOL_HEADINGS, (_pool_row(pool, status.plan) for pool in status.pools))


def _report(group: GroupState, reported: GroupPlan | None, loaded: LoadedConfig) -> dict[str, Any]:
    """`reported` is None for a group whose members cannot be read, which is not yet offered."""
    prediction, mark = group.prediction, group.ledger.mig.mark
    return {
        "id": group.ref.id,
        "name": group.ref.name,
        "project": group.ref.project,
        "location": group.ref.location,
        "size": group.size,
        "min": group.entry.min,
        "max": group.entry.max,
        "min_in_force": reported.limits.minimum if reported else group.entry.min,
        "notes": reported.notes if reported else (),
        "machine": prediction.hardware.machine.name if prediction else None,
        "prediction": reported.group.template.certainty if reported else Certainty.UNSURE,
        "spot": prediction.hardware.spot if prediction else None,
        "hourly": group.hourly_price if reported and prediction else group.entry.price,
        "entry": group.entry.key,
        "entry_at": loaded.origin(group.entry.key),
        "pool": group.entry.pool,
        "priority": group.entry.priority,
        "base": mark.base.name if mark and mark.base else None,
        "choice": mark.reason if mark else None,
        "trouble": [finding.text for finding in problems_of(group)],
    }


def _row(report: dict[str, Any]) -> list[object]:
    entry_at = report["entry_at"]
    return [
        *(report[key] for key in ("name", "location", "size", "min", "max", "min_in_force")),
        (report["machine"] or "?") + (" (spot)" if report["spot"] else ""),
        f"{report['hourly']:.4f}" if report["hourly"] else "?",
        entry_at.split()[0] if entry_at.startswith("--") else Path(entry_at).name,
        report["prediction"],
        len(report["outdated"]),
        "; ".join(report["trouble"]) or "-",
    ]


def _pool_row(pool: PoolStatus, plan: Plan) -> list[object]:
    preference = attrgetter("prospects.preference")
    groups = sorted((plan.groups[each] for each in pool.group_ids), key=preference)
    names = " > ".join(
        ", ".join(each.group.name for each in equals) for _, equals in groupby(groups, preference)
    )
    most = "-" if pool.max is None else pool.max
    return [pool.name, pool.size, pool.min, most, pool.min_in_force, names or "-"]
