"""Checks that pods and batch tasks fit the cluster, have their GPUs approved and declare their storage.

This module is the whole public interface.
"""

from podfit.api import check
from podfit.model.errors import InputError, PodfitError, PolicyError
from podfit.model.result import Accelerator, Demand, Finding, Fix, PoolSummary, Problem, Report, Result, Source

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
