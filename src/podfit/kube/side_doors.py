"""Ways to reach accelerators without asking the scheduler for them. The chart's matchConditions mirror these."""

import posixpath
import re

DEVICE_VARIABLES = frozenset(
    ("NVIDIA_VISIBLE_DEVICES", "AMD_VISIBLE_DEVICES", "HABANA_VISIBLE_DEVICES", "AWS_NEURON_VISIBLE_DEVICES")
)
HARMLESS_VALUES = ("", "none", "void")

# The whole of /dev holds every device.
_HOST_PATH = re.compile(r"/dev(/(nvidia|dri($|/)|kfd|neuron|accel|vfio).*)?$|(/var)?/run/nvidia/driver(/dev.*)?$")
# The NVIDIA runtime can be set to read its device list from mounts under this folder.
_MOUNT_MARK = "nvidia-container-devices"
_CDI_MARK = "cdi.k8s.io/"
_CDI_DEVICE = re.compile(r"gpu|nvidia|amd\.com|tpu|neuron|habana", re.IGNORECASE)


def is_device_host_path(path: str) -> bool:
    return _HOST_PATH.match(posixpath.normpath("/" + path.lstrip("/"))) is not None


def is_device_mount(path: str) -> bool:
    return _MOUNT_MARK in path


def is_device_annotation(key: str, value: object) -> bool:
    return _CDI_MARK in key and _CDI_DEVICE.search(f"{key} {value}") is not None
