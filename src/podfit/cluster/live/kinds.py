"""The kinds that make up the live inventory. The chart's podfit-reader role must allow each."""

from collections.abc import Callable

from msgspec import Struct

from podfit.cluster.live import trim
from podfit.kube.devices import DRA_GROUP
from podfit.model.approval import API_VERSION
from podfit.model.fields import Json


class Kind(Struct, frozen=True):
    name: str
    resource: str
    api_versions: tuple[str, ...]
    """The first that the server has is used. A cluster that has none has no such objects."""
    trim: Callable[[Json], Json | None]
    namespace: str | None = None
    only: str | None = None
    """The name of the only objects of interest."""
    essential: bool = False
    """Without leave to list it, the webhook would give wrong verdicts, so it does not become ready."""


_DRA_VERSIONS = tuple(f"{DRA_GROUP}/{version}" for version in ("v1", "v1beta2", "v1beta1"))

NODES = Kind("Node", "nodes", ("v1",), trim.node, essential=True)
NODE_POOLS = Kind("NodePool", "nodepools", ("karpenter.sh/v1", "karpenter.sh/v1beta1"), trim.spec_only)
REMEMBERED_POOLS = Kind("RememberedPool", "rememberedpools", (API_VERSION,), trim.remembered_pool)
CLAIMS = (
    Kind("ResourceClaim", "resourceclaims", _DRA_VERSIONS, trim.claim),
    Kind("ResourceClaimTemplate", "resourceclaimtemplates", _DRA_VERSIONS, trim.claim_template),
)
AUTOSCALER_SIGNS = (
    Kind("ConfigMap", "configmaps", ("v1",), trim.name_only, only="cluster-autoscaler-status"),
    Kind("Deployment", "deployments", ("apps/v1",), trim.autoscaler_deployment, namespace="kube-system"),
)
KINDS = (
    NODES,
    Kind("DaemonSet", "daemonsets", ("apps/v1",), trim.daemon_set, essential=True),
    Kind("Namespace", "namespaces", ("v1",), trim.name_only, essential=True),
    Kind("LimitRange", "limitranges", ("v1",), trim.spec_only, essential=True),
    Kind("RuntimeClass", "runtimeclasses", ("node.k8s.io/v1",), trim.runtime_class, essential=True),
    Kind("PriorityClass", "priorityclasses", ("scheduling.k8s.io/v1",), trim.priority_class),
    Kind("Approval", "approvals", (API_VERSION,), trim.approval, essential=True),
    Kind("Pool", "pools", (API_VERSION,), trim.spec_only, essential=True),
    REMEMBERED_POOLS,
    NODE_POOLS,
    Kind("EC2NodeClass", "ec2nodeclasses", ("karpenter.k8s.aws/v1", "karpenter.k8s.aws/v1beta1"), trim.node_class),
    *CLAIMS,
    *AUTOSCALER_SIGNS,
)
