"""Pools that may have no node right now: their definitions, and what those add to the nodes that were seen."""

from collections.abc import Callable

from podfit.cluster.state import Cluster
from podfit.documents.document import Document
from podfit.model.approval import API_VERSION, GROUP
from podfit.model.errors import InputError

_KINDS = {
    (GROUP, "Pool"),
    ("karpenter.sh", "NodePool"),
    ("karpenter.k8s.aws", "EC2NodeClass"),
    ("eksctl.io", "ClusterConfig"),
}


def is_definition(document: Document) -> bool:
    return (document.group, document.kind) in _KINDS


def complete(cluster: Cluster, on_error: Callable[[InputError], None]) -> None:
    """Being written."""


def instance_type_document(instance_type: str, provider: str | None) -> Document:
    spec = {"instanceType": instance_type, "provider": provider}
    pool = {"apiVersion": API_VERSION, "kind": "Pool", "metadata": {"name": instance_type}, "spec": spec}
    return Document(pool, "--instance-type")
