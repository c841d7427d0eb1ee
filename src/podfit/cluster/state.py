"""Everything that podfit knows about one cluster, as plain data."""

from datetime import datetime

from msgspec import Struct

from podfit.documents.document import Document
from podfit.model.approval import Approval
from podfit.model.fields import Json
from podfit.model.pod import LimitRangeItem, RuntimeClass
from podfit.model.result import Accelerator
from podfit.model.shape import Shape
from podfit.settings.schema import Settings


class DaemonSet(Struct, frozen=True):
    namespace: str
    name: str
    template: Json


class Cluster(Struct, kw_only=True):
    shapes: list[Shape] = []
    daemon_sets: list[DaemonSet] = []
    limit_ranges: dict[str, list[LimitRangeItem]] = {}
    runtime_classes: dict[str, RuntimeClass] = {}
    priorities: dict[str, int] = {}
    """By PriorityClass name. The empty name is the global default."""
    namespaces: set[str] = set()
    approvals: list[Approval] = []
    device_claims: dict[tuple[str, str, str], tuple[Accelerator, ...]] = {}
    """DRA claims and claim templates, by kind, namespace and name."""
    definitions: list[Document] = []
    """Pool definitions, and signs of an autoscaler, kept until all nodes are known."""
    hardware_listing: list[Document] = []
    """The rows of a Qarnot account's listing."""
    gaps: list[str] = []
    """Signs of pools that podfit cannot see: each a sentence or two, with how to complete the inventory."""
    notices: list[str] = []
    snapshot_taken: datetime | None = None
    snapshot_settings: Settings | None = None

    @property
    def lists_runtime_classes(self) -> bool:
        """Whether a missing RuntimeClass is really missing. A dump of nodes alone does not say."""
        return bool(self.runtime_classes or self.namespaces)
