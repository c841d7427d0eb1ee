"""Finds round requests that fit, and tries them before they are offered."""

from collections.abc import Iterable

from msgspec import structs

from podfit.advice.advice import survey_of
from podfit.cluster.masks import Mask, first
from podfit.facts.case import Case
from podfit.facts.scope import WHOLE
from podfit.facts.survey import DIVISIBLE
from podfit.kube.admission import admit
from podfit.kube.demand import effective_demand
from podfit.kube.names import HUGE_PAGES, must_equal_limit
from podfit.kube.validation import page_size
from podfit.model.fields import dotted
from podfit.model.pod import Millis, Pod
from podfit.model.quantity import (
    CPU,
    GI,
    KI,
    MI,
    PODS,
    STORAGE,
    Amounts,
    describe,
    spell,
    spell_milli,
    to_amount,
    to_milli,
)
from podfit.model.result import Fix
from podfit.model.text import listed

_CPU_STEPS = (1000, 500, 100, 10, 1)
_BYTE_STEPS = (GI, 256 * MI, 64 * MI, MI, KI, 1)


def round_down(resource: str, amount: int, least: int = 0) -> int:
    """The roundest amount that gives up no more than a tenth, and is not under `least` if that can be helped."""
    if resource.startswith(HUGE_PAGES):
        return amount - amount % (page_size(resource) or 1)
    if resource in DIVISIBLE:
        for step in _CPU_STEPS if resource == CPU else _BYTE_STEPS:
            if amount % step * 10 <= amount and amount - amount % step >= least:
                return amount - amount % step
    return amount


def round_up(amount: int) -> int:
    step = GI if amount > GI else MI
    return -(-amount // step) * step


def _own(case: Case, resource: str, total: int) -> int:
    """What is left of a total for the containers, once the RuntimeClass has had its overhead."""
    overhead = survey_of(case).pod.overhead or {}
    return total - to_amount(resource, overhead.get(resource, 0))


def _is_unstated(case: Case, index: int, resource: str) -> bool:
    estimate = case.inventory.shapes[index].estimate
    return estimate is not None and estimate.is_open(resource)


def with_margin(case: Case, index: int, even_unstated: bool = False) -> Amounts:
    """New totals, for each resource of which the pod asks more than the shape has with the margin to spare."""
    survey = survey_of(case)
    room = survey.room.amounts[index]
    launched = (case.inventory.launch_room or survey.room).amounts[index]
    totals = {}
    for resource, amount in survey.wanted.items():
        usable = room.get(resource, 0)
        if resource in DIVISIBLE:
            usable = usable * (WHOLE - survey.margin) // WHOLE
        # What the autoscaler would launch no node for is no fix either.
        if amount > usable and launched.get(resource):
            usable = min(usable, launched[resource])
        # Nobody should give up scratch space to fit a disk that is only a guess.
        if amount > usable and (even_unstated or not _is_unstated(case, index, resource)):
            totals[resource] = round_down(resource, _own(case, resource, usable))
    return totals


def within_a_tenth(case: Case, index: int, short: Iterable[str]) -> Amounts:
    """New totals that fit the shape and give up at most a tenth: with the margin where that allows it."""
    survey = survey_of(case)
    roomy, totals = with_margin(case, index, even_unstated=True), {}
    for resource in short:
        least = _own(case, resource, -(-survey.wanted[resource] * 9 // 10))
        most = _own(case, resource, survey.room.amounts[index][resource])
        totals[resource] = roomy[resource] if roomy[resource] >= least else round_down(resource, most, least)
    return totals


def _container_values(pod: Pod, totals: Amounts) -> tuple[int, Millis]:
    """The container that asks for most, and what it should request so that the pod comes to these totals."""
    lead = next(iter(totals))
    position, chosen = max(enumerate(pod.containers), key=lambda pair: (pair[1].requests.get(lead, 0), -pair[0]))
    if not chosen.requests.get(lead):
        position, chosen = next(pair for pair in enumerate(pod.containers) if pair[1].role == "main")
    beside = [each for each in pod.containers if each is not chosen and "init" not in (each.role, chosen.role)]
    values = {}
    for resource, total in totals.items():
        others = to_amount(resource, sum(each.requests.get(resource, 0) for each in beside))
        values[resource] = to_milli(
            resource, round_down(resource, total - others) if others and total > others else total
        )
    return position, values


def _tried(case: Case, position: int, requests: Millis, limits: Millis) -> Amounts | None:
    """The pod's effective requests after the change, or None if the API server would refuse it."""
    assert case.written is not None
    containers = list(case.written.containers)
    old = containers[position]
    containers[position] = structs.replace(old, requests=old.requests | requests, limits=old.limits | limits)
    # An admitted pod has skipped the plugins, but its mended successor will meet the LimitRanges.
    plugins = structs.replace(case.plugins, limit_ranges=case.inventory.plugins(case.scope.namespace).limit_ranges)
    pod, faults = admit(structs.replace(case.written, containers=containers), plugins)
    return None if faults else effective_demand(pod)[0]


def offer(case: Case, totals: Amounts, onto: Mask | None, *, margin: bool = False) -> Fix | None:
    """A fix that brings the pod to these totals, if the pod is then valid and fits a shape of `onto`.

    With `onto` None, only validity is checked.
    """
    survey = survey_of(case)
    pod = survey.pod
    if not totals or PODS in totals or min(totals.values()) <= 0:
        return None
    position, requests = _container_values(pod, totals)
    container = pod.containers[position]
    paired = {name: milli for name, milli in requests.items() if must_equal_limit(name)}
    # A limit is left alone unless it would fall under the request, or break a LimitRange's ratio.
    for limits in (paired, paired | {name: milli for name, milli in requests.items() if name in container.limits}):
        mended = _tried(case, position, requests, limits)
        if mended is not None:
            break
    else:
        return None
    wanted = {**mended, PODS: 1}
    if onto and STORAGE not in totals and _is_unstated(case, first(onto), STORAGE):
        wanted.pop(STORAGE, None)
    if onto is not None and not (survey.roomy(wanted, onto) if margin else survey.room.holding(wanted, onto)):
        return None
    changes = {name: spell_milli(name, milli) for name, milli in requests.items()}
    new_limits = {name: changes[name] for name in limits} or None
    text = case.dialect.resources(changes, case.demand)
    if new_limits and case.task is None:
        text += f", and the same limit{'s' if len(new_limits) > 1 else ''} for {listed(list(new_limits))}"
    if len(pod.containers) > 1:
        mains = [each for each in pod.containers if each.role == "main"]
        is_the_task = case.task is not None and container is mains[0]
        return Fix(text if is_the_task else f"in {dotted(container.path[1:-1])}, {text}")
    return Fix(text, changes, new_limits)


def shrink(case: Case, index: int, totals: Amounts, *, margin: bool = True) -> Fix | None:
    """`offer` for one shape, or else the totals in words when they are spread over several fields."""
    least_storage = max(case.scope.storage_bounds.get("min", 0), sum(case.scratch.values()))
    if totals.get(STORAGE, least_storage) < least_storage:
        return None
    if fix := offer(case, totals, 1 << index, margin=margin):
        return fix
    pod = survey_of(case).pod
    if totals and PODS not in totals and min(totals.values()) > 0 and (len(pod.containers) > 1 or pod.pod_level):
        sizes = [describe(name, amount, spell(name, amount)) for name, amount in totals.items()]
        return Fix(f"bring the whole pod's requests down to {listed(sizes)}")
    return None
