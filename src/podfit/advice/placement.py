"""Names the label, taint or port that keeps a pod off a pool."""

import json
from collections.abc import Sequence

from msgspec import structs

from podfit.advice.advice import Advice, survey_of
from podfit.cluster.masks import Mask, first
from podfit.cluster.reach import selector_requirements
from podfit.facts.case import Case
from podfit.facts.devices import total_count
from podfit.facts.survey import Survey
from podfit.kube.matching import clash, repels
from podfit.kube.parse_placement import REQUIRED
from podfit.model.accelerators import canonical_model
from podfit.model.fields import FieldPath, Json
from podfit.model.pod import Requirement
from podfit.model.result import Fix
from podfit.model.shape import Taint
from podfit.model.text import listed, nearest

_TERMS = ("spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")

Placed = tuple[Requirement, FieldPath]


def no_pool(case: Case, _details: Json) -> Advice:
    survey = survey_of(case)
    selected = survey.reach.selected.possible
    if not selected:
        advice = _unmatched(case, survey)
        if survey.room.holding(survey.wanted, case.inventory.index.everything):
            return advice
        return structs.replace(advice, details=("It is also too large for every pool.",))
    return obstacle(case, _best_of(survey, selected))


def _best_of(survey: Survey, among: Mask) -> Mask:
    """Narrows shapes, as far as it can, to those that hold the pod and that it tolerates."""
    among = survey.room.holding(survey.wanted, among) or among
    return among & survey.reach.tolerated or among


def obstacle(case: Case, among: Mask) -> Advice:
    """What keeps the pod off the best of these shapes, all of which its selectors allow."""
    survey = survey_of(case)
    placement = survey.pod.placement
    index = first(among) if survey.room.holding(survey.wanted, among) else survey.nearest(among)
    shape = case.inventory.shapes[index]
    taints = [taint for taint in shape.taints if repels(taint, placement.tolerations, bool(placement.node_name))]
    held = [
        (port, daemon)
        for daemon in survey.room.daemons_on(index)
        for port in placement.host_ports
        if any(clash(port, other) for other in daemon.host_ports)
    ]
    sentences, fixes = [], []
    if taints:
        named = f"taint{'s' if len(taints) > 1 else ''} {listed([str(taint) for taint in taints])}"
        sentences.append(f"Pool {shape.pool} has the {named}, which the pod does not tolerate.")
        fixes.append(case.dialect.toleration(", ".join(map(_toleration_for, taints))))
    for port, daemon in held[:1]:
        holder = f"DaemonSet {daemon.namespace}/{daemon.name}"
        sentences.append(f"Host port {port.port}/{port.protocol} is held by {holder} on pool {shape.pool}.")
        fixes.append(f"use a host port other than {listed([str(port.port) for port, _ in held], 'or')}")
    details = () if survey.room.holding(survey.wanted, 1 << index) else (f"It is also too large for {shape.pool}.",)
    path = ("spec", "tolerations") if taints else ("spec", "containers", 0, "ports")
    return Advice(" ".join(sentences), Fix(", and ".join(fixes)), path, details)


def _toleration_for(taint: Taint) -> str:
    match = f"value: {json.dumps(taint.value)}" if taint.value else "operator: Exists"
    return f"{{key: {taint.key}, {match}, effect: {taint.effect}}}"


def _requirements(survey: Survey) -> list[list[Placed]]:
    """Each way in which the pod could match a node, with the field behind each requirement."""
    placement = survey.pod.placement
    fixed: list[Placed] = [(each, ("spec", "nodeSelector", each.key)) for each in selector_requirements(placement)]
    if survey.inventory.index.node(placement.node_name):
        fixed.insert(0, (Requirement("metadata.name", "In", (placement.node_name,), True), ("spec", "nodeName")))
    if placement.terms is None:
        return [fixed]
    ways = []
    for number, term in enumerate(placement.terms):
        way = list(fixed)
        for on_node_name, group in ((False, "matchExpressions"), (True, "matchFields")):
            written = (each for each in term if each.on_node_name == on_node_name)
            way += [(each, (*_TERMS, number, group, position)) for position, each in enumerate(written)]
        if term:
            ways.append(way)
    return ways


