"""The groups that could be made from one base, each predicted and priced as if it were. No I/O."""

import hashlib
import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from cloudprovider.kubernetes.labels import TYPE_LABEL, ZONE_LABEL
from cloudprovider.model import NodeGroup
from providers.gce.capacity.needs import Profile, profile_of
from providers.gce.config.machines import MachineSettings
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.groups.made import copy_entry
from providers.gce.groups.state import GroupState, NextNode, PricedVm, priced_vms
from providers.gce.model.marks import NAME_PREFIX, Mark
from providers.gce.model.names import MigRef, region_of
from providers.gce.model.resources import Hardware, Mig, VmKind, VmSpec
from providers.gce.prediction.node import predict
from providers.gce.prediction.variants import tie_of, variants_of
from providers.gce.prediction.vms import possible_vms
from providers.gce.prices.pricelist import PriceList


@dataclass(frozen=True, slots=True, eq=False)
class Variant:
    group: NodeGroup
    profile: Profile
    spec: VmSpec
    family: "Family"

    @property
    def ref(self) -> MigRef:
        return self.spec.mig.ref


@dataclass(frozen=True, slots=True, eq=False)
class Family:
    """What a base's variants have in common."""

    state: GroupState
    """The base's."""
    spec: VmSpec
    cluster_id: str
    prices: PriceList
    gpu_label: str

    @property
    def hardware(self) -> Hardware:
        return possible_vms(self.spec, claims_arm=False)[0].hardware

    def variants(
        self, settings: MachineSettings, sold: Mapping[str, Collection[str] | None], has_gvnic: bool
    ) -> Iterator[Variant]:
        """`sold` has each zone's machine types, or None for any. The base itself is left out."""
        cpus, own = range(settings.cpus.min, settings.cpus.max + 1), self.spec.template
        spots = [each == "spot" for each in settings.provisioning] or [own.spot]
        machines = variants_of(self.spec, settings.series, cpus, has_gvnic=has_gvnic)
        for spec, zone, is_spot in itertools.product(machines, sold, spots):
            name, types = spec.template.machine_type, sold[zone]
            is_base = (name, zone, is_spot) == (own.machine_type, self.state.ref.location, own.spot)
            if is_base or (types is not None and name not in types):
                continue
            template = replace(spec.template, spot=is_spot)
            spec = replace(spec, mig=self._mig(name, zone, is_spot), template=template)
            state = self.state_of(spec)
            assert state.prediction
            hardware, labels = state.prediction.hardware, state.prediction.node.labels
            if self.prices.lists(hardware) and not self._is_mislabelled(labels, name, zone):
                profile = profile_of(spec.mig, template, hardware)
                yield Variant(state.node_group(), profile, spec, self)

    def state_of(self, spec: VmSpec) -> GroupState:
        """A variant's, as an empty group."""
        entry, id_format = copy_entry(self.state.entry), self.state.id_format
        state = GroupState(LedgerView(spec.mig), entry, id_format, 0, math.inf)
        found = predict(spec, entry.template, entry.options, self.gpu_label, id_format)
        # Its content is not its base's, and is not known before its own template has been read.
        declaration = replace(found.declaration, content=spec.mig.ref.name)
        node = NextNode(
            replace(found, declaration=declaration),
            self.prices.of_machine(found.hardware),
            state.prediction_inputs,
            math.inf,
            spec.mig.template,
            replace(spec.template, metadata={}),
        )
        priced: Mapping[VmKind, PricedVm] = priced_vms(spec, self.prices)
        return replace(state, next_node=node, priced=priced)

    def _is_mislabelled(self, labels: Mapping[str, str], machine_type: str, zone: str) -> bool:
        """The boot data or the entry may state the base's own type or zone, for any machine."""
        is_of_base = labels.get(TYPE_LABEL) == self.spec.template.machine_type != machine_type
        return is_of_base or labels.get(ZONE_LABEL, zone) != zone

    def _mig(self, machine_type: str, zone: str, is_spot: bool) -> Mig:
        """The autoscaler remembers a group's node by its id, so other content gets another name."""
        base = self.spec.mig
        what = self.cluster_id, base.ref.id, *content_of(self.spec), machine_type, zone, is_spot
        digest = hashlib.sha256(repr(what).encode()).hexdigest()[:8]
        name = f"{NAME_PREFIX}{machine_type}{'-spot' if is_spot else ''}-{digest}"
        return Mig(
            ref=MigRef(base.ref.project, zone, name),
            zones=(zone,),
            base_name=name,
            template=f"projects/{base.ref.project}/global/instanceTemplates/{name}",
            metadata=base.metadata,
            boot=base.boot,
            overrides_digest=base.overrides_digest,
            repairs=base.repairs,
            project_id=base.project_id,
            mark=Mark(self.cluster_id, base.ref, self.state.entry.pool or ""),
        )


def content_of(spec: VmSpec) -> tuple[str, ...]:
    return spec.template.digest, spec.mig.overrides_digest, *spec.mig.policies


def zones_for(mig: Mig, settings: MachineSettings) -> tuple[str, ...]:
    """A template's subnetwork ties it to one region."""
    region = region_of(mig.ref.location)
    return tuple(each for each in settings.zones if region_of(each) == region) or mig.zones


def refusal_of(state: GroupState, spec: VmSpec, backend_service: str = "") -> str:
    """Why no copy would be its equal. Empty if one would."""
    mig, entry, options = spec.mig, state.entry, state.prediction and state.prediction.options
    reasons = {
        mig.tie: mig.tie,
        "it is in a canary, between two instance templates": mig.canary,
        f"it is behind the load balancer {backend_service}, and a copy is not": backend_service,
        "it grows in bulk, or all at once": mig.grows_in_bulk
        or (options and options.zero_or_max_node_scaling),
        "its entry sets a price, which says nothing of another machine's": entry.price,
        "its entry sets its node's CPU or memory": entry.template.resources.keys()
        & {"cpu", "memory"},
    }
    return next((text for text, applies in reasons.items() if applies), "") or tie_of(spec)
