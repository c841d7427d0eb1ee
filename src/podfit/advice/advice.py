"""The words for one finding."""

from msgspec import Struct

from podfit.facts.case import Case
from podfit.facts.survey import Survey
from podfit.model.fields import FieldPath
from podfit.model.result import Fix


class Advice(Struct, frozen=True):
    message: str
    fix: Fix
    path: FieldPath = ()
    details: tuple[str, ...] = ()


def survey_of(case: Case) -> Survey:
    """For rules that only fire on a pod."""
    assert case.survey is not None
    return case.survey


def resource_path(case: Case, resource: str) -> FieldPath:
    """The field that asks for the most of a resource, or the place for one."""
    pod = case.written
    if pod is None or not pod.containers:
        return ()
    if pod.pod_level and resource in pod.pod_level.requests | pod.pod_level.limits:
        asking = pod.pod_level
    else:
        asking = max(
            pod.containers,
            key=lambda each: (each.requests.get(resource, each.limits.get(resource, 0)), each.role == "main"),
        )
    side = "limits" if resource not in asking.requests and resource in asking.limits else "requests"
    return (*asking.path, side, resource)
