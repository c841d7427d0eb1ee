"""What a pod declares about disk and shared memory."""

from msgspec import structs

from podfit.kube.demand import pod_totals
from podfit.model.fields import Json
from podfit.model.pod import Pod
from podfit.model.quantity import MEMORY, STORAGE, to_amount
from podfit.settings.schema import Scratch


def scratch_parts(pod: Pod, stated: Scratch | None) -> dict[str, int]:
    """The parts of the estimate. Where an annotation and the settings both state one, the larger counts."""
    parts = dict(pod.scratch or {})
    for name, size in structs.asdict(stated).items() if stated else ():
        if size is not None:
            parts[name] = max(parts.get(name, 0), size.amount(STORAGE))
    return parts


def storage_facts(pod: Pod, batch: bool, scratch: dict[str, int]) -> Json:
    """Sizes before RuntimeClass overhead, which is not the author's to use. What is zero is left out."""
    requests, limits = pod_totals(pod)
    facts: Json = {"batch": True} if batch else {}
    if requests.get(STORAGE):
        facts["request"] = to_amount(STORAGE, requests[STORAGE])
    if limits.get(STORAGE):
        facts["limit"] = to_amount(STORAGE, limits[STORAGE])
    if pod.disk_volumes:
        facts["empty_dirs"] = sum(volume.size for volume in pod.disk_volumes)
    if pod.memory_volumes and limits.get(MEMORY) and _memory_is_capped(pod):
        facts["shared_memory"] = sum(volume.size for volume in pod.memory_volumes)
        facts["memory_limit"] = to_amount(MEMORY, limits[MEMORY])
    if scratch:
        facts["estimate"] = sum(scratch.values())
    return facts


def _memory_is_capped(pod: Pod) -> bool:
    if pod.pod_level is not None and MEMORY in pod.pod_level.limits:
        return True
    return all(container.limits.get(MEMORY) for container in pod.containers if container.role != "init")
