"""Turns the workers' MIGs into entries and pools. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from providers.gce.config import Block, Draft
from providers.gce.model.machines import known_machine
from providers.gce.model.names import MigRef, region_of
from providers.gce.survey import names
from providers.gce.survey.membership import Worker, boot_of

# Guesses, which the draft tells its reader to revise.
_GROWTH = 2
_LEAST_MAX, _LEAST_MAX_WITH_GPUS = 10, 2
_MOVE_BACK = "30m"

_SYSTEM_LABEL = re.compile(r"(?:.*\.)?(?:kubernetes|k8s|gke|k3s|cattle)\.io/.*|migscaler/.*")


def propose(workers: Sequence[Worker], existing: Collection[MigRef], notes: Sequence[str]) -> Draft:
    """`existing` are all the MIGs that were listed, none of which a pattern may take by mistake."""
    refs = [each.found.mig.ref for each in workers]
    project = Counter(ref.project for ref in refs).most_common(1)[0][0]
    regions = sorted({region_of(ref.location) for ref in refs if ref.project == project})
    searched = {r for r in existing if r.project == project and region_of(r.location) in regions}
    pools: dict[str, Block] = {}
    entries: list[tuple[Block, str]] = []
    for name, family in _families(workers):
        least = _LEAST_MAX_WITH_GPUS if _has_gpus(family[0]) else _LEAST_MAX
        limits: dict[str, object] = {"max": max(_GROWTH * _size(family), least)}
        has_fallback = len(set(map(_is_spot, family))) == 2
        if family[1:]:
            name = _unused(name, pools)
            pools[name] = limits | ({"move_back": _MOVE_BACK} if has_fallback else {})
            limits["pool"] = name
        for selector, chosen in _selectors(family, searched):
            rank = {"priority": -1} if has_fallback and not _is_spot(chosen[0]) else {}
            entries.append(({**selector, **limits, **rank}, _summary(chosen)))
    gce = {"project": project, "locations": regions, **_provider_id(workers)}
    return Draft(gce, pools, entries, notes)


def _families(workers: Sequence[Worker]) -> list[tuple[str, list[Worker]]]:
    """Groups that stand in for each other: other zones, and spot with its on-demand fallback."""
    families = defaultdict[tuple[str, bool], list[Worker]](list)
    for worker in workers:
        families[names.family(worker.found.mig.ref), _has_gpus(worker)].append(worker)
    steady = {key: _purpose(each) for key, each in families.items() if not any(map(_is_spot, each))}
    for key in [key for key, each in families.items() if all(map(_is_spot, each))]:
        purpose = _purpose(families[key])
        alike = [other for other in steady if (steady[other], other[1]) == (purpose, key[1])]
        if purpose and len(alike) == 1:
            families[alike[0]] += families.pop(key)
    return [(name or "workers", each) for (name, _), each in sorted(families.items())]


def _purpose(family: Sequence[Worker]) -> frozenset[Hashable]:
    """The labels and taints by which pods choose its nodes, but for those that say spot or not."""
    if node := next((node for each in family for node in each.nodes.values()), None):
        labels, taints = node.labels, node.taints
    else:
        stated = boot_of(family[0].found).stated
        labels = {key: label.value for key, label in stated.labels.items()}
        taints = tuple(taint.value for taint in stated.taints.values())
    marks = [(key, value, "") for key, value in labels.items()]
    marks += [(taint.key, taint.value, taint.effect) for taint in taints]
    return frozenset(
        mark
        for mark in marks
        if not _SYSTEM_LABEL.fullmatch(mark[0]) and not names.is_about_provisioning(" ".join(mark))
    )


def _selectors(
    family: Sequence[Worker], searched: Collection[MigRef]
) -> Iterator[tuple[Block, list[Worker]]]:
    """Spot first. Where a name would also select some other MIG, the path is given."""
    siblings = defaultdict[tuple[bool, str], list[Worker]](list)
    for worker in family:
        siblings[not _is_spot(worker), names.without_place(worker.found.mig.ref)].append(worker)
    for _, workers in sorted(siblings.items()):
        refs = {worker: worker.found.mig.ref for worker in workers}
        own = set(refs.values())
        shared = {ref.name for ref in searched if ref not in own}
        by_name = [w for w, ref in refs.items() if ref in searched and ref.name not in shared]
        if by_name:
            pattern = names.pattern_for([refs[each].name for each in by_name])
            yield {"name_regex" if by_name[1:] else "mig": pattern}, by_name
        for worker, ref in refs.items():
            if worker not in by_name:
                path = f"projects/{ref.project}/{ref.scope}/instanceGroupManagers/{ref.name}"
                yield {"mig": path}, [worker]


def _provider_id(workers: Sequence[Worker]) -> Block:
    """The view of the cluster finds the Nodes without it, but only while it can read them."""
    patterns = set()
    for worker in workers:
        project = worker.found.mig.ref.project
        for member, node in worker.nodes.items():
            if node.provider_id:
                values = {member.name: "{name}", member.zone: "{zone}", project: "{project}"}
                parts = re.split(r"([/.])", node.provider_id)
                patterns.add("".join(values.get(part, part) if part else "" for part in parts))
    # Only the forms that a cloud controller is known to give every node alike.
    known = r"(?:k3s|rke2)://\{name\}(?:(?:\.\{zone\})?\.c\.\{project\}\.internal)?"
    if len(patterns) == 1 and re.fullmatch(known, pattern := patterns.pop()):
        return {"provider_id": pattern}
    return {}


def _unused(name: str, taken: Collection[str]) -> str:
    choices = (name, *(f"{name[:56]}-{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in choices if each not in taken)


def _summary(workers: Sequence[Worker]) -> str:
    machines = sorted({each.found.template.machine_type for each in workers})
    spot = " spot" if _is_spot(workers[0]) else ""
    return f"{', '.join(machines)}{spot}, {_size(workers)} now"


def _size(workers: Sequence[Worker]) -> int:
    return sum(each.found.mig.target_size for each in workers)


def _is_spot(worker: Worker) -> bool:
    return worker.found.template.spot


def _has_gpus(worker: Worker) -> bool:
    template = worker.found.template
    machine = known_machine(template.machine_type)
    return bool(template.accelerators or (machine and machine.accelerators))
