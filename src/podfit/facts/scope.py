"""The settings and approvals of one namespace, in the form that Rego takes."""

from bisect import bisect_right
from collections.abc import Sequence
from fnmatch import fnmatchcase

from podfit.model.accelerators import canonical_model
from podfit.model.approval import Approval, LaunchSize
from podfit.model.fields import Json
from podfit.model.quantity import CPU, MEMORY, STORAGE, Amounts
from podfit.model.times import DAY, parse_duration
from podfit.settings.schema import DEFAULT_MARGIN_PERCENT, Settings

WHOLE = 10_000
"""The margin is in ten-thousandths, since Rego's arithmetic stays in whole numbers."""
_EXPIRY_NOTICE_MS = 7 * DAY * 1000


class Scope:
    def __init__(self, namespace: str, settings: Settings, approvals: Sequence[Approval]) -> None:
        scoped = settings.for_namespace(namespace)
        self.namespace = namespace
        self.mode = scoped.mode or "enforce"
        self.exempt = settings.exempts(namespace)
        self.levels = scoped.rules
        percent = scoped.headroom.margin_percent
        self.margin = min(WHOLE - 1, round((DEFAULT_MARGIN_PERCENT if percent is None else percent) * WHOLE / 100))
        bounds = scoped.storage
        named = {"min": bounds.min_ephemeral, "max": bounds.max_ephemeral, "max_volume": bounds.max_volume}
        self.storage_bounds = {name: size.amount(STORAGE) for name, size in named.items() if size is not None}
        self.launch_thresholds = _launch_amounts(scoped.launch)
        self.grace_ms = parse_duration(settings.approval_grace) * 1000
        self.approvals = [
            _approval_facts(approval)
            for approval in approvals
            if any(fnmatchcase(namespace, glob) for glob in approval.spec.namespaces)
        ]
        ends = [approval["expires"] for approval in self.approvals if "expires" in approval]
        self._turns = sorted({0, *(end + shift for end in ends for shift in (-_EXPIRY_NOTICE_MS, 0, self.grace_ms))})

    def clock(self, now: float) -> int:
        """The last instant, in milliseconds, at which an approval changed state.

        Rego cannot tell it from the real time, and it stands still in between, so answers can be remembered by it.
        """
        return self._turns[max(0, bisect_right(self._turns, now * 1000) - 1)]


def _launch_amounts(size: LaunchSize) -> Amounts:
    return {name: value.amount(name) for name, value in ((CPU, size.cpu), (MEMORY, size.memory)) if value is not None}


def _approval_facts(approval: Approval) -> Json:
    spec, expires_at = approval.spec, approval.expires_at
    facts = {
        "name": approval.name,
        "models": [canonical_model(model) for model in spec.models],
        "per_pod": spec.per_pod,
        "per_workload": spec.per_workload,
        "tasks": spec.tasks,
        "launch": _launch_amounts(spec.launch) if spec.launch else None,
        "expires": None if expires_at is None else round(expires_at * 1000),
    }
    return {key: value for key, value in facts.items() if value is not None}
