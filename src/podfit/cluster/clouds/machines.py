"""Instance types as the clouds advertise them."""

import csv
import os
from functools import cache

import msgspec
from msgspec import Struct

from podfit.model.quantity import MI

NVIDIA_GPU = "nvidia.com/gpu"


class Machine(Struct, frozen=True):
    name: str
    cpu: int
    memory_mib: int
    arch: str = "amd64"
    model: str | None = None
    devices: int = 0
    resource: str = NVIDIA_GPU
    # The rest is known for AWS alone.
    device_name: str = ""
    device_mib: int = 0
    device_cores: int = 0
    eni_pods: int = 0
    """The pods that the addresses of the default network card allow."""
    efa: int = 0
    nvme_gb: int = 0
    hypervisor: str = ""
    maker: str = ""

    @property
    def memory(self) -> int:
        return self.memory_mib * MI


@cache
def catalogue(name: str) -> dict[str, Machine]:
    """By name in lower case."""
    with open(os.path.join(os.path.dirname(__file__), "catalogue", f"{name}.csv"), encoding="utf-8") as file:
        rows = [{column: cell for column, cell in row.items() if cell} for row in csv.DictReader(file)]
    return {machine.name.lower(): machine for machine in msgspec.convert(rows, list[Machine], strict=False)}
