# The cloud of `migscaler demo --bad-day`: spot is out of stock, and the GPU quota is used up.
project: demo
zone: us-central1-a
boot_time: 4s
delete_time: 2s
operation_time: 1s
quotas:
  - {metric: NVIDIA_T4_GPUS, limit: 2, used: 2}
  - {metric: N2_CPUS, limit: 96}
migs:
  - {name: web-a, size: 2, template: web, machine_type: e2-standard-4, disk_size_gb: 100, node: &web {labels: {pool: web}}}
  - {name: web-b, size: 1, template: web, zone: us-central1-b, machine_type: e2-standard-4, node: *web}
  - &spot
    name: ci-spot-a
    template: ci-spot
    machine_type: n2-standard-4
    spot: true
    disk_size_gb: 100
    creation_error: ZONE_RESOURCE_POOL_EXHAUSTED
    node: &ci {labels: {pool: ci}}
  - {<<: *spot, name: ci-spot-b, zone: us-central1-b}
  - {name: ci-steady-a, machine_type: n2-standard-4, disk_size_gb: 100, node: *ci}
  - {name: gpu, machine_type: n1-standard-4, gpu_type: nvidia-tesla-t4, disk_size_gb: 100, node: {labels: {pool: gpu}}}
