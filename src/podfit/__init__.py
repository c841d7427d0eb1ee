"""Checks that pods and batch tasks fit the cluster, have their GPUs approved and declare their storage.

This module is the whole public interface.
"""

from typing import TYPE_CHECKING

from podfit.model.errors import InputError, PodfitError, PolicyError
from podfit.model.result import Accelerator, Demand, Finding, Fix, PoolSummary, Problem, Report, Result, Source

if TYPE_CHECKING:
    from podfit.api import check

__version__ = "0.1.0"
__all__ = [
    "Accelerator",
    "Demand",
    "Finding",
    "Fix",
    "InputError",
    "PodfitError",
    "PolicyError",
    "PoolSummary",
    "Problem",
    "Report",
    "Result",
    "Source",
    "check",
]


def __getattr__(name: str) -> object:
    """Imports the checker late, so that the command line loads only what its command needs."""
    if name != "check":
        raise AttributeError(f"module 'podfit' has no attribute {name!r}")
    from podfit.api import check

    return check
