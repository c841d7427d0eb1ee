"""A Latch workflow. `assemble` is one core too large for the cheapest node group."""

from latch import workflow
from latch.resources.tasks import custom_task, small_task


@small_task
def trim(reads: int) -> int:
    return reads - 10


@custom_task(cpu=31, memory=120)
def assemble(reads: int) -> int:
    return reads // 100


@workflow
def genome(reads: int) -> int:
    """Assemble a genome

    Trims the reads, then assembles them.
    """
    return assemble(reads=trim(reads=reads))
