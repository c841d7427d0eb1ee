"""Google Kubernetes Engine."""

import re

from podfit.cluster.clouds.cloud import Cloud, NodeSetup, Span, cpu_ladder, image_filesystem, memory_brackets
from podfit.cluster.clouds.machines import NVIDIA_GPU, Catalogue, Machine
from podfit.model.quantity import CPU, GI, MEMORY, MI, STORAGE, Amounts
from podfit.model.shape import Taint

_CUSTOM = re.compile(r"(?:[a-z][a-z0-9]{1,3}-)?custom-([1-9][0-9]{0,2})-([1-9][0-9]{2,6})(?:-ext)?")
_SHARED_CORE = ("e2-micro", "e2-small", "e2-medium")
_SMALLER_RESERVE_SINCE = (1, 37)
_TPU = "google.com/tpu"
_DEVICE_LABELS = {
    **{model: f"nvidia-tesla-{model.lower()}" for model in ("K80", "P4", "P100", "T4", "V100", "A100")},
    "H100": "nvidia-h100-80gb",
    "H200": "nvidia-h200-141gb",
    "V4": "tpu-v4-podslice",
    "V5E": "tpu-v5-lite-podslice",
    "V5P": "tpu-v5p-slice",
    "V6E": "tpu-v6e-slice",
}


class Gke(Cloud):
    catalogue = Catalogue("gcp")
    late_labels = (
        *(f"cloud.google.com/gke-{name}" for name in ("boot-disk", "container-runtime", "cpu-scaling", "logging")),
        *(f"cloud.google.com/gke-{name}" for name in ("max-pods", "os-distribution", "provisioning", "stack-type")),
        "cloud.google.com/gke-gpu-driver-version",
        "cloud.google.com/gke-netd-ready",
        "cloud.google.com/private-node",
        "iam.gke.io/",
        "node.kubernetes.io/masq-agent-ds-ready",
    )

    def machine(self, name: str) -> Machine | None:
        custom = _CUSTOM.fullmatch(name.lower())
        return Machine(custom[0], int(custom[1]), int(custom[2])) if custom else super().machine(name)

    def disk_capacity(self, disk: int, setup: NodeSetup) -> Span:
        return image_filesystem(disk, setup.image.startswith("ubuntu"))

    def default_disk(self, machine: Machine) -> int:
        return 100 * GI

    def pod_slots(self, machine: Machine, setup: NodeSetup) -> Span:
        return Span.exactly(110)

    def kube_reserved(self, machine: Machine, setup: NodeSetup, pods: int, disk: int) -> Amounts:
        cpu, memory = cpu_ladder(machine.cpu), memory_brackets(machine.memory) if machine.memory >= GI else 255 * MI
        if setup.version and setup.version >= _SMALLER_RESERVE_SINCE:
            base = 700 if setup.image.startswith("ubuntu") else 500
            cpu, memory = min(cpu, 1000), min(memory, (15 * pods + base) * MI)
        storage = min(disk // 2, 6 * GI + disk * 35 // 100, 100 * GI)
        return {CPU: 1060 if machine.name in _SHARED_CORE else cpu, MEMORY: memory, STORAGE: storage}

    def labels(self, pool: str, machine: Machine, setup: NodeSetup) -> dict[str, str]:
        family = "n1" if machine.name.startswith("custom-") else machine.name.partition("-")[0]
        labels = {"cloud.google.com/gke-nodepool": pool, "cloud.google.com/machine-family": family}
        if machine.model:
            key = "gke-tpu-accelerator" if machine.resource == _TPU else "gke-accelerator"
            value = _DEVICE_LABELS.get(machine.model, f"nvidia-{machine.model.lower()}")
            labels[f"cloud.google.com/{key}"] = "nvidia-h100-mega-80gb" if "a3-megagpu" in machine.name else value
        return labels

    def taints(self, machine: Machine) -> tuple[Taint, ...]:
        tainted = machine.devices and machine.resource in (NVIDIA_GPU, _TPU)
        return (Taint(machine.resource, "present", "NoSchedule"),) if tainted else ()