def _unmatched(case: Case, survey: Survey) -> Advice:
    index = case.inventory.index
    ways = _requirements(survey)
    if not ways:
        return Advice(
            "An empty affinity term matches no node.", Fix("give the term a requirement, or remove it"), _TERMS
        )
    way = ways[0]
    matches = [index.match(requirement).possible for requirement, _ in way]
    # A requirement that nothing meets is at fault by itself. Failing that, the first that empties the set.
    left, culprit = index.everything, 0
    for culprit, match in enumerate(matches):  # noqa: B007
        left &= match
        if not left:
            break
    culprit = matches.index(0) if 0 in matches else culprit
    requirement, path = way[culprit]
    others = [each for position, (each, _) in enumerate(way) if position != culprit]
    rest = index.match_all(others).possible
    noun = "node" if requirement.on_node_name else "pool"
    if matches[culprit]:
        message = f"No {noun} has both {requirement} and {listed([str(each) for each, _ in way[:culprit]])}."
    else:
        message = f"No {noun} has {requirement}."
    if requirement.key in case.inventory.model_labels and requirement.operator == "In":
        return _wrong_model(case, survey, requirement, rest or index.everything, message, path)
    fix = _other_label(survey, requirement, _best_of(survey, rest)) if rest else None
    unmet = [str(each) for (each, _), match in zip(way, matches, strict=True) if not match or each is requirement]
    return Advice(message, Fix(fix or f"remove {listed(unmet)}"), path)


def _values_on(survey: Survey, key: str, among: Mask) -> list[str]:
    index = survey.inventory.index
    values = [*index.labels.get(key, {}).items(), *index.choices.get(key, {}).items()]
    return sorted({value for value, mask in values if mask & among})


def _other_label(survey: Survey, requirement: Requirement, among: Mask) -> str | None:
    if requirement.on_node_name:
        return None
    if values := _values_on(survey, requirement.key, among):
        near = nearest(requirement.values[0], values, cutoff=0.75) if requirement.values else []
        shown = [value or '""' for value in near or values]
        return f"select {requirement.key}={listed(shown, 'or')}, or remove {requirement}"
    for key in nearest(requirement.key, survey.inventory.index.labels, cutoff=0.8):
        if set(requirement.values) & set(_values_on(survey, key, among)):
            return f"select {key} in place of {requirement.key}"
    return None


def model_label(survey: Survey, model: str, among: Mask, preferred: Sequence[str] = ()) -> tuple[str, str] | None:
    """A node label that selects this model among these shapes."""
    for key in (*preferred, *survey.inventory.model_labels):
        for value in _values_on(survey, key, among):
            if canonical_model(value) == model:
                return key, value
    return None


def _wrong_model(case: Case, survey: Survey, wanted: Requirement, among: Mask, message: str, path: FieldPath) -> Advice:
    inventory = case.inventory
    for value in wanted.values:
        model = canonical_model(value)
        having = _best_of(survey, inventory.by_model.get(model, 0) & among)
        if having:
            shape = inventory.shapes[first(having)]
            pool_label = next(((key, text) for key, text in shape.labels.items() if text == shape.pool), None)
            if label := model_label(survey, model, having, [wanted.key]) or pool_label:
                message += f" Pool {shape.pool} has the {model}, under another label: {label[0]}={label[1]}."
                return Advice(message, Fix(case.dialect.relabel(wanted.key, value, *label)), path)
    holding = survey.room.holding(survey.wanted, among & inventory.accelerated)
    offered = holding & survey.reach.tolerated or holding
    models = [model for model in inventory.models_in(among & inventory.accelerated) if model]
    message += f" The cluster has {listed(models)}." if models else " It has no accelerator pool of a known model."
    count = total_count(case.demand.accelerators) or 1
    for other in inventory.models_in(offered):
        if other and (label := model_label(survey, other, offered, [wanted.key])):
            return Advice(message, Fix(case.dialect.model(other, count, *label)), path)
    return Advice(message, Fix(f"add a pool with {wanted}, or do not select it"), path)
