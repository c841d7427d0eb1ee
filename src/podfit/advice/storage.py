"""Words for storage that is missing, out of bounds or at odds with itself."""

from podfit.advice.advice import Advice, resource_path, survey_of
from podfit.advice.resize import offer, round_down, round_up
from podfit.facts.case import Case
from podfit.facts.scope import WHOLE
from podfit.model.fields import Json
from podfit.model.quantity import GI, MEMORY, STORAGE, show, spell
from podfit.model.result import Fix
from podfit.model.text import listed

_STARTING_SIZE = 10 * GI
_NOUNS = {
    "request": "ephemeral storage request",
    "limit": "ephemeral storage limit",
    "empty_dirs": "sum of emptyDir sizes",
}


def _size(amount: int) -> str:
    return spell(STORAGE, amount)


def _request(case: Case, amount: int) -> Fix | None:
    """A checked fix that requests this much, and keeps a pod that fits fitting."""
    if amount > case.scope.storage_bounds.get("max", amount):
        return None
    fix = offer(case, {STORAGE: amount}, case.fits or None)
    if fix is not None and len(survey_of(case).pod.containers) > 1:
        # The other containers' shares are rounded away, which may leave the total short.
        return Fix(f"have the containers request {_size(amount)} of ephemeral-storage between them")
    return fix


def out_of_bounds(case: Case, details: Json) -> Advice:
    storage, bounds = case.facts["storage"], case.scope.storage_bounds
    where, bound = f"in namespace {case.scope.namespace}", _size(bounds[details["bound"]])
    if details["bound"] == "max_volume":
        claim = case.volume_claims[details["claim"]]
        message = f"Claims a volume of {_size(claim.size)}. The most {where} is {bound}."
        return Advice(message, Fix(f"resources.requests: {{storage: {bound}}}"), claim.path)
    path = resource_path(case, STORAGE)
    if details["bound"] == "min":
        message = f"Requests {_size(storage['request'])} of ephemeral storage. The least {where} is {bound}."
        return Advice(message, _request(case, bounds["min"]) or Fix(f"request at least {bound}"), path)
    over = details["over"]
    found = listed([f"{_NOUNS[what]} is {_size(storage[what])}" for what in over])
    message = f"Its {found}. The most {where} is {bound}."
    if over == ["request"] and (fix := _request(case, bounds["max"])):
        return Advice(message, fix, path)
    if over == ["empty_dirs"]:
        path = survey_of(case).pod.disk_volumes[0].path
    elif over[0] == "limit":
        path = (*path[:-2], "limits", STORAGE)
    if case.task is not None and "empty_dirs" not in over:
        return Advice(message, Fix(case.dialect.resources({STORAGE: bound}, case.demand)), path)
    return Advice(message, Fix(f"lower the {listed([_NOUNS[what] for what in over])} to {bound}"), path)


def unset(case: Case, _details: Json) -> Advice:
    survey, bounds = survey_of(case), case.scope.storage_bounds
    size = min(_STARTING_SIZE, bounds.get("max", _STARTING_SIZE))
    if case.fits:
        richest = survey.room.amounts[survey.room.richest(STORAGE, case.fits).bit_length() - 1].get(STORAGE, 0)
        size = min(size, round_down(STORAGE, richest * (WHOLE - survey.margin) // WHOLE))
    size = max(size, bounds.get("min", 0), round_up(sum(case.scratch.values())))
    message = "Asks for no ephemeral storage, so it is the first to be evicted when a node's disk fills."
    fix = _request(case, size) or Fix("request the peak that it writes to local disk, as ephemeral-storage")
    return Advice(message, fix, resource_path(case, STORAGE)[:-1])


def inconsistent(case: Case, details: Json) -> Advice:
    storage, pod = case.facts["storage"], survey_of(case).pod
    if details["volume"] == "empty_dirs":
        resource, size, limit, path = STORAGE, storage["empty_dirs"], storage["limit"], pod.disk_volumes[0].path
        message = f"Its emptyDir volumes may hold {_size(size)}, but it is evicted at its limit of {_size(limit)}."
    else:
        resource, size, limit, path = (
            MEMORY,
            storage["shared_memory"],
            storage["memory_limit"],
            pod.memory_volumes[0].path,
        )
        message = f"Its shared memory may hold {_size(size)}, but counts against its memory limit of {_size(limit)}."
    fix = f"raise the {resource} limit to {_size(size)} or more, or shrink the volume to {_size(limit)} or less"
    return Advice(message, Fix(fix), path)


def below_estimate(case: Case, _details: Json) -> Advice:
    storage = case.facts["storage"]
    peak, requested = storage["estimate"], storage.get("request", 0)
    parts = " + ".join(f"{show(STORAGE, size)} {name}" for name, size in case.scratch.items())
    asked = f"{_size(requested)} of ephemeral storage" if requested else "no ephemeral storage"
    message = f"Requests {asked}, but its declared peak is {_size(peak)}: {parts}."
    needed = max(round_up(peak), case.scope.storage_bounds.get("min", 0))
    fix = _request(case, needed)
    if fix is None and case.inventory.is_platform:
        fix = Fix(case.dialect.resources({STORAGE: _size(needed)}, case.demand))
    fallback = Fix(f"no pool or bound allows {_size(needed)} here: stage less at once, or write to a volume claim")
    return Advice(message, fix or fallback, resource_path(case, STORAGE))
