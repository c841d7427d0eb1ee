"""A flytekit workflow. Its last node raises a request, but not the limit above it."""

from flytekit import Resources, map_task, task, workflow


@task(requests=Resources(cpu="1", mem="2Gi", ephemeral_storage="10Gi"))
def segment(tile: int) -> int:
    return tile % 7


@task(requests=Resources(cpu="2", mem="4Gi", ephemeral_storage="20Gi"), limits=Resources(mem="6Gi"))
def stitch(cells: list[int]) -> int:
    return sum(cells)


@workflow
def slide(tiles: list[int]) -> int:
    cells = map_task(segment, concurrency=20)(tile=tiles)
    return stitch(cells=cells).with_overrides(requests=Resources(mem="12Gi"))
