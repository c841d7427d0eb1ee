"""Where each kind of workload keeps its pod templates, and how wide they run."""

from collections.abc import Iterator
from typing import Any

from podfit.kube.fields import Fields
from podfit.model.fields import FieldPath, Json, dig
from podfit.settings.schema import PodTemplatePath, WorkloadSettings

_REPLICATED = (PodTemplatePath("spec.template", replicas=("spec.replicas",)),)


def _kubeflow(kind: str, field: str) -> WorkloadSettings:
    roles = PodTemplatePath("template", each=f"spec.{field}.*", replicas=("replicas",))
    return WorkloadSettings("kubeflow.org", kind, (roles,))


def _ray(kind: str, cluster: str, *more: PodTemplatePath) -> WorkloadSettings:
    head = PodTemplatePath("template", each=f"{cluster}.headGroupSpec")
    workers = PodTemplatePath("template", f"{cluster}.workerGroupSpecs.*", ("maxReplicas|replicas", "numOfHosts"))
    return WorkloadSettings("ray.io", kind, (head, workers, *more))


CORE_WORKLOADS = (
    WorkloadSettings("", "Pod", (PodTemplatePath(""),)),
    WorkloadSettings("", "PodTemplate", (PodTemplatePath("template"),)),
    WorkloadSettings("", "ReplicationController", _REPLICATED),
    WorkloadSettings("apps", "Deployment", _REPLICATED),
    WorkloadSettings("apps", "ReplicaSet", _REPLICATED),
    WorkloadSettings("apps", "StatefulSet", _REPLICATED),
    WorkloadSettings("apps", "DaemonSet", (PodTemplatePath("spec.template"),)),
    WorkloadSettings("batch", "Job", (PodTemplatePath("spec.template", replicas=("spec.parallelism",)),)),
    WorkloadSettings(
        "batch",
        "CronJob",
        (PodTemplatePath("spec.jobTemplate.spec.template", replicas=("spec.jobTemplate.spec.parallelism",)),),
    ),
)
CUSTOM_WORKLOADS = (
    WorkloadSettings(
        "jobset.x-k8s.io",
        "JobSet",
        (
            PodTemplatePath(
                "template.spec.template", "spec.replicatedJobs.*", ("replicas", "template.spec.parallelism")
            ),
        ),
    ),
    _kubeflow("TFJob", "tfReplicaSpecs"),
    _kubeflow("PyTorchJob", "pytorchReplicaSpecs"),
    _kubeflow("MPIJob", "mpiReplicaSpecs"),
    _kubeflow("XGBoostJob", "xgbReplicaSpecs"),
    _kubeflow("PaddleJob", "paddleReplicaSpecs"),
    _kubeflow("JAXJob", "jaxReplicaSpecs"),
    _ray("RayCluster", "spec"),
    _ray("RayJob", "spec.rayClusterSpec", PodTemplatePath("", each="spec.submitterPodTemplate")),
    _ray("RayService", "spec.rayClusterConfig"),
)


def steps(dotted: str) -> tuple[str, ...]:
    return tuple(dotted.split(".")) if dotted else ()


def roles(value: Any, path: FieldPath, rest: tuple[str, ...]) -> Iterator[FieldPath]:
    """The path of everything that a pattern with * in it stands for."""
    if value is None:
        return
    if not rest:
        yield path
        return
    keys: Any = rest[:1]
    if rest[0] == "*":
        keys = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    for key in keys:
        yield from roles(dig(value, key), (*path, key), rest[1:])


def width(fields: Fields, workload: Json, role: FieldPath, replicas: tuple[str, ...]) -> int:
    product = 1
    for alternatives in replicas:
        for written in alternatives.split("|"):
            field: FieldPath = (*role, *steps(written))
            path, key = field[:-1], str(field[-1])
            parent = dig(workload, *path)
            if not isinstance(parent, dict):
                continue
            count = fields.whole(parent, key, path)
            # A Job never runs more pods at once than it has completions.
            if key == "parallelism" and (completions := fields.whole(parent, "completions", path)) is not None:
                count = min(1 if count is None else count, completions)
            if count is not None:
                product *= count
                break
    return product
