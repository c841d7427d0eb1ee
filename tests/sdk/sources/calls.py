"""Every way in which Flyte 2 source resizes a task or fans it out. Each comment says what podfit should make of it."""

import asyncio
import functools
import os

import flyte

BIG = flyte.Resources(cpu=8, memory="64Gi")
WIDTH = 12

env = flyte.TaskEnvironment(
    name="work",
    image=flyte.Image.from_debian_base().with_pip_packages("numpy"),
    resources=flyte.Resources(cpu=1, memory="1Gi"),
)
plain = flyte.TaskEnvironment(name="plain")


@env.task
async def step(n: int, scale: int = 1) -> int:
    return n * scale


@plain.task
async def drive(n: int, options: dict) -> None:
    await step.override(resources=flyte.Resources(cpu=4, memory="24Gi"))(n)  # 4 CPUs, width 1
    await step.override(resources=BIG, retries=n)(n)  # 8 CPUs, width 1
    gpu = flyte.Resources(cpu=3, gpu=flyte.GPU(device="A100", quantity=2))
    await step.override(retries=2).override(resources=gpu)(n)  # 3 CPUs, width 1
    await step.override(resources=flyte.Resources(cpu=n))(n)  # unknown size, width 1
    await step.override(resources=flyte.Resources(memory=os.environ["MEMORY"]))(n)  # unknown size, width 1
    await step.override(resources=flyte.Resources(cpu=len(str(n))))(n)  # unknown size, width 1
    await step.override(**options)(n)  # unknown size, width 1
    await options["task"].override(resources=BIG)(n)  # unknown size, width None
    await step.override(retries=3)(n)
    list(flyte.map(step, range(n), concurrency=WIDTH))  # 1 CPUs, width 12
    list(flyte.map(step, range(n)))  # 1 CPUs, width None
    list(flyte.map(step, range(n), concurrency=n))  # 1 CPUs, width None
    large = step.override(resources=BIG)
    [each async for each in flyte.map.aio(large, range(n), concurrency=5)]  # 8 CPUs, width 5
    list(flyte.map(functools.partial(step, scale=2), range(n), concurrency=3))  # 1 CPUs, width 3
    await asyncio.gather(*[step(each) for each in range(n)])  # 1 CPUs, width None
    for each in range(n):
        await step(each)
