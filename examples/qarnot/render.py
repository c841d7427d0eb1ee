"""Prints the body that `task.submit()` would send. It needs no connection and no token."""

import json

from qarnot.hardware_constraint import MinimumCoreHardware, MinimumRamHardware
from qarnot.task import Task

task = Task(None, "render-frames", "docker-batch", "1-24")
task.constants["DOCKER_CMD"] = "render --frame ${INSTANCE_ID}"
task.hardware_constraints = [MinimumCoreHardware(12), MinimumRamHardware(32000)]

print(json.dumps(task._to_json(), indent=1))
