"""Words for a pod that is too large, only just fits, or may not fit."""

from collections.abc import Sequence

from podfit.advice import placement
from podfit.advice.advice import Advice, resource_path, survey_of
from podfit.advice.resize import shrink, with_margin, within_a_tenth
from podfit.cluster.masks import first
from podfit.cluster.summary import steps_to_room
from podfit.facts.case import Case
from podfit.facts.scope import WHOLE
from podfit.facts.survey import DIVISIBLE, Survey
from podfit.kube.spelling import meant_resource
from podfit.model.fields import Json
from podfit.model.quantity import PODS, STORAGE, Amounts, describe, is_bytes, show, spell
from podfit.model.result import Fix
from podfit.model.text import counted, listed, nearest

_DOUBTS = {
    "estimate": "the size of pool {pool} is an estimate, and the request lies inside its bounds",
    "late-label": "pool {pool} may get the label that it selects once a node boots",
    "preemption": "it would fit pool {pool} by preempting DaemonSet pods",
    "held": "it is gated or queued, and its placement may change on release",
    "unseen": "the platform may add tolerations or selectors that the spec does not show",
    "daemon": "a DaemonSet takes the nodes that it can get, and more may come",
    "scheduler": "it names another scheduler, whose rules podfit does not know",
    "partial": "the cluster has pools that podfit cannot see",
}


def _compared(wanted: Amounts, room: Amounts, names: Sequence[str]) -> tuple[str, str]:
    """What is asked and what there is, in exact figures where rounded ones would look equal."""
    asked, available = [], []
    for name in names:
        amount, has = wanted[name], room.get(name, 0)
        figure = spell if show(name, amount) == show(name, has) else show
        asked.append(describe(name, amount, figure(name, amount)))
        available.append(
            figure(name, has) if len(names) == 1 and is_bytes(name) else describe(name, has, figure(name, has))
        )
    return listed(asked), listed(available)


def _steps(case: Case, index: int, names: Sequence[str]) -> tuple[str, ...]:
    survey, shape = survey_of(case), case.inventory.shapes[index]
    if shape.origin == "platform":
        return ()
    title = f"{shape.pool} ({shape.instance_type})" if shape.instance_type not in (None, shape.pool) else shape.pool
    steps, daemons = steps_to_room(case.inventory, survey.room, index), len(survey.room.daemons_on(index))
    lines = []
    for name in names:
        figures = []
        for step in steps:
            if name not in step.amounts:
                continue
            if step.name == "allocatable" and shape.estimate:
                figures.append(f"{shape.estimate.show(name)} allocatable")
            elif step.name != "room":
                figures.append(f"{show(name, step.amounts[name])} {step.name}")
            elif daemons:
                figures.append(f"{show(name, step.amounts[name])} after {counted(daemons, 'DaemonSet')}")
        if figures and (name in DIVISIBLE or name == PODS):
            lines.append(f"{title} {name}: {', '.join(figures)}")
    return tuple(lines)


def too_large(case: Case, details: Json) -> Advice:
    survey, index, short = survey_of(case), details["pool"], details["short"]
    room, pool = survey.room.amounts[index], case.inventory.shapes[index].pool
    bound = ""
    if estimate := case.inventory.shapes[index].estimate:
        best = case.inventory.best_room(survey.daemon).amounts[index]
        if certain := [name for name in short if survey.wanted[name] > best.get(name, 0)]:
            short, room, bound = certain, best, "at most "
        elif all(map(estimate.is_open, short)):
            return _disk_unstated(case, index)
        else:
            bound = "at least "
    for name in short:
        if name not in DIVISIBLE and name != PODS and not room.get(name):
            return _not_offered(case, survey, name)
    if PODS in short:
        message = f"DaemonSets take every pod slot on pool {pool}, and the pod may use no other."
        fix = Fix(f"select another pool, or raise the maximum of pods on {pool}")
        return Advice(message, fix, ("spec", "nodeSelector"), _steps(case, index, [PODS]))
    asked, available = _compared(survey.wanted, room, short)
    model = case.inventory.models[index] if case.demand.accelerators else None
    nearest_pool = f"The nearest pool{f' with the {model}' if model else ''}, {pool}"
    message = f"Asks for {asked}. {nearest_pool}, can give {bound}{available}."
    lines = _steps(case, index, short)
    smaller = shrink(case, index, with_margin(case, index))
    detour = _detour(case, survey)
    if detour and smaller:
        lines += (f"{detour.message} It has room: {detour.fix.text}",)
    fallback = detour.fix if detour else Fix(f"add a pool with room for {asked}")
    return Advice(message, smaller or fallback, resource_path(case, short[0]), lines)


def _disk_unstated(case: Case, index: int) -> Advice:
    pool, asked = case.inventory.shapes[index].pool, describe(STORAGE, survey_of(case).wanted[STORAGE])
    fix = Fix("state the pool's disk: disk in a Pool, or the EC2NodeClass beside a NodePool")
    message = f"Asks for {asked}, and the disk of pool {pool} is not known."
    return Advice(message, fix, resource_path(case, STORAGE), _steps(case, index, [STORAGE]))


def _detour(case: Case, survey: Survey) -> Advice | None:
    """A pool that has room, and that only a taint or a port keeps the pod from."""
    shut = survey.reach.selected.sure & ~survey.allowed
    if not case.demand.accelerators:
        shut &= ~case.inventory.accelerated
    shut = survey.room.holding(survey.wanted, shut)
    return placement.obstacle(case, shut) if shut else None


