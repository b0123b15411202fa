"""What each kind of VM in a group costs, since an old one keeps the machine it was made with.

The kinds that a MIG makes now are priced whenever its template is read, and stay known after it has
got another. So only a canary's template, or one from before a restart, needs a read of its own.
"""

import math
from dataclasses import dataclass, replace

from cloudprovider.model import Cost
from providers.gce.model.resources import Hardware, Mig, Selection, VmKind, VmSpec
from providers.gce.prediction import possible_vms
from providers.gce.prices import PriceList


@dataclass(frozen=True, slots=True)
class PricedVm:
    """Without `hardware` it could not be read, and has no `cost`."""

    hardware: Hardware | None = None
    cost: Cost | None = None
    retry_at: float = math.inf

    def at(self, prices: PriceList) -> "PricedVm":
        if not (hardware := self.hardware):
            return self
        hourly = prices.of_machine(hardware).hourly
        on_demand = prices.of_machine(replace(hardware, spot=False)) if hardware.spot else None
        saving = on_demand.hourly - hourly if on_demand else 0.0
        return replace(self, cost=Cost(hourly, hardware.spot, saving))


def priced_vms(spec: VmSpec, prices: PriceList) -> dict[VmKind, PricedVm]:
    """Each kind that the MIG may make."""
    priced = {}
    for vm in possible_vms(spec, claims_arm=False):
        kind = VmKind(spec.mig.template, vm.machine.name if spec.mig.selections else "")
        priced[kind] = PricedVm(vm.hardware).at(prices)
    return priced


def making_only(mig: Mig, kind: VmKind) -> Mig:
    """The MIG as it would be if all its VMs were of this kind."""
    if not (name := kind.machine_type):
        return replace(mig, template=kind.template, selections=())
    disks = next((each.disks for each in mig.selections if name in each.machine_types), ())
    return replace(mig, template=kind.template, selections=(Selection((name,), disks),))
