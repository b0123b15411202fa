# Only for pools with `machines`, beside iam-role.yaml, in the project of their MIGs:
#   gcloud iam roles create migscaler_machines --project PROJECT --file deploy/iam-role-machines.yaml
# Also grant roles/iam.serviceAccountUser on the nodes' service account, not on the project.
#
# This role is powerful. It can delete ANY MIG of the project, with its VMs, and IAM cannot confine
# that by name. It can also run any boot script as the nodes' service account.
title: migscaler machines
description: Lets migscaler make and delete managed instance groups and instance templates.
stage: GA
includedPermissions:
  - compute.globalOperations.get
  - compute.instanceGroupManagers.create
  - compute.instanceGroupManagers.delete
  - compute.instanceGroups.create
  - compute.instanceGroups.delete
  - compute.instanceTemplates.create
  - compute.instanceTemplates.delete
  - compute.instanceTemplates.list
  - compute.instanceTemplates.useReadOnly
  # To know which machines a zone has, and which MIGs are behind a load balancer.
  - compute.backendServices.list
  - compute.machineTypes.list
  # Compute Engine may check that whoever makes a MIG could make its VMs.
  - compute.disks.create
  - compute.disks.setLabels
  - compute.healthChecks.use
  - compute.images.useReadOnly
  - compute.instances.create
  - compute.instances.setLabels
  - compute.instances.setMetadata
  - compute.instances.setServiceAccount
  - compute.instances.setTags
  - compute.networks.get
  - compute.subnetworks.get
  - compute.subnetworks.use
  - compute.subnetworks.useExternalIp
  - compute.targetPools.use
