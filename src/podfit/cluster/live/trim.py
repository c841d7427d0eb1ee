"""API objects cut down to what verdicts depend on, or to None where nothing does.

What is cut cannot cause a rebuild, take up memory, or leak into a snapshot that someone commits.
"""

import sys

from podfit.cluster.nodes import TEMPORARY_TAINTS
from podfit.model.fields import Json, dig

_POD_FIELDS = (
    "affinity",
    "hostNetwork",
    "nodeName",
    "nodeSelector",
    "overhead",
    "priority",
    "priorityClassName",
    "resources",
    "runtimeClassName",
    "tolerations",
)
_CONTAINER_FIELDS = ("name", "ports", "resources", "restartPolicy")
_GENERATED_CLAIM = "resource.kubernetes.io/pod-claim-name"


def _picked(raw: Json, *keys: str) -> Json:
    return {key: raw[key] for key in keys if raw.get(key)}


def _shared(strings: dict[str, str] | None) -> dict[str, str]:
    """Thousands of nodes repeat the same few labels."""
    return {sys.intern(key): sys.intern(value) for key, value in (strings or {}).items()}


def name_only(raw: Json) -> Json:
    return {"metadata": _picked(raw["metadata"], "name", "namespace")}


def spec_only(raw: Json) -> Json:
    return name_only(raw) | _picked(raw, "spec")


def node(raw: Json) -> Json:
    taints = [each for each in dig(raw, "spec", "taints") or () if each["key"] not in TEMPORARY_TAINTS]
    return {
        "metadata": {"name": raw["metadata"]["name"], "labels": _shared(raw["metadata"].get("labels"))},
        "spec": {"taints": [_shared(_picked(taint, "key", "value", "effect")) for taint in taints]},
        "status": {key: _shared(dig(raw, "status", key)) for key in ("capacity", "allocatable")},
    }


def daemon_set(raw: Json) -> Json | None:
    """Only once a pod of the current template is ready: one that never runs must not get everyone else denied."""
    status, generation = raw.get("status", {}), raw["metadata"].get("generation")
    outdated = max(status.get("currentNumberScheduled", 0) - status.get("updatedNumberScheduled", 0), 0)
    if status.get("numberReady", 0) <= outdated or status.get("observedGeneration", generation) != generation:
        return None
    spec = raw["spec"]["template"]["spec"]
    containers = {
        group: [_picked(container, *_CONTAINER_FIELDS) for container in members]
        for group, members in _picked(spec, "initContainers", "containers").items()
    }
    return name_only(raw) | {"spec": {"template": {"spec": _picked(spec, *_POD_FIELDS) | containers}}}


def approval(raw: Json) -> Json | None:
    """A finalizer must not keep a deleted approval in force."""
    return None if "deletionTimestamp" in raw["metadata"] else spec_only(raw)


def runtime_class(raw: Json) -> Json:
    return name_only(raw) | _picked(raw, "handler", "overhead", "scheduling")


def priority_class(raw: Json) -> Json:
    return name_only(raw) | {"value": raw["value"]} | _picked(raw, "globalDefault", "preemptionPolicy")


def claim(raw: Json) -> Json | None:
    """A claim made from a template comes and goes with its pod, which names the template instead."""
    if dig(raw, "metadata", "annotations", _GENERATED_CLAIM):
        return None
    return name_only(raw) | {"spec": {"devices": {"requests": dig(raw, "spec", "devices", "requests")}}}


def claim_template(raw: Json) -> Json:
    requests = dig(raw, "spec", "spec", "devices", "requests")
    return name_only(raw) | {"spec": {"spec": {"devices": {"requests": requests}}}}


def node_class(raw: Json) -> Json:
    """An EC2NodeClass. Its user data may hold secrets."""
    wanted = ("amiFamily", "amiSelectorTerms", "blockDeviceMappings", "instanceStorePolicy", "kubelet")
    return name_only(raw) | {"spec": _picked(raw.get("spec", {}), *wanted)}


def autoscaler_deployment(raw: Json) -> Json | None:
    running = "cluster-autoscaler" in raw["metadata"]["name"] and dig(raw, "spec", "replicas") != 0
    return name_only(raw) if running else None


def remembered_pool(raw: Json) -> Json:
    return {"metadata": _picked(raw["metadata"], "name", "resourceVersion"), "spec": raw["spec"]}
