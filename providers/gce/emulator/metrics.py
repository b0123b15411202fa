"""The names of the quotas' metrics."""

SERIES = ("N2", "N2D", "T2A", "T2D", "C2", "C2D", "C3", "M1", "M2", "M3")
GPUS = ("T4", "P4", "P100", "V100", "A100", "A100_80GB", "L4")
"""These and the series above have a metric of their own."""

GLOBAL = ("CPUS_ALL_REGIONS", "GPUS_ALL_REGIONS")
BY_FAMILY = {
    "CPUS_PER_VM_FAMILY": "vm_family",
    "GPUS_PER_GPU_FAMILY": "gpu_family",
    "LOCAL_SSD_TOTAL_GB_PER_VM_FAMILY": "vm_family",
}
"""With the name of each one's dimension."""
LISTED = (
    *("CPUS", "E2_CPUS", "PREEMPTIBLE_CPUS", "INSTANCES", "IN_USE_ADDRESSES"),
    *("DISKS_TOTAL_GB", "SSD_TOTAL_GB", "LOCAL_SSD_TOTAL_GB", "PREEMPTIBLE_LOCAL_SSD_GB"),
    *(f"{series}_CPUS" for series in SERIES),
    *(f"{kind}NVIDIA_{gpu}_GPUS" for gpu in GPUS for kind in ("", "PREEMPTIBLE_")),
    "PREEMPTIBLE_NVIDIA_H100_GPUS",
)
"""Those that regions.get shows."""
ALL = (*LISTED, *GLOBAL, *BY_FAMILY, "HDB_TOTAL_GB")
IN_ERRORS = {"SSD_TOTAL_GB": "ssd_total_storage", "DISKS_TOTAL_GB": "disks_total_storage"}
"""An error's `metricName`, where it is known not to be the name in lower case."""
