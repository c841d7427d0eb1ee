"""Words each finding that Rego returns, and works out a fix that was itself checked."""

from collections.abc import Callable

from podfit.advice import approvals, exposure, headroom, placement, storage
from podfit.advice.advice import Advice
from podfit.facts.case import Case
from podfit.model.fields import Json
from podfit.model.result import Fix
from podfit.model.rules import RULES

_ADVISERS: dict[str, Callable[[Case, Json], Advice]] = {
    "headroom/no-pool": placement.no_pool,
    "headroom/too-large": headroom.too_large,
    "headroom/tight": headroom.tight,
    "headroom/uncertain": headroom.uncertain,
    "headroom/not-checked": headroom.not_checked,
    "headroom/smaller-class": headroom.smaller_class,
    "gpu/unapproved": approvals.unapproved,
    "gpu/expiring": approvals.expiring,
    "gpu/side-door": exposure.side_door,
    "gpu/unrequested": exposure.unrequested,
    "launch/unapproved": approvals.large_launch,
    "storage/out-of-bounds": storage.out_of_bounds,
    "storage/unset": storage.unset,
    "storage/inconsistent": storage.inconsistent,
    "storage/below-estimate": storage.below_estimate,
}


def advise(rule: str, case: Case, details: Json) -> Advice:
    if "remark" in details:
        remark = case.remarks[details["remark"]]
        return Advice(remark.message, Fix(remark.fix), remark.path)
    if rule in _ADVISERS:
        return _ADVISERS[rule](case, details)
    return Advice(f"{RULES[rule].title}.", Fix(RULES[rule].remedy))