def _not_offered(case: Case, survey: Survey, name: str) -> Advice:
    inventory, path = case.inventory, resource_path(case, name)
    asked = f"Asks for {describe(name, survey.wanted[name])}"
    offering = survey.room.holding({name: 1}, inventory.index.everything)
    if shut := offering & survey.reach.selected.sure & ~survey.allowed:
        barred = placement.obstacle(case, survey.room.holding(survey.wanted, shut) or shut)
        return Advice(f"{asked}, which no pool that it may use has. {barred.message}", barred.fix, path, barred.details)
    if offering:
        pools = listed(inventory.pool_names(offering), "or")
        return Advice(f"{asked}, which no pool that it may use has.", Fix(f"let it select pool {pools}"), path)
    meant = meant_resource(name) or next(iter(nearest(name, inventory.by_resource.keys() - {name}, cutoff=0.8)), None)
    fix = f"write {meant}" if meant in inventory.by_resource else f"remove {name}, or add a pool that has it"
    return Advice(f"{asked}, which no pool has.", Fix(fix), path)


def tight(case: Case, details: Json) -> Advice:
    survey = survey_of(case)
    index = survey.nearest(survey.fits, padded=True)
    totals = with_margin(case, index, even_unstated=True)
    names = list(totals) or details["short"]
    asked, available = _compared(survey.wanted, survey.room.amounts[index], names)
    margin = f"{survey.margin * 100 / WHOLE:g}%"
    pool = case.inventory.shapes[index].pool
    message = f"Asks for {asked}, and pool {pool} can give {available}: less than {margin} is left to spare."
    fix = shrink(case, index, totals) or Fix("ask for a little less, or add a larger pool")
    return Advice(message, fix, resource_path(case, names[0]), _steps(case, index, names))


def smaller_class(case: Case, details: Json) -> Advice:
    survey, index, short = survey_of(case), details["pool"], details["short"]
    shapes = case.inventory.shapes
    smaller, current = shapes[index], shapes[first(survey.fits)]
    names = [
        shape.instance_type if smaller.pool == current.pool else f"pool {shape.pool}" for shape in (smaller, current)
    ]
    asked, available = _compared(survey.wanted, survey.room.amounts[index], short)
    message = f"Asks for {asked}, which needs {names[1]}. The smaller {names[0]} can give {available}."
    totals = within_a_tenth(case, index, short)
    fix = shrink(case, index, totals, margin=False) or Fix(f"ask for at most {available}")
    if fix.requests and survey.with_requests(case.demand.requests | totals).smaller():
        # The next class down is within a tenth of the new values too, so the note would come back.
        fix = Fix(fix.text)
    return Advice(message, fix, resource_path(case, short[0]))


def not_checked(_case: Case, _details: Json) -> Advice:
    return Advice("No pools are known, so headroom was not checked.", Fix("pass --cluster with a dump or a snapshot"))


def uncertain(case: Case, details: Json) -> Advice:
    survey = survey_of(case)
    if "autoscaler" in details:
        return _not_launched(case, details["autoscaler"], details["short"])
    if details.get("blind_spot") == "node":
        message = f"Node {survey.pod.placement.node_name} is not known, so the pod was checked against every pool."
        return Advice(message, Fix("remove nodeName, and select a pool"), ("spec", "nodeName"))
    if "blind_spot" in details:
        message = (
            f"RuntimeClass {survey.pod.runtime_class} is not known, so its overhead and selectors were not counted."
        )
        return Advice(message, Fix("add runtimeclasses to the cluster dump"), ("spec", "runtimeClassName"))
    shapes = case.inventory.shapes
    doubts = details["doubts"]
    reasons = [
        text.format(pool="" if doubts[cause] is None else shapes[doubts[cause]].pool)
        for cause, text in _DOUBTS.items()
        if cause in doubts
    ]
    refusal = _refusal(case, survey)
    message = f"{refusal.message} It may still be placed: {'; '.join(reasons)}."
    if "estimate" in doubts and (limit := shapes[doubts["estimate"]].launch_limit):
        believed = case.inventory.launch_room
        if believed and any(
            survey.wanted.get(name, 0) > believed.amounts[doubts["estimate"]][name] for name in limit.allocatable
        ):
            message += f" Even then its autoscaler may launch no node. {limit.reason}"
    # With a blind spot the warning would stay, whatever the requests.
    fix = Fix(refusal.fix.text) if "blind_spots" in case.facts else refusal.fix
    return Advice(message, fix, refusal.path, refusal.details)


def _refusal(case: Case, survey: Survey) -> Advice:
    """The denial that there would be, but for the doubts."""
    for pool in case.facts["pools"]:
        short = sorted(name for name, amount in survey.wanted.items() if amount > pool["room"][name])
        if short and survey.allowed:
            return too_large(case, {"pool": pool["id"], "short": short})
    if survey.possible and not survey.allowed:
        fix = Fix("declare the label on the pool, or select one that the pool already has")
        return Advice("No pool is known to match its selectors.", fix, ("spec", "nodeSelector"))
    return placement.no_pool(case, {})


def _not_launched(case: Case, index: int, short: Sequence[str]) -> Advice:
    limit, believed = case.inventory.shapes[index].launch_limit, case.inventory.launch_room
    assert limit is not None and believed is not None
    asked, available = _compared(survey_of(case).wanted, believed.amounts[index], short)
    pool = case.inventory.shapes[index].pool
    message = (
        f"Asks for {asked}, which fits pool {pool}, but its autoscaler counts on {available} and may launch no node."
    )
    return Advice(f"{message} {limit.reason}", Fix(limit.fix), resource_path(case, short[0]))
