"""Finds `.override()`, `flyte.map` and other fan-outs in Flyte 2 source. They leave no trace in a spec."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from .common import Json
from .constants import FUNCTIONS, UNKNOWN, Scope

_SIZING = ("resources", "pod_template", "reusable", "plugin_config")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
_LOOPS = (*_COMPREHENSIONS, ast.For, ast.AsyncFor, ast.While)


class Target(NamedTuple):
    """A task, with the overrides that are known applied."""

    task: Any
    resized: bool = False
    unknown_size: bool = False


def resource_lines(module: ModuleType) -> dict[tuple[str, int], int]:
    """Where each environment, by file and id, states its resources."""
    return {
        (str(module.__file__), id(vars(module).get(statement.targets[0].id))): keyword.value.lineno
        for statement in _tree(module).body
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
        for keyword in getattr(statement.value, "keywords", ())
        if keyword.arg == "resources"
    }


def calls_in(module: ModuleType) -> Iterator[tuple[Any, int, Json]]:
    """Each task that the module resizes or fans out, with the line and what is known of the call."""
    parents = {child: parent for parent in ast.walk(_tree(module)) for child in ast.iter_child_nodes(parent)}
    calls = sorted(
        (node for node in parents if isinstance(node, ast.Call)), key=lambda node: (node.lineno, node.col_offset)
    )
    scope_of = functools.lru_cache(maxsize=None)(lambda *functions: Scope(module, functions))
    fanned: set[ast.AST] = set()
    overrides = []
    for call in calls:
        around = list(_ancestors(call, parents))
        functions = [node for node in around if isinstance(node, FUNCTIONS)]
        scope = scope_of(*functions)
        if _is_override(call):
            overrides.append((call, scope, functions))
            continue
        is_map = _is_map(call, scope)
        subject = _mapped(call) if is_map else call.func if _is_gathered(around) else None
        target = _target(subject, scope, fanned) if subject else None
        if target is None and is_map:
            yield from _unresolved(call, scope, functions)
        elif target is not None and (is_map or _is_asynchronous(call, target.task)):
            width = _concurrency(call, scope) if is_map else None
            facts = {"width": width, "unknownWidth": width is None, "unknownSize": target.unknown_size}
            yield target.task, call.lineno, facts
    # An outer call comes first, and claims the overrides that it builds on.
    for call, scope, functions in sorted(overrides, key=lambda each: (each[0].lineno, -(each[0].end_col_offset or 0))):
        if call not in fanned:
            target = _target(call, scope, fanned)
            if target is None and any(keyword.arg in _SIZING for keyword in call.keywords):
                yield from _unresolved(call, scope, functions)
            elif target is not None and target.resized:
                yield target.task, call.lineno, {"width": 1, "unknownSize": target.unknown_size}


@functools.cache
def _tree(module: ModuleType) -> ast.Module:
    return ast.parse(Path(str(module.__file__)).read_bytes())


def _ancestors(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> Iterator[ast.AST]:
    while node in parents:
        node = parents[node]
        yield node


def _is_task(value: object) -> bool:
    return isinstance(value, import_module("flyte._task").TaskTemplate)


def _is_override(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "override"


def _without_aio(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Attribute) and node.attr == "aio" else node


def _is_map(call: ast.Call, scope: Scope) -> bool:
    function = _without_aio(call.func)
    return not isinstance(function, ast.Call) and scope.value(function) is import_module("flyte").map


def _mapped(call: ast.Call) -> ast.expr | None:
    return call.args[0] if call.args else next((each.value for each in call.keywords if each.arg == "func"), None)


def _is_gathered(around: list[ast.AST]) -> bool:
    """A call in a loop that is not awaited on the spot, as in asyncio.gather(*[task(x) for x in xs])."""
    return not isinstance(around[0], ast.Await) and any(isinstance(node, _LOOPS) for node in around)


def _is_asynchronous(call: ast.Call, task: Any) -> bool:
    return _without_aio(call.func) is not call.func or inspect.iscoroutinefunction(getattr(task, "func", None))


def _concurrency(call: ast.Call, scope: Scope) -> int | None:
    stated = next((scope.value(each.value) for each in call.keywords if each.arg == "concurrency"), None)
    return stated if isinstance(stated, int) and 0 < stated <= 10**9 else None


def _target(node: ast.expr, scope: Scope, claimed: set[ast.AST], depth: int = 0) -> Target | None:
    node = scope.definition(_without_aio(node))
    if not isinstance(node, ast.Call) or depth > 20:
        value = scope.value(node)
        return Target(value) if _is_task(value) else None
    if node.args and scope.value(node.func) is functools.partial:
        return _target(node.args[0], scope, claimed, depth + 1)
    base = _target(node.func.value, scope, claimed, depth + 1) if _is_override(node) else None  # type: ignore[attr-defined]
    if base is None:
        return None
    claimed.add(node)
    # A keyword of None is **options, which may hold anything.
    options = {str(each.arg): scope.value(each.value) for each in node.keywords if each.arg in _SIZING}
    if any(each.arg is None for each in node.keywords) or any(value is UNKNOWN for value in options.values()):
        return Target(base.task, resized=True, unknown_size=True)
    try:
        return Target(base.task.override(**options), base.resized or bool(options), base.unknown_size)
    except ValueError as error:
        raise SyntaxError(f"this override fails when it runs: {error}", (scope.file, node.lineno, 0, "")) from None


def _unresolved(call: ast.Call, scope: Scope, functions: list[Any]) -> Iterator[tuple[Any, int, Json]]:
    """Which task is called is not known either. The finding goes to the task around the call, or the module's first."""
    tasks = [value for value in vars(scope.module).values() if _is_task(value)]
    around = [vars(scope.module).get(getattr(function, "name", "")) for function in functions]
    for task in [*filter(_is_task, around), *tasks][:1]:
        yield task, call.lineno, {"width": None, "unknownSize": True}
