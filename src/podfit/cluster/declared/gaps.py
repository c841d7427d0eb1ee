"""Signs of pools that podfit cannot see."""

from collections.abc import Iterator

from podfit.cluster.nodes import KARPENTER_POOL
from podfit.cluster.state import Cluster
from podfit.documents.document import Document
from podfit.model.fields import dig
from podfit.model.text import listed

_AUTOSCALER = "cluster-autoscaler"


def is_autoscaler_sign(document: Document) -> bool:
    name = str(dig(document.value, "metadata", "name"))
    if document.kind == "ConfigMap":
        return name == f"{_AUTOSCALER}-status"
    return (
        document.kind in ("Deployment", "Pod") and _AUTOSCALER in name and dig(document.value, "spec", "replicas") != 0
    )


def autoscaler_gaps(cluster: Cluster) -> Iterator[str]:
    defined = [dig(each.value, "metadata", "name") for each in cluster.definitions if each.kind == "NodePool"]
    launched = {
        shape.labels[key]
        for shape in cluster.shapes
        for key in (KARPENTER_POOL, "karpenter.sh/provisioner-name")
        if key in shape.labels
    }
    if unseen := sorted(pool for pool in launched if pool not in defined):
        yield (
            f"Karpenter may launch other types than the nodes that {listed(unseen)} has now. "
            "Add the output of: kubectl get nodepools,ec2nodeclasses -o yaml"
        )
    if any(map(is_autoscaler_sign, cluster.definitions)):
        yield (
            "A cluster autoscaler runs, so pools may exist that have no node now. "
            "Declare each as a Pool or give the eksctl file, then set inventory: complete."
        )
