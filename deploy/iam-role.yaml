# The least that migscaler needs, in each project that holds a MIG or an instance template:
#   gcloud iam roles create migscaler --project PROJECT --file deploy/iam-role.yaml
title: migscaler
description: Lets migscaler read, grow and shrink managed instance groups.
stage: GA
includedPermissions:
  - compute.instanceGroupManagers.get
  - compute.instanceGroupManagers.list
  - compute.instanceGroupManagers.update
  - compute.instanceTemplates.get
  - compute.machineTypes.get
  - compute.regionOperations.get
  - compute.zoneOperations.get
  # Optional: to wait for changes from another replica or from before a restart, to learn which
  # of them failed, and to count preemptions.
  - compute.regionOperations.list
  - compute.zoneOperations.list
  # Optional: to know the quotas and the free places in reservations.
  # compute.projects.get also allows reading the project's metadata, which migscaler never asks for.
  - compute.projects.get
  - compute.regions.get
  - compute.reservations.list
  # Optional: to match VMs to Nodes by their addresses, and to delete the Nodes of deleted VMs.
  - compute.instances.get
  # Only for a boot disk that states no size, from an image in this project.
  - compute.images.get
  - compute.images.getFromFamily
