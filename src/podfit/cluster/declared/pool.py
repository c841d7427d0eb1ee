"""The Pool custom resource."""

from typing import Annotated, Literal

from msgspec import Meta

from podfit.model.approval import Strict
from podfit.model.quantity import Quantity


class TaintSpec(Strict, frozen=True):
    key: Annotated[str, Meta(min_length=1)]
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class AcceleratorSpec(Strict, frozen=True):
    """The accelerators of one node, where the instance type does not settle them."""

    model: Annotated[str, Meta(min_length=1)] | None = None
    count: Annotated[int, Meta(ge=1, le=10**4)] | None = None
    resource: Annotated[str, Meta(min_length=1)] | None = None


class NominalSpec(Strict, frozen=True):
    """The advertised size of an instance type that the catalogue lacks."""

    cpu: Annotated[int, Meta(ge=1, le=10**4)]
    memory: Quantity
    arch: Literal["amd64", "arm64"] = "amd64"


class PoolSpec(Strict, frozen=True):
    """A pool that may have no node right now: an instance type to estimate from, or what a node offers."""

    provider: Literal["eks", "gke", "aks"] | None = None
    instance_type: Annotated[str, Meta(min_length=1)] | None = None
    nominal: NominalSpec | None = None
    allocatable: dict[str, Quantity] | None = None
    accelerator: AcceleratorSpec | None = None
    disk: Quantity | None = None
    max_pods: Annotated[int, Meta(ge=1, le=10**4)] | None = None
    ami_family: str | None = None
    kubernetes_version: str | None = None
    labels: dict[str, str] = {}
    taints: tuple[TaintSpec, ...] = ()
