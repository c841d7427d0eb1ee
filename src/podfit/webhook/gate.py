"""From an admission request to a decision."""

import logging
import time
from collections import ChainMap
from collections.abc import Callable

from msgspec import structs

from podfit.checker import DEFAULT_NAMESPACE, Checker
from podfit.documents.document import Document
from podfit.facts.devices import Claims, requested_devices
from podfit.kube.admission import Plugins, admit
from podfit.kube.demand import effective_demand
from podfit.kube.devices import DRA_GROUP, claimed_devices
from podfit.kube.fields import Fields
from podfit.kube.parse import parse_pod
from podfit.model.errors import PodfitError
from podfit.model.fields import Json, dig
from podfit.model.memo import Memo
from podfit.model.result import Finding
from podfit.model.subject import Subject
from podfit.readers.manifests import ManifestReader
from podfit.readers.reader import Context
from podfit.settings.schema import Mode, Settings
from podfit.webhook.decision import Decision
from podfit.webhook.review import MalformedReviewError, Request
from podfit.webhook.updates import asks_nothing_new, makes_worse

Fetch = Callable[[str, str, str, str], Json | None]
"""From an API version, a resource, a namespace and a name, to the object if there is one."""

_CONTROLLERS = frozenset(
    (
        "system:kube-controller-manager",
        *(
            f"system:serviceaccount:kube-system:{name}-controller"
            for name in ("replicaset", "replication", "statefulset", "daemon-set", "deployment")
        ),
    )
)
_MOST_CLAIMS_FETCHED = 8

Change = tuple[Subject, Subject | None]
"""A subject, and what it was before an UPDATE."""


