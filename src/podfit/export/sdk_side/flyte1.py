"""flytekit, and Latch's fork of it: what `pyflyte serialize` does, with no image built and each line recorded."""

from __future__ import annotations

import functools
import inspect
import json
import re
import traceback
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from .common import IMAGE, ROOT, Json, exported, is_users, place_of


def export_flytekit(modules: list[str]) -> list[Json]:
    builder = import_module("flytekit.image_spec.image_spec").ImageBuildEngine
    builder.build = lambda *_arguments, **_options: None
    return _export(modules)


def export_latch(modules: list[str]) -> list[Json]:
    import_module("latch")
    return without_random_folder(_export(modules))


def without_random_folder(specs: list[Json]) -> list[Json]:
    """So that the same source gives the same files. The folder's name has fewer than 32 digits now and then."""
    return list(json.loads(re.sub(r'"/opt/latch/[0-9a-f]{16,32}"', '"/opt/latch"', json.dumps(specs))))


def _export(modules: list[str]) -> list[Json]:
    configuration = import_module("flytekit.configuration")
    contexts = import_module("flytekit.core.context_manager")
    node = import_module("flytekit.core.node").Node
    node.__init__, node.with_overrides = _noting_lines(node.__init__), _noting_lines(node.with_overrides)
    settings = configuration.SerializationSettings(image_config=configuration.ImageConfig.auto(img_name=IMAGE))
    settings.source_root = ROOT
    manager = contexts.FlyteContextManager
    with manager.with_context(manager.current_context().with_serialization_settings(settings)) as context:
        for module in modules:
            import_module(module)
        entities = import_module("flytekit.tools.serialize_helpers").get_registrable_entities(context)
    notes: dict[str, Json] = {}
    for entity in contexts.FlyteEntities.entities:
        if found := _notes(entity):
            notes[entity.name] = found
    specs = []
    for entity in entities:
        message = entity.to_flyte_idl() if hasattr(entity, "to_flyte_idl") else entity
        if hasattr(message, "template"):
            specs.append(exported(message.template.id.name, message, notes.get(message.template.id.name, {})))
        elif message.id.name != message.spec.workflow_id.name:
            # A default launch plan has its workflow's name, and adds nothing to it.
            specs.append(exported(message.id.name, message, {}))
    return specs


def _noting_lines(method: Any) -> Any:
    """A workflow's body runs once, when it is compiled. That is when each node's line can be seen."""

    @functools.wraps(method)
    def noting(node: Any, *arguments: Any, **options: Any) -> Any:
        frames = reversed(list(traceback.walk_stack(inspect.currentframe())))
        node.podfit_lines = {
            frame.f_code.co_filename: line for frame, line in frames if is_users(frame.f_code.co_filename)
        }
        return method(node, *arguments, **options)

    return noting


def _notes(entity: Any) -> Json:
    if hasattr(type(entity), "nodes"):
        place = place_of(getattr(entity, "_workflow_function", None))
        lines = {path: node.podfit_lines.get(place.get("file")) for path, node in _nodes(entity.nodes, "")}
        return {**place, "nodeLines": {path: line for path, line in lines.items() if line}} if place else {}
    return place_of(getattr(getattr(entity, "_run_task", entity), "task_function", None))


def _nodes(nodes: Iterable[Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for node in filter(None, nodes):
        yield prefix + node.id, node
        block = getattr(node.flyte_entity, "_ifelse_block", None)
        if block is not None:
            branches = [block.case.then_node, *(other.then_node for other in block.other or ()), block.else_node]
            yield from _nodes(branches, f"{prefix}{node.id}/")
