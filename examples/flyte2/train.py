"""Two Flyte 2 tasks. `train` asks for all the memory that a g4dn.2xlarge is sold with."""

import flyte

IMAGE = "example.com/ml/vision:1.4"

gpu = flyte.TaskEnvironment(
    name="gpu",
    image=IMAGE,
    resources=flyte.Resources(cpu=6, memory="32Gi", gpu="T4:1", disk="40Gi"),
)
cpu = flyte.TaskEnvironment(
    name="cpu",
    image=IMAGE,
    resources=flyte.Resources(cpu=2, memory="4Gi", disk="20Gi"),
    depends_on=[gpu],
)


@gpu.task
async def train(shards: int) -> float:
    return 1 / shards


@cpu.task
async def prepare(images: int) -> float:
    return await train(images // 1000 + 1)
