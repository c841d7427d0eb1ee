"""Works out an expression in a task's body, if it depends only on constants, without running the body."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from types import ModuleType
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
UNKNOWN = object()
# Their constructors only hold what they are given. Any other call might read the clock, a file or an input.
_PLAIN_PACKAGES = ("flyte", "flyteplugins", "kubernetes")
_PLAIN_FUNCTIONS = ("GPU", "TPU", "Neuron", "AMD_GPU", "HABANA_GAUDI")


class _NotConstant(Exception):
    pass


class Scope:
    """The names of a module, under those of the functions around one expression."""

    def __init__(self, module: ModuleType, functions: Sequence[ast.AST]) -> None:
        self.module = module
        self.file = str(module.__file__)
        nodes = list(ast.walk(functions[-1])) if functions else []
        self._locals = Counter(name for node in nodes for name in _names_bound(node))
        self._once = {
            node.targets[0].id: node.value
            for node in nodes
            if isinstance(node, ast.Assign)
            and isinstance(node.targets[0], ast.Name)
            and self._locals[node.targets[0].id] == 1
        }

    def definition(self, node: ast.expr) -> ast.expr:
        """For a local name that is assigned only once, the expression behind it."""
        return self._once.get(node.id, node) if isinstance(node, ast.Name) else node

    def value(self, node: ast.expr) -> Any:
        try:
            return self._evaluated(node)
        except (_NotConstant, NameError, AttributeError, LookupError, RecursionError):
            return UNKNOWN
        except (TypeError, ValueError) as error:
            raise SyntaxError(f"this fails when it runs: {error}", (self.file, node.lineno, 0, "")) from None

    def _evaluated(self, node: ast.expr) -> Any:
        names = dict(vars(self.module))
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id in self._locals:
                if part.id not in self._once:
                    raise _NotConstant
                names[part.id] = self._evaluated(self._once[part.id])
            elif isinstance(part, ast.Await) or (
                isinstance(part, ast.Call) and not _is_plain(self._evaluated(part.func))
            ):
                raise _NotConstant
        return eval(compile(ast.Expression(node), self.file, "eval"), names)


def _is_plain(function: Any) -> bool:
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    is_constructor = isinstance(function, type) or getattr(function, "__name__", "") in _PLAIN_FUNCTIONS
    return package in _PLAIN_PACKAGES and is_constructor


def _names_bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    # Setting a member changes the object behind a name.
    if isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store):
        return [part.id for part in ast.walk(node.value) if isinstance(part, ast.Name)]
    return []
