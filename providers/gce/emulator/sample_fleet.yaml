# The fleet that the emulator serves unless it is given another. docs/emulator.md lists every key.
project: demo
zone: us-central1-a
boot_time: 4s
delete_time: 2s
operation_time: 1s
migs:
  - name: general
    size: 2
    machine_type: e2-standard-4
    disk_size_gb: 100
    node: {labels: {pool: general}}
  - name: spot
    machine_type: n2-standard-4
    spot: true
    disk_size_gb: 100
    node: {labels: {pool: spot}}
  - name: arm
    machine_type: t2a-standard-4
    image: projects/cos-cloud/global/images/family/cos-arm64-stable
    disk_size_gb: 100
    node: {labels: {pool: arm}}
  - name: gpu
    machine_type: g2-standard-4
    disk_size_gb: 100
    node: {labels: {pool: gpu}}
