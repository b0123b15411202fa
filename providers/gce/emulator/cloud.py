"""All the groups there are, and how they are found, added, edited and deleted."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from providers.gce.emulator.boot import BootEffects
from providers.gce.emulator.fleet import Fleet, MigSpec, TemplateSpec
from providers.gce.emulator.group import ManagedGroup, Schedule
from providers.gce.emulator.instance import Instance, Vm
from providers.gce.emulator.operations import Operations
from providers.gce.emulator.supply import GLOBAL, Metric, Quota, Supply
from providers.gce.emulator.templates import Template, Templates
from providers.gce.emulator.values import GROUP_METRICS, TEMPLATE_METRIC, region_of
from providers.gce.emulator.world import World

_FIXED_KEYS = {"name", "project", "zone", "region", "zones", "size", "stopped", "suspended"}


class Cloud:
    """Not safe for threads; the emulator holds one lock around every use."""

    def __init__(self, fleet: Fleet, clock: Callable[[], float], started: datetime) -> None:
        self.fleet = fleet
        self.world = World(fleet, clock, started)
        self.operations = Operations(self.world)
        self.templates = Templates(self.world)
        self.supply = Supply(self.world, fleet)
        self._boot_effects = BootEffects(self.templates)
        self.unreachable: frozenset[str] = frozenset()
        self.zones = {fleet.zone}
        """Every zone that a group has used."""
        self._scopes: dict[tuple[str, str], dict[str, ManagedGroup]] = {}
        self._by_name: dict[str, list[ManagedGroup]] = {}
        self.abandoned: dict[tuple[str, str], Instance] = {}
        """By project and name."""
        for spec in fleet.migs:
            self.add(spec)

    def groups(self) -> list[ManagedGroup]:
        return [group for groups in self._by_name.values() for group in groups]

    def scopes(self, project: str) -> list[str]:
        return [scope for owner, scope in self._scopes if owner == project]

    def groups_in(self, project: str, scope: str) -> dict[str, ManagedGroup]:
        return self._scopes.get((project, scope), {})

    def shown_in(self, project: str, scope: str) -> list[ManagedGroup]:
        return [group for group in self.groups_in(project, scope).values() if group.is_shown]

    def quota_use(self) -> Counter[Quota]:
        """As the API reports it: that of VMs and reservations, and of groups and templates."""
        use = self.supply.shown().quotas
        for group in self.groups():
            region = region_of(group.zones[0])
            use.update(Quota(group.project, region, Metric(name)) for name in GROUP_METRICS)
        for _, project, scope, *_ in (path.split("/") for path in self.templates.by_path):
            use[Quota(project, GLOBAL, Metric(TEMPLATE_METRIC))] += scope == GLOBAL
        return use

    def zones_of(self, region: str) -> list[str]:
        used = {zone for zone in self.zones if region_of(zone) == region}
        return sorted(used.union(_usual_zones(region)))

    def named(self, name: str) -> ManagedGroup:
        """The group `NAME`, or where that is ambiguous `[PROJECT/]LOCATION/NAME`."""
        *place, bare = name.split("/")
        found = [
            group
            for group in self._by_name.get(bare, ())
            if set(place) <= {group.project, group.scope.partition("/")[2]}
        ]
        if not found:
            raise LookupError(f"there is no group {name}")
        if len(found) > 1:
            raise ValueError(f"several groups are called {name}; write [PROJECT/]LOCATION/{bare}")
        return found[0]

    def add(self, spec: MigSpec) -> None:
        project, scope = spec.place(self.fleet)
        if spec.name in self.groups_in(project, scope):
            raise ValueError(f"there is already a group {spec.name} in {scope}")
        zones: tuple[str, ...] = (spec.zone or self.fleet.zone,)
        if spec.region:
            zones = spec.zones or _usual_zones(spec.region)
        # A template that no group uses any more can be made again under its name.
        shape, path = spec.template_keys(), f"{spec.template_home(self.fleet)}/{spec.template}"
        is_free = path in self.templates.by_path and all(
            e.template.path != path for e in self.groups()
        )
        template = self._template(spec, TemplateSpec(**shape), redefine=bool(shape) and is_free)
        canary = self._canary(spec, template)
        group = ManagedGroup(self.world, self.supply, spec, project, scope, zones, template, canary)
        self._register(group)
        self._learn_boot(group)

    def insert(self, spec: MigSpec, template: Template) -> ManagedGroup:
        """Add an empty zonal group for the API. Its boot data decides what its Nodes are like."""
        spec = spec.model_copy(update={"node": self._boot_effects.node(spec, template)})
        project, scope = spec.place(self.fleet)
        zones = (scope.removeprefix("zones/"),)
        group = ManagedGroup(self.world, self.supply, spec, project, scope, zones, template, None)
        group.is_inserted = True
        template.users.add(spec.name)
        self._register(group)
        return group

    def _register(self, group: ManagedGroup) -> None:
        self.zones.update(group.zones)
        self._scopes.setdefault((group.project, group.scope), {})[group.spec.name] = group
        self._by_name.setdefault(group.spec.name, []).append(group)

    def _learn_boot(self, group: ManagedGroup) -> None:
        for template in filter(None, (group.canary, group.template)):
            self._boot_effects.learn(group.path, group.spec, template)

    def delete(self, group: ManagedGroup) -> None:
        """The group goes at once, and its VMs with it."""
        for member in group.members.values():
            if not member.deleting:
                group.remove(member, "outside", Schedule(self.world.now, self.world.now))
        group.exists = False
        del self._scopes[group.project, group.scope][group.spec.name]
        self._by_name[group.spec.name].remove(group)
        group.touch()

    def update(self, group: ManagedGroup, changes: dict[str, Any]) -> None:
        """Edit a group. Existing members keep the template and the Node they were made with."""
        if fixed := sorted(changes.keys() & _FIXED_KEYS):
            raise ValueError(f"{', '.join(fixed)} cannot be updated; resize or replace the group")
        shape = {key: changes[key] for key in changes.keys() & TemplateSpec.model_fields.keys()}
        # Unless it is told a name, a new template gets its own and leaves a shared one alone.
        spec = group.spec.updated(**({"template": None} if shape else {}) | changes)
        previous = group.template
        if shape or changes.keys() & {"template", "regional_template"}:
            wanted = previous.spec.updated(**shape)
            group.template = self._template(spec, wanted, redefine=bool(shape))
        if "canary" in changes or group.template is not previous:
            group.canary = self._canary(spec, group.template)
        group.spec = spec
        group.edits += 1
        if group.template is not previous:
            group.flaw = None
        if not group.is_inserted:
            self._learn_boot(group)
            for each in self.groups() if "node" in changes else ():
                if each.is_inserted:
                    node = self._boot_effects.node(each.spec, each.template)
                    each.spec = each.spec.model_copy(update={"node": node})
        if changes.keys() & {"creation_error", "failing_zones", "queued"}:
            group.retry()
        group.touch()

    def vms(self) -> list[Vm]:
        return [
            each.vm(project)
            for project, each in self._instances()
            if each.status in ("STAGING", "RUNNING")
        ]

    def instance(self, project: str, name: str) -> Instance | None:
        """The VM of this name, in a group or not, and powered on or not."""
        found = (each for owner, each in self._instances() if (owner, each.name) == (project, name))
        return next((each for each in found if each.has_vm), None)

    def _instances(self) -> Iterator[tuple[str, Instance]]:
        """Each with its project."""
        for group in self.groups():
            for member in group.members.values():
                yield group.project, member
        for (project, _), abandoned in self.abandoned.items():
            yield project, abandoned

    def _template(self, spec: MigSpec, shape: TemplateSpec, *, redefine: bool) -> Template:
        home = spec.template_home(self.fleet)
        name = spec.template or self.templates.unused_name(home, spec.name)
        template = self.templates.by_path.get(f"{home}/{name}")
        if template is None or redefine:
            users = template.users if template else set()
            template = self.templates.add(home, name, shape)
            template.users.update(users)
        template.users.add(spec.name)
        return template

    def _canary(self, spec: MigSpec, main: Template) -> Template | None:
        if spec.canary is None:
            return None
        home = spec.template_home(self.fleet)
        name = self.templates.unused_name(home, f"{spec.name[:48]}-canary")
        template = self.templates.add(home, name, main.spec.updated(**spec.canary.template_keys()))
        template.users.add(spec.name)
        return template


def _usual_zones(region: str) -> tuple[str, ...]:
    return tuple(f"{region}-{letter}" for letter in "abc")
