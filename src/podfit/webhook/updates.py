"""An UPDATE is denied only for what it makes worse, so anything that exists can still be mended, shrunk or removed."""

from collections.abc import Mapping

from podfit.checker import Judgement
from podfit.facts.case import Case
from podfit.kube.side_doors import is_device_annotation
from podfit.model.fields import Json, dig
from podfit.model.result import Finding
from podfit.model.rules import FIT_RULES
from podfit.model.subject import Subject


def _more(new: int | None, old: int | None) -> bool:
    """None is unbounded."""
    return old is not None and (new is None or new > old)


def _any_more(new: Mapping[str, int | None], old: Mapping[str, int | None]) -> bool:
    return any(_more(amount, old.get(name, 0)) for name, amount in new.items())


def _device_annotations(pod: Json | None) -> Json:
    annotations = dig(pod, "metadata", "annotations")
    pairs = annotations.items() if isinstance(annotations, dict) else ()
    return {key: value for key, value in pairs if is_device_annotation(key, value)}


def asks_nothing_new(new: Subject, old: Subject) -> bool:
    """Plain to see without a policy: labels, finalizers and scaling down never depend on an evaluation."""
    if new.remarks != old.remarks:
        return False
    if new.width == 0:
        return True
    return (
        dig(new.pod, "spec") == dig(old.pod, "spec")
        and not _more(new.width, old.width)
        and new.queued >= old.queued
        and new.devices == old.devices
        and not _any_more(_claim_sizes(new), _claim_sizes(old))
        and _device_annotations(new.pod).items() <= _device_annotations(old.pod).items()
    )


def _claim_sizes(holder: Subject | Case) -> dict[str, int]:
    return {str(claim.path): claim.size for claim in holder.volume_claims}


def makes_worse(finding: Finding, new: Case, before: Judgement) -> bool:
    """Whether the update is to blame for a denial of the new object."""
    old, rule = before.case, finding.rule
    kin = FIT_RULES if rule in FIT_RULES else (rule,)
    earlier = [each for each, _ in before.findings if each.severity == "deny" and each.rule in kin]
    wider = _more(new.demand.width, old.demand.width)
    larger = wider or _any_more(new.demand.requests, old.demand.requests)
    if not earlier:
        # Size is not judged while a pod is invalid, so mending it may bring an older fault to light.
        unjudged = rule.startswith(("headroom/", "storage/")) and "invalid" in old.facts.get("remarks", ())
        return larger or not unjudged
    if rule in FIT_RULES:
        return larger or (rule == "headroom/no-pool" and earlier[0].rule != rule)
    if rule == "gpu/unapproved":
        return _gains_accelerators(new, old)
    if rule == "gpu/side-door":
        return wider or _reaches_further(new, old) or bool(_doors(new) - _doors(old))
    if rule == "launch/unapproved":
        return _any_more(new.facts["launch"]["totals"], old.facts["launch"]["totals"])
    if rule in ("storage/out-of-bounds", "storage/below-estimate"):
        return wider or _any_more(_storage_excess(new), _storage_excess(old))
    return all(each.message != finding.message for each in earlier)


def _doors(case: Case) -> set[tuple[str, object]]:
    """By field and by form. A door in a new container is a new door."""
    return {(door.what, door.path[:3]) for door in case.written.side_doors} if case.written else set()


def _reaches_further(new: Case, old: Case) -> bool:
    newly_placeable = new.fits and not old.fits
    return bool(newly_placeable or new.accelerators_in_reach() & ~old.accelerators_in_reach())


def _gains_accelerators(new: Case, old: Case) -> bool:
    asked, had = new.facts["accelerators"], old.facts["accelerators"]

    def kinds(case: Case) -> set[tuple[str, str | None]]:
        return {(device.resource, device.model) for device in case.demand.accelerators}

    # Naming a model narrows a request that named none.
    other_kinds = {(name, model) for name, model in kinds(new) - kinds(old) if (name, None) not in kinds(old)}
    return (
        _more(asked["count"], had["count"])
        or _more(asked["total"], had["total"])
        or (had["held"] and not asked["held"])
        or bool(other_kinds)
        or _reaches_further(new, old)
    )


def _storage_excess(case: Case) -> dict[str, int]:
    """How far each figure lies beyond its bound."""
    storage, bounds = case.facts.get("storage", {}), case.scope.storage_bounds
    request = storage.get("request", 0)
    excess = {"min": bounds.get("min", 0) - request, "estimate": storage.get("estimate", 0) - request}
    if "max" in bounds:
        excess |= {name: storage.get(name, 0) - bounds["max"] for name in ("request", "limit", "empty_dirs")}
    if "max_volume" in bounds:
        excess |= {path: size - bounds["max_volume"] for path, size in _claim_sizes(case).items()}
    return {name: amount for name, amount in excess.items() if amount > 0}
