"""Azure Kubernetes Service."""

import re

from msgspec import structs

from podfit.cluster.clouds.cloud import Cloud, NodeSetup, Span, image_filesystem, memory_brackets
from podfit.cluster.clouds.machines import NVIDIA_GPU, Catalogue, Machine
from podfit.model.quantity import CPU, GI, MEMORY, MI, Amounts

# Standard_E8-4s_v5 is a Standard_E8s_v5 with four of its cores.
_CONSTRAINED = re.compile(r"(standard_[a-z]+[0-9]+)-([1-9][0-9]?)(.*)")
_RESERVE_BY_PODS_SINCE = (1, 29)


def _reserves_by_brackets(setup: NodeSetup) -> bool:
    return setup.version is not None and setup.version < _RESERVE_BY_PODS_SINCE


class Aks(Cloud):
    catalogue = Catalogue("azure")
    late_labels = (
        *(f"kubernetes.azure.com/{name}" for name in ("cluster", "mode", "node-image-version", "nodepool-type", "os")),
        *(f"kubernetes.azure.com/{name}" for name in ("role", "storage", "kubelet", "network", "sku-")),
        "storageprofile",
        "storagetier",
    )

    def machine(self, name: str) -> Machine | None:
        constrained = _CONSTRAINED.fullmatch(name.lower())
        if constrained and (whole := super().machine(constrained[1] + constrained[3])):
            return structs.replace(whole, name=name, cpu=int(constrained[2]))
        return super().machine(name)

    def disk_capacity(self, disk: int, setup: NodeSetup) -> Span:
        return image_filesystem(disk, ubuntu=True)

    def default_disk(self, machine: Machine) -> int:
        return next(size for cores, size in ((64, 1024), (16, 512), (8, 256), (0, 128)) if machine.cpu >= cores) * GI

    def pod_slots(self, machine: Machine, setup: NodeSetup) -> Span:
        return Span.exactly(250)

    def kube_reserved(self, machine: Machine, setup: NodeSetup, pods: int, disk: int) -> Amounts:
        cpu = {1: 60, 2: 100, 3: 120}.get(machine.cpu, 100 + 10 * machine.cpu)
        by_pods = min((20 * pods + 50) * MI, machine.memory // 4)
        return {CPU: cpu, MEMORY: memory_brackets(machine.memory) if _reserves_by_brackets(setup) else by_pods}

    def memory_threshold(self, setup: NodeSetup) -> int:
        return (750 if _reserves_by_brackets(setup) else 100) * MI

    def labels(self, pool: str, machine: Machine, setup: NodeSetup) -> dict[str, str]:
        labels = {"kubernetes.azure.com/agentpool": pool, "agentpool": pool}
        if machine.devices and machine.resource == NVIDIA_GPU:
            labels |= {"kubernetes.azure.com/accelerator": "nvidia", "accelerator": "nvidia"}
        return labels
