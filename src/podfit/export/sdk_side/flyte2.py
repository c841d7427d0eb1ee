"""Flyte 2, whose SDK has no command that writes a spec."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from .calls import calls_in, resource_lines
from .common import IMAGE, ROOT, Json, exported, is_users, place_of


def export(modules: list[str]) -> list[Json]:
    flyte = import_module("flyte")
    for name in modules:
        import_module(name)
    registered = import_module("flyte._environment").list_loaded_environments()
    environments = [each for each in registered if isinstance(each, flyte.TaskEnvironment)]
    sources = [module for module in list(sys.modules.values()) if _is_source(module)]
    lines = {key: line for module in sources for key, line in resource_lines(module).items()}
    specs = []
    for environment in environments:
        for task in environment.tasks.values():
            place = place_of(getattr(task, "func", None))
            notes = {**place, "resourcesLine": lines.get((place.get("file", ""), id(environment)))}
            specs.append(exported(task.name, _serialized(task), notes))
    for module in sources:
        for task, line, call in calls_in(module):
            notes = {"file": module.__file__, "line": line, "call": call}
            specs.append(exported(f"{task.name}.line-{line:04}", _serialized(task), notes))
    return specs


def _is_source(module: Any) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and file.endswith(".py") and is_users(file)


def _serialized(task: Any) -> Any:
    image = getattr(task, "image", None)
    is_named = image is not None and getattr(image, "base_image", None) and not image._layers
    cache = import_module("flyte._internal.imagebuild.image_builder").ImageCache(
        image_lookup={str(task.parent_env_name): getattr(image, "uri", IMAGE) if is_named else IMAGE}
    )
    context = import_module("flyte.models").SerializationContext(
        version="export", root_dir=Path(ROOT), image_cache=cache
    )
    return import_module("flyte._internal.runtime.task_serde").translate_task_to_wire(task, context)
