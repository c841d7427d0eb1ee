"""Amazon EKS, on AL2, AL2023 and Bottlerocket."""

import re

from podfit.cluster.clouds.cloud import Cloud, NodeSetup, Span, cpu_ladder
from podfit.cluster.clouds.machines import Catalogue, Machine
from podfit.model.quantity import CPU, GI, KI, MEMORY, MI, STORAGE, Amounts

# Nitro keeps more of Skylake and Cascade Lake hosts than of later ones.
_EARLY_NITRO = re.compile(r"([cmr]5(?!a)|z1d|i3en|vt1|inf1)")
_PARTITION_BYTES = 12308 * KI
_MOST_BRANCH_INTERFACES = 120
_UNKNOWN_ENI_PODS = Span(8, 110, 737)


class Eks(Cloud):
    catalogue = Catalogue("aws")
    late_labels = (
        "alpha.eksctl.io/",
        "eks.amazonaws.com/capacityType",
        "eks.amazonaws.com/nodegroup-image",
        "eks.amazonaws.com/sourceLaunchTemplate",
        "k8s.io/cloud-provider-aws",
        "vpc.amazonaws.com/",
    )

    def memory_capacity(self, machine: Machine, setup: NodeSetup) -> Span:
        """Fitted to the nodes in docs/pools.md. Nitro's hypervisor takes its share out of the guest's memory."""
        nominal = machine.memory
        # The kernel sets a bounce buffer aside only above 3Gi.
        fixed = (270 if _EARLY_NITRO.match(machine.name) else 160) * MI - (64 * MI if nominal <= 3 * GI else 0)
        is_nitro = machine.hypervisor == "nitro" or not machine.eni_pods
        loss = nominal * 28 // 1000 + fixed if is_nitro else nominal * 16 // 1000 + min(fixed, 130 * MI)
        slack = nominal * 195 // 10_000 if nominal >= 4 * GI else 80 * MI
        loss += {"vt1": GI, "a1": nominal // 100}.get(machine.name.partition(".")[0], 0)
        # Windows keeps back an amount that no formula here covers.
        more = 2 * GI if setup.image.startswith("windows") else 0
        return Span(nominal - loss - slack - more, nominal - loss, nominal - max(loss - slack, nominal // 125))

    def disk_capacity(self, disk: int, setup: NodeSetup) -> Span:
        return Span(disk - disk // 50 - 128 * MI, disk - _PARTITION_BYTES, disk)

    def default_disk(self, machine: Machine) -> int:
        return 20 * GI

    def pod_slots(self, machine: Machine, setup: NodeSetup) -> Span:
        if not machine.eni_pods:
            return _UNKNOWN_ENI_PODS
        capped = min(machine.eni_pods, 110 if machine.cpu < 30 else 250)
        if setup.managed is None:
            return Span(capped, capped, machine.eni_pods)
        return Span.exactly(capped if setup.managed else machine.eni_pods)

    def kube_reserved(self, machine: Machine, setup: NodeSetup, pods: int, disk: int) -> Amounts:
        # Amazon Linux reserves for as many pods as there are addresses, whatever the kubelet allows.
        counted = pods if setup.image == "bottlerocket" else machine.eni_pods or pods
        return {CPU: cpu_ladder(machine.cpu), MEMORY: (255 + 11 * counted) * MI, STORAGE: GI}

    def add_ons(self, machine: Machine) -> Amounts:
        trunks = machine.hypervisor != "xen" and not re.match(r"t\d", machine.name)
        offered = {"vpc.amazonaws.com/efa": machine.efa, "vpc.amazonaws.com/pod-eni": trunks * _MOST_BRANCH_INTERFACES}
        return {name: amount for name, amount in offered.items() if amount}

    def labels(self, pool: str, machine: Machine, setup: NodeSetup) -> dict[str, str]:
        return {} if setup.managed is False else {"eks.amazonaws.com/nodegroup": pool}
