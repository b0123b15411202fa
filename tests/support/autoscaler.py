"""How to run cluster-autoscaler on loopback, with its waits cut to seconds."""

from tests.support.programs import free_port


def autoscaler_command(binary, kubeconfig, cloud_config, *flags, metrics_port=None):
    return [
        binary,
        "--cloud-provider=externalgrpc",
        f"--cloud-config={cloud_config}",
        f"--kubeconfig={kubeconfig}",
        f"--address=127.0.0.1:{metrics_port or free_port()}",
        "--leader-elect=false",
        "--scan-interval=1s",
        "--scale-down-unneeded-time=3s",
        "--scale-down-delay-after-add=3s",
        "--scale-down-delay-after-failure=3s",
        "--unremovable-node-recheck-timeout=2s",
        "--v=2",
        *flags,
    ]
