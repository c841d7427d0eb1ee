"""How Flyte's backend turns an accelerator into a resource name, a node affinity and tolerations."""

from typing import NamedTuple

from podfit.model.fields import Json
from podfit.readers.flyte import idl
from podfit.settings.platforms import FlyteSettings

CLASS_RESOURCES = {
    "GOOGLE_TPU": "google.com/tpu",
    "AMAZON_NEURON": "aws.amazon.com/neuron",
    "AMD_GPU": "amd.com/gpu",
    "HABANA_GAUDI": "habana.ai/gaudi",
}

# The default of Flyte 2's `accelerator-devices`. It is the backend's spelling of a label, not an alias of a model:
# a pod matches a node only on these exact words.
_LABEL_VALUES = {
    **{name: f"nvidia-{name.lower()}" for name in ("A10", "A10G", "A100G", "B200", "GB200", "H100", "H200", "L4")},
    **{name: f"nvidia-tesla-{name.lower()}" for name in ("A100", "K80", "M60", "P4", "P100", "T4", "V100")},
    **{name: f"aws-neuron-{name.lower()}" for name in ("INF1", "INF2", "TRN1", "TRN1N", "TRN2", "TRN2U")},
    **{f"MI{name}": f"amd-mi{name.lower()}" for name in "100 210 250 250X 300A 300X 325X 350X 355X".split()},  # noqa: SIM905
    "A100 80G": "nvidia-a100-80gb",
    "H100 80G": "nvidia-h100-80gb",
    "H100 MEGA 80G": "nvidia-h100-mega-80gb",
    "L4_VWS": "nvidia-l4-vws",
    "RTX PRO 6000": "nvidia-rtx-pro-6000",
    "V5E": "tpu-v5-lite-podslice",
    "V5P": "tpu-v5p-slice",
    "V6E": "tpu-v6e-slice",
    "GAUDI1": "habana-gaudi-dl1",
}


class Device(NamedTuple):
    resource: str
    label: str
    value: str
    partition_label: str


def label_value(device: str) -> str:
    return _LABEL_VALUES.get(device.upper(), device)


def device_of(accelerator: idl.GpuAccelerator, settings: FlyteSettings, is_flyte2: bool) -> Device:
    if not is_flyte2:
        return Device(settings.gpu_resource, settings.accelerator_label, accelerator.device, settings.partition_label)
    device_class = idl.enum_name(accelerator.device_class, idl.DEVICE_CLASSES)
    resource = CLASS_RESOURCES.get(device_class, settings.gpu_resource)
    stated = {name.upper(): value for name, value in settings.devices.items()}
    value = stated.get(accelerator.device.upper(), label_value(accelerator.device))
    if device_class == "GOOGLE_TPU":
        return Device(resource, settings.tpu_label, value, settings.tpu_topology_label)
    return Device(resource, settings.accelerator_label, value, settings.partition_label)


def aim_at(spec: Json, accelerator: idl.GpuAccelerator, device: Device) -> None:
    for label, value in ((device.label, device.value), (device.partition_label, accelerator.partition_size)):
        if value:
            require(spec, {"key": label, "operator": "In", "values": [value]})
            toleration = {"key": label, "operator": "Equal", "value": value, "effect": "NoSchedule"}
            if toleration not in spec.setdefault("tolerations", []):
                spec["tolerations"].append(toleration)
    if accelerator.unpartitioned:
        require(spec, {"key": device.partition_label, "operator": "DoesNotExist"})


def require(spec: Json, requirement: Json) -> None:
    """Adds a requirement to every term of the pod's required node affinity."""
    affinity = spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    required = affinity.setdefault("requiredDuringSchedulingIgnoredDuringExecution", {})
    required["nodeSelectorTerms"] = required.get("nodeSelectorTerms") or [{}]
    for term in required["nodeSelectorTerms"]:
        if requirement not in term.setdefault("matchExpressions", []):
            term["matchExpressions"].append(requirement)
