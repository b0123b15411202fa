"""Predicts the Node that a MIG's next VM becomes, so that an empty group can be grown.

Everything here is a pure function of its arguments. `vms` says which VMs the MIG may make,
`metadata` how their kubelet is set up, and `capacity` what the OS leaves of them. `node` puts these
together, with the layers and sums of `cloudprovider.kubelet`. Where a figure is uncertain it errs
low: a node predicted too large is bought for a pod that then does not fit.
"""
