"""The thing that gets a verdict: a pod, with its origin and width."""

from typing import Literal

from msgspec import Struct

from podfit.model.fields import FieldPath, Json, Locator, nowhere
from podfit.model.pod import Sized
from podfit.model.result import Accelerator, Demand, Source
from podfit.model.shape import Shape


class Remark(Struct, frozen=True):
    """A fact that comes from reading, not from comparing. The rule of the same name gives it a severity."""

    kind: Literal[
        "invalid",
        "unit-typo",
        "lowered",
        "unknown",
        "deprecated",
        "no-pool",
        "not-checked",
        "uncertain",
        "unrequested",
        "smaller-class",
    ]
    message: str
    fix: str
    path: FieldPath = ()


class Dialect:
    """Words a change as the author of a manifest would write it. Each platform overrides what differs.

    Verdicts are remembered by the identity of the dialect, so share one instance wherever the wording is the same.
    """

    def resources(self, changes: dict[str, str], demand: Demand) -> str:
        """How to ask for these quantities, keyed by Kubernetes resource name, in place of `demand`."""
        return "resources.requests: {" + ", ".join(f"{name}: {value}" for name, value in changes.items()) + "}"

    def width(self, most: int) -> str:
        """How to run no more than this many pods at once."""
        return f"run at most {most} at once (replicas or parallelism)"

    def model(self, model: str, count: int, label: str, value: str) -> str:
        """How to ask for an accelerator model that the cluster marks with this node label."""
        return f"nodeSelector: {{{label}: {value}}}"

    def relabel(self, wanted_label: str, wanted_value: str, label: str, value: str) -> str:
        """What to do when the wanted model exists, but under another node label."""
        return f"select {label}={value} in place of {wanted_label}={wanted_value}"

    def toleration(self, toleration: str) -> str:
        """How to add a toleration, which is given as a YAML flow mapping."""
        return f"tolerations: [{toleration}]"


MANIFEST_DIALECT = Dialect()


class Subject(Struct, kw_only=True):
    kind: str
    name: str
    source: Source
    namespace: str | None = None
    """None stands for the namespace of the run."""
    platform: str = "kubernetes"
    pod: Json | None = None
    """`metadata` and `spec`, as they would be submitted. None for claims and for Qarnot."""
    locate: Locator = nowhere
    """Takes a path inside `pod`, or the path of a remark or a volume claim."""
    width: int | None = 1
    """How many of these pods run at once. None is unbounded or unknown."""
    task: str | None = None
    """The name that approvals and settings match. Set for tasks only."""
    dialect: Dialect = MANIFEST_DIALECT
    remarks: tuple[Remark, ...] = ()
    batch: bool = False
    """A task, Job or CronJob: it should declare its scratch space."""
    sized_at_run_time: bool = False
    """The pod's resources are placeholders, so they are neither reported nor checked."""
    model: str | None = None
    """The accelerator model that the platform guarantees, in any spelling."""
    platform_pools: tuple[Shape, ...] = ()
    """The platform's own node groups that may run it. They stand in for the cluster, and its RuntimeClass exists."""
    stated: Demand | None = None
    """The demand of a subject that has no pod."""
    stated_fits: tuple[str, ...] = ()
    volume_claims: tuple[Sized, ...] = ()
    devices: tuple[Accelerator, ...] = ()
    """What a DRA claim or claim template asks for."""
    other_roles: tuple[tuple[Json, int | None], ...] = ()
    """The other pods of the same workload, each with its width. They count towards the workload's totals."""
    admitted: bool = False
    """The API server has already defaulted this pod."""
    daemon_set: str | None = None
    """The DaemonSet that this is, or that made this pod."""
    queued: bool = False
    """Kueue holds the workload, and sets its placement on release."""
    replacement: bool = False
    """A controller is replacing a pod of a long-running workload."""
    size_class: str | None = None
    """The platform's name for its size, such as a Latch decorator."""
