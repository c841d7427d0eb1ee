"""Kubernetes objects to subjects."""

from collections.abc import Iterable
from functools import partial

from msgspec import structs

from podfit.documents.document import Document
from podfit.kube import spelling
from podfit.kube.devices import CLAIM_KINDS, DRA_GROUP, claimed_devices
from podfit.kube.fields import Fields
from podfit.kube.parse import claim_size
from podfit.model.fields import FieldPath, Json, Locator, dig
from podfit.model.pod import Sized
from podfit.model.result import Source
from podfit.model.subject import Subject
from podfit.model.text import did_you_mean, quoted
from podfit.readers.flyte.running import identify
from podfit.readers.reader import Context, Reader, Reading, Skipped
from podfit.readers.workloads import CORE_WORKLOADS, CUSTOM_WORKLOADS, roles, steps, width
from podfit.settings.schema import WorkloadSettings

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
VOLUME_CLAIM = "PersistentVolumeClaim"
# Paths that start with this step are from the top of the object, not from its pod.
_TOP = "$"
_HOLDS_PODS = ("containers", "template", "jobTemplate", "resources")
_CORE = {workload.kind: workload for workload in CORE_WORKLOADS}
_BATCH_KINDS = ("Job", "CronJob")


def _locate(locate: Locator, template: FieldPath, path: FieldPath) -> int | None:
    return locate(path[1:] if path[:1] == (_TOP,) else template + path)


class ManifestReader(Reader):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._custom = {(each.group, each.kind): each for each in (*CUSTOM_WORKLOADS, *context.settings.workloads)}

    def read_document(self, document: Document) -> Iterable[Reading] | None:
        kind, group = document.kind, document.group
        if not kind:
            if dig(document.value, "apiVersion") and dig(document.value, "metadata") and dig(document.value, "spec"):
                raise document.error("this Kubernetes object has no kind")
            return None
        subjects = self.subjects(document, kind, group)
        if subjects:
            return subjects
        # A custom resource's group always has a dot, so this is one of Kubernetes' own, or a slip.
        if "." not in group and any(dig(document.value, "spec", key) for key in _HOLDS_PODS):
            raise document.error(f"{quoted(kind)} is not a kind.{did_you_mean(kind, _CORE)}", ("kind",))
        return [Skipped(kind)]

    def subjects(self, document: Document, kind: str, group: str) -> list[Subject]:
        """Nothing, if the object holds no pod or claim."""
        workload = _CORE.get(kind) if "." not in group else self._custom.get((group, kind))
        is_claim = (kind, group) == (VOLUME_CLAIM, "") or (kind in CLAIM_KINDS and group == DRA_GROUP)
        if workload is None and not is_claim:
            return []
        fields, raw = Fields(), document.value
        metadata = fields.mapping(raw, "metadata", ())
        subject = Subject(
            kind=kind,
            name=str(metadata.get("name") or metadata.get("generateName") or "(unnamed)"),
            namespace=fields.text(metadata, "namespace", ("metadata",)) or None,
            source=Source(document.file, document.line),
            locate=document.locate,
        )
        if workload is None:
            if kind == VOLUME_CLAIM:
                subject.volume_claims = claim_size(fields, raw, ())
            else:
                subject.devices = claimed_devices(fields, raw)
            subject.remarks = tuple(fields.remarks)
            return [subject]
        if kind == "Pod":
            return [_pod(subject, raw, metadata, fields)]
        return _templates(subject, raw, workload, fields)


def _is_queued(metadata: object) -> bool:
    labels = metadata.get("labels") if isinstance(metadata, dict) else None
    return isinstance(labels, dict) and QUEUE_LABEL in labels


def _pod(subject: Subject, raw: Json, metadata: Json, fields: Fields) -> Subject:
    subject.pod = raw
    subject.queued = _is_queued(metadata)
    if "ownerReferences" in metadata:
        for owner, _ in fields.members(metadata, "ownerReferences", ("metadata",)):
            if owner.get("kind") == "DaemonSet":
                subject.daemon_set = str(owner.get("name"))
    if task := identify(raw):
        subject.platform, subject.task, subject.dialect = task
        subject.batch = True
    # The pod's own reader reports a metadata that is no mapping.
    subject.remarks = tuple(remark for remark in fields.remarks if len(remark.path) > 1)
    return subject


def _templates(base: Subject, raw: Json, workload: WorkloadSettings, fields: Fields) -> list[Subject]:
    is_core = base.kind in _CORE and workload is _CORE[base.kind]
    found: list[tuple[FieldPath, FieldPath, Json, int]] = []
    for place in workload.templates:
        for role in roles(raw, (), steps(place.each)):
            path = (*role, *steps(place.template))
            template = dig(raw, *path)
            if isinstance(template, dict):
                spelling.check_keys(fields, template, spelling.TEMPLATE, path)
                found.append((role, path, template, width(fields, raw, role, place.replicas)))
            elif is_core or template is not None or place.each:
                fields.refuse(path, "must hold a pod template", "add one, with its spec and containers")
    spec = fields.mapping(raw, "spec", ())
    if is_core:
        spelling.check_keys(fields, spec, spelling.WORKLOAD, ("spec",))
    claims: tuple[Sized, ...] = ()
    for claim, path in fields.members(spec, "volumeClaimTemplates", ("spec",)) if base.kind == "StatefulSet" else ():
        claims += claim_size(fields, claim, path)
    if not found:
        base.remarks = tuple(fields.remarks)
        return [base] if base.remarks else []
    base.batch = base.kind in _BATCH_KINDS
    # Kueue lets a workload go by setting suspend to false.
    base.queued = _is_queued(raw.get("metadata")) and spec.get("suspend") is not False
    base.daemon_set = base.name if base.kind == "DaemonSet" else None
    subjects = [
        structs.replace(
            base,
            name=f"{base.name}/{dig(raw, *role, 'groupName') or dig(raw, *role, 'name') or role[-1]}"
            if role
            else base.name,
            pod=template,
            locate=partial(_locate, base.locate, path),
            width=None if base.daemon_set else count,
            other_roles=tuple((other, wide) for _, place, other, wide in found if place != path),
        )
        for role, path, template, count in found
    ]
    subjects[0].remarks = tuple(structs.replace(remark, path=(_TOP, *remark.path)) for remark in fields.remarks)
    subjects[0].volume_claims = tuple(Sized(claim.size, (_TOP, *claim.path)) for claim in claims)
    return subjects
