"""Words for what needs an approval, with the command that grants it."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from podfit.advice.advice import Advice, resource_path
from podfit.advice.placement import model_label
from podfit.facts.case import Case
from podfit.facts.devices import UNRESOLVED_CLAIM
from podfit.model.accelerators import is_accelerator
from podfit.model.approval import ANY_MODEL, CHOSEN_LATER
from podfit.model.fields import FieldPath, Json
from podfit.model.quantity import describe, show, spell
from podfit.model.result import Fix
from podfit.model.text import listed
from podfit.model.times import spell_instant


def _instant(milliseconds: int) -> str:
    return spell_instant(datetime.fromtimestamp(milliseconds // 1000, UTC))


def _command(case: Case, *options: str) -> str:
    return shlex.join(["podfit", "approve", "--namespace", case.scope.namespace, *options, "--for", "30d"])


def _approve_models(case: Case, models: Sequence[str]) -> str:
    asked = case.facts["accelerators"]
    names = [ANY_MODEL] if {ANY_MODEL, CHOSEN_LATER} & set(models) else models
    options = [word for name in names for word in ("--model", name)] + ["--per-pod", str(asked["count"])]
    if asked["total"] and asked["total"] > asked["count"]:
        options += ["--per-workload", str(asked["total"])]
    return _command(case, *options)


def _device_path(case: Case) -> FieldPath:
    resource = case.demand.accelerators[0].resource
    return resource_path(case, resource) if is_accelerator(resource) else ("spec", "resourceClaims")


def _closest(case: Case, lacking: list[list[str]]) -> tuple[Json, list[str]] | None:
    """Of the approvals, the one that lacks least. One for the right model comes before any other."""
    pairs = zip(case.scope.approvals, lacking, strict=True)
    return min(pairs, key=lambda pair: ("model" in pair[1], "task" in pair[1], len(pair[1])), default=None)


def _gap(case: Case, approval: Json, reason: str) -> str:
    total = case.facts["accelerators"]["total"]
    match reason:
        case "model":
            return f"covers only {listed(approval['models']) or 'large launches'}"
        case "task":
            return f"covers only the tasks {listed(approval['tasks'])}"
        case "expired":
            return f"expired at {_instant(approval['expires'])}"
        case "count":
            return f"allows {approval['per_pod']} per pod"
    wanted = "has no bound on its width" if total is None else f"takes {total} at full width"
    return f"allows {approval['per_workload']} per workload, and this {wanted}"


def unapproved(case: Case, details: Json) -> Advice:
    uncovered: dict[str, list[list[str]]] = dict(sorted(details["uncovered"].items()))
    asked, models = case.facts["accelerators"], list(uncovered)
    count = asked["count"]
    names = ["accelerator of unknown model" if model == ANY_MODEL else model for model in models]
    what = "accelerator" if models == [CHOSEN_LATER] else listed(names, "or")
    wanted = f"{count} × {what}" if count is not None else f"every {what} of a node"
    sentences = [f"No approval in namespace {case.scope.namespace} covers {wanted}."]
    if any(device.resource == UNRESOLVED_CLAIM for device in case.demand.accelerators):
        sentences.append("One of its resource claims is not known.")
    elif models != [CHOSEN_LATER] and any("selectable" in device for device in asked["devices"]):
        partial = " The cluster has pools that podfit cannot see." if case.inventory.partial else ""
        sentences.append(f"It names no model, so it needs approval for every model that it could get.{partial}")
    closest = [pair for lacking in uncovered.values() if (pair := _closest(case, lacking))]
    gaps = (
        f"Approval {approval['name']} {listed([_gap(case, approval, reason) for reason in reasons])}."
        for approval, reasons in closest
    )
    sentences += dict.fromkeys(gaps)
    if count is None:
        return Advice(" ".join(sentences), Fix("use allocationMode: ExactCount, with a count"), _device_path(case))
    fixes = [*_ways_within(case, models, closest), _approve_models(case, models)]
    return Advice(" ".join(sentences), Fix("; or ".join(fixes)), _device_path(case))


def _ways_within(case: Case, uncovered: list[str], closest: list[tuple[Json, list[str]]]) -> list[str]:
    """Changes that would bring the subject under the approvals that exist."""
    asked, survey = case.facts["accelerators"], case.survey
    count, width = asked["count"], case.demand.width
    if closest and len(closest) == len(uncovered) and all(reasons == ["width"] for _, reasons in closest):
        # The workload's other roles keep their share.
        others = asked["total"] - count * width if asked["total"] and width else 0
        most = (min(approval["per_workload"] for approval, _ in closest) - others) // count
        return [case.dialect.width(most)] if most > 0 else []
    if survey is not None and survey.fits and not case.inventory.partial and len(asked["devices"]) == 1:
        for model in asked["devices"][0].get("fitting", ()) if ANY_MODEL not in uncovered else ():
            if model and model not in uncovered and (label := model_label(survey, model, survey.fits)):
                return [f"name an approved model: {case.dialect.model(model, count, *label)}"]
    return []


def expiring(case: Case, details: Json) -> Advice:
    message = f"Approval {details['approval']} ends at {_instant(details['expires'])}. New pods are refused after that."
    models = sorted(details["models"])
    return Advice(message, Fix(_approve_models(case, models)), _device_path(case))


def large_launch(case: Case, details: Json) -> Advice:
    launch, names = case.facts["launch"], details["over"]
    totals, thresholds = launch["totals"], launch["thresholds"]
    limit = listed([describe(name, thresholds[name]) for name in names], "or")
    each = case.demand.requests
    most = min((threshold // each[name] for name, threshold in thresholds.items() if each.get(name)), default=0)
    narrower = [case.dialect.width(most)] if most and (case.demand.width is None or most < case.demand.width) else []
    if any(totals[name] is None for name in names):
        message = f"Has no bound on its width, so it may pass {limit}, above which a launch needs approval."
        return Advice(message, Fix(narrower[0] if narrower else f"{case.dialect.width(1)}, and have that approved"))
    taken = listed([describe(name, totals[name], show(name, totals[name])) for name in names])
    message = f"Takes {taken} at full width. Above {limit}, namespace {case.scope.namespace} needs an approval."
    options = [word for name in names for word in (f"--launch-{name}", spell(name, totals[name]))]
    return Advice(message, Fix("; or ".join([*narrower, _command(case, *options)])), resource_path(case, names[0]))
