"""The one way from a subject to a result. CI and the webhook both come through here."""

from typing import Any

import msgspec
from msgspec import Struct, structs

from podfit.cluster.inventory import Inventory
from podfit.cluster.state import Cluster
from podfit.cluster.summary import summarize
from podfit.engine import Engine
from podfit.facts.case import Case, Setting
from podfit.facts.devices import Claims
from podfit.facts.scope import Scope
from podfit.kube.parse import parse_pod
from podfit.model.fields import FieldPath, Json
from podfit.model.memo import Memo
from podfit.model.result import Finding, PoolSummary, Result
from podfit.model.shape import Shape
from podfit.model.subject import Dialect, Subject
from podfit.settings.schema import Settings

DEFAULT_NAMESPACE = "default"

_SEVERITY_ORDER = {"deny": 0, "warn": 1, "note": 2}
_FAMILY_ORDER = {"spec": 0, "headroom": 1, "gpu": 2, "launch": 3, "storage": 4}
_encode = msgspec.json.Encoder().encode


class Judgement(Struct, frozen=True):
    """A verdict that names no subject, so the pods of one map task share it. Findings have a field, but no line."""

    case: Case
    findings: tuple[tuple[Finding, FieldPath], ...]


class Checker:
    """Holds one state of the cluster and the settings. When either changes, make a new one."""

    def __init__(self, cluster: Cluster, settings: Settings, engine: Engine) -> None:
        self.cluster = cluster
        self.settings = settings
        self.engine = engine
        self.inventory = Inventory(cluster, settings)
        self._scopes: Memo[str, Scope] = Memo(4096)
        self._platforms: Memo[bytes, Inventory] = Memo(64)
        self._judgements: Memo[tuple[bytes, Dialect], Judgement] = Memo(1024)

    def pools(self) -> list[PoolSummary]:
        return summarize(self.inventory)

    def scope(self, namespace: str) -> Scope:
        known = self._scopes.get(namespace)
        return known or self._scopes.keep(
            namespace, Scope(namespace, self.settings, self.cluster.approvals), len(namespace)
        )

    def check(self, subject: Subject, now: float) -> Result:
        """`now` is in seconds since the epoch. Raises PolicyError if Rego cannot be evaluated."""
        return self.result(subject, self.judge(subject, now))

    def result(self, subject: Subject, judgement: Judgement) -> Result:
        case, start = judgement.case, subject.source.line
        findings = tuple(
            structs.replace(finding, line=(subject.locate(path) if path else None) or start)
            for finding, path in judgement.findings
        )
        return Result(
            kind=subject.kind,
            name=subject.name,
            namespace=case.scope.namespace,
            platform=subject.platform,
            source=subject.source,
            allowed=all(finding.severity != "deny" for finding in findings),
            demand=case.demand,
            fits=_fits(subject, case),
            findings=findings,
            size_class=subject.size_class,
        )

    def judge(self, subject: Subject, now: float, claims: Claims | None = None) -> Judgement:
        """`check`, without the work that only a report needs. `claims` stands in for the cluster's DRA claims."""
        scope = self.scope(subject.namespace or DEFAULT_NAMESPACE)
        written, remarks = parse_pod(subject.pod) if subject.pod is not None else (None, [])
        others = [(parse_pod(pod)[0], width) for pod, width in subject.other_roles]
        clock = scope.clock(now) if scope.approvals else 0
        claims = self.cluster.device_claims if claims is None else claims
        # Claims come and go under one checker, so what they resolve to is part of the key.
        pods = [written, *(pod for pod, _ in others)] if written else []
        claimed = [claims.get((kind, scope.namespace, name)) for pod in pods for kind, name in pod.device_claims]
        nameless = structs.replace(subject, name="", source=None, pod=None, locate=None, dialect=None, other_roles=())
        key = (_encode((nameless, written, remarks, others, clock, claimed)), subject.dialect)
        judgement = self._judgements.get(key)
        if judgement is None:
            inventory = self._platform(subject.platform_pools) if subject.platform_pools else self.inventory
            scratch = self.settings.for_task(subject.task).scratch if subject.task and self.settings.tasks else None
            setting = Setting(inventory, scope, claims, scratch, clock)
            judgement = self._evaluate(Case(subject, written, remarks, others, setting))
            self._judgements.keep(key, judgement, len(key[0]))
        return self._with_site_findings(subject, judgement) if self.engine.has_site_policy else judgement

    def _evaluate(self, case: Case) -> Judgement:
        raised = self.engine.builtin(_encode(case.facts))
        if not raised:
            return Judgement(case, ())
        from podfit.advice import advise

        findings = []
        for raw in raised:
            advice = advise(raw["rule"], case, raw["details"])
            findings.append(
                (Finding(raw["rule"], raw["severity"], advice.message, None, advice.fix, advice.details), advice.path)
            )
        return Judgement(case, _ordered(findings))

    def _with_site_findings(self, subject: Subject, judgement: Judgement) -> Judgement:
        """A site's rules see the whole pod, name included, so their answers are never remembered."""
        scope = judgement.case.scope
        findings = list(judgement.findings)
        for raw in self.engine.site(site_input(subject, judgement.case)):
            level = scope.levels.get(raw["rule"], raw["severity"])
            if level != "off":
                severity: Any = "note" if scope.exempt else level
                findings.append((Finding(raw["rule"], severity, raw["message"], None), ()))
        return Judgement(judgement.case, _ordered(findings))

    def _platform(self, pools: tuple[Shape, ...]) -> Inventory:
        key = _encode(pools)
        known = self._platforms.get(key)
        settings = Settings(inventory="complete", extended_resource_toleration=False)
        return known or self._platforms.keep(key, Inventory(Cluster(shapes=list(pools)), settings))


def site_input(subject: Subject, case: Case) -> Json:
    pod = subject.pod
    return {
        "object": None if pod is None else {**pod, "apiVersion": "v1", "kind": "Pod"},
        "subject": {
            "kind": subject.kind,
            "name": subject.name,
            "namespace": case.scope.namespace,
            "platform": subject.platform,
        },
        "demand": msgspec.to_builtins(case.demand),
        "fits": _fits(subject, case),
    }


def _fits(subject: Subject, case: Case) -> tuple[str, ...]:
    return subject.stated_fits or case.inventory.pool_names(case.fits)


def _ordered(findings: list[tuple[Finding, FieldPath]]) -> tuple[tuple[Finding, FieldPath], ...]:
    """Denials first, and within a severity what should be mended first."""
    if len(findings) > 1:
        findings.sort(
            key=lambda pair: (_SEVERITY_ORDER[pair[0].severity], _FAMILY_ORDER.get(pair[0].rule.partition("/")[0], 5))
        )
    return tuple(findings)
