"""Predicts the Node that a MIG's next VM becomes, so that an empty group can be grown.

Everything here is a pure function of its arguments. `vms` says which VMs the MIG may make,
`metadata` and `overrides` how their kubelet is set up, `capacity` and `allocatable` do the sums,
and `node` puts them together. Where a figure is uncertain it errs low: a node predicted too large
is bought for a pod that then does not fit.
"""

from providers.gce.prediction.node import (
    DEFAULT_GPU_LABEL,
    Prediction,
    predict,
    unschedulable_node,
)
from providers.gce.prediction.overrides import NodeOverrides, OptionOverrides
from providers.gce.prediction.settings import Step
from providers.gce.prediction.vms import images_needed, machines_needed

__all__ = [
    "DEFAULT_GPU_LABEL",
    "NodeOverrides",
    "OptionOverrides",
    "Prediction",
    "Step",
    "images_needed",
    "machines_needed",
    "predict",
    "unschedulable_node",
]