class Gate:
    def __init__(self, settings: Settings, checker: Checker | None = None, *, remote_policy: bool = False) -> None:
        self.settings = settings
        self.checker = checker
        """None until the cluster is known. Assigning another swaps the whole state at once."""
        self.fetch: Fetch | None = None
        started = time.monotonic()
        self.inventory_age: Callable[[], float] = lambda: time.monotonic() - started
        self._remote_policy = remote_policy
        self._reader = ManifestReader(Context(settings))
        self._modes: Memo[str, Mode | None] = Memo(4096)

    def may_wait(self, request: Request) -> bool:
        """Whether deciding may block, on the network or on a site's policy. Ordinary pods never do."""
        if self._remote_policy or (self.checker is not None and self.checker.engine.has_site_policy):
            return True
        if self.fetch is None:
            return False
        is_pod = request.kind.kind == "Pod"
        return bool(dig(request.object, "spec", "resourceClaims")) if is_pod else True

    def decide(self, request: Request) -> Decision:
        mode = self._mode(request.namespace or DEFAULT_NAMESPACE)
        if mode is None or request.operation not in ("CREATE", "UPDATE"):
            return Decision("skipped")
        changes: list[Change] = []
        try:
            changes = self._changes(request)
            if not changes:
                return Decision("skipped")
            findings = self._findings(changes)
        except RecursionError:
            raise MalformedReviewError("nested too deeply") from None
        except Exception as error:
            if not isinstance(error, PodfitError):
                logging.getLogger("podfit").exception("a review could not be decided")
            closed = mode == "enforce" and any(_reaches_accelerators(subject) for subject, _ in changes)
            return Decision("failed-closed" if closed else "failed-open", mode, error=str(error))
        if findings and any(finding.severity == "deny" for _, finding in findings):
            return Decision("denied" if mode == "enforce" else "would-deny", mode, findings)
        return Decision("allowed", mode, findings)

    def _mode(self, namespace: str) -> Mode | None:
        """None for an exempt namespace. Only the settings decide it, so a tenant cannot."""
        if namespace in self._modes:
            return self._modes[namespace]
        mode = None if self.settings.exempts(namespace) else self.settings.for_namespace(namespace).mode or "enforce"
        return self._modes.keep(namespace, mode, len(namespace))

    def _subjects(self, request: Request, raw: Json) -> list[Subject]:
        document = Document(raw, "review")
        subjects = self._reader.subjects(document, document.kind, document.group) or self._reader.subjects(
            document, request.kind.kind, request.kind.group
        )
        for subject in subjects:
            subject.namespace = request.namespace or subject.namespace
            subject.admitted = subject.kind == "Pod"
            subject.replacement = request.user_info.username in _CONTROLLERS
        return subjects

    def _changes(self, request: Request) -> list[Change]:
        new, old = request.object or {}, request.old_object if request.operation == "UPDATE" else None
        if request.sub_resource == "scale":
            return self._scaling(request)
        subjects = self._subjects(request, new)
        if not old:
            return [(subject, None) for subject in subjects]
        before = {subject.name: subject for subject in self._subjects(request, old)}
        released = dig(old, "spec", "suspend") is True and dig(new, "spec", "suspend") is not True
        for subject in subjects:
            # Taking the queue label off is a change of label, which is always allowed. Only unsuspending releases.
            if subject.name in before and not released:
                before[subject.name].queued = subject.queued
        changes = [(subject, before.get(subject.name)) for subject in subjects]
        return [(subject, was) for subject, was in changes if was is None or not asks_nothing_new(subject, was)]

    def _scaling(self, request: Request) -> list[Change]:
        """A Scale holds only a number, so the workload is fetched, and judged at the old width and the new."""
        wanted, had = (dig(scale, "spec", "replicas") or 0 for scale in (request.object, request.old_object))
        if not (isinstance(wanted, int) and isinstance(had, int)):
            raise MalformedReviewError("the replicas of a Scale must be a whole number")
        if wanted <= had:
            return []
        if self.fetch is None:
            scope = self.checker and self.checker.scope(request.namespace)
            if scope and (scope.launch_thresholds or any("per_workload" in each for each in scope.approvals)):
                raise PodfitError("a Scale holds no pod template, and without --live podfit cannot fetch it")
            return []
        resource = request.resource
        version = f"{resource.group}/{resource.version}".lstrip("/")
        workload = self.fetch(version, resource.resource, request.namespace, request.name)
        subjects = self._subjects(request, workload) if workload else []
        # Which of several roles a Scale means is the operator's own business.
        only = subjects if len(subjects) == 1 else []
        return [(structs.replace(subject, width=wanted), structs.replace(subject, width=had)) for subject in only]

    def _findings(self, changes: list[Change]) -> list[tuple[Subject, Finding]]:
        checker, now = self.checker, time.time()
        if checker is None:
            raise PodfitError("the cluster has not been read yet")
        findings = []
        for subject, was in changes:
            claims = self._claims(checker, subject)
            judgement = checker.judge(subject, now, claims)
            before = None
            for finding, _ in judgement.findings:
                if was is not None and finding.severity == "deny":
                    before = before or checker.judge(was, now, claims)
                    if not makes_worse(finding, judgement.case, before):
                        finding = structs.replace(finding, severity="warn")
                findings.append((subject, finding))
        return findings

    def _claims(self, checker: Checker, subject: Subject) -> Claims:
        """A claim that was made a moment ago may not have reached the watch."""
        known = checker.cluster.device_claims
        if self.fetch is None or subject.pod is None or not dig(subject.pod, "spec", "resourceClaims"):
            return known
        namespace, fetched = subject.namespace or DEFAULT_NAMESPACE, {}
        missing = [
            (kind, name)
            for kind, name in parse_pod(subject.pod)[0].device_claims
            if (kind, namespace, name) not in known
        ]
        for kind, name in missing[:_MOST_CLAIMS_FETCHED]:
            if name and (claim := self.fetch(f"{DRA_GROUP}/v1", f"{kind.lower()}s", namespace, name)):
                fetched[kind, namespace, name] = claimed_devices(Fields(), claim)
        return ChainMap(fetched, known)


def _reaches_accelerators(subject: Subject) -> bool:
    if subject.pod is None:
        return bool(subject.devices)
    pod = admit(parse_pod(subject.pod)[0], Plugins())[0]
    return bool(pod.side_doors or pod.device_claims or requested_devices(pod, effective_demand(pod)[0], {}, ""))
