"""A task as it was read, and one way of running it."""

import os
from typing import Literal

from msgspec import Struct, field

from podfit.documents.document import Document
from podfit.model.approval import Count
from podfit.model.fields import FieldPath, Locator, nowhere
from podfit.model.result import Source
from podfit.readers.flyte import idl
from podfit.readers.flyte.running import LATCH_VARIABLE, environment

Platform = Literal["flyte2", "flytekit", "latch"]

# Latch's fork of flytekit never sets its version.
_LATCH_VERSION = "0.0.0+develop"


class Call(Struct, frozen=True, rename="camel"):
    """A place in Flyte 2 source that overrides a task or fans it out."""

    width: Count | None = None
    unknown_size: bool = False
    unknown_width: bool = False


class Notes(Struct, frozen=True, rename="camel"):
    """What `podfit export` learnt from the source. It is kept under the key `podfit`, beside the SDK's own keys."""

    file: str = ""
    """Relative to the spec's folder."""
    line: int | None = None
    resources_line: int | None = None
    node_lines: dict[str, int] = {}
    call: Call | None = None

    def source(self, spec: Document) -> Source:
        if not self.file:
            return Source(spec.file, spec.line)
        return Source(os.path.normpath(os.path.join(os.path.dirname(spec.file), self.file)), self.line)

    def locate(self, path: FieldPath) -> int | None:
        return (path and self.resources_line) or self.line


class Task(Struct, frozen=True):
    template: idl.TaskTemplate
    platform: Platform
    source: Source
    locate: Locator = nowhere
    """Takes a path inside the rendered pod."""
    call: Call | None = None

    @property
    def name(self) -> str:
        return self.template.id.name

    @property
    def is_array_node(self) -> bool:
        """flytekit's `map_task`. Its concurrency is in the workflow."""
        return self.platform == "flytekit" and self.name.endswith("-arraynode")


class Use(Struct, frozen=True, kw_only=True):
    """How a task is run: as it stands, or by a node of a workflow."""

    node: str = ""
    overrides: idl.TaskNodeOverrides = field(default_factory=idl.TaskNodeOverrides)
    interruptible: bool | None = None
    width: int | None = 1
    """Of the maps around it."""
    source: Source | None = None


def times(first: int | None, second: int | None) -> int | None:
    """The width of a map inside a map. One too wide to count is as good as unbounded."""
    return None if first is None or second is None or first * second > 10**9 else first * second


def platform_of(template: idl.TaskTemplate, is_flyte2: bool) -> Platform:
    version = template.metadata.runtime.version
    if is_flyte2 or version.startswith("2."):
        return "flyte2"
    return "latch" if version == _LATCH_VERSION or LATCH_VARIABLE in variables(template) else "flytekit"


def variables(template: idl.TaskTemplate) -> set[str]:
    """The names in the environment of the task's containers."""
    if template.k8s_pod:
        return set(environment(template.k8s_pod.pod_spec))
    return {pair.key for pair in template.container.env} if template.container else set()


def locate_in(document: Document, template: idl.TaskTemplate, path: FieldPath) -> int | None:
    """The line, in the JSON form of a task, that a field of its pod came from."""
    if template.k8s_pod and path[:1] == ("spec",):
        return document.locate(("k8sPod", "podSpec", *path[1:]))
    if template.container and path[3:4] == ("resources",):
        side = "limits" if path[4:5] == ("limits",) or not template.container.resources.requests else "requests"
        wanted = "GPU" if "/" in str(path[-1]) else str(path[-1]).upper().replace("-", "_")
        names = [idl.enum_name(entry.name, idl.RESOURCE_NAMES) for entry in getattr(template.container.resources, side)]
        entry: FieldPath = (side, names.index(wanted), "value") if wanted in names else ()
        return document.locate(("container", "resources", *entry))
    return document.locate(("extendedResources",) if path[1:2] in (("affinity",), ("tolerations",)) else ())
