"""What a DRA claim asks for."""

from podfit.kube.fields import Fields
from podfit.model.fields import FieldPath, Json
from podfit.model.result import Accelerator

DRA_GROUP = "resource.k8s.io"
CLAIM_KINDS = ("ResourceClaim", "ResourceClaimTemplate")


def claimed_devices(fields: Fields, claim: Json) -> tuple[Accelerator, ...]:
    """One entry for each request of a ResourceClaim or a template, named by its device class."""
    path: FieldPath = ()
    for step in ("spec", "spec", "devices") if claim.get("kind") == "ResourceClaimTemplate" else ("spec", "devices"):
        claim, path = fields.mapping(claim, step, path), (*path, step)
    devices = []
    for request, place in fields.members(claim, "requests", path):
        options = list(fields.members(request, "firstAvailable", place))
        if exactly := fields.mapping(request, "exactly", place):
            options.append((exactly, (*place, "exactly")))
        # Before v1beta2 the fields stood on the request itself.
        counted = [_device(fields, *option) for option in options or [(request, place)]]
        devices.append(max(counted, key=lambda device: (device.count is None, device.count)))
    return tuple(devices)


def _device(fields: Fields, request: Json, path: FieldPath) -> Accelerator:
    exact = fields.text(request, "allocationMode", path) in ("", "ExactCount")
    count = (fields.whole(request, "count", path, most=2**63) or 1) if exact else None
    return Accelerator(fields.text(request, "deviceClassName", path), None, count)
