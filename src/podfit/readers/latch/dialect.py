"""Fixes as the author of a Latch task would write them: a decorator."""

from functools import cache

from podfit.model.accelerators import canonical_model
from podfit.model.quantity import CPU, GI, MEMORY, STORAGE, Amounts, parse_amount
from podfit.model.result import Demand
from podfit.readers.flyte.dialects import OverrideDialect
from podfit.readers.latch.catalog import DECORATORS, DEFAULT_STORAGE, GPU, GROUPS, SIZES, group_for, smallest


def custom_task(wanted: Amounts) -> str:
    """A named decorator if one asks for exactly this."""
    sizes = {resource: wanted[resource] for resource in SIZES if wanted.get(resource)}
    for decorator in DECORATORS:
        if decorator.amounts == sizes:
            return f"@{decorator.name}"
    storage = sizes.get(STORAGE, DEFAULT_STORAGE)
    arguments = f"cpu={_figure(sizes.get(CPU, 0), 1000)}, memory={_figure(sizes.get(MEMORY, 0), GI)}"
    return f"@custom_task({arguments}{'' if storage == DEFAULT_STORAGE else f', storage_gib={_figure(storage, GI)}'})"


def _figure(amount: int, unit: int) -> str:
    return f"{amount / unit:.3f}".rstrip("0").rstrip(".") if amount > 0 else "1"


class LatchDialect(OverrideDialect):
    """Speaks for the tasks of one node group, or for their overrides."""

    def __init__(self, group: str | None, is_node: bool) -> None:
        super().__init__()
        self._group = GROUPS.get(group or "")
        self._is_node = is_node

    def resources(self, changes: dict[str, str], demand: Demand) -> str:
        wanted = demand.requests | {name: parse_amount(name, value) for name, value in changes.items()}
        if self._group and self._group.model and not wanted.get(GPU):
            return f"{self._decorator({GPU: self._group.amounts[GPU]})}, without requests= or limits="
        if self._group and not self._group.holds(wanted):
            return self._decorator(wanted) or f"{self.exactly(changes)}, which no node group of Latch can hold"
        # A GPU decorator takes no sizes, and its `requests=` would drop the GPU.
        changed = self.exactly(changes) if self._is_node or wanted.get(GPU) else custom_task(wanted)
        roomy = self._group and not self._group.holds(demand.requests) and self._decorator(demand.requests)
        return f"{roomy} on the task, which has room for it; or {changed}" if roomy else changed

    def model(self, model: str, count: int, label: str, value: str) -> str:
        decorator = smallest((each for each in DECORATORS if each.model == canonical_model(model)), {GPU: count})
        return f"@{decorator.name}" if decorator else f"Latch has no decorator with {count} × {model}"

    def _decorator(self, wanted: Amounts) -> str | None:
        if not wanted.get(GPU):
            return custom_task(wanted) if group_for(wanted) else None
        model = self._group.model if self._group else None
        same_model = smallest((each for each in DECORATORS if each.model == model), wanted)
        decorator = same_model or smallest(DECORATORS, wanted)
        if decorator is None:
            return None
        return f"@{decorator.name}" if same_model else f"@{decorator.name} ({decorator.model})"


@cache
def dialect_for(group: str | None, is_node: bool = False) -> LatchDialect:
    return LatchDialect(group, is_node)
