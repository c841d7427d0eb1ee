"""Which resources are accelerators, and the one table of model names."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

with open(os.path.join(os.path.dirname(__file__), "accelerators.json"), encoding="utf-8") as _file:
    _TABLE = json.load(_file)

MODEL_LABELS: tuple[str, ...] = tuple(_TABLE["labels"])
"""Node labels whose value is a model, most exact first."""
FLYTE_LABEL = "k8s.amazonaws.com/accelerator"
MODELS: tuple[str, ...] = tuple(_TABLE["models"])

# The chart's matchConditions repeat these two patterns; a test keeps them equal.
ACCELERATOR_PATTERN = (
    r"^(nvidia\.com/.+|amd\.com/(gpu|[cdqst]px_nps[0-9]).*|google\.com/tpu.*|aws\.amazon\.com/neuron.*"
    r"|habana\.ai/gaudi.*|deviceclass\.resource\.kubernetes\.io/.+)$"
)
# NVIDIA's domain also holds network devices, and the memory and core shares of a GPU that is counted elsewhere.
NOT_ACCELERATOR_PATTERN = r"^nvidia\.com/(hostdev|mlnx|rdma|roce|sriov|ib|gpumem|gpucores|priority)"


@lru_cache(maxsize=1024)
def is_accelerator(resource: str) -> bool:
    return bool(re.match(ACCELERATOR_PATTERN, resource)) and not re.match(NOT_ACCELERATOR_PATTERN, resource)


def _key(spelling: str) -> str:
    """Drops vendor, form factor, MIG profile and sharing: A100-SXM4-40GB-MIG-1g.5gb-SHARED is a10040gb."""
    words = re.split(r"[^a-z0-9]+", spelling.lower().partition("-mig-")[0])
    return "".join(word for word in words if word not in _TABLE["noise"])


_BY_KEY: dict[str, str] = {
    _key(spelling): model for model, aliases in _TABLE["models"].items() for spelling in (model, *aliases)
}


@lru_cache(maxsize=1024)
def canonical_model(spelling: str) -> str:
    """The table's name for a model. A model that is not in the table keeps its spelling."""
    return _BY_KEY.get(_key(spelling), spelling)


def label_values(model: str) -> tuple[str, ...]:
    """The ways in which operators spell a model in a node label."""
    names = (model, *_TABLE["models"].get(model, ()))
    vendors = ("", "nvidia-", "nvidia-tesla-", "amd-", "aws-neuron-", "habana-")
    return (*names, *(vendor + name.lower() for vendor in vendors for name in names))


def model_of(labels: Mapping[str, str], extra_labels: Iterable[str] = ()) -> str | None:
    """The model that a node's labels name."""
    for label in (*MODEL_LABELS, *extra_labels):
        if labels.get(label):
            return canonical_model(labels[label])
    return None
